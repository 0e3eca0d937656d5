"""Each hot kernel's share of the core's measured arithmetic and memory rates.

Operations are those of the equation, with a multiply-add as two, and a comparison as one. Bytes
are the arrays that a kernel must read and write, once each.
"""

import numpy as np

from streamdet.frontend.front import FrontEnd
from streamdet.frontend.periodogram import Periodograms, hann
from streamdet.frontend.references import References
from streamdet.pulses import Block
from streamdet.scorers.bundle import load_bundle
from streamdet.scorers.cascade.amplitude import amplitude_statistics
from streamdet.scorers.cascade.doppler import doppler_statistics
from streamdet.scorers.cascade.features import Settings
from streamdet.scorers.cascade.strongest import strongest_points
from streamdet.scorers.cohen import CohenColumns, choi_williams
from streamdet.scorers.default.images import PLANES, WRAP_ROWS, ImageMaker, crop
from streamdet.scorers.default.scorer import NETWORK, SEEN_ROWS
from streamdet.scorers.default.screen import FEATURES as FEATURES_OF_BIN
from streamdet.scorers.default.screen import Screen
from streamdet.scorers.graph import map_shape
from streamdet.scorers.graph.scorer import ENCODER, STEP_COLUMNS, StreamingEncoder
from streamdet.training.cascade import Sizes
from streamdet.training.default.network import NODE_WIDTH
from streamdet.training.default.recipe import WIDTHS
from streamdet.training.graph.encoder import FEATURES, KERNELS, POOLED_ROWS, SUMMARY_HOPS
from tools.benchmark.bench import LAYOUT, cpu_ms, sea_hops, table

CHANNELS = (LAYOUT.cells, len(LAYOUT.pols))
REPEATS = 200


def shares(_bench):
    square = np.ones((768, 768), np.float32)
    peak_gflops = 2 * len(square) ** 3 / cpu_ms(lambda: square @ square, 15) / 1e6
    rows = []
    for name, work, operations, moved in _kernels():
        ms = cpu_ms(work, REPEATS)
        source, target = np.ones((2, moved // 8), np.float32)
        copy_ms = cpu_ms(lambda: np.copyto(target, source), REPEATS)  # noqa: B023
        rows.append(
            {
                "Kernel": name,
                "Microseconds": 1e3 * ms,
                "GFLOP/s": operations / ms / 1e6,
                "% of peak": 100 * operations / ms / 1e6 / peak_gflops,
                "GB/s": moved / ms / 1e6,
                "% of a copy's rate": 100 * copy_ms / ms,
            }
        )
    return table(f"Kernels at 14 x 4, against a measured peak of {peak_gflops:.0f} GFLOP/s", rows)


def _kernels():
    """Each one's name, a call that does a hop's work, its operations and its bytes."""
    samples = np.concatenate(sea_hops()[:8]).T
    window = np.ascontiguousarray(samples - samples.mean(axis=2, keepdims=True))
    yield from _default()
    yield from _time_frequency(window)
    yield from _statistics(window)
    yield _reference_median()
    yield _forest()
    yield _encoder()


def _default():
    bundle, front = load_bundle("default"), FrontEnd(LAYOUT, 512)
    list(front.follow([Block(LAYOUT, np.concatenate(sea_hops()[:40]), 0)]))
    spectrum, channels, window = front.spectrum, np.prod(CHANNELS), front.ring.latest(512).copy()
    transform, size = Periodograms(hann(256)[None], 256), spectrum.log_power.size
    yield "Log spectra", lambda: transform(window, 0), size * (5 * 8 + 2 + 3 + 1), 12 * size
    screen, live = Screen(bundle.features["screen"], LAYOUT, 8), np.ones(CHANNELS, bool)
    units, out = len(bundle.features["screen"]["hidden"]), np.empty(LAYOUT.cells, np.float32)
    yield (
        "Screen: gains and ridges",
        lambda: screen.advance(spectrum, (0, 8), live, slice(None), out),
        size * (18 + units * (2 * FEATURES_OF_BIN + 3) + 18),
        size * (12 + 2 + 10),
    )
    maker, spectra = ImageMaker(LAYOUT), (spectrum.reference, spectrum.sidelobes.lines)
    image = maker(window, *spectra)
    points = {64: 8, 128: 7, 256: 5, 512: 11}
    operations = channels * sum(n * count * (5 * np.log2(n) + 10) for n, count in points.items())
    yield "Images", lambda: maker(window, *spectra), operations, window.nbytes + image.nbytes
    inputs = {"image": crop(image, screen.bins, SEEN_ROWS), "live": live}
    (wide, deep), rows = WIDTHS, SEEN_ROWS + 2 * WRAP_ROWS
    products = 3 * wide * (PLANES * (rows - 2) + wide * (rows - 4))
    products += deep * (4 * wide * (rows - 6) + (3 * deep + NODE_WIDTH) * (rows - 10)) / 2
    yield (
        "Network (ONNX)",
        lambda: bundle.session(NETWORK).run(None, inputs),
        2 * channels * products,
        inputs["image"].nbytes + len(bundle.graphs[NETWORK]),
    )


def _time_frequency(window):
    settings, references = Settings(), References(LAYOUT).table
    cohen = CohenColumns(choi_williams(125, 128, settings.sigma), 256, 8)
    maps, channels = cohen(window), np.prod(CHANNELS)
    # Smoothing, the lag products of the new pulses, and a real FFT, for each of eight columns.
    operations = channels * 8 * (4 * 125 * 128 + 6 * 8 * 128 + 2.5 * 256 * 8)
    moved = maps.nbytes + 8 * channels * cohen.span
    yield "Choi-Williams columns", lambda: cohen(window, maps), operations, moved
    power, past = maps.mean(axis=(2, 3)), (np.zeros((*CHANNELS, 2, 256)), np.zeros(CHANNELS, int))
    out = np.empty((*CHANNELS, settings.points, 8), np.int16), np.empty(CHANNELS, np.float32)
    used = references.shape[1] - references.shape[1] // 4
    yield (
        "Normalisation and strongest points",
        lambda: strongest_points(maps, power, references, past, (0, LAYOUT.cells), *out),
        maps.size * (3 * used + 7 + settings.points),
        maps.nbytes,
    )


def _statistics(window):
    own = np.empty((*CHANNELS, 4), np.float32)
    out = own[..., 0], own[..., 1]
    yield (
        "RMA and RIET",
        lambda: amplitude_statistics(window, *out),
        10 * window.size,
        window.nbytes,
    )
    yield (
        "RPH and RIED",
        lambda: doppler_statistics(window, LAYOUT.prf_hz, *out),
        (5 * 9 + 10) * window.size,
        window.nbytes,
    )


def _reference_median():
    references, valid = References(LAYOUT), np.ones(CHANNELS, bool)
    values = np.random.default_rng(0).random((*CHANNELS, 512), np.float32)
    count = references.table.shape[1]
    operations = 2 * sum(range(count // 2, count)) * values.size
    name = "Clutter spectrum's median (every eighth hop)"
    return name, lambda: references.median(values, valid), operations, 2 * values.nbytes


def _forest():
    bundle, sizes = load_bundle("cascade"), Sizes()
    name = "cascade_512ms.onnx"
    session, rng = bundle.session(name), np.random.default_rng(0)
    # Fresh rows for every call, or the branch predictor would learn the trees' paths.
    rows = rng.normal([0, 0, 0, 0, -1, -1], 0.4, (REPEATS + 1, np.prod(CHANNELS), 6))
    batches = iter(rows.astype(np.float32))
    scans = sum(7 - width for kind, width in sizes.panes if kind != "logistic")
    layers = bundle.manifest["training"]["forests"][name]["layers"]
    steps = scans * sizes.scanning_depth + layers * (2 * sizes.depth + sizes.boosted_depth)
    return (
        "gcForest (ONNX)",
        lambda: session.run(None, {"features": next(batches)}),
        rows.shape[1] * sizes.trees * steps,
        len(bundle.graphs[name]),
    )


def _encoder():
    bundle, images = load_bundle("graph"), LAYOUT.cells * len(map_shape.MAPS)
    encoders = [StreamingEncoder(bundle, images) for _ in LAYOUT.pols]
    columns = np.random.default_rng(0).integers(64, size=(images, STEP_COLUMNS, map_shape.ROWS))
    columns = columns.astype(np.uint8)
    first = 9 * KERNELS[0] * map_shape.HOP_COLUMNS * map_shape.ROWS
    second, dense = 9 * np.prod(KERNELS) * POOLED_ROWS, KERNELS[1] * SUMMARY_HOPS * FEATURES
    kept = 4 * (3 * KERNELS[0] * POOLED_ROWS + 3 * KERNELS[1] + FEATURES)
    return (
        "MFEn encoder step (ONNX)",
        lambda: [encoder.step(columns) for encoder in encoders],
        2 * len(encoders) * images * (first + second + dense),
        len(bundle.graphs[ENCODER]) + len(encoders) * images * kept,
    )
