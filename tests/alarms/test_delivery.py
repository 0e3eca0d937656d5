"""A webhook and a real Mosquitto, both on loopback."""

import json
import shutil
import socket
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from streamdet import FeedSender, StreamdetError
from streamdet.alarms.destinations import Mqtt, Webhook
from streamdet.service.settings_file import load_settings
from tests.alarms.rig import desk, passing_boat
from tests.service.rig import ANY_PORT, free_endpoint, running, service, started, wait_until

SECRET = "s3cret-word"
MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.code == 200:
            self.server.heard.append(body)
        self.server.asked = self.path, self.headers["Authorization"]
        self.send_response(self.server.code)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.heard, server.code = [], 200
        server.url = f"http://me:{SECRET}@127.0.0.1:{server.server_port}/in?key={SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def events(heard, count):
    wait_until(lambda: len(heard) >= count)
    return [message["event"] for message in heard]


def test_the_daemon_tells_of_an_alarm_and_of_blindness_once_each(hook):
    with running(model="default", webhook=hook.url, stale_after=3) as rig:
        stream = passing_boat(40, (5, 10))
        rig.send(stream[:500])
        rig.heard.status("stale feed")
        rig.send(stream[500:])
        assert events(hook.heard, 4) == ["began", "ended", "blind", "recovered"]
    began, ended, blind, recovered, stopped = hook.heard
    assert (began["id"], began["ended"], began["cell"]) == (ended["id"], None, 6)
    assert (blind["state"], recovered["since"]) == ("stale feed", blind["since"])
    assert (stopped["event"], stopped["state"]) == ("blind", "not running")
    assert hook.asked == (
        f"/in?key={SECRET}",
        f"Basic {b64encode(f'me:{SECRET}'.encode()).decode()}",
    )


@pytest.mark.parametrize("code", [302, 503])
def test_what_was_not_taken_is_sent_again_in_order_even_after_a_restart(hook, tmp_path, code):
    hook.code = code
    with desk(tmp_path, Webhook(hook.url)) as at:
        at.track(1)
        at.track(2)
        at.track(1, "ended")
        assert wait_until(at.keeper.remarks) == [
            f"Messages wait for the webhook at 127.0.0.1: it answered {code}."
        ]
    hook.code = 200
    with desk(tmp_path, Webhook(hook.url)) as at:
        at.status("detecting")
        assert events(hook.heard, 6) == ["began", "began", "ended", "blind", "ended", "recovered"]
    assert [message.get("track") for message in hook.heard[:5]] == [1, 2, 1, None, 2]
    assert SECRET.encode() not in (tmp_path / "alarms.sqlite").read_bytes()


def test_a_start_is_no_news_unless_no_feed_comes(hook, tmp_path):
    with desk(tmp_path, Webhook(hook.url)) as at:
        for state, after_s in (("starting", 0), ("no feed", 5), ("no feed", 11), ("bad feed", 12)):
            at.status(state, after_s)
        at.track(1)
        assert events(hook.heard, 2) == ["blind", "began"]
        assert hook.heard[0]["state"] == "no feed"


@pytest.mark.parametrize("name", ["mqtt", "webhook"])
@pytest.mark.parametrize(
    "form", ["ftp://me:{}@host", "mqtt://me:{}/x@host:port", "http://me:{}#@["]
)
def test_a_bad_address_is_refused_without_being_repeated(name, form):
    with pytest.raises(StreamdetError, match="must be like") as refusal:
        load_settings(flags={name: form.format(SECRET)})
    assert SECRET not in str(refusal.value)


@contextmanager
def broker(folder, port):
    """It keeps sessions over a restart."""
    (folder / "users").write_text(f"me:{SECRET}\n")
    subprocess.run(["mosquitto_passwd", "-U", folder / "users"], check=True, capture_output=True)
    lines = [f"listener {port} 127.0.0.1", f"password_file {folder}/users", "user root"]
    lines += ["persistence true", f"persistence_location {folder}/", "log_dest none"]
    (folder / "mosquitto.conf").write_text("\n".join(lines))

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with started("-c", folder / "mosquitto.conf", program=[MOSQUITTO]) as process:
        wait_until(listening)
        yield
        process.terminate()
        process.wait()


@contextmanager
def listener(port, name="watch"):
    """Each topic's messages."""
    heard, subscribed = {"availability": [], "alarm": [], "radar": []}, threading.Event()
    client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
    client.username_pw_set("me", SECRET)
    client.on_message = lambda _, __, m: heard[m.topic.removeprefix("sea/")].append(
        m.payload.decode()
    )
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect("127.0.0.1", port)
    client.subscribe("sea/#", 1)
    client.loop_start()
    assert subscribed.wait(60)
    yield heard
    client.disconnect()
    client.loop_stop()


@pytest.fixture
def port():
    if not MOSQUITTO:
        pytest.skip("Mosquitto is not installed")
    return int(free_endpoint().rpartition(":")[2])


def test_mqtt_gets_each_message_once_and_in_order_through_an_outage(tmp_path, port):
    with desk(tmp_path / "store", Mqtt(f"mqtt://me:{SECRET}@127.0.0.1:{port}/sea")) as at:
        with broker(tmp_path, port), listener(port) as heard:
            at.track(1)
            wait_until(lambda: heard["alarm"] and heard["availability"] == ["online"])
        at.track(1, "ended")
        at.track(2)
        assert "cannot be reached" in wait_until(at.keeper.remarks)[0]
        with broker(tmp_path, port), listener(port) as heard:
            at.track(2, "ended")
            wait_until(lambda: len(heard["alarm"]) >= 3)
    told = [(each["event"], each["track"]) for each in map(json.loads, heard["alarm"])]
    assert told == [("ended", 1), ("began", 2), ("ended", 2)]


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_availability_is_retained_and_goes_offline_however_the_daemon_ends(tmp_path, port, ending):
    with broker(tmp_path, port), FeedSender(ANY_PORT) as radar, listener(port) as heard:
        address = f"me:{SECRET}@127.0.0.1:{port}/sea"
        with service(
            tmp_path, radar.endpoint, "--model=cfar", "--mqtt", address, "--log-level=debug"
        ) as daemon:
            wait_until(lambda: heard["availability"])
            getattr(daemon.process, ending)()
            wait_until(lambda: heard["availability"] == ["online", "offline"])
        with listener(port, "late") as late:
            assert wait_until(lambda: late["availability"]) == ["offline"]
    assert SECRET not in daemon.log_path.read_text()


def test_a_wrong_password_is_named_as_that(tmp_path, port):
    with (
        broker(tmp_path, port),
        desk(tmp_path / "store", Mqtt(f"mqtt://me:x@127.0.0.1:{port}")) as at,
    ):
        at.track(1)
        assert "Not authorized" in wait_until(at.keeper.remarks)[0]
