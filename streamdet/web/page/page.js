// Polls /live, and keeps what the operator has chosen to look at. A hidden tab asks only for alarms.

import { showAlert } from "./alert.js";
import { Unanswered, ask } from "./daemon.js";
import { refreshHistory, review, unacknowledged } from "./history.js";
import { showHealth, showStatus } from "./panels.js";
import { drawPlan, sectorOf } from "./plan.js";
import { drawSpectrogram, drawWaterfall } from "./plots.js";
import { confirmedOf, onTrackChosen, showTracks } from "./tracks.js";
import { TREND_POINTS, drawLatencyTrend, drawRateTrend } from "./trends.js";
import { View } from "./view.js";
import { $, clock, duration, setText } from "./words.js";

const POLL_MS = 250, HIDDEN_MS = 1000, RETRY_MS = 1500;
const LIVE_S = 1.5, FEWEST_CELLS = 12;
const view = new View(), timer = new Worker("timer.js");
const chosen = { cell: null, track: 0, first: 1, last: 0 };
let statuses = [], tracks = [];
let shown = ""; // what the rows that the view holds were asked with
let revisitS = 0, notLive = null, answeredAt = Date.now() / 1e3, cellAtPixel;

const since = (time) => `Not live since ${clock(time)} UTC`;
const followed = () => tracks.find((track) => track.id === chosen.track);

function chooseCell(cell) {
  if (!Number.isFinite(cell)) return;
  Object.assign(chosen, { cell: Math.round(cell), track: 0 });
  $("follow").checked = false;
}

// Brings the choice up to date with the tracks, the radar's size and the range zoom.
function settleChoice() {
  const cells = view.layout?.cells;
  if (!cells) return;
  if ($("follow").checked) chosen.track = confirmedOf(tracks)[0]?.id ?? chosen.track;
  chosen.track = followed()?.id ?? 0;
  chosen.cell = Math.min(Math.max(followed()?.cell ?? chosen.cell ?? Math.ceil(cells / 2), 1), cells);
  if (document.activeElement !== $("cell")) $("cell").value = chosen.cell;
  const width = Math.min(Math.max(Math.round(cells / $("range-zoom").value), FEWEST_CELLS), cells);
  const off = Math.abs(chosen.cell - (chosen.first + chosen.last) / 2);
  if (chosen.last - chosen.first + 1 !== width || off > 0.4 * width) {
    chosen.first = Math.min(Math.max(chosen.cell - (width >> 1), 1), cells - width + 1);
    chosen.last = chosen.first + width - 1;
  }
}

// A followed track's spectra go with it, so its cell is no part of the question.
const question = () => ({ ...chosen, cell: chosen.track ? 0 : chosen.cell ?? 0 });

function judgeLiveness({ state, status, time, now_pulse }) {
  const waited = view.rows.length ? -view.secondsAgo(now_pulse) + (status?.feed_age_s ?? 0) : 0;
  const deciding = ["detecting", "blind ranges", "overloaded"].includes(state);
  if (deciding && waited < LIVE_S + status.observation_s) notLive = null;
  else notLive ??= since((status?.time ?? time) - waited);
}

function takeStatus({ status }) {
  if (!status) return;
  if (status.run !== statuses.at(-1)?.run) statuses = [];
  if (status.time !== statuses.at(-1)?.time) statuses = [...statuses.slice(1 - TREND_POINTS), status];
  showStatus(status, notLive ? null : view.rows.at(-1)?.azimuthDeg);
  const speed = view.layout?.mps_per_hz;
  setText($("scale"), speed ? `100 Hz is ${(100 * speed).toFixed(2)} m/s` : "");
}

function draw() {
  const status = statuses.at(-1), scanning = Boolean(sectorOf(view));
  setText($("liveness"), notLive ?? "");
  $("plan-panel").hidden = !scanning;
  document.body.classList.toggle("scanning", scanning);
  document.body.classList.toggle("stale", Boolean(notLive));
  revisitS = scanning ? drawPlan($("plan"), view, status, notLive) : 0;
  setText($("revisit"), `longest unseen: ${duration(revisitS)}`);
  cellAtPixel = drawWaterfall($("waterfall"), view, chosen.cell, notLive);
  const targetHz = followed() && followed().doppler_hz * (status?.doppler_sign ?? 1);
  drawSpectrogram($("spectrogram"), view, Number($("zoom").value), targetHz, notLive);
  if (!status) return;
  drawRateTrend($("rate-trend"), statuses);
  drawLatencyTrend($("latency-trend"), statuses);
}

// Returns how long to wait before the next.
async function update() {
  const { hidden } = document, asked = question(), same = JSON.stringify(asked) === shown;
  const answer = await ask("live", { ...asked, hidden, stream: view.stream, after: same ? view.endPulse : -1 });
  [tracks, answeredAt, shown] = [answer.tracks, answer.time, hidden ? "" : JSON.stringify(asked)];
  showHealth(answer.state, answer.detail, answer.healthy);
  await refreshHistory(answer.alarms, answer.status?.run, answer.time);
  const live = confirmedOf(tracks).filter((track) => track.alarm).reverse();
  const unkept = live.map((track) => ({ ...track, began: answer.times[track.id]?.[0] ?? answer.time }));
  showAlert(answer.alarms ? unacknowledged() : unkept, answer.healthy, Boolean(answer.alarms));
  if (hidden) return HIDDEN_MS;
  if (view.stream && answer.stream !== view.stream) Object.assign(chosen, { track: 0, first: 1, last: 0 });
  view.take(answer);
  settleChoice();
  showTracks(tracks, answer.times, chosen.track, revisitS);
  if (answer.more || JSON.stringify(question()) !== shown) return 0;
  judgeLiveness(answer);
  takeStatus(answer);
  draw();
  return POLL_MS;
}

async function poll() {
  let pause = RETRY_MS;
  try {
    pause = await update();
  } catch (error) {
    if (!(error instanceof Unanswered)) reportError(error);
    showHealth("offline", error.message, false);
    showAlert(unacknowledged(), false, true);
    notLive ??= since(answeredAt);
    draw();
  } finally {
    timer.postMessage(pause);
  }
}

timer.onmessage = poll;
onTrackChosen((id) => {
  chosen.track = id;
  $("follow").checked = false;
});
$("waterfall").addEventListener("click", (event) => chooseCell(cellAtPixel?.(event.offsetY)));
$("cell").addEventListener("input", () => chooseCell($("cell").valueAsNumber));
$("acknowledge-all").addEventListener("click", () => unacknowledged().forEach(({ id }) => review(id)));
addEventListener("resize", draw);
draw();
poll();
