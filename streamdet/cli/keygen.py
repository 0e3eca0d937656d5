"""`streamdet keygen`."""

from pathlib import Path

import click


@click.command(short_help="Make a CURVE key pair.")
@click.argument("name", type=click.Path(path_type=Path))
def command(name: Path) -> None:
    """Make a CURVE key pair: NAME.key to hand out, and NAME.key_secret to keep."""
    from streamdet.transport.access import generate_keys

    for path in generate_keys(name):
        click.echo(path)
