// Polls /live and keeps the last minute. A hidden tab asks for nothing.

import { $, showHealth, showStatus, showTracks } from "./panels.js";
import {
  SPAN_S, TREND_POINTS, drawLatencyTrend, drawRateTrend, drawSpectrogram, drawWaterfall,
} from "./plots.js";

const POLL_MS = 250, RETRY_MS = 1500, TIMEOUT_MS = 5000;
const FOLLOW_M = 45;
const token = new URLSearchParams(location.search).get("token");
const view = { stream: null, layout: null, after: 0, endPulse: 0, rows: [], trails: new Map() };
const statuses = [];
let cell = null;
let cellAtPixel;

const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

function choose(wanted, byHand) {
  if (!view.layout || !Number.isFinite(wanted)) return;
  const chosen = Math.min(Math.max(Math.round(wanted), 1), view.layout.cells);
  // A followed track keeps its spectrogram as it moves from cell to cell.
  const neighbour = Math.abs(chosen - cell) * (view.layout.spacing_m ?? 15) <= FOLLOW_M;
  if (chosen !== cell && (byHand || !neighbour)) for (const row of view.rows) row.spectrum = null;
  if (byHand) $("follow").checked = false;
  if (byHand || chosen !== cell) $("cell").value = chosen;
  cell = chosen;
}

function takeRows(answer) {
  if (answer.stream !== view.stream) {
    Object.assign(view, { stream: answer.stream, layout: answer.layout, rows: [], trails: new Map() });
    choose(cell ?? answer.layout?.cells / 2, false);
  }
  if (!answer.layout) return;
  const codes = bytes(answer.rarity);
  const width = codes.length / answer.end_pulse.length;
  answer.end_pulse.forEach((endPulse, i) => {
    const sent = answer.cell === cell && answer.spectra[i];
    const spectrum = sent ? { peakDb: sent[0], codes: bytes(sent[1]) } : null;
    view.rows.push({ endPulse, codes: codes.subarray(i * width, (i + 1) * width), spectrum });
    view.endPulse = endPulse;
  });
  view.after = answer.after;
  view.rows = view.rows.filter(recent);
}

const recent = ({ endPulse, end_pulse = endPulse }) =>
  view.endPulse - end_pulse <= (SPAN_S + 2) * view.layout.prf_hz;

function takeTrails(tracks) {
  for (const track of tracks.filter((track) => track.was_confirmed)) {
    const trail = view.trails.get(track.id) ?? [];
    const last = trail.at(-1);
    if (!last && track.state === "ended") continue;
    if (last?.end_pulse !== track.end_pulse || last.state !== track.state) trail.push(track);
    view.trails.set(track.id, trail);
  }
  for (const [id, trail] of view.trails) {
    view.trails.set(id, trail.filter(recent));
    if (!view.trails.get(id).length) view.trails.delete(id);
  }
}

function take(answer) {
  takeRows(answer);
  if (view.layout) takeTrails(answer.tracks);
  showHealth(answer.state, answer.detail, answer.healthy);
  const [oldest] = showTracks(answer.tracks);
  if (oldest && $("follow").checked) choose(oldest.cell, false);
  if (answer.status && answer.status.time !== statuses.at(-1)?.time) {
    if (statuses.push(answer.status) > TREND_POINTS) statuses.shift();
    showStatus(answer.status, answer.azimuth_deg);
  }
  const speed = view.layout?.mps_per_hz;
  $("scale").textContent = speed ? `100 Hz is ${(100 * speed).toFixed(2)} m/s` : "";
}

function draw() {
  cellAtPixel = drawWaterfall($("waterfall"), view, cell);
  drawSpectrogram($("spectrogram"), view, Number($("zoom").value));
  if (!statuses.length) return;
  drawRateTrend($("rate-trend"), statuses);
  drawLatencyTrend($("latency-trend"), statuses);
}

async function ask() {
  const query = new URLSearchParams({ after: view.after, cell: cell ?? 0, ...(token && { token }) });
  // Unlike a bare path, this leaves out any user name and password that the address holds.
  const address = `${location.origin}${location.pathname}live?${query}`;
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(await response.text());
  return { ...(await response.json()), cell: Number(query.get("cell")) };
}

async function poll() {
  if (document.hidden) return setTimeout(poll, POLL_MS);
  let answer;
  try {
    answer = await ask();
  } catch (error) {
    const refused = error.name === "Error";
    showHealth("offline", refused ? error.message : "The daemon does not answer.", false);
    Object.assign(view, { stream: null, after: 0 }); // it may come back as a new process
    return setTimeout(poll, RETRY_MS);
  }
  try {
    take(answer);
    if (!answer.more && answer.cell === (cell ?? 0)) draw();
  } finally {
    // The daemon keeps a cell's spectra only from when it is asked, so a new cell cannot wait.
    setTimeout(poll, answer.more || answer.cell !== (cell ?? 0) ? 10 : POLL_MS);
  }
}

$("waterfall").addEventListener("click", (event) => choose(cellAtPixel?.(event.offsetY), true));
$("tracks").addEventListener("pointerdown", (event) =>
  choose(Number(event.target.closest("tr")?.dataset.cell), true));
$("cell").addEventListener("change", () => choose($("cell").valueAsNumber, true));
addEventListener("resize", draw);
draw();
poll();
