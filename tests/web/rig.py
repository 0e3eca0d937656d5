"""A radar behind a page, and ways to wait for what the page draws. None waits a fixed time."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np

from streamdet import Layout
from streamdet.recordings.simulator import Sea, Vessel, simulate
from tests.service.rig import running, wait_until

SITE = Layout(1000, 14, ("HH",), 2574.0, 15.0, 9.39e9, None, 44.6, -63.4)
PATIENCE_MS = 90_000
PIXELS = """([id, kind]) => {
  const canvas = document.getElementById(id);
  const [width, height] = [canvas.width - 190, canvas.height - 30];
  const { data } = canvas.getContext("2d").getImageData(70, 8, width, height), found = [];
  const is = {
    amber: (r, g, b) => r > 250 && g > 180 && b < 100,
    hot: (r, g, b) => r > 235 && g > 150,
    green: (r, g, b) => r < 110 && g > 210 && b < 200,
  }[kind];
  for (let i = 0; i < data.length; i += 4) {
    if (is(...data.subarray(i, i + 3))) found.push(1 - i / data.length);
  }
  return found.length >= 20 ? found : null;
}"""
# Notes what the page writes on canvases and sounds, and lets a test hide the tab.
# A test's sea stands still, so the veil and its words are left off a plot unless `veiled` is set.
WATCHING = """
  Object.assign(window, { written: new Set(), tones: 0, tabHidden: false, veiled: false });
  Object.defineProperty(document, "hidden", { get: () => tabHidden });
  const { fillText } = CanvasRenderingContext2D.prototype, { start } = OscillatorNode.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (...args) {
    written.add(String(args[0]));
    if (veiled || !/^Not live/.test(args[0])) fillText.apply(this, args);
  };
  const { fillRect } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillRect = function (...args) {
    if (veiled || this.fillStyle !== "rgba(8, 12, 17, 0.69)") fillRect.apply(this, args);
  };
  OscillatorNode.prototype.start = function (...args) { tones++; start.apply(this, args); };
"""


@contextmanager
def opened(browser, **device):
    with browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **device}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(WATCHING)
        page.set_default_timeout(PATIENCE_MS)
        yield page
        assert not errors


class Radar:
    """A real daemon, and a sea that moves only when a test says so."""

    def __init__(self, rig, layout, echoes, scan):
        self.rig, self.url, self.pulses = rig, rig.daemon.outlets.page_url, 0
        scene = simulate(Sea.preset("calm").unclipped(), echoes, layout, 600, scan=scan)
        self._seconds = scene.blocks(1000)

    def run(self, seconds, **changed):
        flip = np.conj if self.rig.daemon.settings.doppler_sign < 0 else np.asarray
        blocks = islice(self._seconds, seconds)
        self.rig.send(replace(b, samples=flip(b.samples), **changed) for b in blocks)
        self.pulses += 1000 * seconds
        self.rig.heard.status(pulses_processed=self.pulses)

    def run_until(self, condition, **changed):
        """A sea that stands still is soon not live, so this keeps it going."""
        wait_until(lambda: self.run(1, **changed) or condition())


@contextmanager
def radar(*echoes, layout=SITE, scan=None, **settings):
    settings = {"http": "127.0.0.1:0", "azimuth": 128.9, "model": "default", "pfa": 1e-3} | settings
    with running(**settings) as rig:
        yield Radar(rig, layout, echoes, scan)


def boat(cell, speed_mps=0.0, **fields):
    return Vessel((cell - 1) * 15.0, 0.0, 25.0, speed_mps, **fields)


def pixels(page, canvas, kind):
    """How high in the plot each pixel of this kind lies, from 0 to 1. It waits for some."""
    return np.array(page.wait_for_function(PIXELS, arg=[canvas, kind]).json_value())


def written(page, pattern):
    """Waits for words on a canvas."""
    page.wait_for_function("p => [...written].some(w => new RegExp(p).test(w))", arg=pattern)


def hide(page, hidden):
    page.evaluate("hidden => { window.tabHidden = hidden; }", hidden)


def expect_at(page, canvas, kind, height, within):
    """Waits until the pixels of this kind lie around this height."""
    wait_until(lambda: abs(np.median(pixels(page, canvas, kind)) - height) <= within)


def polled(page):
    """Waits until the page has asked the daemon anew, and has shown the answer."""
    for _ in range(2):
        page.wait_for_event("request", lambda request: "/live?" in request.url)
