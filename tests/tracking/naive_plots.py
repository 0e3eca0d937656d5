"""Plots, with each held as its set of cells, for 15 m cells at 1 kHz in X band."""

import numpy as np


def gather(rarity, doppler_hz, strength_db, envelope_db, same_hz):
    """Each plot's peak, body and cells, and the cells that are sidelobes."""

    def apart(a, b):
        return abs((doppler_hz[a] - doppler_hz[b] + 500) % 1000 - 500)

    def plot_of(cell):
        return next((plot for plot in plots if cell in plot[2]), None)

    def grow(peak, body, cells, step):
        end, cell = peak, peak + step
        while 0 <= cell < len(rarity):
            gap = 2 if np.ptp(list(body)) <= 2 else 10 if abs(doppler_hz[peak]) <= 6 else 3
            if (distance := abs(cell - end)) > gap:
                return None
            other = plot_of(cell)
            alike = abs(strength_db[other[0] if other else cell] - strength_db[peak]) <= 12
            strong = strength_db[cell] >= max(strength_db[peak] - 15, 14)
            kin = apart(cell, end) <= (same_hz if alike and distance <= 3 else 6)
            if (
                (cell in lit or (gap > 2 and plain[cell]))
                and cell not in sidelobes
                and kin
                and (strong or distance <= 2)
            ):
                if other:
                    return other
                cells.add(cell)
                if strong:
                    body.add(end := cell)
            cell += step
        return None

    plain = strength_db >= np.where(doppler_hz == 0, 14, 35)
    lit, plots, sidelobes = np.flatnonzero(rarity > 1.3).tolist(), [], set()
    for peak in sorted(lit, key=lambda c: -(strength_db[c] + 10 * min(rarity[c], 3.5))):
        if plot_of(peak):
            continue
        near = [c for plot in plots for c in plot[2] if 2 < abs(c - peak) < len(envelope_db)]
        if any(
            apart(c, peak) <= 6 and strength_db[peak] <= strength_db[c] + envelope_db[abs(c - peak)]
            for c in near
        ):
            sidelobes.add(peak)
            continue
        body, cells = {peak}, {peak}
        if met := [plot for step in (-1, 1) if (plot := grow(peak, body, cells, step))]:
            whole = max(met, key=plots.index)
            whole[2].update(cells)
            if strength_db[peak] >= max(strength_db[whole[0]] - 25, 14):
                whole[1].update(body)
        else:
            plots.append((peak, body, cells))
    return plots, sidelobes
