"""The options of the commands that open sockets. Each flag has its setting's name."""

from pathlib import Path
from typing import Any

import click

from streamdet.cli._options import Decorator, bundle_of
from streamdet.transport.endpoints import DEFAULT_FEED, DEFAULT_PUBLISH

_PATH = click.Path(path_type=Path)

# Types, limits and defaults are in the settings module, which is too slow an import for --help.
_FLAGS: dict[str, tuple[str, Any, str]] = {
    "config": ("FILE", _PATH, "A TOML file of these settings. Flags override it."),
    "feed": ("ENDPOINT", str, f"The radar's socket.  [default: {DEFAULT_FEED}]"),
    "publish": ("ENDPOINT", str, f"The daemon's socket.  [default: {DEFAULT_PUBLISH}]"),
    "http": ("HOST:PORT", str, "Serve the live page, /metrics and /healthz."),
    "feed-format": ("NAME", str, "streamdet, gnuradio-pub or gnuradio-push.  [default: streamdet]"),
    "cells": ("N", int, "Range cells, or raw samples, of a GNU Radio feed."),
    "feed-pol": ("HH,VV", str, "Polarizations of a GNU Radio feed, in order."),
    "sample-type": ("TYPE", str, "Of a GNU Radio feed's items.  [default: complex64]"),
    "first-range": ("METRES", float, "Range of cell 1, where the data state none."),
    "azimuth": ("DEGREES", float, "True bearing of the beam, likewise."),
    "beamwidth": ("DEGREES", float, "Width of the beam, likewise."),
    "latitude": ("DEGREES", float, "The site, positive to the north, likewise."),
    "longitude": ("DEGREES", float, "The site, positive to the east, likewise."),
    "doppler-sign": ("1|-1", int, "-1 if approaching targets have negative Doppler."),
    "stale-after": ("SECONDS", float, "Silence that raises the stale-feed alarm.  [default: 2]"),
    "max-lag": ("SECONDS", float, "Backlog at which it skips to fresh data.  [default: 2]"),
    "nmea": ("HOST:PORT", str, "Send tracks as NMEA over UDP."),
    "nmea-sentences": ("NAME", str, "both: a TTM beside each TLL.  [default: auto]"),
    "asterix": ("HOST:PORT", str, "Send tracks as ASTERIX over UDP."),
    "asterix-category": ("10|48", int, "CAT010, or CAT048 with CAT034.  [default: 10]"),
    "asterix-sac": ("N", int, "ASTERIX system area code.  [default: 0]"),
    "asterix-sic": ("N", int, "ASTERIX system identification code.  [default: 1]"),
    "alarms": ("DIR", str, "The alarm store, or off.  [default: the user's state folder]"),
    "alarms-mb": ("MB", float, "Most that it holds.  [default: 2000]"),
    "mqtt": ("URL", str, "Tell a broker of alarms: mqtt://HOST[:PORT][/TOPIC]."),
    "webhook": ("URL", str, "POST each alarm there, as JSON."),
    "detection-log": ("FILE", _PATH, "Keep detections and tracks as rotating JSON lines."),
    "detection-log-mb": ("MB", float, "Most that those files hold together.  [default: 100]"),
    "log-format": ("NAME", str, "text, json, or auto: text on a terminal.  [default: auto]"),
    "log-level": ("NAME", str, "debug, info, warning or error.  [default: info]"),
    "key": ("FILE", _PATH, "Our own CURVE key: a .key_secret file from `keygen`."),
    "feed-key": ("FILE", _PATH, "The radar's public .key file."),
    "publish-key": ("FILE", _PATH, "The daemon's public .key file."),
    "allowed-keys": ("DIR", _PATH, "A folder with the public .key files of who may connect."),
    "token-file": ("FILE", _PATH, "A file with the token that the page asks for."),
    "allow-insecure": ("", bool, "Bind beyond loopback without keys or a token."),
}


def flags(*names: str) -> Decorator:
    """The named options. Each is None when it is not given."""
    return bundle_of(*(_option(name, *_FLAGS[name]) for name in names))


def _option(name: str, metavar: str, kind: Any, text: str) -> Decorator:
    if kind is bool:
        return click.option(f"--{name}", is_flag=True, default=None, help=text)
    return click.option(f"--{name}", metavar=metavar, type=kind, help=text)


feed_flags = flags(
    *("first-range", "azimuth", "beamwidth", "latitude", "longitude"),
    *("feed-format", "cells", "feed-pol", "sample-type", "key", "feed-key"),
)

message_options = bundle_of(
    click.option(
        "--topic",
        "topics",
        multiple=True,
        type=click.Choice(["detection", "track", "status"], case_sensitive=False),
        help="Print only this topic. May be repeated.  [default: all]",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON map a line."),
)


def _positive(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not value > 0:
        raise click.BadParameter(f"must be more than 0, not {value:g}")
    return value


seconds_option = click.option(
    "--seconds", type=float, callback=_positive, metavar="N", help="End after this long."
)
speed_option = click.option(
    "--speed",
    type=float,
    callback=_positive,
    default=1.0,
    metavar="X",
    help="Times real time.  [default: 1]",
)


def print_message(message: dict[str, Any], as_json: bool) -> None:
    """One flushed line."""
    import json

    from streamdet.outputs.terminal import describe

    click.echo(json.dumps(message) if as_json else describe(message))
