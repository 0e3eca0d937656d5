// What the waterfall and the plan share: the sea's colours, a track's line, and the veil.

import { colour, level, palette } from "./canvas.js";
import { DEAD, DETECTED, RARITY_STEPS } from "./view.js";

export const TOP_RARITY = 4;
export const SEA = palette([[9, 16, 26], [17, 46, 78], [33, 98, 148], [96, 168, 214], [214, 238, 255]]);
const [AMBER] = palette([[255, 193, 90], [255, 193, 90]]);
const [GREY] = palette([[44, 47, 52], [44, 47, 52]]);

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
