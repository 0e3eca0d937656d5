"""One alarm's clip and picture, gathered from the recent samples as they come."""

import math
from pathlib import Path

import numpy as np

from streamdet.alarms.records import Alarm
from streamdet.outputs.recent import Recent
from streamdet.outputs.spectrogram import Spectrogram
from streamdet.recordings.sigmf_writer import SigmfWriter
from streamdet.transport.messages import TrackReport

LEAD_S, TRAIL_S, LEAST_TRAIL_S = 20.0, 20.0, 3.0
AROUND_M, LEAST_AROUND, MOST_AROUND = 240.0, 8, 80  # on each side: in metres, and in cells
MOST_BYTES = 64 << 20
PIECE_SAMPLES = 1 << 18


class Clip:
    """`rarity` [column, cell] and `spectra` have a column for each hop, and NaN where none came."""

    def __init__(self, alarm: Alarm, track: TrackReport, recent: Recent, doppler_sign: int) -> None:
        self.alarm, self.layout = alarm, recent.layout
        self._recent, self._doppler_sign, layout = recent, doppler_sign, recent.layout
        self._spectrogram = Spectrogram(recent)
        speed_mps = track.velocity_mps or (track.doppler_hz or 0) * layout.working_wavelength_m / 2
        reach_m = AROUND_M + LEAD_S * abs(speed_mps) + (track.length_m or 0) / 2
        cell_bytes = 8 * len(layout.pols) * layout.pulses(LEAD_S + TRAIL_S)
        around = min(math.ceil(reach_m / layout.working_spacing_m), MOST_BYTES // cell_bytes // 2)
        around = min(max(around, LEAST_AROUND), MOST_AROUND)
        self.cells = slice(max(track.cell - 1 - around, 0), min(track.cell + around, layout.cells))
        width = self.cells.stop - self.cells.start
        self.began_pulse, lead = track.end_pulse, layout.pulses(LEAD_S)
        pulse_bytes = 8 * len(layout.pols) * width
        pulses = min(layout.pulses(LEAD_S + TRAIL_S), MOST_BYTES // pulse_bytes)
        trail = max(pulses - lead, min(layout.pulses(LEAST_TRAIL_S), pulses // 2))
        self.end_pulse, self.bytes = track.end_pulse + trail, pulses * pulse_bytes
        self.first_pulse = self._next_pulse = self.end_pulse - pulses
        self._piece = max(PIECE_SAMPLES * 8 // pulse_bytes, layout.hop_pulses)
        self.rarity = np.full((pulses // layout.hop_pulses + 1, width), np.nan, np.float32)
        self.spectra: np.ndarray | None = None
        self.writer: SigmfWriter | None = None

    def record_to(self, path: Path) -> None:
        self.writer = SigmfWriter(path)

    def gather(self) -> bool:
        """Take what has come. Whether that was all. A failed write ends only the recording."""
        recent, first = self._recent, self._next_pulse
        self._next_pulse = end = min(recent.end_pulse, self.end_pulse)
        if rows := [row for row in recent.rows(first) if row.end_pulse <= end]:
            ends = np.array([row.end_pulse for row in rows])
            columns = (ends - self.first_pulse) // self.layout.hop_pulses
            self.rarity[columns] = [np.minimum(row.rarity[self.cells], 99) for row in rows]
            pulses, cells = zip(*((p.end_pulse, p.cell) for p in self.alarm.path), strict=True)
            indices = np.rint(np.interp(ends, pulses, cells)).astype(int) - 1
            ends, indices, columns = ends[::2], indices[::2], columns[::2]  # they overlap by half
            spectra = self._spectrogram(ends.tolist(), indices.tolist(), self._doppler_sign)
            if self.spectra is None:
                self.spectra = np.full((len(self.rarity), spectra.shape[1]), np.nan, np.float32)
            self.spectra[columns] = spectra
        for start in range(first, end, self._piece):
            for block in recent.blocks(start, min(start + self._piece, end), self.cells):
                if self.writer is not None:
                    self.writer.write(block)
        return end == self.end_pulse

    def belongs_to(self, recent: Recent | None) -> bool:
        return recent is self._recent

    def stop_recording(self) -> None:
        writer, self.writer = self.writer, None
        if writer is not None:
            writer.close()
