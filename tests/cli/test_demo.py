import json
import os
import signal
import subprocess
from urllib.request import urlopen

from streamdet.service.demo import TARGET_CELL
from tests.service.rig import started, wait_until


def test_the_demo_finds_its_target_and_ends_by_itself(cli):
    done = cli("demo", "--seconds", 12.8, "--speed", 3, "--json", "--no-browser", timeout=900)
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    assert TARGET_CELL in {m["cell"] for m in messages if m.get("state") == "confirmed"}
    assert messages[-1]["end_pulse"] == 12_800


def test_two_demos_run_side_by_side_open_their_pages_and_stop_on_ctrl_c(tmp_path):
    opened = tmp_path / "opened"
    browser = f"sh -c 'echo $0 >> {opened}' %s"
    opened.touch()
    options = {
        "env": {**os.environ, "BROWSER": browser},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    demo = ("demo", "--model", "cfar")
    with started(*demo, **options) as one, started(*demo, **options) as other:
        for running in (one, other):
            url = next(line for line in running.stderr if "Live page" in line).split()[-1]
            wait_until(lambda url=url: url in opened.read_text())
            assert b"streamdet" in urlopen(url).read()
            assert any("warming up" in line or "detecting" in line for line in running.stdout)
        for running in (one, other):
            running.send_signal(signal.SIGINT)
            assert running.wait(10) == 0
