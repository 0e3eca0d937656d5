import http.client
import json
import socket
from base64 import b64decode, b64encode
from contextlib import ExitStack, closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamdet import Block, Decisions, Layout, StreamdetError, open_recording
from streamdet.detection.decisions import PER_CELL
from streamdet.outputs.recent import MOST_DECISIONS, Recent
from streamdet.states import State
from streamdet.transport.messages import Counters, HopTimings, Status
from streamdet.web import monitor as monitor_module
from streamdet.web.live import DEAD, DETECTED, MAX_COLUMNS
from streamdet.web.monitor import Monitor
from streamdet.web.server import MAX_CONNECTIONS, _Gate
from tests.alarms.rig import desk, stored
from tests.outputs.test_plotters import TRACK, report
from tests.service.rig import wait_until

TOKEN = "correct-horse-battery-staple"
DATA_PATHS = ["/", "/live", "/metrics", "/healthz"]


def hop(recent, number):
    """Adds one, and returns its decisions."""
    layout = recent.layout
    real, no = np.ones((1, layout.cells), "f4"), np.zeros((1, layout.cells), bool)
    cells = dict.fromkeys(PER_CELL, real) | {"detected": no, "live": ~no}
    decisions = Decisions(
        end_pulse=np.array([64 * number]), azimuth_deg=np.array([np.nan]), **cells
    )
    recent.add(Block(layout, np.zeros((64, 1, layout.cells), "c8"), 64 * number - 64), decisions)
    return decisions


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


def get(monitor, path, headers=(), method="GET", body=None):
    with closing(http.client.HTTPConnection(urlsplit(monitor.url).netloc, timeout=60)) as client:
        client.request(method, path, body, dict(headers))
        response = client.getresponse()
        response.body = response.read()
        response.text = response.body.decode("latin-1")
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


def test_a_wide_swath_is_pooled_without_losing_a_detection_and_memory_is_bounded(monitor):
    monitor.start(recent := Recent(Layout(1000, 32_768)))
    for number in range(1, 141):
        decisions = hop(recent, number)
        decisions.detected[0, 100], decisions.live[0, -64:] = True, False
    answer = live(monitor)
    codes = np.frombuffer(b64decode(answer["rarity"]), np.uint8).reshape(-1, MAX_COLUMNS)
    assert answer["more"]
    assert answer["end_pulse"][0] == 64 * (141 - MOST_DECISIONS // 32_768)
    assert (np.flatnonzero(codes[0] >= DETECTED).tolist(), codes[0, -1]) == ([1], DEAD)
    zoomed = live(monitor, "first=91&last=110")
    assert np.frombuffer(b64decode(zoomed["rarity"]), np.uint8)[:20].argmax() == 10


def test_a_page_that_holds_another_stream_gets_the_whole_picture(monitor):
    monitor.start(recent := Recent(Layout(1000, 14)))
    for number in (1, 2, 3):
        hop(recent, number)
    assert live(monitor, f"stream={recent.name}&after=128")["end_pulse"] == [192]
    assert live(monitor, "stream=earlier&after=128")["end_pulse"] == [64, 128, 192]


@pytest.fixture
def reviewed(tmp_path):
    """A page with a token, and its one alarm."""
    with desk(tmp_path) as at, closing(Monitor("127.0.0.1:0", TOKEN, at.keeper)) as served:
        at.track(1)
        yield served, wait_until(lambda: [a for a in stored(tmp_path) if a["picture"]])[0]["id"]


def test_an_alarms_files_need_the_token_and_its_clip_opens(reviewed, tmp_path):
    monitor, id = reviewed
    for path in ("/alarms", "/alarms/picture", "/alarms/clip"):
        assert get(monitor, f"{path}?id={id}").status == 401
        assert get(monitor, f"{path}?id={id}&token={TOKEN}").status == 200
    assert get(monitor, f"/alarms/clip?id=*&token={TOKEN}").status == 404
    (tmp_path / "a.sigmf").write_bytes(get(monitor, f"/alarms/clip?id={id}&token={TOKEN}").body)
    assert open_recording(tmp_path / "a.sigmf").pulses == 40_000


def test_only_the_page_itself_with_the_token_can_review(reviewed, tmp_path):
    monitor, id = reviewed
    body, path = json.dumps({"id": id, "verdict": "false"}), f"/alarms/review?token={TOKEN}"
    own = {"Content-Type": "application/json", "Sec-Fetch-Site": "same-origin"}
    for headers in (
        own | {"Content-Type": "text/plain"},
        own | {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Content-Type": "application/json", "Origin": "http://other.test"},
    ):
        assert get(monitor, path, headers, "POST", body).status == 403
    assert get(monitor, "/alarms/review", own, "POST", body).status == 401
    assert get(monitor, path, own, "GET", body).status == 405
    assert get(monitor, path, own, "POST", body.replace("false", "maybe")).status == 400
    assert stored(tmp_path, review="new")
    assert get(monitor, path, own, "POST", body).status == 200
    assert wait_until(lambda: stored(tmp_path, review="false"))[0]["acknowledged"]


def test_with_no_token_another_machine_cannot_write():
    request = SimpleNamespace(headers={"Content-Type": "application/json"}, remote_ip="192.0.2.1")
    assert _Gate("0.0.0.0", None).write_refusal(request).code == 403


def test_the_history_comes_a_page_at_a_time(tmp_path):
    with desk(tmp_path) as at, closing(Monitor("127.0.0.1:0", None, at.keeper)) as served:
        for id in range(70):
            at.track(id)
            at.track(id, "ended")
        tracks, before = [], "inf"
        while before:
            page = json.loads(get(served, f"/alarms?before={before}").text)
            tracks, before = tracks + [alarm["track"] for alarm in page["alarms"]], page["before"]
    assert tracks == list(range(69, -1, -1))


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
