"""A simulated sea, targets and receiver, stated in metres and seconds."""

from streamdet.recordings.simulator.scene import add_targets, simulate
from streamdet.recordings.simulator.sea import PRESETS, Receiver, Sea
from streamdet.recordings.simulator.target import Target

__all__ = ["PRESETS", "Receiver", "Sea", "Target", "add_targets", "simulate"]
