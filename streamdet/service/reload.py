"""Puts settings in force without holding up the daemon's loop: at the start, and on SIGHUP."""

from collections.abc import Callable
from concurrent.futures import Future

from streamdet.errors import StreamdetError
from streamdet.service.engine import Engine
from streamdet.service.process import in_background
from streamdet.service.settings import RELOADABLE, Settings, spelled


class Loader:
    """Reads the settings and prepares the engine on another thread."""

    def __init__(self, engine: Engine, read_settings: Callable[[], Settings]) -> None:
        self._engine, self._read_settings = engine, read_settings
        self._future: Future[tuple[Settings, Callable[[], None]]] | None = None

    @property
    def busy(self) -> bool:
        return self._future is not None

    @property
    def done(self) -> bool:
        return self._future is not None and self._future.done()

    def begin(self, settings: Settings) -> None:
        """Prepares these settings."""
        self._future = in_background(lambda: self._first(settings))

    def begin_again(self, current: Settings) -> None:
        """Prepares whatever the settings file says now."""
        self._future = in_background(lambda: self._read_again(current))

    def finish(self) -> Settings:
        """Once `done`: puts the settings in force, or raises and changes nothing."""
        assert self._future is not None, "finish before begin"
        future, self._future = self._future, None
        settings, adopt = future.result()
        adopt()
        return settings

    def _first(self, settings: Settings) -> tuple[Settings, Callable[[], None]]:
        from streamdet.frontend import blanking  # what the loop runs itself, whatever the engine
        from streamdet.outputs import packing

        blanking.rehearse()
        packing.rehearse()
        return settings, self._engine.prepare(settings)

    def _read_again(self, current: Settings) -> tuple[Settings, Callable[[], None]]:
        settings = self._read_settings()
        if fixed := sorted(settings.changed(current) - RELOADABLE):
            raise StreamdetError(f"a change to {', '.join(map(spelled, fixed))} needs a restart")
        return settings, self._engine.prepare(settings)
