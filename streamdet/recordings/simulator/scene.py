"""Puts a sea, targets and a receiver together."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.recordings.recording import Recording
from streamdet.recordings.simulator.clutter import Clutter, Digitiser
from streamdet.recordings.simulator.glitch import Glitch
from streamdet.recordings.simulator.scan import Scan, ScannedClutter, beam_gain
from streamdet.recordings.simulator.sea import Sea
from streamdet.recordings.simulator.slow import Chunk, chunks
from streamdet.recordings.simulator.target import Echo, Target
from streamdet.recordings.simulator.vessel import Vessel, VesselEcho
from streamdet.recordings.truth import Truth

_LEVEL_PULSES = 16_384
_UNSEEN = 1e-5  # a beam's gain
_Drawn = list[tuple[Target | Vessel, np.random.Generator]]


def simulate(
    sea: Sea,
    targets: Sequence[Target | Vessel],
    layout: Layout,
    seconds: float,
    seed: int = 0,
    glitches: Sequence[Glitch] = (),
    scan: Scan | None = None,
) -> Recording:
    """A recording that is drawn as it is read, the same every time.

    One seed gives the same waves, bursts and target motion at any PRF, carrier and polarizations,
    and the same clutter with or without the targets. A `scan` gives it bearings, and no truth.
    """
    if not math.isfinite(seconds) or layout.pulses(seconds) < 1:
        raise StreamdetError(f"a simulation must last at least one pulse, not {seconds:g} s")
    pulses, targets = layout.pulses(seconds), tuple(targets)

    def source() -> Iterator[Block]:
        rngs = np.random.default_rng(seed).spawn(3 + len(targets))
        sea_rng, receiver_rng, *target_rngs, glitch_rng = rngs
        digitiser = Digitiser(sea.receiver, layout, receiver_rng)
        scene = _Stare if scan is None else partial(_Scanned, scan)
        echoes = scene(sea, layout, sea_rng, list(zip(targets, target_rngs, strict=True)))
        for chunk in chunks(layout, pulses):
            samples, azimuth_deg = echoes.advance(chunk)
            digitiser.digitise(samples)
            block = Block(layout, samples, chunk.first_pulse, None, azimuth_deg)
            block = block.part(0, pulses - chunk.first_pulse)
            for glitch in glitches:
                glitch.spoil(block, glitch_rng)
            yield block

    truth = _truth(targets, layout) if scan is None or scan.beams == 1 else None
    return Recording(f"simulated-{seed}", layout, pulses, source, truth=truth, format="simulated")


class _Stare:
    def __init__(self, sea: Sea, layout: Layout, rng: np.random.Generator, drawn: _Drawn) -> None:
        self._clutter = Clutter(sea, layout, rng)
        self._echoes = [_echo(each, layout, self._clutter.power + 1, own) for each, own in drawn]

    def advance(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray | None]:
        """The samples, and their bearings."""
        samples = self._clutter.advance(chunk)
        for echo in self._echoes:
            echo.add(samples, chunk)
        return samples, None


class _Scanned:
    def __init__(
        self, scan: Scan, sea: Sea, layout: Layout, rng: np.random.Generator, drawn: _Drawn
    ) -> None:
        self._scan, self._layout = scan, layout
        self._clutter = clutter = ScannedClutter(sea, layout, scan, rng)
        self._echoes = []
        for target, own in drawn:
            at_deg = scan.first_deg if target.azimuth_deg is None else target.azimuth_deg
            self._echoes.append((target, _echo(target, layout, clutter.power(at_deg) + 1, own)))

    def advance(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray | None]:
        layout, pulse = self._layout, chunk.first_pulse + np.arange(chunk.pulses)
        azimuth_deg = self._scan.azimuth_deg(pulse, layout)
        samples = self._clutter.advance(chunk, azimuth_deg)
        for target, echo in self._echoes:
            gain = np.ones(len(pulse), np.float32)
            if target.azimuth_deg is not None:
                gain = beam_gain(azimuth_deg - bearing_deg(target, layout, pulse), layout)
            if gain.max() > _UNSEEN:
                echo.add(own := np.zeros_like(samples), chunk)
                samples += own * gain[:, None, None]
        return samples, azimuth_deg.astype(np.float32)


def bearing_deg(target: Target | Vessel, layout: Layout, pulse: np.ndarray) -> np.ndarray:
    """Where a target with a bearing lies at each pulse, if it turns at its first rate."""
    range_m = max((layout.first_range_m or 0.0) + target.offset_m, layout.working_spacing_m)
    turned = target.crossing_mps * (pulse / layout.prf_hz - target.start_s) / range_m
    return ((target.azimuth_deg or 0.0) + np.degrees(turned)) % 360


def add_targets(
    samples: np.ndarray,
    layout: Layout,
    targets: Sequence[Target | Vessel],
    rng: np.random.Generator,
) -> tuple[np.ndarray, Truth]:
    """A copy of measured clutter [pulse, pol, cell] with the targets' echoes added.

    `scr_db` refers to each channel's own power, so a dead channel stays dead. The echoes get the
    clutter's I/Q imbalance: without it, correction would leave them a tell-tale mirror image.
    """
    some = np.nan_to_num(samples[:: max(1, len(samples) // _LEVEL_PULSES)]).astype(np.complex128)
    some -= some.mean(axis=0)
    ii, qq = (some.real**2).mean(axis=0), (some.imag**2).mean(axis=0)
    i_power = np.maximum(ii.sum(axis=1, keepdims=True), 1e-30)
    q_from_i = (some.real * some.imag).mean(axis=0).sum(axis=1, keepdims=True) / i_power
    q_from_q = np.sqrt(np.maximum(qq.sum(axis=1, keepdims=True) / i_power - q_from_i**2, 0))

    added = np.zeros(samples.shape, np.complex64)
    echoes = [_echo(target, layout, 2 * ii, rng) for target in targets]
    for chunk in chunks(layout, len(samples)):
        for echo in echoes:
            echo.add(added[chunk.first_pulse :], chunk)
    added.imag = q_from_i.astype("f4") * added.real + q_from_q.astype("f4") * added.imag
    added += samples
    return added, _truth(targets, layout)


def _echo(
    target: Target | Vessel, layout: Layout, background: np.ndarray, rng: np.random.Generator
) -> Echo | VesselEcho:
    if isinstance(target, Vessel):
        return VesselEcho(target, layout, background, rng)
    return Echo(target, layout, background, rng)


def _truth(targets: Sequence[Target | Vessel], layout: Layout) -> Truth:
    return Truth(tuple(target.path(layout) for target in targets))
