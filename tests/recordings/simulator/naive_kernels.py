"""The simulator's kernels, one sample at a time."""

import itertools

import numpy as np


def frames(edge_pulse):
    """(frame, pulse, share of the frame gone by) for every pulse."""
    for frame, (first, end) in enumerate(itertools.pairwise(edge_pulse)):
        for pulse in range(first, end):
            yield frame, pulse, (pulse - first) / (end - first)


def between(values, frame, share):
    return values[frame] * (1 - share) + values[frame + 1] * share


def speckle(edge_pulse, levels, lines, filters, noise, state):
    (amplitude, pol_gain), (turn, width), (poles, gains), (pool, place) = (
        levels,
        lines,
        filters,
        noise,
    )
    state = state.astype(complex)
    out = np.zeros((edge_pulse[-1], *state.shape[:2]), complex)
    for (frame, pulse, share), (pol, cell) in itertools.product(
        frames(edge_pulse), np.ndindex(out.shape[1:])
    ):
        if amplitude[frame : frame + 2, cell].any():
            x, row = pool[place[pol, pulse] + cell], width[frame, cell]
            for stage, last in enumerate(state[pol, cell]):
                x = turn[frame, cell] * poles[row, stage] * last + gains[row, stage] * x
                state[pol, cell, stage] = x
            out[pulse, pol, cell] = x * pol_gain[pol] * between(amplitude, frame, share)[cell]
    return out


def echo(edge_pulse, envelope, phase, response):
    return np.array(
        [
            np.outer(between(envelope, frame, share), response[frame])
            * np.exp(1j * between(phase, frame, share))
            for frame, _, share in frames(edge_pulse)
        ]
    )


def received(samples, pool, place, gain, q_mix, zero, quantised):
    noise = pool[place[..., None] + np.arange(samples.shape[2])].swapaxes(1, 2)
    x = gain[:, None] * (samples + noise[0] + 1j * noise[1])
    parts = np.array([x.real + zero.real, q_mix[0] * x.real + q_mix[1] * x.imag + zero.imag])
    i, q = np.rint(parts).clip(0, 254) if quantised else parts
    return i + 1j * q


def painted(edge_s, cells, bursts):
    out = np.zeros((3, len(edge_s), cells))
    for burst, (frame, cell) in itertools.product(bursts, np.ndindex(out.shape[1:])):
        age_s = edge_s[frame] - burst["peak_s"]
        u = age_s / burst["rise_s" if age_s < 0 else "decay_s"]
        d = (cell - burst["cell"]) / burst["reach"]
        if abs(u) < 1 and abs(d) < 1:
            power = burst["power"] * np.cos(np.pi * u / 2) ** 2 * np.cos(np.pi * d / 2) ** 4
            speed_mps = burst["speed_mps"] + burst["chirp_mps2"] * age_s
            out[:, frame, cell] += power * np.array([1, speed_mps, burst["width_mps"]])
    return out
