// The last minute's false-alarm rate and latency.

import { Axes, colour, roundedUp } from "./canvas.js";
import { signed } from "./words.js";

export const TREND_POINTS = 60;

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
