// The waterfall, the spectrogram and the two trends. The codes are those of live.py.

import { Axes, colour, heatMap, palette, roundedUp, signed, ticks } from "./canvas.js";
import { DEAD, DETECTED, SPAN_S } from "./view.js";

export const TREND_POINTS = 60;
const WIDE = [66, 8, 112, 22], NARROW = [58, 8, 22, 22], NARROW_PX = 520;
const RARITY_STEPS = 16, DB_STEPS = 2;
const TOP_RARITY = 4, WINDOW_HOPS = 4;
const SEA = palette([[9, 16, 26], [17, 46, 78], [33, 98, 148], [96, 168, 214], [214, 238, 255]]);
const POWER = palette([
  [6, 9, 16], [28, 20, 72], [96, 28, 116], [176, 52, 104], [238, 108, 62], [252, 190, 84], [255, 250, 214],
]);
const [AMBER] = palette([[255, 193, 90], [255, 193, 90]]);
const [GREY] = palette([[44, 47, 52], [44, 47, 52]]);

const level = (share) => Math.max(0, Math.min(255, Math.round(255 * share)));
const margins = (canvas) => (canvas.clientWidth < NARROW_PX ? NARROW : WIDE);

// A pixel for each code.
export const rarityPixels = () => Array.from({ length: 256 }, (_, code) =>
  code >= DETECTED ? AMBER : code === DEAD ? GREY : SEA[level(code / RARITY_STEPS / TOP_RARITY)]);

// An old picture must not pass for a live one.
export function drawNotLive(axes, notLive) {
  if (!notLive) return;
  axes.box(axes.left, axes.top, axes.width, axes.height, "#080c11b0");
  axes.pen.font = "600 15px system-ui, sans-serif";
  axes.text(notLive, axes.left + axes.width / 2, axes.top + axes.height / 2, "center", colour("warn"));
}

// A track's line, with its id at the newest end.
export function drawLabel(axes, points, id, ended) {
  const stroke = colour(ended ? "dim" : "good"), [x, y] = [axes.x(points.at(-1)[0]), axes.y(points.at(-1)[1])];
  axes.line(points, colour("ground"), 5);
  axes.line(points, stroke, 2);
  axes.clipped(() => {
    axes.box(x - 3, y - 3, 6, 6, stroke);
    axes.tag(`#${id}`, x - 18, y - axes.top < 22 ? y + 14 : y - 14, stroke);
  });
}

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
      for (let i = band * pool + 1; i < (band + 1) * pool; i++) code = codes[i] > code ? codes[i] : code;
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

function trend(canvas, statuses, yRange, marks, label) {
  const axes = new Axes(canvas, [48, 6, 0, 6], [1 - TREND_POINTS, 0], yRange);
  axes.yTicks(marks, label);
  return (value, ...look) =>
    axes.line(statuses.map((status, i) => [i + 1 - statuses.length, value(status)]), ...look);
}

export function drawRateTrend(canvas, statuses) {
  const set = Math.log10(statuses.at(-1).pfa);
  const [low, high] = [set - 1, set + 1];
  const label = (power) => signed(Number((10 ** power).toPrecision(2)).toExponential());
  const draw = trend(canvas, statuses, [low, high], [low, set, high], label);
  const inside = (rate) => Math.min(Math.max(Math.log10(rate), low + 0.03), high - 0.03);
  draw((status) => (status.realised_pfa === null ? null : inside(status.realised_pfa)), colour("good"));
}

export function drawLatencyTrend(canvas, statuses) {
  const worst = Math.max(1, ...statuses.map((status) => status.latency_max_ms ?? 0));
  const top = roundedUp(worst);
  const draw = trend(canvas, statuses, [0, top], [0, top], (ms) => (ms < 1e3 ? `${ms}ms` : `${ms / 1e3}s`));
  draw((status) => status.latency_max_ms, colour("dim"), 1);
  draw((status) => status.latency_ms, colour("good"));
}
