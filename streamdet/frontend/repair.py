"""The first look at a hop: dead channels, missing samples and other radars' pulses."""

import numpy as np

from streamdet.jit import kernel

MAX_AMPLITUDE = 1e15  # its square still fits a float32
IMPULSE_OVER_LEVEL = 30.0
IMPULSE_OVER_NEIGHBOURS = 6.0


@kernel
def repair(raw: np.ndarray, first_cell: int, out: np.ndarray, live: np.ndarray) -> None:
    """Copy raw [pulse, pol, first_cell:] to out [cell, pol, pulse], mending what can be mended.

    A sample that is not finite, and a lone pulse far over the rest, take the mean of their
    neighbours. live[cell, pol] is False, and the hop zero, if it is flat or a quarter is missing.
    """
    pulses = len(raw)
    power = np.empty(pulses + 2, np.float32)
    missing = np.empty(pulses, np.bool_)
    for cell in range(len(out)):
        for pol in range(raw.shape[1]):
            x, lost = out[cell, pol], 0
            for n in range(pulses):
                x[n] = raw[n, pol, first_cell + cell]
                missing[n] = not abs(x[n].real) + abs(x[n].imag) < MAX_AMPLITUDE
                lost += missing[n]
            if 0 < lost <= pulses // 4:
                _fill(x, missing)
            live[cell, pol] = lost <= pulses // 4 and _varies(x)
            if live[cell, pol]:
                _blank_impulses(x, power, missing)
            else:
                x[:] = 0


@kernel
def _varies(x: np.ndarray) -> bool:
    n = 1
    while n < len(x) and x[n] == x[0]:
        n += 1
    return n < len(x)


@kernel
def _fill(x: np.ndarray, missing: np.ndarray) -> None:
    """Replace each missing x[n] by the mean of the nearest good samples on its two sides."""
    for n in range(len(x)):
        if missing[n]:
            before, after = n, n
            while before >= 0 and missing[before]:
                before -= 1
            while after < len(x) and missing[after]:
                after += 1
            x[n] = (
                x[before if before >= 0 else after] + x[after if after < len(x) else before]
            ) / 2


@kernel
def _blank_impulses(x: np.ndarray, power: np.ndarray, impulse: np.ndarray) -> None:
    """Mend pulses that stand over both neighbours and over the hop's level.

    The level is the mean of min(p[n], p[n - 1]), which lone pulses cannot raise.
    """
    pulses = len(x)
    real, imag = np.float32(0), np.float32(0)
    for n in range(pulses):
        real += x[n].real
        imag += x[n].imag
    real, imag = real / np.float32(pulses), imag / np.float32(pulses)
    for n in range(pulses):
        power[n + 1] = (x[n].real - real) ** 2 + (x[n].imag - imag) ** 2
    power[0], power[pulses + 1] = power[2], power[pulses - 1]
    level = np.float32(0)
    for n in range(pulses):
        level += power[n] if power[n] < power[n + 1] else power[n + 1]
    limit = level * np.float32(IMPULSE_OVER_LEVEL / pulses)
    found = 0
    for n in range(pulses):
        lone = power[n + 1] * np.float32(1 / IMPULSE_OVER_NEIGHBOURS)
        impulse[n] = (power[n + 1] > limit) & (lone > power[n]) & (lone > power[n + 2])
        found += impulse[n]
    if found:
        _fill(x, impulse)
