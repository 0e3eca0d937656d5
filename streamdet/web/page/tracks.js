// The table of tracks. Its rows stay from one answer to the next, so that they can hold the focus.

import { $, arrange, clock, element, fixed, particulars, setText } from "./words.js";

const COLUMNS = 7, ENDED_SHOWN = 5, COASTING_S = 2;
let bodies = new Map();

function newBody(id) {
  const cells = Array.from({ length: COLUMNS }, () => element("td"));
  const more = element("tr", [element("td"), element("td", [], { colSpan: COLUMNS - 1 })], { className: "position" });
  const body = element("tbody", [element("tr", cells), more], { tabIndex: 0 });
  body.dataset.track = id;
  return body;
}

function fill(body, track, [began, reported], chosen, revisitS) {
  const state = track.state === "confirmed" && track.unseen_s > COASTING_S + 1.5 * revisitS ? "coasting" : track.state;
  const words = [
    String(track.id), state, String(track.cell), fixed(track.range_m, 0),
    fixed(track.azimuth_deg, 1), fixed(track.velocity_mps, 2), clock(began),
  ];
  const [row, more] = body.children;
  words.forEach((text, i) => setText(row.children[i], text));
  const facts = { confirmed: particulars(track), ended: [`ended ${clock(reported)}`] }[track.state] ?? [];
  setText(more.lastChild, facts.join(", "));
  more.hidden = !facts.length;
  body.className = row.className = track.state;
  body.setAttribute("aria-current", chosen);
}

export const confirmedOf = (tracks) =>
  tracks.filter((track) => track.state === "confirmed").sort((a, b) => a.id - b.id);

export function showTracks(tracks, times, chosenId, revisitS) {
  const having = (state) => tracks.filter((track) => track.state === state && times[track.id]);
  const confirmed = confirmedOf(having("confirmed"));
  const tentative = having("tentative").sort((a, b) => a.id - b.id);
  const shown = [...confirmed, ...tentative, ...having("ended").slice(-ENDED_SHOWN).reverse()];
  bodies = new Map(shown.map(({ id }) => [id, bodies.get(id) ?? newBody(id)]));
  for (const track of shown) fill(bodies.get(track.id), track, times[track.id], track.id === chosenId, revisitS);
  arrange($("tracks"), [$("tracks").tHead, ...bodies.values()]);
  setText($("alarms"), `${confirmed.length || "none"} confirmed`);
  $("alarms").classList.toggle("raised", confirmed.length > 0);
}

// A click, unlike a touch that goes on to scroll, means to choose.
export function onTrackChosen(choose) {
  const from = (event) => {
    const id = event.target.closest("tbody")?.dataset.track;
    if (id) choose(Number(id));
  };
  $("tracks").addEventListener("click", from);
  $("tracks").addEventListener("keydown", (event) => {
    const neighbour = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling };
    if (!["Enter", " ", ...Object.keys(neighbour)].includes(event.key)) return;
    event.preventDefault();
    if (event.key in neighbour) neighbour[event.key]?.focus();
    else from(event);
  });
}
