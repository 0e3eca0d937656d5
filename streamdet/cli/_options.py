"""Options that several commands share. Each is None when it is not given."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]


def bundle_of(*options: Decorator) -> Decorator:
    """One decorator that adds all the options, in this order."""

    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def split_polarizations(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    from streamdet.pulses import pol_names

    return pol_names(text)


pol_option = click.option(
    "--pol",
    callback=split_polarizations,
    metavar="HH,VV",
    help="Polarizations.  [default: all live]",
)

detector_options = bundle_of(
    click.option(
        "--model",
        metavar="NAME|PATH",
        help="default, cascade, graph, cfar, or a bundle's folder.  [default: default]",
    ),
    click.option(
        "--pfa", type=float, metavar="P", help="False-alarm rate, 1e-5 to 1e-1.  [default: 1e-3]"
    ),
    click.option(
        "--false-tracks-per-hour",
        type=float,
        metavar="N",
        help="Confirmed tracks from an empty sea, over the whole radar.  [default: 0.1]",
    ),
    click.option(
        "--observation",
        type=float,
        metavar="SECONDS",
        help="How much of a cell's past enters a score.  [default: 0.512]",
    ),
    pol_option,
    click.option("--threads", type=click.IntRange(1, 256), help="Cores to use.  [default: 1]"),
)

geometry_options = bundle_of(
    click.option("--prf", type=float, metavar="HZ", help="PRF, where the data state none."),
    click.option("--spacing", type=float, metavar="METRES", help="Cell spacing, likewise."),
    click.option("--carrier", type=float, metavar="HZ", help="Carrier frequency, likewise."),
    click.option(
        "--waveform",
        type=click.Choice(["fmcw", "lfm"], case_sensitive=False),
        help="The cell axis holds raw samples of each chirp.",
    ),
    click.option("--bandwidth", type=float, metavar="HZ", help="Of a chirp; negative if it falls."),
    click.option("--chirp-time", type=float, metavar="SECONDS", help="How long a chirp lasts."),
    click.option("--sample-rate", type=float, metavar="HZ", help="Of a chirp's raw samples."),
)


def given(**options: Any) -> dict[str, Any]:
    """Only the options that the user gave, so that each default is written in one place."""
    return {name: value for name, value in options.items() if value is not None}
