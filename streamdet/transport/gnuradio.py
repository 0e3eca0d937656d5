"""Messages from GNU Radio's ZeroMQ sinks, with or without tags and a key."""

import time
from collections.abc import Sequence

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.transport.gnuradio_tags import MAGIC, Tags, read_tags
from streamdet.transport.overflow import Timeline
from streamdet.transport.wire import decode_samples


class GnuRadioDecoder:
    """Each item is one pulse: a vector [pol, cell]. The settings give the layout.

    The tag header numbers the items, which shows a loss at the sink, and `rx_time` shows one at
    the radio. Pulses are timed by their arrival, since `rx_time` need not be Unix time.
    """

    def __init__(self, layout: Layout, sample_type: str = "complex64") -> None:
        self._layout, self._timeline, self._sample_type = layout, Timeline(layout), sample_type
        self._connection = self._next_item = 0

    def __call__(self, frames: Sequence[bytes], connection: int = 1) -> tuple[str, list[Block]]:
        """The stream's id, and its blocks. What comes on a new connection may not follow on."""
        if len(frames) > 2 or (len(frames) == 2 and b"\xabfirst_pulse" in frames[0]):
            raise StreamdetError("this is not a GNU Radio sink's message: check feed-format")
        frame, layout = frames[-1], self._layout
        next_item = self._next_item if connection == self._connection else 0
        tags = read_tags(frame) if frame[:3] == MAGIC else Tags(next_item)
        try:
            items = decode_samples(memoryview(frame)[tags.size :], layout, self._sample_type)
        except StreamdetError as error:
            raise StreamdetError(
                f"{error}: check cells and feed-pol, and give the sink a vector length of "
                f"{len(layout.pols) * layout.cells} behind a stream-to-vector block"
            ) from None
        if tags.first_item < self._next_item:  # the flowgraph has started again
            self._timeline = Timeline(layout)
        self._connection, self._next_item = connection, tags.first_item + len(items)
        runs, now = self._timeline.place(items, tags), time.time()
        end = runs[-1][0] + len(runs[-1][1]) if runs else 0
        blocks = [Block(layout, x, first, now - (end - first) / layout.prf_hz) for first, x in runs]
        return f"gnuradio-{connection}", blocks
