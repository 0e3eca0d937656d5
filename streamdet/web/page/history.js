// The stored alarms and blind spells, newest first, and an operator's word on each alarm.

import { address, ask } from "./daemon.js";
import { $, arrange, clock, day, duration, element, fixed, particulars, place, setText } from "./words.js";

const REFRESH_S = 5, FILES_S = 60; // an alarm's files are still growing for a while after it began
const PATH_ROWS = 12;
const entries = new Map(); // by id: { facts, item }
let version = null, askedAt = -Infinity, older = null, deepest = false;

const span = ({ began, ended }) =>
  `${day(began)} ${clock(began)}` + (ended === null ? ", still going on" : ` to ${clock(ended)} (${duration(ended - began)})`);

export const unacknowledged = () =>
  [...entries.values()].map(({ facts }) => facts).filter((facts) => facts.acknowledged === null)
    .sort((a, b) => b.began - a.began);

export async function review(id, change = {}) {
  try {
    const { facts, item } = entries.get(id);
    Object.assign(facts, await ask("alarms/review", {}, { id, ...change }));
    fillAlarm(item, facts);
  } catch (error) {
    setText($("history-note"), `That was not saved. ${error.message}`);
  }
}

function newAlarm(id) {
  const button = (words, className, change) =>
    element("button", words, { type: "button", className, onclick: () => review(id, change()) });
  const toggled = (verdict) => () => ({ verdict: entries.get(id).facts.verdict === verdict ? null : verdict });
  const picture = element("img", [], { alt: "Range, time and spectrogram", loading: "lazy" });
  const words = element("div", [
    element("h3"), element("p"),
    element("div", [
      button("Acknowledge", "acknowledge", () => ({})),
      button("Real", "real", toggled("real")), button("False", "false", toggled("false")),
      element("a", "Clip (SigMF)", { className: "clip", href: address("alarms/clip", { id }) }),
    ], { className: "actions" }),
    element("details", [element("summary", "Path"), element("table")]),
  ]);
  const link = element("a", picture, { className: "picture", href: address("alarms/picture", { id }) });
  return element("li", [link, words]);
}

function fillAlarm(item, alarm) {
  const part = (selector) => item.querySelector(selector);
  const [first, last] = [place(alarm.path[0]), place(alarm)];
  const moved = first === last ? last : `from ${first} to ${last}`;
  item.className = `alarm ${alarm.acknowledged === null ? "new" : ""}`;
  setText(part("h3"), `Alarm ${span(alarm)}`);
  setText(part("p"), [moved, ...particulars(alarm), `up to ${fixed(alarm.strength_db, 0, " dB")}`].join("; "));
  setText(part(".acknowledge"), alarm.acknowledged === null ? "Acknowledge" : `Acknowledged ${clock(alarm.acknowledged)}`);
  for (const verdict of ["real", "false"]) part(`.${verdict}`).setAttribute("aria-pressed", alarm.verdict === verdict);
  part(".clip").hidden = !alarm.clip;
  part(".picture").hidden = !alarm.picture;
  const drawn = address("alarms/picture", { id: alarm.id, drawn: alarm.picture });
  if (alarm.picture && part("img").src !== drawn) part("img").src = drawn;
  const every = Math.ceil(alarm.path.length / PATH_ROWS);
  const points = alarm.path.filter((_, i) => i % every === 0 || i === alarm.path.length - 1);
  const row = (tag, cells) => element("tr", cells.map((text) => element(tag, text)));
  part("table").replaceChildren(
    row("th", ["radar's time", "place", "closing", "strength"]),
    ...points.map((p) => row("td", [clock(p.time), place(p), fixed(p.velocity_mps, 1, " m/s"), fixed(p.strength_db, 0, " dB")])));
}

function take({ alarms, spells }) {
  for (const alarm of alarms) {
    const item = entries.get(alarm.id)?.item ?? newAlarm(alarm.id);
    entries.set(alarm.id, { facts: alarm, item });
    fillAlarm(item, alarm);
  }
  for (const spell of spells) {
    const words = [element("b", `Not watched ${span(spell)}`), ` ${spell.state}: ${spell.detail}`];
    entries.set(spell.id, { facts: spell, item: element("li", words, { className: "spell" }) });
  }
  const newestFirst = [...entries.values()].sort((a, b) => b.facts.began - a.facts.began);
  arrange($("history"), newestFirst.map(({ item }) => item));
  $("older").hidden = older === null;
}

// `state` is that of /live: null if the daemon keeps no alarms.
export async function refreshHistory(state, run, now) {
  $("history-panel").hidden = !state;
  const growing = [...entries.values()].some(({ facts }) => facts.ended === null || now - facts.began < FILES_S);
  const pause = unacknowledged().some((alarm) => !alarm.picture && now - alarm.began < REFRESH_S) ? 0.5 : REFRESH_S;
  if (!state || (version === `${run} ${state.version}` && !(growing && now - askedAt > pause))) return;
  const page = await ask("alarms");
  // What was open and is no longer on the first page has ended, at a time that only its own page knows.
  const listed = new Set([...page.alarms, ...page.spells].map(({ id }) => id));
  for (const [id, { facts }] of entries) if (facts.ended === null && !listed.has(id)) entries.delete(id);
  [version, askedAt, older] = [`${run} ${state.version}`, now, deepest ? older : page.before];
  take(page);
}

$("older").addEventListener("click", async () => {
  try {
    const page = await ask("alarms", { before: older });
    [older, deepest] = [page.before, true];
    take(page);
  } catch (error) {
    setText($("history-note"), error.message);
  }
});
