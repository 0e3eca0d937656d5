"""The command line: one thin module per command, each with a click command named `command`."""

import io
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from streamdet import leftovers
from streamdet.errors import StreamdetError

_EXTRAS = {
    **dict.fromkeys(("sklearn", "xgboost", "onnx", "torch", "jinja2"), "train"),
    **dict.fromkeys(("skl2onnx", "onnxmltools"), "train"),
    **dict.fromkeys(("dask", "distributed"), "cluster"),
}


class _Commands(click.Group):
    """Finds the commands in this package, and turns bad input into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name for found in iter_modules(__path__) if not found.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name in names:
            return import_module(f"{__name__}.{cmd_name}").command
        if not ctx.resilient_parsing and (near := get_close_matches(cmd_name, names, 1)):
            ctx.fail(f"No such command {cmd_name!r}. Did you mean {near[0]!r}?")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader of stdout has gone
        except StreamdetError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None
        except ModuleNotFoundError as error:
            if error.name not in _EXTRAS:
                raise
            extra = _EXTRAS[error.name]
            raise click.ClickException(
                f"{error.name} is missing: install the {extra} extra, pip install '.[{extra}]'"
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamdet")
def main() -> None:
    """Find small, weak targets in sea clutter, beside a coherent radar."""
    # The matrices here are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    leftovers.exit_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name can be any bytes
    from streamdet.logs import configure_logs

    configure_logs()
