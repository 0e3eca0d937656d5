"""Compare the simulator's presets with measured cells: a table, and a picture.

Usage: python -m tools.figures.simulator MEASURED_FOLDER OUT.png

The folder is the one that STREAMDET_TEST_DATA names. The table goes to stdout as Markdown.
"""

import sys
import zipfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.io import loadmat
from scipy.ndimage import uniform_filter1d
from scipy.signal import spectrogram, welch

from streamdet.pulses import Layout
from streamdet.recordings.simulator import Sea, Target, simulate

PRF_HZ = 1000.0
SEEDS = range(5)
RANDOM_SEAS = 200
COLUMNS = (
    "K shape",
    "Centroid, Hz",
    "RMS width, Hz",
    "Speckle, ms",
    "Texture, s",
    "99.9 % power, dB",
    "In bursts, %",
    "In fades, %",
    "Line share",
)


def measured_cells(folder):
    """(name, samples, preset, polarization, targets) for each pair to compare."""

    def dartmouth(name):
        return np.load(folder / "cells" / f"{name}.npy") @ [1, 1j]

    with zipfile.ZipFile(folder / "as-found/hi.zip") as archive:
        high = np.loadtxt(archive.open("hi.dat")) @ [1, 1j]
    calm = loadmat(folder / "as-found/19980226_214317_ANTSTEP.mat", squeeze_me=True)
    sphere = [Target(offset_m=0, scr_db=11)]
    return [
        ("#18 cell 14, HH", dartmouth("dwell18_hh_cell14"), "noise", "HH", []),
        ("Grimsby 26 Feb, VV", calm["Ivv"] + 1j * calm["Qvv"], "calm", "VV", []),
        ("#17 cell 7, HH", dartmouth("dwell17_hh_cell07"), "swell", "HH", []),
        ("#40 cell 14, HH", dartmouth("dwell40_hh_cell14"), "spiky", "HH", []),
        ("hi, VV", high, "rough", "VV", []),
        ("#40 cell 7 (target), HH", dartmouth("dwell40_hh_cell07"), "spiky", "HH", sphere),
    ]


def simulated_cell(sea, pol, targets, pulses, seed):
    layout = Layout(PRF_HZ, 1, (pol,))
    return simulate(sea, targets, layout, pulses / PRF_HZ, seed).read()[:, 0, 0].astype(complex)


def corrected(z):
    """Mean 0, power 1, and no I/Q imbalance."""
    i, q = ((part - part.mean()) / part.std() for part in (z.real, z.imag))
    skew = np.mean(i * q)
    return ((i - skew * q) / np.sqrt(1 - skew**2) + 1j * q) / np.sqrt(2)


def decay_pulses(x):
    """The lag at which the magnitude of the autocorrelation first falls under 1/e."""
    correlation = np.abs(np.fft.ifft(np.abs(np.fft.fft(x - x.mean(), 2 * len(x))) ** 2))
    return np.argmax(correlation < correlation[0] / np.e)


def statistics(z):
    """The values of COLUMNS. The documentation's simulator page defines them."""
    power = np.abs(z) ** 2
    hz, density = welch(z, PRF_HZ, nperseg=512, return_onesided=False, detrend=False)
    above = np.maximum(density - 2 * np.quantile(density, 0.2), 0)
    centroid = width = np.nan
    if above.sum() > 0.02 * density.sum():
        centroid = np.average(hz, weights=above)
        width = np.sqrt(np.average((hz - centroid) ** 2, weights=above))
    texture = uniform_filter1d(power, 100)
    excess = np.mean(power**2) / 2 - 1
    slices = short_spectra(z)[2]
    return (
        1 / excess if excess > 0.01 else np.inf,
        centroid,
        width,
        decay_pulses(z) * 1e3 / PRF_HZ,
        decay_pulses(texture) / PRF_HZ,
        10 * np.log10(np.quantile(power, 0.999)),
        100 * np.mean(texture > 10**0.5),
        100 * np.mean(texture < 0.1),
        slices.max(axis=0).sum() / slices.sum(),
    )


def short_spectra(z):
    return spectrogram(z, PRF_HZ, "hann", 256, 192, detrend=False, return_onesided=False)


def print_row(name, values):
    cells = ("" if np.isnan(v) else "> 100" if np.isinf(v) else f"{v:.3g}" for v in values)
    print(f"| {name} | {' | '.join(cells)} |")


def draw_pair(axes, name, preset, real, made):
    for axis, z, title in zip(axes, (real, made), (name, f"simulated: {preset}"), strict=False):
        hz, _, power = short_spectra(z[: int(40 * PRF_HZ)])
        picture = 10 * np.log10(np.fft.fftshift(power, 0) * PRF_HZ)
        extent = (0, 40, hz.min(), hz.max())
        axis.imshow(
            picture, "magma", aspect="auto", origin="lower", extent=extent, vmin=-25, vmax=25
        )
        axis.set(title=title, ylim=(-250, 250), ylabel="Doppler, Hz")
    for z, label in ((real, "measured"), (made, "simulated")):
        hz, density = welch(z, PRF_HZ, nperseg=512, return_onesided=False, detrend=False)
        axes[2].plot(np.fft.fftshift(hz), 10 * np.log10(np.fft.fftshift(density) * PRF_HZ))
        power_db = 10 * np.log10(np.sort(np.abs(z) ** 2)[::-1])
        axes[3].semilogy(power_db, np.arange(1, len(z) + 1) / len(z), label=label)
    axes[2].set(title="mean spectrum, dB", ylim=(-35, 20))
    axes[3].set(title="share of pulses above", xlim=(-15, 30), ylim=(1e-5, 1))


def main(folder, picture):
    pairs = measured_cells(folder)
    figure = Figure((15, 2.3 * len(pairs)), layout="constrained")
    grid = figure.subplots(len(pairs), 4, width_ratios=(3, 3, 1.3, 1.3))
    print(f"| Cell | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for axes, (name, real, preset, pol, targets) in zip(grid, pairs, strict=True):
        sea = Sea.preset(preset)
        made = [corrected(simulated_cell(sea, pol, targets, len(real), seed)) for seed in SEEDS]
        preset += " with a target" * bool(targets)
        print_row(f"**{name}**", statistics(corrected(real)))
        print_row(preset, np.median([statistics(z) for z in made], axis=0))
        draw_pair(axes, name, preset, corrected(real), made[0])
    for axis, label in zip(grid[-1], ("s", "s", "Hz", "dB over the mean"), strict=True):
        axis.set_xlabel(label)
    grid[0, 3].legend()
    figure.savefig(picture, dpi=80)

    rng = np.random.default_rng(0)
    drawn = (simulated_cell(Sea.random(rng), "HH", [], 2**17, n) for n in range(RANDOM_SEAS))
    table = np.array([statistics(corrected(z)) for z in drawn])
    for percent in (5, 50, 95):
        print_row(
            f"random seas, {percent} %", np.nanpercentile(table, percent, 0, method="nearest")
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
