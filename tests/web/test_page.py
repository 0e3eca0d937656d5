"""The page, in headless Chromium."""

import re
import shutil
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest
from playwright.sync_api import expect, sync_playwright

from streamdet import Detector, Layout
from streamdet.outputs.messages import track_message
from streamdet.pulses import Clock
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.states import State
from streamdet.transport.messages import Status
from streamdet.web.monitor import Monitor

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SITE = Layout(1000, 14, ("HH",), 2574.0, 15.0, 9.39e9, None, 44.6, -63.4)
COUNT_PIXELS = """([id, red]) => {
  const canvas = document.getElementById(id);
  const { data } = canvas.getContext("2d").getImageData(70, 0, canvas.width - 190, canvas.height);
  return data.filter((value, i) => i % 4 === 0 && value >= red && data[i + 2] < 100).length;
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*QUIET, "--no-first-run"]
        )


@pytest.fixture
def page(browser, monkeypatch):
    monkeypatch.setattr("streamdet.web.monitor.STALLED_S", 600)
    monkeypatch.setattr("streamdet.web.history.WATCH_S", 600)
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


def feed(monitor, layout, cell):
    """Yields after each second of a simulated radar with a strong target."""
    detector = Detector(layout, "cfar")
    target = Target.in_cell(cell, layout, scr_db=25).steadied()
    for block in simulate(Sea.preset("calm"), [target], layout, 60).blocks(1024):
        for first in range(0, 1024, 64):
            monitor.observe(detector.push(block.samples[first : first + 64], 128.9), detector)
        for track in detector.take_tracks():
            monitor.message(track_message(track, layout, Clock()))
        state = detector.state
        status = Status(time.time(), 9, state, state.sentence, "cfar", 0.512, 1e-3, True, 8e-4)
        more = {"stream": "s", "layout": layout, "latency_ms": 2.5, "latency_max_ms": 4.0}
        monitor.message(msgspec.structs.replace(status, **more))
        yield


def run(seconds, radar):
    for _ in range(seconds):
        next(radar)


def wait_for_pixels(page, canvas, red):
    deadline = time.monotonic() + 60
    while page.evaluate(COUNT_PIXELS, [canvas, red]) < 20:
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)


def test_the_page_shows_a_target_with_nothing_from_outside(page):
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
    with closing(Monitor("127.0.0.1:0", "a token")) as monitor:
        page.goto(f"{monitor.url}?token=a%20token")
        expect(page.locator("#state")).to_have_text("starting")
        radar = feed(monitor, SITE, 10)
        run(7, radar)
        expect(page.locator("#state")).to_have_text("detecting")
        expect(page.locator("#tracks tr.confirmed").first).to_contain_text("confirmed102709128.9")
        expect(page.locator("#tracks .position")).to_contain_text("44.58")
        for name, text in (("pfa", r"1.0e.3"), ("realised", r"8.0e.4"), ("latency", "2.5 ms")):
            expect(page.locator(f"#{name}")).to_have_text(re.compile(text))
        wait_for_pixels(page, "waterfall", 255)

        expect(page.locator("#cell")).to_have_value("10")
        page.wait_for_event("response", lambda response: "cell=10" in response.url)
        run(5, radar)
        wait_for_pixels(page, "spectrogram", 170)

        page.locator("#waterfall").click(position={"x": 300, "y": 12})
        expect(page.locator("#cell")).to_have_value("14")
        expect(page.locator("#follow")).not_to_be_checked()
        assert all(url.startswith(monitor.url) for url in asked)
        assert not complaints
    expect(page.locator("#detail")).to_have_text("The daemon does not answer.")


@pytest.mark.parametrize("cells", [1, 600])
def test_it_follows_a_new_radar_that_states_no_geometry(page, cells):
    with closing(Monitor("127.0.0.1:0")) as monitor:
        run(3, feed(monitor, SITE, 10))
        page.goto(monitor.url)
        expect(page.locator("#geometry")).to_contain_text("9.39 GHz")
        run(4, feed(monitor, Layout(1000, cells), 1))
        expect(page.locator("#geometry dd").first).to_have_text(str(cells))
        expect(page.locator("#scale")).to_be_empty()


def test_the_feeds_words_stay_text(page):
    words = "<img src=icon.svg id=injected>"
    with closing(Monitor("127.0.0.1:0")) as monitor:
        monitor.message(Status(0, 0, State.BAD_FEED, words, words, 0.512, 1e-3))
        page.goto(monitor.url)
        expect(page.locator("#detail")).to_have_text(words)
        expect(page.locator("#facts")).to_contain_text(words)
        expect(page.locator("#injected")).to_have_count(0)


class BlankSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_site_can_neither_fetch_nor_frame_it(page):
    with closing(Monitor("127.0.0.1:0")) as monitor:
        # A site with no policy of its own, on a second loopback port.
        with HTTPServer(("127.0.0.1", 0), BlankSite) as site:
            threading.Thread(target=site.handle_request, daemon=True).start()
            page.goto(f"http://127.0.0.1:{site.server_port}/")
        fetch = "url => fetch(url).then(() => 'read', () => 'refused')"
        assert page.evaluate(fetch, f"{monitor.url}live") == "refused"
        page.set_content(f"<iframe src='{monitor.url}'></iframe>")
        assert page.frames[1].locator("#waterfall").count() == 0
