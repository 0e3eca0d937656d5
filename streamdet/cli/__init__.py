"""The command line: one thin module per command, each with a click command named `command`."""

import os
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from streamdet.errors import StreamdetError

_EXTRAS = {
    **dict.fromkeys(("sklearn", "xgboost", "skl2onnx", "onnxmltools"), "train"),
    **dict.fromkeys(("onnx", "torch", "jinja2"), "train"),
    **dict.fromkeys(("dask", "distributed"), "cluster"),
}


class _Commands(click.Group):
    """Finds the commands in this package, and turns bad input into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name for found in iter_modules(__path__) if not found.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader of stdout has gone
        except (StreamdetError, OSError) as error:
            raise click.ClickException(str(error)) from None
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
    """Find small, weak targets in sea clutter, beside a staring coherent radar."""
    # The matrices here are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from streamdet.logs import configure_logs

    configure_logs()
