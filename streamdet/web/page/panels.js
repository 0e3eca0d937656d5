// The daemon's state and its numbers.

import { $, clock, duration, element, fixed, known, setText, signed } from "./words.js";

const rate = (value) => known(value, (v) => (v ? signed(v.toExponential(1)) : "0"));

function list(id, entries) {
  const entry = ([name, value, className]) =>
    element("div", [element("dt", name), element("dd", value, { className: className ?? "" })]);
  $(id).replaceChildren(...entries.map(entry));
}

export function showHealth(state, detail, healthy) {
  const plain = detail.toLowerCase() === `${state}.`;
  setText($("state"), state);
  setText($("detail"), plain ? "" : detail);
  $("health").className = state === "detecting" ? "good" : healthy ? "" : "bad";
  document.body.classList.toggle("offline", state === "offline" || state === "stalled");
}

export function showStatus(status, azimuthDeg) {
  const { layout, counters } = status;
  $("pfa").textContent = rate(status.pfa);
  $("realised").textContent = rate(status.realised_pfa);
  $("latency").textContent = fixed(status.latency_ms, 1, " ms");
  $("worst").textContent = fixed(status.latency_max_ms, 1, " ms");
  list("geometry", [
    ["cells", known(layout, (l) => l.cells + (l.spacing_m ? ` × ${+l.spacing_m.toFixed(2)} m` : ""))],
    ["live channels", status.live_pols.join(" ") || "–"],
    ["PRF", fixed(layout?.prf_hz, 0, " Hz")],
    ["carrier", known(layout?.carrier_hz, (hz) => `${(hz / 1e9).toFixed(2)} GHz`)],
    ["bearing", fixed(azimuthDeg, 1, "°")],
    ["UTC", clock(status.time)],
  ]);
  const loss = (name, count) => [name, count.toLocaleString("en"), count ? "warn" : ""];
  list("facts", [
    ["pulses", counters.pulses_processed.toLocaleString("en")],
    ["model", status.model],
    loss("missed", counters.pulses_missed),
    ["observation", `${status.observation_s} s`],
    loss("skipped", counters.pulses_skipped),
    ["CPU, one core", fixed(status.cpu_percent, 0, " %")],
    loss("refused or late", counters.pulses_refused + counters.pulses_late),
    ["memory", fixed(status.rss_mb, 0, " MB")],
    loss("bad messages", counters.messages_malformed),
    ["up", duration(status.uptime_s)],
  ]);
}
