"""The baseline: each window afresh in vectorised NumPy and SciPy, then scikit-learn or PyTorch.

The settings and sizes are the shipped models'. Their weights exist only as ONNX, so these are
stand-ins of the same shape. The receiver correction, threshold, tracks and sockets are left out,
all in the baseline's favour.
"""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, special

from streamdet.frontend.clutter import NOISE_BANDS
from streamdet.frontend.periodogram import hann
from streamdet.frontend.references import References
from streamdet.frontend.spectrum import WINDOW_HOPS
from streamdet.scorers.cascade.amplitude import ENTROPY_BINS
from streamdet.scorers.cascade.doppler import INNER_HZ, OUTER_HZ
from streamdet.scorers.cascade.features import Settings
from streamdet.scorers.cascade.strongest import DEVIATION_FLOOR
from streamdet.scorers.cohen import choi_williams, smoothed_wigner
from streamdet.scorers.default import images as whitened
from streamdet.scorers.graph import map_shape, maps
from streamdet.training.cascade import GcForest, Sizes
from streamdet.training.default.network import Network
from streamdet.training.default.recipe import WIDTHS
from streamdet.training.graph.encoder import Encoder
from streamdet.training.graph.fusion import Fusion
from tools.benchmark.bench import LAYOUT, cpu_ms, sea_hops

WINDOW = 512


def plain_ms(model):
    """CPU time of one hop of a learned model, or None for `cfar`."""
    builders = {"cascade": cascade, "graph": graph, "default": default}
    if model not in builders:
        return None
    samples = np.concatenate(sea_hops()[:16]).transpose(1, 2, 0)
    samples = np.ascontiguousarray(samples - samples.mean(axis=2, keepdims=True))
    score = builders[model](References(LAYOUT).table)
    return cpu_ms(lambda: score(samples), 7)


def cohen(weights, bins, step, columns):
    """A function of [cell, pulse] that gives the newest columns [cell, column, bin]."""
    taps, lags = weights.shape
    rows = taps + (columns - 1) * step
    smoothing = np.zeros((lags, rows, columns), np.float32)
    for column in range(columns):
        smoothing[:, column * step : column * step + taps, column] = weights.T

    def transform(x):
        if taps == 1:
            frames = sliding_window_view(x[:, -rows - 2 * (lags - 1) :], 2 * lags - 1, axis=1)
            ahead, behind = frames[:, ::step, lags - 1 :], frames[:, ::step, lags - 1 :: -1]
            return fft.hfft(ahead * behind.conj() * weights[0].astype(np.float32), bins)
        # Laid out as [lag, pulse, cell], the smoothing is one real matrix product for each lag.
        x = np.ascontiguousarray(x[:, -rows - 2 * (lags - 1) :].T)
        ahead = sliding_window_view(x, rows, axis=0)[lags - 1 :].swapaxes(1, 2)
        behind = sliding_window_view(x.conj(), rows, axis=0)[lags - 1 :: -1].swapaxes(1, 2)
        products = np.multiply(ahead, behind, order="C").view(np.float32)
        return fft.hfft((smoothing.swapaxes(1, 2) @ products).view(np.complex64).T, bins)

    return transform


def six_features(table):
    """A function of [cell, pulse] that gives the six features [cell, 6], at 1 kHz."""
    settings = Settings()
    transform = cohen(choi_williams(125, 128, settings.sigma), 256, 8, WINDOW // 8)

    def features(x):
        own = np.stack([*_amplitude(x[:, -WINDOW:]), *_doppler(x[:, -WINDOW:])], axis=1)
        ranked = np.sort(np.where(table[..., None] >= 0, own[table], np.inf), axis=1)
        relative = own / ranked[np.arange(len(table)), (table >= 0).sum(axis=1) // 2]
        z = _normalised(transform(x), table)
        strongest = z >= np.partition(z, -settings.points, axis=2)[..., -settings.points, None]
        # Labelling is not circular, so the seam goes where no clutter is.
        images = fft.fftshift(strongest, axes=2)
        sizes = [np.bincount(ndimage.label(each, np.ones((3, 3)))[0][each])[1:] for each in images]
        return np.hstack([relative, [(len(each), each.max()) for each in sizes]])

    return features


def _amplitude(x):
    amplitude = abs(x)
    above = amplitude - amplitude.min(axis=1, keepdims=True)
    interval = (above * (ENTROPY_BINS / above.max(axis=1, keepdims=True))).astype(int)
    interval = interval.clip(max=ENTROPY_BINS - 1) + ENTROPY_BINS * np.arange(len(x))[:, None]
    counts = np.bincount(interval.ravel()).reshape(len(x), -1)
    return amplitude.mean(axis=1), special.entr(counts / WINDOW).sum(axis=1)


def _doppler(x):
    spectrum, offset_hz = abs(fft.fft(x)), abs(fft.fftfreq(WINDOW, 1 / LAYOUT.prf_hz))
    offsets = np.flatnonzero((offset_hz >= INNER_HZ) & (offset_hz <= OUTER_HZ))
    around = np.take_along_axis(spectrum, (spectrum.argmax(axis=1)[:, None] + offsets) % WINDOW, 1)
    shares = spectrum / spectrum.sum(axis=1, keepdims=True)
    return spectrum.max(axis=1) / around.mean(axis=1), special.entr(shares).sum(axis=1)


def _normalised(images, table):
    """Each hop's columns against the weaker three quarters of the reference cells."""
    hops = images.reshape(len(images), -1, 8 * images.shape[2]).swapaxes(0, 1)
    power = hops.mean(axis=2)
    count = (table >= 0).sum(axis=1, keepdims=True)
    kept = count - count // 4
    order = np.where(table >= 0, power[:, table], np.inf).argsort(axis=2)
    chosen = np.take_along_axis(table[None], order, axis=2)
    average = np.zeros((len(hops), len(table), len(table) + 1), np.float32)  # the last is padding
    np.put_along_axis(average, chosen, (np.arange(table.shape[1]) < kept) / kept, axis=2)
    mean = average[..., :-1] @ hops
    variance = np.maximum(average[..., :-1] @ hops**2 - mean**2, 0) * np.float32(kept / (kept - 1))
    middle = np.take_along_axis(chosen, kept[None] // 2, axis=2)[..., 0]
    floor = DEVIATION_FLOOR * np.take_along_axis(power, middle, axis=1)
    z = (hops - mean) / np.sqrt(variance + floor[..., None] ** 2)
    return z.swapaxes(0, 1).reshape(images.shape)


def _forest(features, sizes):
    y = np.arange(1000) % 5 == 0
    x = np.random.default_rng(0).standard_normal((len(y), features)) + y[:, None] / 2
    return GcForest.fit(x, y, np.arange(len(y)) % 2, sizes)


def cascade(table):
    """A function of [pol, cell, pulse] that gives scores [cell]."""
    forest, features = _forest(6, Sizes(max_layers=2)), six_features(table)

    def score(samples):
        rows = np.log(np.vstack([features(each) for each in samples]), dtype=np.float32)
        return special.logsumexp(forest.predict(rows).reshape(len(samples), -1), axis=0)

    return score


def graph(table):
    """A function of [pol, cell, pulse] that gives scores [cell]."""
    torch.set_num_threads(1)
    encoder, fusion = Encoder().eval().to(memory_format=torch.channels_last), Fusion().eval()
    images = _graph_images(table)

    @torch.inference_mode()
    def score(samples):
        nodes = [encoder(torch.from_numpy(images(each)).flatten(0, 1)) for each in samples]
        nodes = torch.stack(nodes).unflatten(1, (len(table), -1)).transpose(0, 1)
        return fusion(nodes, torch.ones(nodes.shape[:2], dtype=torch.bool)).numpy()

    return score


def _graph_images(table):
    """A function of [cell, pulse] that gives uint8 [cell, map, column, row]."""
    columns, step = map_shape.COLUMNS, round(LAYOUT.hop_pulses / map_shape.HOP_COLUMNS)
    window = maps.GraphMaps(LAYOUT).history_pulses - (map_shape.HOP_COLUMNS - 1) * step
    lags, taper = LAYOUT.pulses(maps.SPWVD_LAG_S), hann(window).astype(np.float32)
    wvd = cohen(smoothed_wigner(1, window // 2 + 1), 256, step, columns)
    spwvd = cohen(smoothed_wigner(window - 2 * (lags - 1), lags), 128, step, columns)

    def fold(values, level, band, stretch):
        cycles = fft.fftfreq(values.shape[2]) * band
        gain, row = maps.fold_rows(cycles * LAYOUT.prf_hz)
        scale = (gain / level[:, np.rint(cycles * stretch * 256).astype(int)]).astype(np.float32)
        order = np.argsort(row, kind="stable")
        starts = np.searchsorted(row[order], np.arange(map_shape.ROWS))
        highest = np.maximum.reduceat((values * scale[:, None])[..., order], starts, axis=2)
        return (map_shape.LEVELS_PER_NEPER * np.log1p(highest.clip(0))).clip(0, 255).astype("u1")

    def images(x):
        frames = sliding_window_view(x[:, -window - (columns - 1) * step :], window, axis=1)
        stft = abs(fft.fft(frames[:, ::step] * taper, 256)) ** 2
        log_power = np.log(stft + 1e-30)
        moments = (np.median(each(log_power, axis=1)[table], axis=1) for each in (np.mean, np.var))
        levels = maps.clutter_levels(*moments, LAYOUT.prf_hz)
        parts = (stft, wvd(x), spwvd(x)), levels, (1, 0.5, 0.5), (1, 2, 1)
        return np.stack(list(map(fold, *parts, strict=True)), axis=1)

    return images


def default(table):
    """A function of [pol, cell, pulse] that gives scores [cell], with no screen."""
    torch.set_num_threads(1)
    network = Network(*WIDTHS).eval()
    images = whitened_images()
    # The clutter reference needs 8 s of the past, so the baseline is given one for nothing.
    bins = WINDOW_HOPS * LAYOUT.hop_pulses
    reference = np.ones((len(table), len(LAYOUT.pols), 2 * bins), np.float32)

    @torch.inference_mode()
    def score(samples):
        image = torch.from_numpy(images(samples.swapaxes(0, 1), reference))
        live = torch.ones(image.shape[:2], dtype=torch.bool)
        return network(image, live).numpy()[:, 0]

    return score


def whitened_images():
    """A function of [cell, pol, pulse] and the clutter reference: [cell, pol, plane, row]."""
    hop, prior = LAYOUT.hop_pulses, whitened.ImageMaker(LAYOUT).prior
    tapers = {hops: hann(hops * hop).astype(np.float32) for hops in (1, 2, 4)}
    time_s = (np.arange(WINDOW) - (WINDOW - 1) / 2) / LAYOUT.prf_hz
    chirps = np.exp(-1j * np.pi * np.outer(whitened.CHIRPS_HZ_PER_S, time_s**2))
    chirps = (chirps * np.sqrt(hann(WINDOW) / hann(WINDOW).sum())).astype(np.complex64)

    groups = [np.equal(whitened.CHIRP_GROUPS, group) for group in range(3)]

    def planes(spectra):
        """[cell, pol, spectrum, bin], with each row's bins dealt to successive planes."""
        by_row = spectra.reshape(*spectra.shape[:3], hop, -1).swapaxes(3, 4)
        return by_row.reshape(*spectra.shape[:2], -1, hop)

    def powers(x):
        for taper in tapers.values():
            yield abs(fft.fft(sliding_window_view(x, len(taper), axis=2)[:, :, ::hop] * taper)) ** 2
        power = abs(fft.fft(x[:, :, None] * chirps)) ** 2
        best = np.stack([power[:, :, group].max(axis=2) for group in groups], 2)
        yield np.maximum(best[..., ::2], best[..., 1::2])

    def images(x, reference):
        clutter, variance = np.split(reference[:, :, None], 2, axis=3)
        parts = []
        for power in powers(x[..., -WINDOW:]):
            ratio = np.log(power + 1e-30) - clutter[..., :: clutter.shape[3] // power.shape[3]]
            parts.append(planes(whitened.SCALE * ratio.clip(whitened.FLOOR, whitened.CEILING)))
        bands = clutter.reshape(*clutter.shape[:3], NOISE_BANDS, -1).mean(axis=4)
        level = clutter - bands.min(axis=3, keepdims=True)
        parts.append(planes(whitened.SCALE * level.clip(max=whitened.CEILING)))
        spread = np.sqrt(planes(variance).mean(axis=2, keepdims=True) / 1.64) - 1
        parts.append(spread.clip(max=1.5))
        wrap = [(0, 0)] * 3 + [(whitened.WRAP_ROWS,) * 2]
        wrapped = np.pad(np.concatenate(parts, axis=2), wrap, "wrap")
        return np.concatenate([wrapped, np.tile(prior, (*x.shape[:2], 1, 1))], 2, dtype=np.float32)

    return images
