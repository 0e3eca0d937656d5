// Numbers as words, and elements that hold them. Whatever the daemon says goes in as text.

export const $ = (id) => document.getElementById(id);

export const signed = (text) => String(text).replace("-", "−");
export const known = (value, format) => (value === null || value === undefined ? "–" : format(value));
export const fixed = (value, digits, unit = "") => known(value, (v) => signed(v.toFixed(digits)) + unit);
export const clock = (unixTime) => new Date(1e3 * unixTime).toISOString().slice(11, 19);
export const day = (unixTime) => new Date(1e3 * unixTime).toISOString().slice(0, 10);

export function duration(seconds) {
  if (seconds < 120) return `${Math.max(Math.round(seconds), 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const place = ({ cell, range_m, azimuth_deg }) =>
  (range_m === null ? `cell ${cell}` : fixed(range_m, 0, "\u00a0m")) +
  (azimuth_deg === null ? "" : `, ${fixed(azimuth_deg, 1, "°")}`);

const UNDER_WAY_MPS = 0.5; // the course of anything slower is noise
const LONG_M = 45; // anything shorter may be only its spill

// What is known of a track or an alarm, beyond its place.
export function particulars(of) {
  const angle = (deg, sides) => `${Math.abs(deg).toFixed(5)}° ${sides[+(deg < 0)]}`;
  const facts = [];
  if (of.latitude_deg !== null) facts.push(angle(of.latitude_deg, "NS"), angle(of.longitude_deg, "EW"));
  if (of.speed_mps >= UNDER_WAY_MPS) facts.push(`course ${fixed(of.course_deg, 0, "°")} at ${fixed(of.speed_mps, 1, " m/s")}`);
  if (of.length_m >= LONG_M) facts.push(`${of.length_m} m long`);
  if (of.guard_zones.length) facts.push(`in ${of.guard_zones.join(", ")}`);
  return facts;
}

export function element(tag, content = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[content].flat());
  return made;
}

// Only what changes is touched, so that a screen reader and a selection are left in peace.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Puts these nodes in this order, and moves none that is in its place: it may have the focus.
export function arrange(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i] ?? null));
}
