// The waterfall and the spectrogram: the last minute, against time.

import { Axes, colour, heatMap, level, palette, ticks } from "./canvas.js";
import { SEA, TOP_RARITY, drawLabel, drawNotLive, rarityPixels } from "./marks.js";
import { DB_STEPS, SPAN_S, higher } from "./view.js";
import { signed } from "./words.js";

const WIDE = [66, 8, 112, 22], NARROW = [58, 8, 22, 22], NARROW_PX = 520;
const WINDOW_HOPS = 4;
const POWER = palette([
  [6, 9, 16], [28, 20, 72], [96, 28, 116], [176, 52, 104], [238, 108, 62], [252, 190, 84], [255, 250, 214],
]);

const margins = (canvas) => (canvas.clientWidth < NARROW_PX ? NARROW : WIDE);

// One image column for each hop, so that a gap in the feed stays a gap.
function timeMap(view, height, paint) {
  const hop = view.layout.hop_pulses;
  const columns = Math.round((SPAN_S * view.layout.prf_hz) / hop);
  return heatMap(columns, height, (put) => {
    let drawn = -1;
    for (const row of view.rows) {
      const column = columns - 1 - Math.round((view.endPulse - row.endPulse) / hop);
      // A row stands for its whole window, as the first after a step has no others before it.
      for (let at = Math.max(column - WINDOW_HOPS + 1, drawn + 1); at <= column; at++) {
        paint(row, (index, pixel) => put(at, index, pixel));
      }
      drawn = Math.max(drawn, column);
    }
  });
}

function timeTicks(axes, notLive) {
  axes.xTicks(ticks(-SPAN_S, 0, axes.width / 70), (s) => (s ? `${signed(s)} s` : notLive ? "" : "now"));
}

function placeholder(canvas, words) {
  const axes = new Axes(canvas, margins(canvas), [-SPAN_S, 0], [0, 1]);
  timeTicks(axes, true);
  axes.text(words, axes.x(-SPAN_S / 2), axes.y(0.5));
}

// Returns a function from a pixel's height to the cell there.
export function drawWaterfall(canvas, view, cell, notLive) {
  if (!view.rows.length) return placeholder(canvas, "No decisions yet");
  const { first_range_m, spacing_m } = view.layout, [first, last, perColumn] = view.cells;
  const axes = new Axes(canvas, margins(canvas), [-SPAN_S, 0], [first - 0.5, last + 0.5]);
  // Columns are pooled down to the pixels, or a detection could be smoothed away.
  const pool = Math.ceil(view.rows[0].codes.length / axes.height), pixels = rarityPixels();
  const bands = Math.ceil(view.rows[0].codes.length / pool);
  const map = timeMap(view, bands, ({ codes }, put) => {
    for (let band = 0; band < bands; band++) {
      let code = codes[band * pool];
      for (let i = band * pool + 1; i < Math.min((band + 1) * pool, codes.length); i++) code = higher(code, codes[i]);
      put(band, pixels[code]);
    }
  });
  axes.image(map, first - 0.5, first - 0.5 + bands * pool * perColumn, false);
  timeTicks(axes, notLive);

  const marks = ticks(first, last, axes.height / 20, 1);
  const ranged = first_range_m !== null && spacing_m !== null;
  const range = (mark) => (first_range_m + (mark - 1) * spacing_m).toFixed(0);
  axes.yTicks(marks, ranged ? range : String, "transparent");
  axes.upright(ranged ? "range, m" : "cell", 6);
  axes.box(axes.right + 2, axes.y(cell + 0.5), 3, Math.max(axes.height / (last - first + 1), 3), colour("text"));
  if (margins(canvas) === WIDE) {
    if (ranged) for (const mark of marks) axes.text(mark, axes.right + 10, axes.y(mark), "left");
    const chance = (rarity) => (rarity ? `1e−${rarity}` : "1");
    axes.colourBar(axes.right + 48, SEA, [0, TOP_RARITY], [0, 1, 2, 3, 4], chance, "chance in clutter");
  }
  for (const [id, { points, ended }] of view.trails) {
    const line = points.map((point) => [-view.secondsAgo(point[0]), view.cellOf(point)]);
    drawLabel(axes, ended ? line : [...line, [0, line.at(-1)[1]]], id, ended);
  }
  drawNotLive(axes, notLive);
  return (pixel) => Math.round(axes.valueAtY(pixel));
}

// From just under the noise to the usual peak, in steps of 5 dB so that it seldom moves.
function powerRange(spectra) {
  const some = spectra.filter((_, i) => i % Math.ceil(spectra.length / 60) === 0);
  const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor(share * values.length)];
  const floors = some.map(({ peakDb, codes }) => peakDb - quantile(codes.slice(), 0.5) / DB_STEPS);
  const low = 5 * Math.round(quantile(floors, 0.5) / 5);
  return [low, Math.max(5 * Math.ceil(quantile(some.map((s) => s.peakDb), 0.95) / 5), low + 25)];
}

// The Doppler at which the latest spectra usually peak.
function usualPeakHz(spectra, prf) {
  const peaks = spectra.slice(-30).map(({ codes }) => (codes.indexOf(0) / codes.length - 0.5) * prf);
  return peaks.sort((a, b) => a - b)[peaks.length >> 1];
}

// Zoomed in, it is centred on `targetHz`, or without one on the strongest line. Doppler wraps round.
export function drawSpectrogram(canvas, view, zoom, targetHz, notLive) {
  const spectra = view.rows.map((row) => row.spectrum).filter(Boolean);
  if (!spectra.length) return placeholder(canvas, "No decisions yet");
  const [prf, bins] = [view.layout.prf_hz, spectra.at(-1).codes.length];
  const edge = prf / 2 / zoom, notch = edge / 2;
  const middle = zoom > 1 ? notch * Math.round((targetHz ?? usualPeakHz(spectra, prf)) / notch) : 0;
  const axes = new Axes(canvas, margins(canvas), [-SPAN_S, 0], [middle - edge, middle + edge]);
  const [low, high] = powerRange(spectra);
  const map = timeMap(view, bins, ({ spectrum }, put) =>
    spectrum?.codes.forEach((code, bin) =>
      put(bin, POWER[level((spectrum.peakDb - code / DB_STEPS - low) / (high - low))])));
  for (const fold of [-prf, 0, prf]) axes.image(map, fold - prf / 2 - prf / bins / 2, fold + prf / 2 - prf / bins / 2, true);
  timeTicks(axes, notLive);
  axes.yTicks(ticks(...axes.yRange, axes.height / 32), signed);
  axes.upright("Doppler, Hz; closing is +", 6);
  const span = [0, high - low];
  if (margins(canvas) === WIDE) axes.colourBar(axes.right + 48, POWER, span, ticks(...span, 7), String, "dB over the floor");
  drawNotLive(axes, notLive);
}
