"""The daemon's settings, and what makes each one valid."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from streamdet.alarms.destinations import checked_mqtt, checked_webhook
from streamdet.detection.choices import (
    DEFAULT_FALSE_TRACKS,
    check_false_tracks,
    check_observation,
    check_pfa,
)
from streamdet.detection.zones import Zone
from streamdet.geometry import OPTION_FIELDS
from streamdet.pulses import MIN_PRF_HZ, POLARIZATIONS, UNKNOWN_POLARIZATION, Layout, pol_names
from streamdet.samples import SampleType
from streamdet.transport.address import split_address
from streamdet.transport.endpoints import DEFAULT_FEED, DEFAULT_PUBLISH, checked_endpoint
from streamdet.transport.feed import FeedFormat, FeedSource

# What SIGHUP may change. The rest belongs to open sockets and files.
RELOADABLE = frozenset(
    {"model", "pfa", "observation", "pol", "threads", "zone", "doppler_sign"}
    | {"false_tracks_per_hour", "max_lag", "stale_after", "guard_zone"}
)
DETECTOR_SHAPE = frozenset({"model", "observation", "pol", "threads"})  # these need a new detector
OFF = "off"


def _polarizations(value: Any) -> tuple[str, ...]:
    names = pol_names(map(str, value) if isinstance(value, list | tuple) else str(value))
    if not names or not set(names) <= set(POLARIZATIONS):
        raise ValueError(f"must be among {', '.join(POLARIZATIONS)}, not {value!r:.60}")
    return names


def _address(value: Any) -> str:
    split_address(str(value))
    return str(value)


def _folder_or_off(value: Any) -> Any:
    if not (value is False or value is None or (isinstance(value, str | Path) and value)):
        raise ValueError(f"must be a folder or {OFF}, not {value!r:.60}")
    return False if value == OFF else value


Endpoint = Annotated[str, BeforeValidator(lambda value: checked_endpoint(str(value)))]
Address = Annotated[str, BeforeValidator(_address)]
Polarizations = Annotated[tuple[str, ...], BeforeValidator(_polarizations)]


class Settings(BaseModel):
    """Each is explained in examples/streamdet.toml, where a name has hyphens as its flag does."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = "default"
    pfa: Annotated[float, AfterValidator(check_pfa)] = 1e-3
    false_tracks_per_hour: Annotated[float, AfterValidator(check_false_tracks)] = (
        DEFAULT_FALSE_TRACKS
    )
    observation: Annotated[float, AfterValidator(check_observation)] = 0.512
    pol: Polarizations | None = None
    threads: int = Field(1, ge=1, le=256)
    cluster: str | None = None
    zone: tuple[Zone, ...] = ()
    guard_zone: tuple[Zone, ...] = ()

    feed: Endpoint = DEFAULT_FEED
    feed_format: FeedFormat = "streamdet"
    stale_after: float = Field(2.0, ge=0.1, le=3600)
    max_lag: float = Field(2.0, ge=0.05, le=600)

    prf: float | None = None
    cells: int | None = None
    feed_pol: Polarizations | None = None
    sample_type: str | None = None
    first_range: float | None = None
    spacing: float | None = None
    carrier: float | None = None
    azimuth: float | None = Field(None, ge=0, le=360)
    beamwidth: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    waveform: Literal["fmcw", "lfm"] | None = None
    bandwidth: float | None = None
    chirp_time: float | None = None
    sample_rate: float | None = None
    doppler_sign: Literal[1, -1] = 1

    publish: Endpoint = DEFAULT_PUBLISH
    http: Address | None = None
    nmea: Address | None = None
    nmea_sentences: Literal["auto", "both"] = "auto"
    asterix: Address | None = None
    asterix_category: Literal[10, 48] = 10
    asterix_sac: int = Field(0, ge=0, le=255)
    asterix_sic: int = Field(1, ge=0, le=255)
    alarms: Annotated[Path | Literal[False] | None, BeforeValidator(_folder_or_off)] = None
    alarms_mb: float = Field(2000.0, ge=1)
    mqtt: Annotated[str, BeforeValidator(lambda v: checked_mqtt(str(v)))] | None = Field(
        None, repr=False
    )
    webhook: Annotated[str, BeforeValidator(lambda v: checked_webhook(str(v)))] | None = Field(
        None, repr=False
    )
    detection_log: Path | None = None
    detection_log_mb: float = Field(100.0, ge=0.001)
    log_format: Literal["auto", "text", "json"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    key: Path | None = None
    feed_key: Path | None = None
    allowed_keys: Path | None = None
    token_file: Path | None = None
    allow_insecure: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        stated: dict[str, Any] = {"prf": self.prf, "cells": self.cells, "feed-pol": self.feed_pol}
        stated["sample-type"] = self.sample_type
        if self.feed_format == "streamdet":
            if unused := [name for name, value in stated.items() if value is not None]:
                raise ValueError(
                    f"{unused[0]} is for a GNU Radio feed: set feed-format, or remove it"
                )
        elif self.prf is None or self.cells is None:
            raise ValueError("a GNU Radio feed does not describe itself: set prf and cells")
        if self.alarms is False and (self.mqtt or self.webhook):
            raise ValueError("mqtt and webhook deliver from the alarm store, and alarms is off")
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("set both latitude and longitude, or neither")
        if self.key is not None and self.feed_key is None and self.allowed_keys is None:
            raise ValueError("key alone protects nothing: set allowed-keys, feed-key or both")
        SampleType.named(self.sample_type or "complex64", self.stated_layout())
        return self

    def stated_layout(self) -> Layout:
        """The geometry in the settings. For a feed that describes itself, only a check."""
        prf_hz = MIN_PRF_HZ if self.prf is None else self.prf
        cells = 1 if self.cells is None else self.cells
        return self.complete(Layout(prf_hz, cells, self.feed_pol or (UNKNOWN_POLARIZATION,)))

    def complete(self, layout: Layout) -> Layout:
        """The layout, with what it leaves unstated taken from the settings."""
        ours = {field: getattr(self, name) for name, field in OPTION_FIELDS.items()}
        added: dict[str, Any] = {
            name: value
            for name, value in ours.items()
            if value is not None and getattr(layout, name) is None
        }
        return replace(layout, **added) if added else layout

    def feed_source(self) -> FeedSource:
        return FeedSource(
            endpoint=self.feed,
            format=self.feed_format,
            layout=self.stated_layout(),
            sample_type=self.sample_type or "complex64",
            complete=self.complete,
            azimuth_deg=self.azimuth,
            key=self.key,
            feed_key=self.feed_key,
        )

    def detector_options(self) -> dict[str, Any]:
        """The keywords that make a `Detector` with these settings."""
        names = ("model", "pfa", "observation", "pol", "threads", "false_tracks_per_hour")
        return {name: getattr(self, name) for name in names} | {"zones": self.zone}

    def changed(self, other: Settings) -> set[str]:
        """The names whose values differ."""
        return {name for name, value in self if getattr(other, name) != value}


def spelled(name: str) -> str:
    """A setting's name as its flag spells it."""
    return name.replace("_", "-")
