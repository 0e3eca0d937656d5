"""Power spectra of many channels' latest pulses, through a set of tapers."""

from collections.abc import Sequence

import numpy as np

from streamdet.frontend.fourier import POINT, Plan, get, plan_transform, put, put_turned, transform
from streamdet.jit import kernel
from streamdet.lanes import LANES, Lanes, greater, load, logarithm, splat, store, transposed

TINY_POWER = np.float32(1e-36)


def hann(pulses: int) -> np.ndarray:
    """A Hann taper with no zero at its ends and unit energy, so that noise keeps its power."""
    taper = np.sin(np.pi * (np.arange(pulses) + 0.5) / pulses) ** 2
    return taper / np.sqrt(np.sum(taper**2))


class Periodograms:
    """|DFT(taper x)|^2 in FFT order, or its log, for each of tapers [n, pulse].

    Taper n starts `delays[n]` pulses in. Successive tapers with the same number in `groups` give
    one spectrum, which holds their greatest in each run of `merged` bins.
    """

    def __init__(
        self,
        tapers: np.ndarray,
        bins: int,
        *,
        delays: Sequence[int] | None = None,
        groups: Sequence[int] | None = None,
        merged: int = 1,
        log: bool = True,
    ) -> None:
        count, pulses = tapers.shape
        delays, groups = delays or [0] * count, groups or range(count)
        parts = np.stack([tapers.real, tapers.imag], axis=2).astype(np.float32)
        self._windows = parts, np.array(delays), np.array([*groups, -1]), log
        self._plan = plan_transform(bins)
        self.pulses, self.shape = max(delays) + pulses, (groups[-1] + 1, bins // merged)

    def __call__(self, store: np.ndarray, start: int, out: np.ndarray | None = None) -> np.ndarray:
        """float32 [cell, pol, spectrum, bin], from the contiguous store[cell, pol, start:]."""
        channels = store.shape[:2]
        out = np.empty((*channels, *self.shape), np.float32) if out is None else out
        samples = store.view(np.float32).reshape(-1, 2 * store.shape[2])
        periodograms(samples, start, self._windows, self._plan, out.reshape(-1, *self.shape))
        return out


@kernel
def periodograms(
    samples: np.ndarray,
    start: int,
    windows: tuple[np.ndarray, np.ndarray, np.ndarray, bool],
    plan: Plan,
    out: np.ndarray,
) -> None:
    """samples [channel, 2 pulse] -> out [channel, spectrum, bin], eight channels at a time."""
    (tapers, delays, groups, log), place = windows, plan[2]
    pulses, bins = tapers.shape[1], out.shape[2]
    merged = len(place) // bins
    span = np.empty(POINT * (delays.max() + pulses), np.float32)
    x, best = np.empty(POINT * len(place), np.float32), np.empty(LANES * bins, np.float32)
    for first in range(0, len(samples), LANES):
        _gather(samples, first, 2 * start, span)
        for n in range(len(tapers)):
            for pulse in range(pulses):
                real, imag = get(span, POINT * (delays[n] + pulse))
                cos, sin = splat(tapers[n, pulse, 0]), splat(tapers[n, pulse, 1])
                put_turned(x, POINT * pulse, real, imag, cos, sin)
            for pulse in range(pulses, len(place)):
                put(x, POINT * pulse, splat(0), splat(0))
            transform(x, plan)
            for k in range(bins):
                most = load(best, (LANES * k,)) if groups[n] == groups[n - 1] else splat(TINY_POWER)
                for bin_ in range(merged * k, merged * (k + 1)):
                    real, imag = get(x, place[np.uint64(bin_)])
                    most = greater(real * real + imag * imag, most)
                store(best, (LANES * k,), most)
            if groups[n] != groups[n + 1]:
                for at in range(0, len(best) * log, LANES):
                    store(best, (at,), logarithm(load(best, (at,))))
                _scatter(best, first, groups[n], out)


@kernel
def _gather(samples: np.ndarray, first: int, start: int, span: np.ndarray) -> None:
    """span[v, lane] = samples[first + lane, start + v]. Lanes past the last channel repeat it."""
    values, last = len(span) // LANES, len(samples) - 1
    for block in range(0, values, LANES):
        at = min(block, values - LANES)

        def row(lane: int, at: int) -> Lanes:
            return load(samples, (min(first + lane, last), start + at))

        low = row(0, at), row(1, at), row(2, at), row(3, at)
        columns = transposed((*low, row(4, at), row(5, at), row(6, at), row(7, at)))
        for index in range(LANES):
            store(span, (LANES * (at + index),), columns[index])


@kernel
def _scatter(best: np.ndarray, first: int, spectrum: int, out: np.ndarray) -> None:
    """out[first + lane, spectrum, k] = best[k, lane]."""
    bins, last = out.shape[2], len(out) - 1
    for block in range(0, bins, LANES):
        k = min(block, bins - LANES)
        low = (*get(best, LANES * k), *get(best, LANES * (k + 2)))
        rows = transposed((*low, *get(best, LANES * (k + 4)), *get(best, LANES * (k + 6))))
        for lane in range(LANES):
            store(out, (min(first + lane, last), spectrum, k), rows[lane])
