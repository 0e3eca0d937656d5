"""A simulated sea, targets, traffic and receiver, stated in metres and seconds."""

from streamdet.recordings.simulator.glitch import Glitch
from streamdet.recordings.simulator.scan import Scan
from streamdet.recordings.simulator.scene import add_targets, simulate
from streamdet.recordings.simulator.sea import PRESETS, Receiver, Sea
from streamdet.recordings.simulator.target import Target
from streamdet.recordings.simulator.vessel import Vessel, random_traffic

__all__ = [
    "PRESETS",
    "Glitch",
    "Receiver",
    "Scan",
    "Sea",
    "Target",
    "Vessel",
    "add_targets",
    "random_traffic",
    "simulate",
]
