"""Files and the simulator, as blocks of pulses."""

from streamdet.recordings.opening import open_recording
from streamdet.recordings.recording import Recording
from streamdet.recordings.truth import Truth

__all__ = ["Recording", "Truth", "open_recording"]
