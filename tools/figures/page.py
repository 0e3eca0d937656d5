"""Takes docs/page.png: the real daemon in real time, on a simulated sea with two targets.

python -m tools.figures.page OUT.png
"""

import json
import shutil
import subprocess
import sys
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from streamdet import Layout
from streamdet.recordings.simulator import Sea, Target, simulate
from streamdet.service.profiling.radar import transmitting
from streamdet.transport.endpoints import ANY_PORT
from streamdet.transport.sender import FeedSender

LAYOUT = Layout(1000.0, 28, ("HH", "VV"), 2574.0, 15.0, 9.39e9, 0.9, 44.6167, -63.4333)
TARGETS = [
    Target.in_cell(8, LAYOUT, scr_db=4.0, fade_db=7.0, spill_m=25.0),
    Target.in_cell(33, LAYOUT, scr_db=-6.0, speed_mps=4.0, spill_m=20.0),
]
CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def launch(playwright):
    """The system's Chromium, headless, and asking nothing of the network."""
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--no-first-run"])


def main(out: str) -> None:
    scene = simulate(Sea.preset("moderate"), TARGETS, LAYOUT, 70, seed=2)
    hops = [block.samples for block in scene.blocks(LAYOUT.hop_pulses)]
    with (
        FeedSender(ANY_PORT) as sender,
        sync_playwright() as playwright,
        TemporaryDirectory() as alarms,
    ):
        flags = [f"--feed={sender.endpoint}", f"--publish={ANY_PORT}", f"--http={ANY_PORT}"]
        flags.append(f"--alarms={alarms}")
        command = [sys.executable, "-m", "streamdet", "run", "--azimuth=128.9", *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as daemon:
            try:
                url = next(
                    entry["page"] for entry in map(json.loads, daemon.stderr) if "page" in entry
                )
                page = launch(playwright).new_page(viewport={"width": 1440, "height": 840})
                page.goto(url)
                page.select_option("#zoom", "2")
                sender.wait_for_subscriber()
                with transmitting(sender, LAYOUT, hops, 1.0):
                    page.wait_for_timeout(66_000)
                    page.screenshot(path=out)
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
