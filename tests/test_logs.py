import json
import sys

import pytest
import structlog

from streamdet.logs import RepeatLimiter, configure_logs


@pytest.fixture(autouse=True)
def restored():
    yield
    structlog.reset_defaults()


def test_logs_are_json_for_the_journal_and_text_on_a_terminal(capsys, monkeypatch):
    configure_logs("auto")
    structlog.get_logger().warning("gap", stream='a"\nb')
    out, err = capsys.readouterr()
    assert out == ""
    assert (
        json.loads(err).items() >= {"event": "gap", "level": "warning", "stream": 'a"\nb'}.items()
    )
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    configure_logs("auto")
    structlog.get_logger().warning("gap", stream="a\nb\x1b[2J")
    (line,) = capsys.readouterr().err.splitlines()
    assert "gap" in line
    assert "{" not in line
    assert "\x1b[2J" not in line


def test_repeats_are_held_back_and_then_counted():
    now_s, passed = 0.0, []
    structlog.configure(
        [RepeatLimiter(lambda: now_s), lambda _, __, entry: passed.append(entry) or ""]
    )
    log = structlog.get_logger()
    for _ in range(100):
        log.info("gap")
    log.info("other")
    now_s = 61.0
    log.info("gap")
    last = {"event": "gap", "repeats_suppressed": 95}
    assert passed == [*5 * [{"event": "gap"}], {"event": "other"}, last]
