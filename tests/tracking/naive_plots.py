"""The slow, obvious twin of plots.merge_spill."""

import numpy as np

from streamdet.tracking.plots import FLOOR_RARITY, FULL_RARITY


def merge_spill(rarity, doppler_hz, strength_db, spill_cells, same_hz, prf_hz):
    rank = strength_db + 10 * np.minimum(rarity, FULL_RARITY).astype(float)
    hot = np.flatnonzero(rarity > FLOOR_RARITY)
    plots = []
    for peak in hot:
        turn = np.exp(2j * np.pi * (doppler_hz[hot] - doppler_hz[peak]).astype(float) / prf_hz)
        apart_hz = np.abs(np.angle(turn)) / (2 * np.pi) * prf_hz
        kin = hot[(np.abs(hot - peak) <= spill_cells) & (apart_hz <= same_hz)]
        if kin[np.argmax(rank[kin])] == peak:
            position = np.average(kin, weights=10 ** (rank[kin] / 10))
            plots.append((position, rarity[peak], doppler_hz[peak], strength_db[peak]))
    return np.reshape(plots, (-1, 4))
