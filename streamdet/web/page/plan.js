// The plan view of a scan: north is up, and the radar is at the centre of the arcs.

import { Axes, colour, heatMap, ticks } from "./canvas.js";
import { drawLabel, drawNotLive, rarityPixels } from "./marks.js";
import { higher } from "./view.js";
import { duration } from "./words.js";

const MARGINS = [0, 0, 0, 0], RIM_PX = 46, STEPS = 3600; // of a turn, in the table of looks
const FRESH_S = 1, OLD_S = 60;

const clockwise = (from, to) => (((to - from) % 360) + 360) % 360;

// The least arc that holds every look, as its first bearing and its width. Null for a stare.
export function sectorOf(view) {
  const bearings = [...view.looks.values()].map((look) => look.azimuthDeg).sort((a, b) => a - b);
  const gaps = bearings.map((bearing, i) => clockwise(bearings.at(i - 1), bearing));
  const widest = Math.max(...gaps), beam = view.layout?.working_beamwidth_deg;
  if (bearings.length < 2 || 360 - widest < 0.9 * beam) return null;
  return [bearings[gaps.indexOf(widest)] - beam / 2, Math.min(360 - widest + beam, 360)];
}

// For each tenth of a degree, the latest look that had it in the middle of its beam.
function looksByBearing(view) {
  const table = new Array(STEPS), half = (view.layout.working_beamwidth_deg * STEPS) / 720;
  for (const look of [...view.looks.values()].sort((a, b) => a.endPulse - b.endPulse)) {
    const middle = (look.azimuthDeg * STEPS) / 360;
    for (let step = Math.floor(middle - half); step < middle + half; step++) table[(step + STEPS) % STEPS] = look;
  }
  return table;
}

// Returns the age of the bearing that has waited longest.
export function drawPlan(canvas, view, status, notLive) {
  const [from, width] = sectorOf(view), [first, last, perColumn] = view.cells;
  const { first_range_m, spacing_m, working_beamwidth_deg: beam } = view.layout;
  const ranged = first_range_m !== null && spacing_m !== null;
  const [origin, step] = ranged ? [first_range_m, spacing_m] : [1, 1];
  const radius = (cell) => origin + (cell - 1) * step, [near, far] = [radius(first - 0.5), radius(last + 0.5)];
  const at = (r, deg) => [r * Math.sin((deg * Math.PI) / 180), r * Math.cos((deg * Math.PI) / 180)];
  const arc = (r, start, span) => Array.from({ length: 61 }, (_, i) => at(r, start + (span * i) / 60));
  const patch = (inner, outer, start, span) => [...arc(inner, start, span), ...arc(outer, start, span).reverse(), at(inner, start)];
  const outline = patch(near, far, from, width);
  const [axes, perPixel] = fitted(canvas, outline);

  const looks = looksByBearing(view), pixels = rarityPixels();
  const [columns, rows] = [Math.round(axes.width), Math.round(axes.height)];
  const map = heatMap(columns, rows, (put) => {
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++) {
        const x = axes.xRange[0] + column * perPixel, y = axes.yRange[0] + row * perPixel, r = Math.sqrt(x * x + y * y);
        const codes = r >= near && r < far && looks[Math.floor((Math.atan2(x, y) / 2 / Math.PI + 1) * STEPS) % STEPS]?.codes;
        if (!codes) continue;
        const inner = Math.floor((r - near) / step / perColumn), outer = inner + perPixel / step / perColumn;
        let code = codes[inner];
        for (let i = inner + 1; i <= outer && i < codes.length; i++) code = higher(code, codes[i]);
        put(column, row, pixels[code]);
      }
    }
  });
  axes.image(map, ...axes.yRange, false);

  axes.line(outline, colour("rule"), 1);
  for (const r of ticks(near, far, Math.min((far - near) / perPixel / 45, 6))) {
    axes.line(arc(r, from, width), "#ffffff22", 1);
    const [x, y] = at(r, from - ((20 * perPixel) / r) * (180 / Math.PI));
    axes.text(ranged ? `${r} m` : r, axes.x(x), axes.y(y));
  }
  for (const [zones, stroke] of [[status?.zones, "bad"], [status?.guard_zones, "warn"]]) {
    for (const zone of zones ?? []) {
      if (zone.range_m && !ranged) continue;
      const inner = Math.max(near, zone.range_m?.[0] ?? 0, zone.cells ? radius(zone.cells[0] - 0.5) : 0);
      const outer = Math.min(far, zone.range_m?.[1] ?? far, zone.cells ? radius(zone.cells[1] + 0.5) : far);
      const [start, stop] = zone.azimuth_deg ?? [from, from + width];
      const span = stop >= start ? stop - start : stop - start + 360;
      if (inner >= outer) continue;
      axes.line(patch(inner, outer, start, span), colour(stroke), 1.5, [5, 3]);
      const [x, y] = at(outer, start + span / 2);
      if (zone.name) axes.tag(zone.name, axes.x(x), axes.y(y), colour(stroke));
    }
  }
  const pointing = view.rows.at(-1)?.azimuthDeg ?? null;
  if (pointing !== null && !notLive) axes.line(patch(near, far, pointing - beam / 2, beam), colour("text"), 1);
  for (const [id, { points, ended }] of view.trails) {
    const path = points.filter((point) => point[3] !== null).map((point) => at(radius(view.cellOf(point)), point[3]));
    if (path.length) drawLabel(axes, path, id, ended);
  }

  // The rim is bright where the beam has just been, and says how long ago it was elsewhere.
  const ageAt = (deg) => {
    const look = looks[Math.floor((clockwise(0, deg) * STEPS) / 360)];
    return look && view.secondsAgo(look.endPulse);
  };
  let oldest = 0;
  for (let deg = from; deg < from + width; deg += width / 120) {
    const age = ageAt(deg + width / 240);
    if (age === undefined) continue;
    oldest = Math.max(oldest, age);
    const faded = Math.min(Math.log(Math.max(age / FRESH_S, 1)) / Math.log(OLD_S / FRESH_S), 1);
    const ends = [deg, deg + width / 110].map((bearing) => at(far + 5 * perPixel, bearing));
    axes.line(ends, `hsl(${165 * (1 - faded)} 65% ${62 - 20 * faded}%)`, 5);
  }
  for (const deg of ticks(from, from + width - 1e-6, Math.min((far * width * Math.PI) / 180 / perPixel / 60, 12))) {
    const [x, y] = at(far + 28 * perPixel, deg), age = ageAt(deg);
    axes.text(`${+clockwise(0, deg).toFixed(1)}°`, axes.x(x), axes.y(y) - 6, "center", colour("text"));
    if (age !== undefined) axes.text(duration(age), axes.x(x), axes.y(y) + 7);
  }
  drawNotLive(axes, notLive);
  return oldest;
}

// Axes with one scale both ways that just hold these points, and that scale.
function fitted(canvas, points) {
  const sizes = [canvas.clientWidth, canvas.clientHeight];
  const ends = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));
  const perPixel = Math.max(...ends.map(([low, high], axis) => (high - low) / Math.max(sizes[axis] - 2 * RIM_PX, 1)));
  const ranges = ends.map(([low, high], axis) => [-1, 1].map((side) => (low + high + side * sizes[axis] * perPixel) / 2));
  return [new Axes(canvas, MARGINS, ...ranges), perPixel];
}
