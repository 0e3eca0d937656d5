"""Puts a sea, targets and a receiver together."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from streamdet.errors import StreamdetError
from streamdet.pulses import Block, Layout
from streamdet.recordings.recording import Recording
from streamdet.recordings.simulator.clutter import Clutter, Digitiser
from streamdet.recordings.simulator.glitch import Glitch
from streamdet.recordings.simulator.sea import Sea
from streamdet.recordings.simulator.slow import chunks
from streamdet.recordings.simulator.target import Echo, Target
from streamdet.recordings.simulator.vessel import Vessel, VesselEcho
from streamdet.recordings.truth import Truth

_LEVEL_PULSES = 16_384


def simulate(
    sea: Sea,
    targets: Sequence[Target | Vessel],
    layout: Layout,
    seconds: float,
    seed: int = 0,
    glitches: Sequence[Glitch] = (),
) -> Recording:
    """A recording that is drawn as it is read, the same every time.

    One seed gives the same waves, bursts and target motion at any PRF, carrier and polarizations,
    and the same clutter with or without the targets.
    """
    if not math.isfinite(seconds) or layout.pulses(seconds) < 1:
        raise StreamdetError(f"a simulation must last at least one pulse, not {seconds:g} s")
    pulses, targets = layout.pulses(seconds), tuple(targets)

    def source() -> Iterator[Block]:
        rngs = np.random.default_rng(seed).spawn(3 + len(targets))
        sea_rng, receiver_rng, *target_rngs, glitch_rng = rngs
        clutter = Clutter(sea, layout, sea_rng)
        digitiser = Digitiser(sea.receiver, layout, receiver_rng)
        echoes = [
            _echo(target, layout, clutter.power + 1, rng)
            for target, rng in zip(targets, target_rngs, strict=True)
        ]
        for chunk in chunks(layout, pulses):
            samples = clutter.advance(chunk)
            for echo in echoes:
                echo.add(samples, chunk)
            digitiser.digitise(samples)
            block = Block(layout, samples[: pulses - chunk.first_pulse], chunk.first_pulse)
            for glitch in glitches:
                glitch.spoil(block, glitch_rng)
            yield block

    truth = _truth(targets, layout)
    return Recording(f"simulated-{seed}", layout, pulses, source, truth=truth, format="simulated")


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
