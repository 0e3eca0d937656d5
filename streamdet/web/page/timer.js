// A worker's timers keep time in a hidden tab, where the page's own may wait for a minute.

onmessage = ({ data: milliseconds }) => setTimeout(() => postMessage(null), milliseconds);
