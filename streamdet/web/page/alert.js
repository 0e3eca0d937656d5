// Gets an alarm noticed: a banner, the tab's title, and a sound if it is wanted.

import { $, clock, place, setText } from "./words.js";

const BEEP_EVERY_MS = 3000, ALARM_HZ = 880, BLIND_HZ = 330;
let audio = null, beepedAt = -Infinity, wasWatching = false;

function beep(hertz) {
  if (!$("sound").checked || audio?.state !== "running") return;
  beepedAt = performance.now();
  for (const delay of [0, 0.3]) {
    const tone = new OscillatorNode(audio, { frequency: hertz });
    tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
    tone.start(audio.currentTime + delay);
    tone.stop(audio.currentTime + delay + 0.2);
  }
}

// `alarms` are those that nobody has acknowledged, newest first.
export function showAlert(alarms, watching, canAcknowledge) {
  const [newest] = alarms;
  $("alert").hidden = !newest;
  $("acknowledge-all").hidden = !canAcknowledge;
  if (newest) {
    setText($("alert-count"), alarms.length > 1 ? `${alarms.length} alarms` : "Alarm");
    setText($("alert-words"), [clock(newest.began), place(newest), ...newest.guard_zones].join(" · "));
    if (performance.now() - beepedAt > BEEP_EVERY_MS) beep(ALARM_HZ);
  } else if (wasWatching && !watching) beep(BLIND_HZ);
  wasWatching = watching;
  document.title = `${newest ? `(${alarms.length}) ALARM · ` : ""}${watching ? "" : "NOT WATCHING · "}streamdet`;
  const blocked = $("sound").checked && audio?.state !== "running";
  setText($("sound-words"), blocked ? "sound: tap the page to allow it" : "sound");
}

// A browser lets a page make sound only after a touch or a key.
const allowSound = () => $("sound").checked && (audio ??= new AudioContext()).resume();

$("sound").checked = localStorage.getItem("sound") === "true";
$("sound").addEventListener("change", async () => {
  localStorage.setItem("sound", $("sound").checked);
  await allowSound();
  beep(ALARM_HZ);
});
for (const gesture of ["click", "keydown"]) addEventListener(gesture, allowSound);
allowSound();
