"""Finds small, weak targets in sea clutter, live, beside a coherent radar."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamdet.detection.decisions import Decisions
    from streamdet.detection.detector import Detector
    from streamdet.errors import StreamdetError
    from streamdet.pulses import Block, Layout
    from streamdet.recordings import open_recording
    from streamdet.transport.sender import FeedSender
    from streamdet.transport.subscriber import Subscriber

# ONNX Runtime reports to its maker and stores a device id, unless this is set before it loads.
# Every process of ours imports this package first, and its children inherit the variable.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Block",
    "Decisions",
    "Detector",
    "FeedSender",
    "Layout",
    "StreamdetError",
    "Subscriber",
    "open_recording",
]

# Loaded on first use, so that `--help` and a subscriber do not wait for Numba.
_HOMES = {
    "Block": "pulses",
    "Decisions": "detection.decisions",
    "Detector": "detection.detector",
    "FeedSender": "transport.sender",
    "Layout": "pulses",
    "StreamdetError": "errors",
    "Subscriber": "transport.subscriber",
    "open_recording": "recordings",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamdet' has no attribute {name!r}")
    return getattr(import_module(f"streamdet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
