import json
import resource
import subprocess
import sys

from streamdet.outputs.detection_log import DetectionLog


def test_it_rotates_within_its_size_and_keeps_the_newest(tmp_path):
    for run in range(2):
        log = DetectionLog(tmp_path / "log", total_bytes=1000)
        for n in range(100 * run, 100 * run + 100):
            log.send({"n": n})
        log.close()
    files = sorted(tmp_path.iterdir(), reverse=True)
    kept = [json.loads(line)["n"] for file in files for line in file.read_text().splitlines()]
    assert len(files) == 5
    assert 800 < sum(file.stat().st_size for file in files) <= 1000
    assert kept == list(range(200 - len(kept), 200))


def test_a_line_that_does_not_fit_leaves_no_trace(tmp_path):
    script = """
import pathlib
from streamdet.outputs.detection_log import DetectionLog
log = DetectionLog(pathlib.Path("log"), 10**6)
log.send({"n": 1})
log.send({"n": "x" * 100})
log.send({"n": 3})
assert log.dropped == 1
"""
    subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=tmp_path,
        check=True,
        stdout=subprocess.DEVNULL,  # the limit would apply to a file of its messages too
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
    )
    assert (tmp_path / "log").read_text() == '{"n":1}\n{"n":3}\n'
