import re
from pathlib import Path

import pytest

from streamdet import Layout, StreamdetError
from streamdet.cli.run import command
from streamdet.detection.zones import Zone
from streamdet.service.settings import Settings
from streamdet.service.settings_file import load_settings

EXAMPLE = Path(__file__).parents[2] / "examples/streamdet.toml"


@pytest.fixture
def loaded(tmp_path):
    def load(text, encoding="utf-8", **flags):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "s.toml", flags)

    return load


def test_the_example_shows_the_defaults():
    assert load_settings(EXAMPLE) == Settings(http="127.0.0.1:8080")


def test_the_example_shows_every_setting_and_each_line_works(loaded):
    text = re.sub(r"^# (?=[a-z-]+ = |\[\[)", "", EXAMPLE.read_text(), flags=re.MULTILINE)
    settings = loaded(text, feed_format="gnuradio-pub")
    assert settings.model_fields_set == set(Settings.model_fields)
    assert settings.zone == (Zone((2640, 2690), (128, 130), name="channel buoy"),)


def test_every_setting_but_the_zones_is_a_flag_of_the_same_name():
    flags = {option.opts[0] for option in command.params} - {"--config"}
    named = {f"--{name.replace('_', '-')}" for name in Settings.model_fields}
    assert flags == named - {"--zone", "--guard-zone"}


def test_a_flag_wins_and_paths_start_from_the_file(loaded, tmp_path):
    settings = loaded('pfa = 1e-2\nmodel = "./mine"\ndetection_log = "d.jsonl"', pfa=1e-4)
    assert (settings.pfa, settings.model) == (1e-4, str(tmp_path / "mine"))
    assert settings.detection_log == tmp_path / "d.jsonl"


def test_it_takes_a_file_as_people_type_and_windows_saves_it(loaded):
    text = 'pol = "hh, Vv"\r\npfa = "1e-2"\r\nfeed = "localhost:7"\r\nobservation = 1\r\n'
    expected = Settings(pol=("HH", "VV"), pfa=0.01, feed="tcp://127.0.0.1:7", observation=1.024)
    assert loaded(text, "utf-8-sig") == expected
    with pytest.raises(StreamdetError, match="save it as UTF-8"):
        loaded(text, "utf-16")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pfaa = 1e-3", "unknown setting 'pfaa'; the nearest is 'pfa'"),
        ("Max_Lagg = 1", "'Max_Lagg'; the nearest is 'max-lag'"),
        ("[[zone]]\nrange = [1, 2]", "zone 1: unknown setting 'range'; the nearest is 'range-m'"),
        ("[[zones]]\ncells = [1, 2]", "the nearest is 'zone'"),
        ("[zone]\ncells = [1, 2]", r"\[\[zone\]\]"),
        ("[[zone]]\ncells = [1, 2]\npfa = 1e-2", "move pfa above"),
        ("[[zone]]\ncells = [3, 2]", "zone 1: .*nearer end first"),
        ("[detector]\npfa = 1e-2", "no sections"),
        ("max-lag = 1\nmax_lag = 2", "set twice"),
        ("pfa = 0,001", "not valid TOML.*line 1"),
        ("pfa = 0.5", "pfa must be from 1e-5 to 1e-1, not 0.5"),
        ("pfa = nan", "pfa: must be a finite number"),
        ("threads = true", "threads cannot be true or false"),
        ('allow-insecure = "no"', "allow-insecure is true or false"),
        ('feed = "5555"', "feed: '5555' is not an endpoint"),
        ("http = 8080", "http: .*HOST:PORT"),
        ('pol = "HX"', "pol: .*HH, HV, VH, VV"),
        ("carrier = 9.39", "carrier in Hz must be from"),
        ("latitude = 44", "both latitude and longitude"),
        ('feed-format = "gnuradio-pub"', "set prf and cells"),
        ("cells = 14", "set feed-format"),
        ('key = "k"', "key alone"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(loaded, text, cause):
    with pytest.raises(StreamdetError, match=cause) as caught:
        loaded(text)
    assert "\n" not in str(caught.value)


def test_the_feeds_own_geometry_wins():
    layout = Settings(spacing=30, carrier=3e9).complete(Layout(1000, 4, spacing_m=15))
    assert (layout.spacing_m, layout.carrier_hz, layout.first_range_m) == (15, 3e9, None)
