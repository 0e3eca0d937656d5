import shutil
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from streamdet import FeedSender, StreamdetError, Subscriber
from streamdet.service.daemon import Daemon
from streamdet.service.local import LocalEngine
from streamdet.service.settings import Settings
from streamdet.transport.access import generate_keys, read_token, require_protection
from streamdet.transport.endpoints import is_local
from tests.service.rig import ANY_PORT, blocks, offline, running


@pytest.fixture
def keys(tmp_path):
    for name in ("radar", "daemon", "operator", "stranger"):
        generate_keys(tmp_path / name)
    for folder, name in (("daemons", "daemon"), ("operators", "operator")):
        (tmp_path / folder).mkdir()
        shutil.copy(tmp_path / f"{name}.key", tmp_path / folder)
    return tmp_path


def keyed_radar(keys):
    return FeedSender(ANY_PORT, key=keys / "radar.key_secret", allowed_keys=keys / "daemons")


def test_curve_carries_the_feed_and_the_output_to_allowed_keys_alone(keys):
    def client(name):
        return {"key": keys / f"{name}.key_secret", "publish_key": keys / "daemon.key"}

    flags = {"key": keys / "daemon.key_secret", "feed_key": keys / "radar.key"}
    flags["allowed_keys"] = keys / "operators"
    with (
        running(radar=keyed_radar(keys), subscriber_keys=client("operator"), **flags) as rig,
        Subscriber(rig.daemon.outlets.endpoint, **client("stranger")) as stranger,
        Subscriber(rig.daemon.outlets.endpoint) as keyless,
    ):
        rig.send(blocks(3000))
        rig.heard.status(pulses_processed=3000)
        rig.heard.status()
        assert stranger.receive(0.2) is keyless.receive(0.2) is None
    assert rig.heard.of("detection") == offline(blocks(3000))


def test_a_daemon_that_the_radar_does_not_allow_says_so(keys):
    flags = {"key": keys / "stranger.key_secret", "feed_key": keys / "radar.key"}
    with running(radar=keyed_radar(keys), **flags) as rig:
        status = rig.heard.until(lambda message: "feed-key" in message["detail"])
    assert (status["state"], status["counters"]["messages_malformed"]) == ("no feed", 0)


def test_the_page_asks_for_its_token(tmp_path):
    (tmp_path / "token").write_text("0123456789abcdef\n")
    with running(http=ANY_PORT, token_file=tmp_path / "token") as rig:
        url = rig.daemon.outlets.page_url + "metrics"
        with pytest.raises(HTTPError, match="401"):
            urlopen(url)
        signed = Request(url, headers={"Authorization": "Bearer 0123456789abcdef"})
        assert b"streamdet_healthy" in urlopen(signed).read()


def test_defaults_are_on_loopback():
    settings = Settings()
    assert is_local(settings.feed)
    assert is_local(settings.publish)
    assert settings.http is settings.nmea is settings.asterix is None


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "[::]", "192.0.2.1", "eth0", "127.0.0.1.example"])
def test_what_is_not_loopback_needs_protection_or_consent(host):
    with pytest.raises(StreamdetError, match="set keys, or allow-insecure"):
        require_protection(f"tcp://{host}:5556", False, False, "keys")
    require_protection(f"tcp://{host}:5556", True, False, "keys")
    require_protection(f"tcp://{host}:5556", False, True, "keys")


def test_every_listening_socket_is_refused_beyond_loopback():
    with pytest.raises(StreamdetError, match="allowed-keys, or allow-insecure"):
        FeedSender("0.0.0.0:0")
    with pytest.raises(StreamdetError, match="allowed-keys, or allow-insecure"):
        Daemon(Settings(publish="0.0.0.0:0"), LocalEngine())
    with pytest.raises(StreamdetError, match="token-file, or allow-insecure"):
        Daemon(Settings(publish=ANY_PORT, http="0.0.0.0:0"), LocalEngine())


@pytest.mark.parametrize(
    ("key", "allowed", "cause"),
    [
        ("radar.key", "daemons", "takes the .key_secret"),
        ("none.key_secret", "daemons", "no key file"),
        ("radar.key_secret", "none", "not a folder with"),
        ("junk", "daemons", "not a key"),
    ],
)
def test_a_wrong_key_file_is_named(keys, key, allowed, cause):
    (keys / "junk").write_text("public-key = short")
    with pytest.raises(StreamdetError, match=cause):
        FeedSender(ANY_PORT, key=keys / key, allowed_keys=keys / allowed)


def test_a_short_token_is_refused(tmp_path):
    (tmp_path / "token").write_text("\n")
    with pytest.raises(StreamdetError, match="16 or more"):
        read_token(tmp_path / "token")


def test_keygen_keeps_the_secret_private_and_overwrites_nothing(cli, tmp_path):
    public, secret = cli("keygen", tmp_path / "keys/site.a").stdout.split()
    assert (public, secret) == (f"{tmp_path}/keys/site.a.key", f"{tmp_path}/keys/site.a.key_secret")
    assert (tmp_path / secret).stat().st_mode & 0o777 == 0o600
    assert "secret-key" not in (tmp_path / public).read_text()
    with pytest.raises(StreamdetError, match="already exists"):
        generate_keys(tmp_path / "keys/site.a")
