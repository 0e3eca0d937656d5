"""The simulator's work on every sample.

Fresh Gaussian numbers would cost more than all the rest, so each pulse reads a run of them, one
for each cell, from a random place in a fixed pool.
"""

import math

import numpy as np

from streamdet.jit import kernel

ADC_TOP = 254


@kernel
def add_speckle(
    samples: np.ndarray,
    edge_pulse: np.ndarray,
    levels: tuple[np.ndarray, np.ndarray],
    lines: tuple[np.ndarray, np.ndarray],
    filters: tuple[np.ndarray, np.ndarray],
    noise: tuple[np.ndarray, np.ndarray],
    state: np.ndarray,
) -> None:
    """Adds one population's echo to samples [pulse, pol, cell].

    White noise, pool[place[pol, pulse] + cell], passes through four stages of
    y[n] = turn poles[width, stage] y[n - 1] + gains[width, stage] x[n]. In each frame and cell,
    `turn` is the Doppler shift as a unit phasor and `width` picks the filter. The result is scaled
    by pol_gain[pol] and by amplitude[frame + 1, cell], interpolated between the frames' edges.
    A frame without amplitude is skipped. state is complex64 [pol, cell, stage].
    """
    (amplitude, pol_gain), (turn, width), (poles, gains) = levels, lines, filters
    pool, place = noise
    for frame in range(len(edge_pulse) - 1):
        first, end = edge_pulse[frame], edge_pulse[frame + 1]
        for cell in range(samples.shape[2]):
            start, stop = amplitude[frame, cell], amplitude[frame + 1, cell]
            if start == 0 and stop == 0:
                continue
            row, shift = width[frame, cell], turn[frame, cell]
            pole_a, pole_b = poles[row, 0] * shift, poles[row, 1] * shift
            pole_c, pole_d = poles[row, 2] * shift, poles[row, 3] * shift
            gain_a, gain_b = gains[row, 0], gains[row, 1]
            gain_c, gain_d = gains[row, 2], gains[row, 3]
            slope = (stop - start) / np.float32(end - first)
            for pol in range(samples.shape[1]):
                a, b = state[pol, cell, 0], state[pol, cell, 1]
                c, d = state[pol, cell, 2], state[pol, cell, 3]
                level, step = start * pol_gain[pol], slope * pol_gain[pol]
                for pulse in range(np.uint64(first), np.uint64(end)):
                    a = _stage(pole_a, a, gain_a, pool[np.uint64(place[pol, pulse] + cell)])
                    b = _stage(pole_b, b, gain_b, a)
                    c = _stage(pole_c, c, gain_c, b)
                    d = _stage(pole_d, d, gain_d, c)
                    samples[pulse, pol, cell] += _scaled(d, level)
                    level += step
                state[pol, cell, 0], state[pol, cell, 1] = a, b
                state[pol, cell, 2], state[pol, cell, 3] = c, d


@kernel
def _stage(
    pole: np.complex64, last: np.complex64, gain: np.float32, x: np.complex64
) -> np.complex64:
    real = gain * x.real + pole.real * last.real - pole.imag * last.imag
    imag = gain * x.imag + pole.real * last.imag + pole.imag * last.real
    return np.complex64(complex(real, imag))


@kernel
def _scaled(value: np.complex64, factor: np.float32) -> np.complex64:
    # Numba would promote the factor to a complex number, and multiply four times.
    return np.complex64(complex(value.real * factor, value.imag * factor))


@kernel
def add_echo(
    samples: np.ndarray,
    edge_pulse: np.ndarray,
    envelope: np.ndarray,
    phase: np.ndarray,
    response: np.ndarray,
    first_cell: int,
) -> None:
    """Adds envelope[pol] response[cell] exp(j phase) to samples [pulse, pol, cell].

    envelope (complex [frame + 1, pol]) and phase (radians, [frame + 1]) are interpolated linearly
    between the frames' edges. response [frame, cell - first_cell] holds for a frame.
    """
    for frame in range(len(edge_pulse) - 1):
        first, pulses = edge_pulse[frame], edge_pulse[frame + 1] - edge_pulse[frame]
        turn = (phase[frame + 1] - phase[frame]) / pulses
        rotation = complex(math.cos(turn), math.sin(turn))
        for pol in range(samples.shape[1]):
            carrier = complex(math.cos(phase[frame]), math.sin(phase[frame]))
            slope = (envelope[frame + 1, pol] - envelope[frame, pol]) / pulses
            for n in range(min(pulses, len(samples) - first)):
                echo = np.complex64((envelope[frame, pol] + slope * n) * carrier)
                for k in range(response.shape[1]):
                    samples[first + n, pol, first_cell + k] += _scaled(echo, response[frame, k])
                carrier *= rotation


@kernel
def receive(
    samples: np.ndarray,
    pool: np.ndarray,
    place: np.ndarray,
    gain: np.ndarray,
    q_mix: np.ndarray,
    zero: np.ndarray,
    quantised: bool,
) -> None:
    """Turns echoes [pulse, pol, cell] into ADC counts, in place.

    With x = gain[pol] (echo + noise): I = Re x + Re zero[pol, cell], and
    Q = q_mix[0] Re x + q_mix[1] Im x + Im zero[pol, cell]. The noise's two parts are
    pool[place[part, pol, pulse] + cell].
    """
    low, top = np.float32(0), np.float32(ADC_TOP)
    for pulse in range(samples.shape[0]):
        for pol in range(samples.shape[1]):
            at_i, at_q = place[0, pol, pulse], place[1, pol, pulse]
            for cell in range(samples.shape[2]):
                echo = samples[pulse, pol, cell]
                real = gain[pol] * (echo.real + pool[np.uint64(at_i + cell)])
                imag = gain[pol] * (echo.imag + pool[np.uint64(at_q + cell)])
                i = real + zero[pol, cell].real
                q = q_mix[0] * real + q_mix[1] * imag + zero[pol, cell].imag
                if quantised:
                    i, q = min(max(np.rint(i), low), top), min(max(np.rint(q), low), top)
                samples[pulse, pol, cell] = complex(i, q)


@kernel
def paint_bursts(edge_s: np.ndarray, cells: int, bursts: np.ndarray) -> np.ndarray:
    """float32 [3, frame + 1, cell]: the bursts' power, and its products with speed and width.

    A burst's power is peak cos^2(pi u / 2) cos^4(pi d / 2). u runs from -1 to 0 while it rises and
    on to 1 while it decays, and d is the distance from its centre over its reach.
    """
    painted = np.zeros((3, len(edge_s), cells), np.float32)
    for burst in bursts:
        first_cell = max(math.ceil(burst.cell - burst.reach), 0)
        end_cell = min(math.floor(burst.cell + burst.reach) + 1, cells)
        distance = (np.arange(first_cell, end_cell) - burst.cell) / burst.reach
        across = np.cos(np.pi / 2 * distance) ** 4
        first = np.searchsorted(edge_s, burst.peak_s - burst.rise_s)
        for frame in range(first, np.searchsorted(edge_s, burst.peak_s + burst.decay_s)):
            age_s = edge_s[frame] - burst.peak_s
            u = age_s / (burst.rise_s if age_s < 0 else burst.decay_s)
            along = burst.power * math.cos(np.pi / 2 * u) ** 2
            for cell in range(first_cell, end_cell):
                power = along * across[cell - first_cell]
                painted[0, frame, cell] += power
                painted[1, frame, cell] += power * (burst.speed_mps + burst.chirp_mps2 * age_s)
                painted[2, frame, cell] += power * burst.width_mps
    return painted
