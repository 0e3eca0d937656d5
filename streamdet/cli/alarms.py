"""`streamdet alarms`."""

import re
import time
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import click

_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_FORMS = "a time like 2027-01-31T22:00, 22:00, today or yesterday, or an age like 90m, 12h or 7d"


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """A time with no zone is local. A bare time of day is the latest that has passed."""
    if text is None:
        return None
    text, today = text.strip(), date.today()
    days = {"today": str(today), "yesterday": str(today - timedelta(1))}
    if age := re.fullmatch(r"(\d+\.?\d*) ?(s|m|min|h|d|w)", text.lower()):
        return time.time() - float(age[1]) * _UNITS_S[age[2]]
    if re.fullmatch(r"0|\d{9,11}(\.\d*)?", text):
        return float(text)
    try:
        if re.fullmatch(r"\d?\d:\d\d(:\d\d)?", text):
            moment = datetime.fromisoformat(f"{today}T{'0' * (text[1] == ':')}{text}")
            return (moment - timedelta(moment > datetime.now())).timestamp()
        return datetime.fromisoformat(days.get(text.lower(), text)).timestamp()
    except ValueError, OverflowError:
        raise click.BadParameter(f"must be {_FORMS}, not {text!r}") from None


@click.command(short_help="List and export stored alarms, and when the radar was blind.")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--since", metavar="WHEN", callback=_moment, help=f"Still open then: {_FORMS}.")
@click.option("--until", metavar="WHEN", callback=_moment, help="Begun by then.")
@click.option("--zone", metavar="NAME", help="Only those that were in this guard zone.")
@click.option(
    "--review",
    type=click.Choice(["new", "acknowledged", "real", "false"], case_sensitive=False),
    help="Only those that an operator has left so.",
)
@click.option("--blind", is_flag=True, help="The spells without watch, in place of the alarms.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON map a line.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
@click.option(
    "--export",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Copy each alarm's record, picture and clip there.",
)
def command(
    folder: Path | None,
    blind: bool,
    as_json: bool,
    as_csv: bool,
    export: Path | None,
    **chosen: Any,
) -> None:
    """List the alarms in a store, oldest first, with the spells when the sea was not watched.

    DIR is the daemon's `alarms`, by default the user's state folder.
    """
    from streamdet.alarms import listing
    from streamdet.alarms.store import Store, default_folder
    from streamdet.cli import _listing

    if as_json and as_csv:
        raise click.UsageError("--json and --csv cannot both have stdout")
    store, filters = Store(folder or default_folder()), listing.Filters(**chosen)
    alarms = [] if blind else listing.alarms(store, filters)
    spells = listing.spells(store, filters)
    if export is not None:
        alarms = [listing.export(store, alarm, export) for alarm in alarms]
    if as_json:
        _listing.print_json(spells if blind else alarms)
    elif as_csv:
        _listing.print_csv(spells if blind else alarms, blind)
    else:
        _listing.print_text(alarms, spells, blind)
