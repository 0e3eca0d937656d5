import http.client
import json
import socket
from base64 import b64decode, b64encode
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamdet import Decisions, Layout, StreamdetError
from streamdet.detection.decisions import PER_CELL
from streamdet.states import State
from streamdet.transport.messages import Counters, HopTimings, Status
from streamdet.web import monitor as monitor_module
from streamdet.web.history import DEAD, DETECTED, MAX_COLUMNS, MAX_KEPT_VALUES
from streamdet.web.monitor import Monitor
from streamdet.web.server import MAX_CONNECTIONS
from tests.outputs.test_plotters import TRACK, report

TOKEN = "correct-horse-battery-staple"
DATA_PATHS = ["/", "/live", "/metrics", "/healthz"]


class FakeDetector:
    def __init__(self, cells=14):
        self.layout, self.asked = Layout(1000, cells), []

    def spectrum_db(self, index):
        self.asked.append(index)
        return np.array([0, 10, -np.inf, np.nan])

    def hop(self, number):
        real, no = np.ones((1, self.layout.cells), "f4"), np.zeros((1, self.layout.cells), bool)
        cells = dict.fromkeys(PER_CELL, real) | {"detected": no, "live": ~no}
        return Decisions(end_pulse=np.array([64 * number]), azimuth_deg=np.array([np.nan]), **cells)


def status(state="detecting", **fields):
    state = State(state)
    return Status(
        1e9, 5.0, state, state.sentence, 'a "model"\n', 0.512, 1e-3, state.healthy, **fields
    )


@pytest.fixture
def monitor():
    with closing(Monitor("127.0.0.1:0")) as served:
        served.message(status())
        yield served


def get(monitor, path, headers=(), method="GET"):
    with closing(http.client.HTTPConnection(urlsplit(monitor.url).netloc, timeout=60)) as client:
        client.request(method, path, headers=dict(headers))
        response = client.getresponse()
        response.text = response.read().decode()
        return response


def live(monitor, query=""):
    return json.loads(get(monitor, f"/live?{query}").text)


@pytest.mark.parametrize("state", State)
def test_health_follows_the_state(monitor, state):
    monitor.message(status(state))
    passes = state in ("detecting", "warming up", "antenna moving")
    response = get(monitor, "/healthz")
    assert response.status == (200 if passes else 503)
    assert response.text.startswith(state)


def test_health_fails_when_the_main_loop_stops_reporting(monitor, monkeypatch):
    monkeypatch.setattr(monitor_module, "STALLED_S", 0)
    response = get(monitor, "/healthz")
    assert (response.status, response.text.split(":")[0]) == (503, "stalled")


def test_prometheus_reads_the_metrics(monitor):
    hops = HopTimings(latency_ms=[1.5, 30.0])
    monitor.message(status(counters=Counters(pulses_missed=64), hops=hops))
    for id, state in ((1, "confirmed"), (2, "confirmed"), (2, "ended")):
        monitor.message(report(TRACK | {"id": id, "state": state}))
    families = text_string_to_metric_families(get(monitor, "/metrics").text)
    found = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert found["streamdet_pulses_missed_total",] == 64
    assert found["streamdet_tracks", "confirmed"] == found["streamdet_state", "detecting"] == 1
    assert found["streamdet_latency_seconds_bucket", "0.002"] == 1
    assert found["streamdet_model_info", 'a "model"\n'] == found["streamdet_healthy",] == 1
    assert ("streamdet_realised_pfa",) not in found


def test_spectra_are_taken_only_while_someone_watches(monitor):
    detector = FakeDetector()
    monitor.observe(detector.hop(1), detector)
    assert live(monitor, "cell=99")["spectra"] == live(monitor, "cell=7")["spectra"] == [None]
    assert detector.asked == []
    monitor.observe(detector.hop(2), detector)
    ((peak_db, codes),) = live(monitor, "cell=7&after=1")["spectra"]
    assert (detector.asked, peak_db, list(b64decode(codes))) == ([6], 10, [20, 0, 255, 255])


def test_a_wide_swath_is_pooled_without_losing_a_detection_and_memory_is_bounded(monitor):
    detector = FakeDetector(32_768)
    for number in range(1, 101):
        decisions = detector.hop(number)
        decisions.detected[0, 100], decisions.live[0, -64:] = True, False
        monitor.observe(decisions, detector)
    answer = live(monitor)
    codes = np.frombuffer(b64decode(answer["rarity"]), np.uint8).reshape(-1, MAX_COLUMNS)
    assert answer["more"]
    assert answer["end_pulse"][0] == 64 * (101 - MAX_KEPT_VALUES // 32_768)
    assert (np.flatnonzero(codes[0] >= DETECTED).tolist(), codes[0, -1]) == ([1], DEAD)


def test_a_restarted_radar_starts_a_new_picture(monitor):
    detector = FakeDetector()
    for number in (50, 51, 1):
        monitor.observe(detector.hop(number), detector)
    answer = live(monitor)
    assert (answer["stream"], answer["end_pulse"]) == (2, [64])


@pytest.mark.parametrize("path", DATA_PATHS)
def test_the_token_guards_all_data(path):
    basic = b64encode(f"anyone:{TOKEN}".encode()).decode()
    with closing(Monitor("127.0.0.1:0", TOKEN)) as guarded:
        guarded.message(status())
        for wrong in ("", "Bearer ", "Bearer é", f"Bearer {TOKEN}x", "Basic !!é", TOKEN):
            assert get(guarded, path, {"Authorization": wrong}).status == 401
        assert get(guarded, f"{path}?token=%ff").status == 401
        assert get(guarded, f"{path}?token={TOKEN}").status == 200
        for right in (f"Bearer {TOKEN}", f"Basic {basic}"):
            assert get(guarded, path, {"Authorization": right, "Host": "radar.test"}).status == 200


@pytest.mark.parametrize("path", DATA_PATHS)
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test:8080"},
        {"Host": "127.0.0.1.rebound.test", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_sites_are_refused(monitor, path, headers):
    response = get(monitor, path, headers)
    assert response.status == 403
    assert "Access-Control-Allow-Origin" not in response.headers


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "LocalHost:9000"},
        {"Host": "[::1]:9000"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_tunnels_and_links_are_let_in(monitor, headers):
    assert get(monitor, "/", headers).status == 200


def test_bad_requests_get_plain_refusals(monitor):
    assert get(monitor, "/live", method="POST").status == 405
    assert get(monitor, "/live?after=x").status == 400
    assert get(monitor, "/../monitor.py").status == 404


def test_idle_clients_neither_lock_others_out_nor_delay_the_end():
    with ExitStack() as stack:
        served = stack.enter_context(closing(Monitor("127.0.0.1:0")))
        peer = ("127.0.0.1", urlsplit(served.url).port)
        idle = [
            stack.enter_context(socket.create_connection(peer, 60))
            for _ in range(MAX_CONNECTIONS + 1)
        ]
        assert get(served, "/").status == 200
        assert idle[0].recv(1) == b""
        served.close()
        assert idle[-1].recv(1) == b""


def test_a_port_in_use_is_one_line(monitor):
    with pytest.raises(StreamdetError, match="cannot serve the page"):
        Monitor(urlsplit(monitor.url).netloc)
