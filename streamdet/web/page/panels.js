// The words and numbers. Everything from the daemon goes in as text, never as markup.

import { signed } from "./canvas.js";

export const $ = (id) => document.getElementById(id);

const known = (value, format) => (value === null || value === undefined ? "–" : format(value));
const fixed = (value, digits, unit = "") => known(value, (v) => signed(v.toFixed(digits)) + unit);
const rate = (value) => known(value, (v) => (v ? signed(v.toExponential(1)) : "0"));
const two = (value) => String(Math.floor(value)).padStart(2, "0");
const minutes = (s) => `${Math.floor(s / 60)}:${two(s % 60)}`;
const hours = (s) => `${Math.floor(s / 3600)}:${two((s / 60) % 60)}:${two(s % 60)}`;

function element(tag, content, className = "") {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...[content].flat());
  return made;
}

function list(id, entries) {
  const entry = ([name, value, className]) =>
    element("div", [element("dt", name), element("dd", value, className)]);
  $(id).replaceChildren(...entries.map(entry));
}

export function showHealth(state, detail, healthy) {
  const plain = detail.toLowerCase() === `${state}.`;
  for (const [id, text] of [["state", state], ["detail", plain ? "" : detail]]) {
    if ($(id).textContent !== text) $(id).textContent = text;
  }
  $("health").className = state === "detecting" ? "good" : healthy ? "" : "bad";
  document.body.classList.toggle("stale", !healthy && state !== "blind ranges");
  document.body.classList.toggle("offline", state === "offline" || state === "stalled");
}

export function showStatus(status, azimuthDeg) {
  const { layout, counters } = status;
  $("pfa").textContent = rate(status.pfa);
  $("realised").textContent = rate(status.realised_pfa);
  $("latency").textContent = fixed(status.latency_ms, 1, " ms");
  $("worst").textContent = fixed(status.latency_max_ms, 1, " ms");
  list("geometry", [
    ["cells", known(layout, (l) => l.cells + (l.spacing_m ? ` × ${+l.spacing_m.toFixed(2)} m` : ""))],
    ["live channels", status.live_pols.join(" ") || "–"],
    ["PRF", fixed(layout?.prf_hz, 0, " Hz")],
    ["carrier", known(layout?.carrier_hz, (hz) => `${(hz / 1e9).toFixed(2)} GHz`)],
    ["bearing", fixed(azimuthDeg, 1, "°")],
    ["UTC", new Date(1e3 * status.time).toISOString().slice(11, 19)],
  ]);
  const loss = (name, count) => [name, count.toLocaleString("en"), count ? "warn" : ""];
  list("facts", [
    ["pulses", counters.pulses_processed.toLocaleString("en")],
    ["model", status.model],
    loss("missed", counters.pulses_missed),
    ["observation", `${status.observation_s} s`],
    loss("skipped", counters.pulses_skipped),
    ["CPU, one core", fixed(status.cpu_percent, 0, " %")],
    loss("refused or late", counters.pulses_refused + counters.pulses_late),
    ["memory", fixed(status.rss_mb, 0, " MB")],
    loss("bad messages", counters.messages_malformed),
    ["up", hours(status.uptime_s)],
  ]);
}

const LONG_M = 45; // anything shorter may be only its spill

function trackRows(track) {
  const state = track.state === "confirmed" && track.unseen_s > 2 ? "coasting" : track.state;
  const cells = [
    String(track.id), state, String(track.cell), fixed(track.range_m, 0),
    fixed(track.azimuth_deg, 1), fixed(track.velocity_mps, 2), minutes(track.age_s),
  ];
  const rows = [element("tr", cells.map((text) => element("td", text)), track.state)];
  const angle = (deg, sides) => `${Math.abs(deg).toFixed(5)}° ${sides[+(deg < 0)]}`;
  const facts = [];
  if (track.latitude_deg !== null) facts.push(angle(track.latitude_deg, "NS"), angle(track.longitude_deg, "EW"));
  if (track.length_m >= LONG_M) facts.push(`${track.length_m} m long`);
  if (track.state === "confirmed" && facts.length) {
    const position = element("td", facts.join(", "));
    position.colSpan = cells.length - 1;
    rows.push(element("tr", [element("td", ""), position], "confirmed position"));
  }
  for (const row of rows) row.dataset.cell = track.cell;
  return rows;
}

export function showTracks(tracks) {
  const having = (state) => tracks.filter((track) => track.state === state);
  const byId = (a, b) => a.id - b.id;
  const confirmed = having("confirmed").sort(byId);
  const shown = [...confirmed, ...having("tentative").sort(byId), ...having("ended").slice(-5).reverse()];
  $("tracks").replaceChildren(...shown.flatMap(trackRows));
  $("alarms").textContent = `${confirmed.length || "none"} confirmed`;
  $("alarms").classList.toggle("raised", confirmed.length > 0);
  document.title = confirmed.length ? `(${confirmed.length}) streamdet` : "streamdet";
  return confirmed;
}
