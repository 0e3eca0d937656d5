"""The page, in headless Chromium."""

import re
import shutil
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from streamdet import Layout
from streamdet.recordings.simulator import Scan, Sea, Vessel, simulate
from streamdet.states import State
from streamdet.transport.messages import Status
from streamdet.web.monitor import Monitor
from tests.alarms.rig import stored
from tests.service.rig import free_endpoint, running

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SITE = Layout(1000, 14, ("HH",), 2574.0, 15.0, 9.39e9, None, 44.6, -63.4)
TOKEN = "correct-horse-battery-staple"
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
# It can also lift the veil from a plot that is not live, since a test's sea stands still.
WATCHING = """
  Object.assign(window, { written: new Set(), tones: 0, tabHidden: false });
  Object.defineProperty(document, "hidden", { get: () => tabHidden });
  const { fillText } = CanvasRenderingContext2D.prototype, { start } = OscillatorNode.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (...args) {
    written.add(String(args[0]));
    fillText.apply(this, args);
  };
  const { fillRect } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillRect = function (...args) {
    if (!window.unveiled || this.fillStyle !== "rgba(8, 12, 17, 0.69)") fillRect.apply(this, args);
  };
  OscillatorNode.prototype.start = function (...args) { tones++; start.apply(this, args); };
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*QUIET, "--no-first-run"]
        )


@contextmanager
def opened(browser, **device):
    with browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **device}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(WATCHING)
        yield page
        assert not errors


@pytest.fixture
def page(browser, monkeypatch):
    monkeypatch.setattr("streamdet.web.monitor.STALLED_S", 600)
    with opened(browser) as page:
        yield page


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


@contextmanager
def radar(*echoes, layout=SITE, scan=None, **settings):
    settings = {"http": "127.0.0.1:0", "azimuth": 128.9, "model": "default", "pfa": 1e-3} | settings
    with running(**settings) as rig:
        yield Radar(rig, layout, echoes, scan)


def boat(cell, speed_mps=0.0, **fields):
    return Vessel((cell - 1) * 15.0, 0.0, 25.0, speed_mps, **fields)


def pixels(page, canvas, kind):
    """How high in the plot each pixel of this kind lies, from 0 to 1. It waits for some."""
    page.evaluate("window.unveiled = true")
    found = page.wait_for_function(PIXELS, arg=[canvas, kind], timeout=60_000).json_value()
    page.evaluate("window.unveiled = false")
    return np.array(found)


def written(page, pattern):
    """Waits for words on a canvas."""
    page.wait_for_function("p => [...written].some(w => new RegExp(p).test(w))", arg=pattern)


def hide(page, hidden):
    page.evaluate("hidden => { window.tabHidden = hidden; }", hidden)


def test_the_page_shows_a_target_with_nothing_from_outside(page, tmp_path):
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
    (tmp_path / "token").write_text(TOKEN)
    with radar(boat(10), token_file=tmp_path / "token") as sea:
        page.goto(f"{sea.url}?token={TOKEN}")
        expect(page.locator("#detail")).to_contain_text("Nothing has come")
        sea.run(7)
        expect(page.locator("#state")).to_have_text("detecting")
        expect(page.locator("#tracks tr.confirmed")).to_contain_text("confirmed102709128.9")
        expect(page.locator("#tracks .confirmed .position")).to_contain_text("44.58")
        expect(page.locator("#pfa")).to_have_text(re.compile(r"1.0e.3"))
        assert np.median(pixels(page, "waterfall", "amber")) == pytest.approx(9.5 / 14, abs=0.1)
        expect(page.locator("#cell")).to_have_value("10")
        page.locator("#waterfall").click(position={"x": 300, "y": 12})
        expect(page.locator("#cell")).to_have_value("14")
        expect(page.locator("#follow")).not_to_be_checked()
        expect(page.locator("#plan-panel")).to_be_hidden()
        assert all(url.startswith(sea.url) for url in asked)
        assert not complaints
    expect(page.locator("#detail")).to_have_text("The daemon does not answer.")
    written(page, "Not live since")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_chosen_boat_is_followed_with_its_past_centred_and_its_sign_as_the_table_has_it(
    page, sign
):
    with radar(boat(4), boat(30, 5.0), layout=replace(SITE, cells=40), doppler_sign=sign) as sea:
        sea.run(12)
        page.goto(sea.url)
        row = page.locator("#tracks tbody.confirmed", has_text=re.compile(r"[45]\.\d\d\d\d:"))
        assert float(row.locator("td").nth(5).inner_text()) == pytest.approx(5, abs=0.1)
        row.click()
        expect(row).to_have_attribute("aria-current", "true")
        expect(page.locator("#cell")).to_have_value("26")
        page.wait_for_timeout(700)
        assert np.median(pixels(page, "spectrogram", "hot")) == pytest.approx(0.813, abs=0.05)
        page.select_option("#zoom", "4")
        page.wait_for_timeout(700)
        assert np.median(pixels(page, "spectrogram", "hot")) == pytest.approx(0.5, abs=0.15)
        sea.run(9)
        expect(page.locator("#cell")).to_have_value("23")
        page.reload()
        assert np.ptp(pixels(page, "waterfall", "green").clip(0.4)) > 0.12  # its line is back


def test_a_typed_cell_stays_and_rows_are_reached_by_keyboard(page):
    with radar(boat(3), boat(11)) as sea:
        sea.run(6)
        page.goto(sea.url)
        expect(page.locator("#tracks tr.confirmed")).to_have_count(2)
        page.locator("#cell").fill("7")
        sea.run(2)
        page.locator("#zoom").focus()
        page.wait_for_timeout(600)
        expect(page.locator("#cell")).to_have_value("7")
        page.keyboard.press("Tab")
        sea.run(2)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.locator("#tracks tbody").nth(1)).to_have_attribute("aria-current", "true")


def test_a_hidden_tab_hears_of_an_alarm_which_is_then_reviewed_in_the_history(page, state_folder):
    with radar(boat(10, start_s=5, end_s=10)) as sea:
        sea.run(4)
        page.goto(sea.url)
        page.locator("#sound").check()
        page.wait_for_function("() => tones > 0")
        hide(page, True)
        page.evaluate("tones = 0")
        sea.run(24)
        expect(page).to_have_title("(1) ALARM · streamdet")
        page.wait_for_function("() => tones > 0")
        hide(page, False)
        expect(page.locator("#tracks tbody.ended")).to_contain_text(
            re.compile(r"\d:\d\d\s*ended \d\d:\d\d")
        )
        alarm = page.locator("#history .alarm")
        expect(alarm.locator("h3")).to_contain_text(re.compile(r"\d\d:\d\d to \d\d:\d\d"))
        alarm.locator("img").scroll_into_view_if_needed()
        expect(alarm.locator("img")).to_have_js_property("naturalWidth", 702)
        alarm.get_by_text("Path").click()
        expect(alarm.locator("table")).to_contain_text("2709")
        with page.expect_download() as download:
            alarm.locator(".clip").click()
        assert download.value.suggested_filename.endswith(".sigmf")
        alarm.get_by_role("button", name="Real").click()
        expect(page.locator("#alert")).to_be_hidden()
        expect(page).to_have_title("streamdet")
        page.reload()
        expect(alarm.locator(".real")).to_have_attribute("aria-pressed", "true")
    assert stored(state_folder)[0]["verdict"] == "real"


@pytest.mark.parametrize("cells", [1, 600])
def test_after_a_restart_behind_a_hidden_tab_only_the_new_run_shows(page, cells):
    http = free_endpoint().removeprefix("tcp://")
    with radar(boat(10), http=http) as sea:
        sea.run(8)
        page.goto(sea.url)
        pixels(page, "waterfall", "green")
        hide(page, True)
    with radar(layout=Layout(1000, cells), http=http, pfa=1e-5) as sea:
        sea.run(3)
        hide(page, False)
        expect(page.locator("#geometry dd").first).to_have_text(str(cells))
        expect(page.locator("#tracks tbody")).to_have_count(0)
        expect(page.locator("#scale")).to_be_empty()
        assert page.evaluate(PIXELS, ["waterfall", "green"]) is None
        expect(page.locator("#history .spell").first).to_contain_text("Not watched")


def test_an_antenna_that_spins_is_plainly_not_live_and_has_no_bearing(page):
    with radar(boat(10)) as sea:
        sea.run(5)
        page.goto(sea.url)
        expect(page.locator("#geometry")).to_contain_text("128.9")
        expect(page.locator("#liveness")).to_be_empty()
        sea.run(3, azimuth_deg=np.linspace(0, 360, 1000, dtype="f4"))
        expect(page.locator("#liveness")).to_have_text(re.compile(r"Not live since \d\d:\d\d:\d\d"))
        expect(page.locator("#geometry")).not_to_contain_text("128.9")
        assert page.evaluate(PIXELS, ["waterfall", "green"]) is None  # it is dimmed


def test_a_scan_has_a_plan_with_tracks_zones_and_ages(page):
    layout, zone = (
        replace(SITE, first_range_m=400.0, beamwidth_deg=4.0),
        {"cells": (1, 2), "name": "pier"},
    )
    with radar(
        boat(10, azimuth_deg=4.0), layout=layout, scan=Scan("steps", 352.0, 6), zone=[zone]
    ) as sea:
        sea.run(12)
        page.goto(sea.url)
        expect(page.locator("#revisit")).to_have_text("longest unseen: 3 s")
        for words in ("^pier$", r"^#\d", "^0°$", "^[0-3] s$"):
            written(page, words)
        pixels(page, "plan", "amber")


def test_range_zoom_shows_the_cells_around_a_track_on_a_wide_radar(page):
    with radar(boat(1500), layout=replace(SITE, cells=2000)) as sea:
        sea.run(8)
        page.goto(sea.url)
        expect(page.locator("#cell")).to_have_value("1500")
        page.select_option("#range-zoom", "64")
        written(page, "^1505$")
        assert np.median(pixels(page, "waterfall", "amber")) == pytest.approx(0.5, abs=0.05)


def test_a_phone_has_the_alarm_on_its_first_screen_and_a_swipe_chooses_nothing(browser):
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
    boats = [boat(cell) for cell in range(5, 100, 12)]
    with radar(*boats, layout=replace(SITE, cells=100)) as sea, opened(browser, **phone) as page:
        sea.run(8)
        page.goto(sea.url)
        expect(page.locator("#alert")).to_be_in_viewport(ratio=1)
        expect(page.locator("#tracks tr.confirmed")).to_have_count(len(boats))
        box = page.locator(".scroll").bounding_box()
        touch = page.context.new_cdp_session(page)
        for kind, rise in (("Start", 0), ("Move", 40), ("Move", 90), ("End", None)):
            points = [] if rise is None else [{"x": 200, "y": box["y"] + 200 - rise}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.wait_for_function("() => document.querySelector('.scroll').scrollTop > 0")
        expect(page.locator("#follow")).to_be_checked()
        for control in (
            "#cell",
            "#zoom",
            "#range-zoom",
            "#acknowledge-all",
            "#tracks tr.confirmed",
        ):
            assert page.locator(control).first.bounding_box()["height"] >= 44
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.locator("#acknowledge-all").tap()
        expect(page.locator("#alert")).to_be_hidden()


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
