// The waterfall, the spectrogram and the two trends. The codes are those of history.py.

import { Axes, colour, heatMap, palette, roundedUp, signed, ticks } from "./canvas.js";

export const SPAN_S = 60;
export const TREND_POINTS = 60;
const MARGINS = [66, 8, 112, 22];
const RARITY_STEPS = 16, DEAD = 127, DETECTED = 128, DB_STEPS = 2;
const TOP_RARITY = 4;
const SEA = palette([[9, 16, 26], [17, 46, 78], [33, 98, 148], [96, 168, 214], [214, 238, 255]]);
const POWER = palette([
  [6, 9, 16], [28, 20, 72], [96, 28, 116], [176, 52, 104], [238, 108, 62], [252, 190, 84], [255, 250, 214],
]);
const [AMBER] = palette([[255, 193, 90], [255, 193, 90]]);
const [GREY] = palette([[44, 47, 52], [44, 47, 52]]);

const level = (share) => Math.max(0, Math.min(255, Math.round(255 * share)));
const secondsAgo = (view, endPulse) => (endPulse - view.endPulse) / view.layout.prf_hz;

// One image column for each hop, so that a gap in the feed stays a gap.
function timeMap(view, height, paint) {
  const hop = view.layout.hop_pulses;
  const columns = Math.round((SPAN_S * view.layout.prf_hz) / hop);
  return heatMap(columns, height, (put) => {
    for (const row of view.rows) {
      const column = columns - 1 - Math.round((view.endPulse - row.endPulse) / hop);
      if (column >= 0) paint(row, (index, pixel) => put(column, index, pixel));
    }
  });
}

function timeTicks(axes) {
  axes.xTicks(ticks(-SPAN_S, 0, axes.width / 90), (s) => (s ? `${signed(s)} s` : "latest"));
}

function placeholder(canvas, words) {
  const axes = new Axes(canvas, MARGINS, [-SPAN_S, 0], [0, 1]);
  timeTicks(axes);
  axes.text(words, axes.x(-SPAN_S / 2), axes.y(0.5));
}

// Returns a function from a pixel's height to the cell there.
export function drawWaterfall(canvas, view, cell) {
  if (!view.rows.length) return placeholder(canvas, "No decisions yet");
  const { cells, cells_per_column, first_range_m, spacing_m } = view.layout;
  const axes = new Axes(canvas, MARGINS, [-SPAN_S, 0], [0.5, cells + 0.5]);
  const columns = view.rows[0].codes.length;
  const shade = (code) => SEA[level(code / RARITY_STEPS / TOP_RARITY)];
  const pixels = Array.from({ length: 256 }, (_, code) =>
    code >= DETECTED ? AMBER : code === DEAD ? GREY : shade(code));
  const map = timeMap(view, columns, (row, put) => row.codes.forEach((code, i) => put(i, pixels[code])));
  // Unless the image is smoothed when it shrinks, whole rows and hops drop out of it.
  axes.image(map, 0.5, columns * cells_per_column + 0.5, columns > axes.height);
  timeTicks(axes);

  const marks = ticks(1, cells, axes.height / 20, 1);
  const ranged = first_range_m !== null && spacing_m !== null;
  const range = (mark) => (first_range_m + (mark - 1) * spacing_m).toFixed(0);
  axes.yTicks(marks, ranged ? range : String, "transparent");
  axes.upright(ranged ? "range, m" : "cell", 8);
  if (ranged) for (const mark of marks) axes.text(mark, axes.right + 10, axes.y(mark), "left");
  axes.box(axes.right + 2, axes.y(cell + 0.5), 3, Math.max(axes.height / cells, 3), colour("text"));
  const chance = (rarity) => (rarity ? `1e−${rarity}` : "1");
  axes.colourBar(axes.right + 48, SEA, [0, TOP_RARITY], [0, 1, 2, 3, 4], chance, "chance in clutter");
  for (const [id, trail] of view.trails) drawTrail(axes, view, id, trail);
  return (pixel) => Math.round(axes.valueAtY(pixel));
}

function drawTrail(axes, view, id, trail) {
  const { first_range_m, spacing_m } = view.layout;
  const place = (t) => (t.range_m === null ? t.cell : (t.range_m - first_range_m) / spacing_m + 1);
  const points = trail.map((track) => [secondsAgo(view, track.end_pulse), place(track)]);
  const ended = trail.at(-1).state === "ended";
  if (!ended) points.push([0, points.at(-1)[1]]);
  axes.line(points, colour("ground"), 5);
  axes.line(points, colour(ended ? "dim" : "good"), 2);
  const [x, y] = [axes.x(points.at(-1)[0]) - 4, axes.y(points.at(-1)[1])];
  const width = axes.pen.measureText(`#${id}`).width + 10;
  axes.clipped(() => {
    axes.box(x - width, y - 8, width, 16, colour("ground"));
    axes.text(`#${id}`, x - 5, y + 1, "right", colour(ended ? "dim" : "good"));
  });
}

// From just under the noise to the usual peak, in steps of 5 dB so that it seldom moves.
function powerRange(spectra) {
  const some = spectra.filter((_, i) => i % Math.ceil(spectra.length / 60) === 0);
  const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor(share * values.length)];
  const floors = some.map(({ peakDb, codes }) => peakDb - quantile(codes.slice(), 0.5) / DB_STEPS);
  const low = 5 * Math.round(quantile(floors, 0.5) / 5);
  return [low, Math.max(5 * Math.ceil(quantile(some.map((s) => s.peakDb), 0.95) / 5), low + 25)];
}

export function drawSpectrogram(canvas, view, zoom) {
  const spectra = view.rows.map((row) => row.spectrum).filter(Boolean);
  if (!spectra.length) return placeholder(canvas, "A cell's spectra are kept from when it is chosen");
  const [prf, bins] = [view.layout.prf_hz, spectra.at(-1).codes.length];
  const edge = prf / 2 / zoom;
  const axes = new Axes(canvas, MARGINS, [-SPAN_S, 0], [-edge, edge]);
  const [low, high] = powerRange(spectra);
  const map = timeMap(view, bins, ({ spectrum }, put) =>
    spectrum?.codes.forEach((code, bin) =>
      put(bin, POWER[level((spectrum.peakDb - code / DB_STEPS - low) / (high - low))])));
  axes.image(map, -prf / 2 - prf / bins / 2, prf / 2 - prf / bins / 2, true);
  timeTicks(axes);
  axes.yTicks(ticks(-edge, edge, axes.height / 32), signed);
  axes.upright("Doppler, Hz", 8);
  const span = [0, high - low];
  axes.colourBar(axes.right + 48, POWER, span, ticks(...span, 7), String, "dB over the floor");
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
