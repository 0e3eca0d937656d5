"""What `streamdet alarms` prints."""

import csv
import json
import sys
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from streamdet.alarms.listing import Plain
from streamdet.cli._spreadsheet import as_text
from streamdet.outputs.terminal import PLACE, columns

_ALARM_COLUMNS = (
    *("id", "began", "ended", "track", "guard_zones", "cell", "range_m", "azimuth_deg"),
    *("latitude_deg", "longitude_deg", "velocity_mps", "course_deg", "speed_mps", "length_m"),
    *("strength_db", "acknowledged", "verdict", "clip", "picture"),
)
_SPELL_COLUMNS = ("began", "ended", "state", "detail")
_TIMES = ("began", "ended", "acknowledged")


def print_json(rows: Iterable[Plain]) -> None:
    for row in rows:
        print(json.dumps(row))


def print_csv(rows: Iterable[Plain], blind: bool) -> None:
    table, names = (
        csv.writer(sys.stdout, lineterminator="\n"),
        _SPELL_COLUMNS if blind else _ALARM_COLUMNS,
    )
    table.writerow(names)
    table.writerows([_field(name, row[name]) for name in names] for row in rows)


def _field(name: str, value: Any) -> Any:
    if name in _TIMES and value is not None:
        return _local(value).isoformat(timespec="seconds")
    value = "; ".join(value) if isinstance(value, tuple) else value
    return as_text(value) if isinstance(value, str) else value


def print_text(alarms: list[Plain], spells: list[Plain], blind: bool) -> None:
    for row in sorted([*alarms, *spells], key=lambda row: row["began"]):
        lasted = f"{_length(row):>9}{'+' if row['ended'] is None else ' '}"
        what = _alarm(row) if "id" in row else f"blind  {row['state']}: {row['detail']}"
        what = "".join(letter if letter.isprintable() else " " for letter in what)
        print(f"{_local(row['began']):%Y-%m-%d %H:%M:%S} {lasted}  {what}")
    counts = [] if blind else [f"{len(alarms)} alarm(s)"]
    counts.append(f"{len(spells)} spell(s) without watch")
    print(f"{', '.join(counts)}. Times are {_local(time.time()):%Z}, and + is still going on.")


def _alarm(alarm: Plain) -> str:
    review = alarm["verdict"] or ("acknowledged" if alarm["acknowledged"] else "new")
    zones = [f"in {', '.join(alarm['guard_zones'])}"] * bool(alarm["guard_zones"])
    facts = columns(alarm, (*PLACE, ("strength_db", "{:.0f} dB")))
    return "  ".join(["ALARM", alarm["id"], *facts, *zones, review])


def _length(row: Plain) -> str:
    return str(timedelta(seconds=round(max((row["ended"] or time.time()) - row["began"], 0))))


def _local(unix_time: float) -> datetime:
    return datetime.fromtimestamp(unix_time).astimezone()
