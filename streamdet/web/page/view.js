// The last minute of one stream, as the plots need it.

export const SPAN_S = 60;
const TRAIL_S = 180, VISIT_S = 1.3;
export const DEAD = 127, DETECTED = 128, RARITY_STEPS = 16, DB_STEPS = 2; // the codes of live.py

// Of two codes, the one to show where they share a pixel: no detection is lost, and dead hides nothing.
export const higher = (one, other) => (one === DEAD || (other > one && other !== DEAD) ? other : one);

const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

export class View {
  stream = "";
  layout = null;
  cells = null; // the first and the last that are shown, and how many share a column
  endPulse = -1; // of the latest row
  rows = [];
  trails = new Map(); // by track: { ended, points }
  looks = new Map(); // by half beamwidth: { azimuthDeg, endPulse, codes }

  // `answer` is that of /live. One with trails begins the picture anew.
  take(answer) {
    const { stream, layout, cells } = answer;
    if (answer.trails || !layout) {
      Object.assign(this, new View(), { stream: stream ?? "", layout, cells });
      if (!layout) return;
      for (const [id, points] of Object.entries(answer.trails)) this.trails.set(Number(id), { points });
      for (const [azimuthDeg, endPulse] of answer.looks) this.#look({ azimuthDeg, endPulse });
    }
    const codes = bytes(answer.rarity), width = codes.length / answer.end_pulse.length;
    answer.end_pulse.forEach((endPulse, i) => {
      const sent = answer.spectra[i];
      const row = {
        endPulse, azimuthDeg: answer.azimuth_deg[i], codes: codes.subarray(i * width, (i + 1) * width),
        spectrum: sent && { peakDb: sent[0], codes: bytes(sent[1]) },
      };
      this.rows.push(row);
      this.endPulse = endPulse;
      if (row.azimuthDeg !== null) this.#look(row);
    });
    this.rows = this.rows.filter((row) => this.secondsAgo(row.endPulse) <= SPAN_S + 2);
    this.#follow(answer.tracks);
  }

  secondsAgo(endPulse) {
    return (this.endPulse - endPulse) / this.layout.prf_hz;
  }

  // Between cells too, where the range is known.
  cellOf([, cell, rangeM]) {
    return rangeM === null ? cell : (rangeM - this.layout.first_range_m) / this.layout.spacing_m + 1;
  }

  // A visit shows the most that any of its looks did.
  #look({ azimuthDeg, endPulse, codes }) {
    const key = Math.floor(azimuthDeg / (Math.max(this.layout.working_beamwidth_deg, 0.5) / 2));
    const last = this.looks.get(key);
    const near = last?.codes && Math.abs(endPulse - last.began) < VISIT_S * this.layout.prf_hz;
    this.looks.set(key, {
      azimuthDeg, endPulse: Math.max(endPulse, last?.endPulse ?? 0), began: near ? last.began : endPulse,
      codes: near ? codes.map((code, i) => higher(code, last.codes[i])) : codes,
    });
  }

  #follow(tracks) {
    const kept = new Map();
    for (const track of tracks.filter((each) => each.was_confirmed)) {
      const points = this.trails.get(track.id)?.points ?? [];
      if (!(points.at(-1)?.[0] >= track.end_pulse)) points.push([track.end_pulse, track.cell, track.range_m, track.azimuth_deg]);
      const recent = points.filter(([endPulse]) => this.secondsAgo(endPulse) <= TRAIL_S);
      if (recent.length) kept.set(track.id, { points: recent, ended: track.state === "ended" });
    }
    this.trails = kept;
  }
}
