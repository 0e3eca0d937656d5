"""The page, in headless Chromium."""

import re
import threading
import time
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from streamdet import Layout
from streamdet.recordings.simulator import Scan
from streamdet.states import State
from streamdet.transport.messages import Status
from streamdet.web.live import DEAD, DETECTED
from streamdet.web.monitor import Monitor
from tests.alarms.rig import stored
from tests.service.rig import free_endpoint
from tests.web.rig import (
    PATIENCE_MS,
    PIXELS,
    SITE,
    boat,
    expect_at,
    hide,
    opened,
    pixels,
    polled,
    radar,
    written,
)
from tools.figures.page import CHROMIUM, launch

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

TOKEN = "correct-horse-battery-staple"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(autouse=True)
def never_stalled(monkeypatch):
    monkeypatch.setattr("streamdet.web.monitor.STALLED_S", 600)


@pytest.fixture
def page(browser):
    with opened(browser) as page:
        yield page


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
        expect_at(page, "waterfall", "amber", 9.5 / 14, 0.1)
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
        expect_at(page, "spectrogram", "hot", 0.813, 0.05)
        page.select_option("#zoom", "4")
        expect_at(page, "spectrogram", "hot", 0.5, 0.15)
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
        polled(page)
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
        words = "ids => ids.map(id => document.getElementById(id).textContent).join('|')"

        def shows(pattern):
            """At one moment."""
            return re.fullmatch(pattern, page.evaluate(words, ["state", "liveness", "geometry"]))

        sea.run_until(lambda: shows(r"detecting\|\|.*128\.9.*"))
        pixels(page, "waterfall", "green")
        page.evaluate("veiled = true")
        sea.run_until(
            lambda: shows(r"antenna moving\|Not live since \d\d:\d\d:\d\d.*"),
            azimuth_deg=np.linspace(0, 360, 1000, dtype="f4"),
        )
        expect(page.locator("#geometry")).not_to_contain_text("128.9")
        polled(page)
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
        expect_at(page, "waterfall", "amber", 0.5, 0.05)


def test_a_phone_has_the_alarm_on_its_first_screen_and_a_swipe_chooses_nothing(browser):
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
    boats = [boat(cell) for cell in range(5, 100, 12)]
    with radar(*boats, layout=replace(SITE, cells=100)) as sea, opened(browser, **phone) as page:
        sea.run(8)
        page.goto(sea.url)
        expect(page.locator("#alert-count")).to_have_text(f"{len(boats)} alarms")
        expect(page.locator("#alert")).to_be_in_viewport(ratio=1)
        expect(page.locator("#tracks tr.confirmed")).to_have_count(len(boats))
        box = page.locator(".scroll").bounding_box()
        touch = page.context.new_cdp_session(page)
        # A quick swipe would fling the list, and the next tap would only stop that.
        moves = ("Start", 0), ("Move", 40), ("Move", 90), ("End", None)
        for second, (kind, rise) in enumerate(moves, int(time.time()) - len(moves)):
            points = [] if rise is None else [{"x": 200, "y": box["y"] + 200 - rise}]
            event = {"type": f"touch{kind}", "touchPoints": points, "timestamp": second}
            touch.send("Input.dispatchTouchEvent", event)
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


def test_a_dead_cell_hides_no_neighbour_that_shares_its_pixel(page):
    with closing(Monitor("127.0.0.1:0")) as monitor:
        page.goto(monitor.url)
        pool = "async pairs => { const { higher } = await import('./view.js'); "
        pool += "return pairs.map(pair => higher(...pair)); }"
        pairs = [[DEAD, 3], [3, DEAD], [DEAD, DEAD], [DEAD, DETECTED], [DETECTED, 60], [3, 60]]
        assert page.evaluate(pool, pairs) == [3, 3, DEAD, DETECTED, DETECTED, 60]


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
        with ThreadingHTTPServer(("127.0.0.1", 0), BlankSite) as site:
            threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
            page.goto(f"http://127.0.0.1:{site.server_port}/")
            site.shutdown()
        fetch = "url => fetch(url).then(() => 'read', () => 'refused')"
        assert page.evaluate(fetch, f"{monitor.url}live") == "refused"
        page.set_content(f"<iframe src='{monitor.url}'></iframe>")
        assert page.frames[1].locator("#waterfall").count() == 0
