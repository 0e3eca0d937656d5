"""An alarm's picture: range and time above, and the Doppler spectrogram along its path below.

It is drawn with Pillow in a few milliseconds. A plotting library would hold the interpreter for
many hops.
"""

import math
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from streamdet.alarms.clip import Clip
from streamdet.outputs.spectrogram import WINDOW_HOPS

WIDTH, HEIGHT, LEFT, TOP, GAP, FOOT = 624, 190, 62, 26, 26, 34  # of each panel, and its margins
TOP_RARITY, LEAST_SPAN_DB = 4.0, 25.0
_SEA = ((9, 16, 26), (17, 46, 78), (33, 98, 148), (96, 168, 214), (214, 238, 255))
_POWER = ((6, 9, 16), (28, 20, 72), (96, 28, 116), (176, 52, 104), (238, 108, 62), (255, 250, 214))
_SHADES = 64
_INK = ((16, 24, 33), (219, 230, 240))
_GROUND, _TEXT, _NONE, _PATH = 2 * _SHADES, *range(3 * _SHADES - 1, 3 * _SHADES + 2)
_PLAIN = (44, 47, 52), (255, 193, 90)


def draw(clip: Clip, path: Path) -> None:
    layout, cells, alarm = clip.layout, clip.cells, clip.alarm
    image = Image.new("L", (LEFT + WIDTH + 16, TOP + 2 * HEIGHT + GAP + FOOT), _GROUND)
    pen, lower = ImageDraw.Draw(image), TOP + HEIGHT + GAP

    def write(x: float, y: float, words: str, anchor: str) -> None:
        # Ink is blended by its number, which along one ramp smooths the letters.
        pen.text((x, y), words, _TEXT, _font(), anchor)

    def x_of(pulse: float) -> float:
        return LEFT + WIDTH * (pulse - clip.first_pulse) / (clip.end_pulse - clip.first_pulse)

    def y_of(index: float) -> float:
        return TOP + HEIGHT * (cells.stop - 0.5 - index) / (cells.stop - cells.start)

    image.paste(_panel(clip.rarity / TOP_RARITY, 0), (LEFT, TOP))
    if clip.spectra is not None and np.isfinite(clip.spectra).any():
        seen = clip.spectra[np.isfinite(clip.spectra[:, 0])]
        floor_db = np.median(seen[::8, ::4])
        span_db = max(np.quantile(seen.max(axis=1), 0.95) - floor_db, LEAST_SPAN_DB)
        image.paste(_panel((clip.spectra - floor_db) / span_db, _SHADES), (LEFT, lower))
    ranged = layout.range_m(0) is not None
    first, step = (layout.first_range_m or 0, layout.working_spacing_m) if ranged else (1, 1)
    for mark in _ticks(first + cells.start * step, first + (cells.stop - 1) * step, step):
        write(LEFT - 6, y_of((mark - first) / step), f"{mark:g}", "rm")
    prf_hz, zero = layout.prf_hz, clip.began_pulse
    for mark in _ticks(-0.45 * prf_hz, 0.45 * prf_hz):
        write(LEFT - 6, lower + HEIGHT * (0.5 - mark / prf_hz), f"{mark:g}", "rm")
    for mark in _ticks((clip.first_pulse - zero) / prf_hz, (clip.end_pulse - zero) / prf_hz):
        write(x_of(zero + mark * prf_hz), lower + HEIGHT + 10, f"{mark:g} s", "mm")
    for point in alarm.path:
        index = point.cell - 1 if point.range_m is None else (point.range_m - first) / step
        if point.end_pulse <= clip.end_pulse and cells.start - 0.5 <= index <= cells.stop - 0.5:
            pen.circle((x_of(point.end_pulse), y_of(index)), 2, _PATH)
    began = f"{datetime.fromtimestamp(alarm.began, UTC):%Y-%m-%d %H:%M:%S} UTC"
    unit = "Range, m" if ranged else "Cell"
    write(
        LEFT, TOP - 12, f"{unit}. Brighter is rarer in this sea, and the dots are the track.", "lm"
    )
    write(LEFT, lower - 12, "Doppler along the track, Hz. Closing is positive.", "lm")
    write(LEFT + WIDTH, lower + HEIGHT + 25, f"The alarm began at 0 s: {began}", "rm")
    image.putpalette(_palette())
    image.save(path, compress_level=1)


def rehearse() -> None:
    """Load what the first picture would."""
    Image.preinit()
    _font()
    _palette()


def _panel(shares: np.ndarray, first_shade: int) -> Image.Image:
    """From [column, row], 0 to 1."""
    known = np.flatnonzero(np.isfinite(shares[:, 0]))
    pixels = np.full(shares.shape, _NONE, np.uint8)
    shades = first_shade + np.fmin(np.fmax(shares[known], 0), 1) * (_SHADES - 1)
    for back in reversed(range(WINDOW_HOPS)):  # a column stands for its whole window
        pixels[np.maximum(known - back, 0)] = shades
    pixels = pixels.T[::-1]
    return Image.fromarray(pixels).resize((WIDTH, HEIGHT), Image.Resampling.NEAREST)


def _ticks(low: float, high: float, least: float = 1.0) -> list[float]:
    rough = max((high - low) / 7, least)
    decade = 10 ** math.floor(math.log10(rough))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


@cache
def _palette() -> bytes:
    places = np.linspace(0, 1, _SHADES)
    ramps = [
        np.transpose([np.interp(places, np.linspace(0, 1, len(s)), c) for c in np.transpose(s)])
        for s in (_SEA, _POWER, _INK)
    ]
    return np.concatenate([*ramps, _PLAIN]).astype(np.uint8).tobytes()


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(13)
