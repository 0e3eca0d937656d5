"""Settings from a TOML file and flags, with each error placed where the user wrote it."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)

from streamdet.detection.zones import Zone
from streamdet.errors import StreamdetError
from streamdet.service.settings import OFF, Settings, spelled

_PATHS = ("key", "feed_key", "allowed_keys", "token_file", "detection_log", "alarms")
_ZONES = ("zone", "guard_zone")


def load_settings(path: Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """The file's settings, if there is one, with the flags' on top."""
    in_file = {} if path is None else _read(path)
    flags = flags or {}
    try:
        return Settings(**{**in_file, **flags})
    except ValidationError as errors:
        error = errors.errors()[0]
        cause = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            raise StreamdetError(cause) from None
        name = " ".join(str(p + 1) if isinstance(p, int) else spelled(p) for p in error["loc"])
        place = f"--{name}" if error["loc"][0] in flags else f"{path}: {name}"
        if error["type"] != "value_error":
            cause = f"{cause.replace('Input should', 'must')}, not {error['input']!r:.60}"
        raise StreamdetError(f"{place}: {cause}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise StreamdetError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise StreamdetError(f"{path} is not valid TOML: {error}") from None
    values = _known(table, Settings.model_fields, f"{path}")
    for name in values.keys() & _ZONES:
        values[name] = _zones(values[name], path, spelled(name))
    # The daemon's working folder is an accident of how it was started.
    for name, value in values.items():
        if value == OFF and name == "alarms":
            continue
        if isinstance(value, str) and (name in _PATHS or (name == "model" and "/" in value)):
            values[name] = str(path.parent / Path(value).expanduser())
    return values


def _zones(tables: Any, path: Path, kind: str) -> list[dict[str, Any]]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise StreamdetError(f"{path}: start each zone with a line [[{kind}]]")
    names = [field.name for field in fields(Zone)]
    for key in (key for table in tables for key in table):
        if key.replace("-", "_") in Settings.model_fields.keys() - names:
            raise StreamdetError(f"{path}: move {key} above the first [[{kind}]]")
    return [_known(table, names, f"{path}: {kind} {n}") for n, table in enumerate(tables, 1)]


def _known(table: dict[str, Any], names: Iterable[str], place: str) -> dict[str, Any]:
    """The table under its Python names. An unknown key is an error that names the nearest one."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in values:
            raise StreamdetError(f"{place}: {key} is set twice")
        if isinstance(value, dict) and name not in _ZONES:
            raise StreamdetError(f"{place}: remove the line [{key}]; settings have no sections")
        if name not in names:
            (nearest,) = get_close_matches(name.lower(), list(names), 1, cutoff=0)
            raise StreamdetError(
                f"{place}: unknown setting {key!r}; the nearest is {spelled(nearest)!r}"
            )
        if isinstance(value, bool) != (name == "allow_insecure"):
            wanted = "cannot be true or false" if isinstance(value, bool) else "is true or false"
            raise StreamdetError(f"{place}: {key} {wanted}")
        values[name] = value
    return values
