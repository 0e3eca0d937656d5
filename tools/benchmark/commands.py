"""Wall time of the other commands and of the Python API, from starting Python to its exit."""

import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import zmq

from streamdet.errors import StreamdetError
from streamdet.recordings import open_recording
from streamdet.service.process import in_background
from tools.benchmark.bench import table

SHORT_S, LONG_S = 16, 64
API = """
import sys
from streamdet import Detector
from streamdet.recordings import open_recording
recording = open_recording(sys.argv[1])
detector = Detector(recording.layout, sys.argv[2])
for block in recording.blocks():
    detector.push(block.samples)
"""


def times(bench):
    model = bench.models()[0]
    with tempfile.TemporaryDirectory() as folder, _sink(folder) as feed:
        jobs = {
            "`--help`": "--help",
            "`simulate`": "simulate {file} --force --seconds {seconds}",
            "`info`": "info {file}",
            f"`detect --model {model}`": f"detect {{file}} --model {model}",
            "`replay --speed 1000`": f"replay {{file}} --speed 1000 --feed {feed}",
            f"`evaluate --model {model} --pol all`": (
                f"evaluate {{file}} --model {model} --pol all --out {{file}}.report"
            ),
            "`train --effort 0.1`": "train {file} --effort 0.1 --out {file}.model",
        }
        lines = {name: _command(job) for name, job in jobs.items()}
        lines[f"Python: open, and push through `{model}`"] = ["-c", API, "{file}", model]
        _wall_s(lines["`simulate`"], folder, 1)  # so that its kernels are cached
        rows = [
            {"Command": name}
            | {f"{s} s of 14 x 4": _wall_s(line, folder, s) for s in (SHORT_S, LONG_S)}
            for name, line in lines.items()
        ]
    return table("Other commands, seconds of wall time", rows)


def wide(_bench):
    """`record` listens to `replay` at the radar's pace, on the same core."""
    with tempfile.TemporaryDirectory() as folder:
        feed = f"--feed ipc://{Path(folder, 'feed')}"
        shape = f"--cells 4000 --pol HH,VV --seconds {SHORT_S}"
        jobs = {"simulate": f"simulate sea.sigmf-meta {shape}", "detect": "detect sea.sigmf-meta"}
        row = {f"`{name}`, s": _wall_s(_command(job), folder, 0) for name, job in jobs.items()}
        listening = _command(f"record copy --seconds {SHORT_S} {feed}")
        recorder = in_background(lambda: _wall_s(listening, folder, 0))
        row["`replay`, s"] = _wall_s(_command(f"replay sea.sigmf-meta {feed}"), folder, 0)
        recorder.result()
        row["Seconds that `record` kept"] = open_recording(Path(folder, "copy.sigmf-meta")).seconds
    return table(f"Commands on {SHORT_S} s of 4,000 cells x 2 polarizations", [row])


def _command(job):
    return ["-m", "streamdet", *job.split()]


def _wall_s(arguments, folder, seconds):
    filled = [word.format(file=f"{seconds}.cdf", seconds=seconds) for word in arguments]
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *filled], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise StreamdetError(f"{' '.join(filled[1:])} failed: {done.stderr.splitlines()[-1]}")
    return time.perf_counter() - began


@contextmanager
def _sink(folder):
    """The endpoint of a subscriber that takes whatever is replayed to it."""
    endpoint, stop = f"ipc://{Path(folder, 'feed')}", threading.Event()

    def drain():
        with zmq.Context.instance().socket(zmq.SUB) as socket:
            socket.subscribe(b"")
            socket.connect(endpoint)
            while not stop.is_set():
                if socket.poll(200):
                    socket.recv_multipart(copy=False)

    thread = threading.Thread(target=drain)
    thread.start()
    try:
        yield endpoint
    finally:
        stop.set()
        thread.join()
