"""A discrete Fourier transform of eight signals at once, one in each lane."""

import numpy as np

from streamdet.jit import kernel
from streamdet.lanes import LANES, Lanes, load, splat, store

RADICES = (11, 7, 5, 3, 4, 2)  # a length from `next_fast_len` has no other factor
POINT = 2 * LANES  # float32 values to a point: the real parts, then the imaginary ones

Plan = tuple[np.ndarray, np.ndarray, np.ndarray]


def plan_transform(points: int) -> Plan:
    """Each stage's radix, exp(-2 pi j n / points) as float32 [n, 2], and where each bin lands."""
    radices, rest = [], points
    for radix in RADICES:
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    place = np.arange(points).reshape(radices).T.ravel()
    turns = np.exp(-2j * np.pi * np.arange(points) / points).astype(np.complex64)
    return np.array(radices), turns.view(np.float32).reshape(-1, 2), POINT * place


@kernel
def transform(x: np.ndarray, plan: Plan) -> None:
    """X[k] = sum of x[n] exp(-2 pi j k n / N), in place in float32 [N POINT], by decimation.

    Bin k is left at x[plan[2][k]].
    """
    radices, turns, _ = plan
    length = len(turns)
    for radix in radices:
        if radix == 4:
            _fours(x, length // 4, turns)
        elif radix == 2:
            _last_twos(x)
        else:
            _odd(x, radix, length // radix, turns)
        length //= radix


@kernel
def get(x: np.ndarray, at: int) -> tuple[Lanes, Lanes]:
    return load(x, (at,)), load(x, (at + LANES,))


@kernel
def put(x: np.ndarray, at: int, real: Lanes, imag: Lanes) -> None:
    store(x, (at,), real)
    store(x, (at + LANES,), imag)


@kernel
def put_turned(x: np.ndarray, at: int, real: Lanes, imag: Lanes, cos: Lanes, sin: Lanes) -> None:
    put(x, at, real * cos - imag * sin, real * sin + imag * cos)


@kernel
def _turn(turns: np.ndarray, at: int) -> tuple[Lanes, Lanes]:
    return splat(turns[np.uint64(at), 0]), splat(turns[np.uint64(at), 1])


@kernel
def _fours(x: np.ndarray, part: int, turns: np.ndarray) -> None:
    step, stride = POINT * part, len(turns) // (4 * part)
    for n in range(part):
        cos1, sin1 = _turn(turns, n * stride)
        cos2, sin2 = _turn(turns, 2 * n * stride)
        cos3, sin3 = _turn(turns, 3 * n * stride)
        for block in range(stride):
            at = POINT * n + 4 * step * block
            (ar, ai), (br, bi) = get(x, at), get(x, at + step)
            (cr, ci), (dr, di) = get(x, at + 2 * step), get(x, at + 3 * step)
            ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
            br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
            put(x, at, ar + br, ai + bi)
            if n:
                put_turned(x, at + step, cr + di, ci - dr, cos1, sin1)
                put_turned(x, at + 2 * step, ar - br, ai - bi, cos2, sin2)
                put_turned(x, at + 3 * step, cr - di, ci + dr, cos3, sin3)
            else:
                put(x, at + step, cr + di, ci - dr)
                put(x, at + 2 * step, ar - br, ai - bi)
                put(x, at + 3 * step, cr - di, ci + dr)


@kernel
def _last_twos(x: np.ndarray) -> None:
    for at in range(0, len(x), 2 * POINT):
        (ar, ai), (br, bi) = get(x, at), get(x, at + POINT)
        put(x, at, ar + br, ai + bi)
        put(x, at + POINT, ar - br, ai - bi)


@kernel
def _odd(x: np.ndarray, radix: int, part: int, turns: np.ndarray) -> None:
    """Opposite points are added and subtracted first, so outputs q and radix - q share the work."""
    step, stride, half = POINT * part, len(turns) // (radix * part), radix // 2
    pairs, root = np.empty(2 * POINT * (half + 1), np.float32), len(turns) // radix
    for block in range(stride):
        for n in range(part):
            at = POINT * n + radix * step * block
            total_r, total_i = first_r, first_i = get(x, at)
            for m in range(1, half + 1):
                (ar, ai), (br, bi) = get(x, at + m * step), get(x, at + (radix - m) * step)
                put(pairs, 2 * POINT * m, ar + br, ai + bi)
                put(pairs, 2 * POINT * m + POINT, ar - br, ai - bi)
                total_r, total_i = total_r + ar + br, total_i + ai + bi
            put(x, at, total_r, total_i)
            for q in range(1, half + 1):
                er, ei, dr, di, power = first_r, first_i, splat(0), splat(0), 0
                for m in range(1, half + 1):
                    power += q if power + q < radix else q - radix
                    cos, sin = _turn(turns, power * root)
                    (ar, ai), (br, bi) = get(pairs, 2 * POINT * m), get(pairs, (2 * m + 1) * POINT)
                    er, ei, dr, di = er + cos * ar, ei + cos * ai, dr + sin * bi, di + sin * br
                cos, sin = _turn(turns, q * n * stride)
                put_turned(x, at + q * step, er - dr, ei + di, cos, sin)
                cos, sin = _turn(turns, (radix - q) * n * stride)
                put_turned(x, at + (radix - q) * step, er + dr, ei - di, cos, sin)
