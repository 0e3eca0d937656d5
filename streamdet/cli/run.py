"""`streamdet run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamdet.cli._cluster import cluster_option
from streamdet.cli._options import detector_options, geometry_options, given
from streamdet.cli._service import feed_flags, flags

if TYPE_CHECKING:
    from streamdet.service.process import Requests


@click.command()
@flags("config", "feed", "publish", "http")
@detector_options
@cluster_option
@geometry_options
@feed_flags
@flags("allowed-keys", "token-file", "allow-insecure", "doppler-sign", "stale-after", "max-lag")
@flags("alarms", "alarms-mb", "mqtt", "webhook", "nmea", "nmea-sentences")
@flags("asterix", "asterix-category", "asterix-sac", "asterix-sic")
@flags("detection-log", "detection-log-mb", "log-format", "log-level")
def command(config: Path | None, **options: Any) -> None:
    """Run the daemon: a radar's feed in, detections and tracks out.

    SIGHUP reads the settings file again. SIGTERM and Ctrl-C stop it.
    """
    from streamdet.service.process import supervise

    supervise(lambda requests: _serve(config, given(**options), requests), reloads=True)


def _serve(config: Path | None, options: dict[str, Any], requests: Requests) -> None:
    from streamdet.logs import configure_logs
    from streamdet.service.daemon import Daemon
    from streamdet.service.engine import Engine
    from streamdet.service.local import LocalEngine
    from streamdet.service.settings_file import load_settings

    settings = load_settings(config, options)
    configure_logs(settings.log_format, settings.log_level, service=True)
    engine: Engine = LocalEngine()
    if settings.cluster is not None:
        from streamdet.cluster.engine import ClusterEngine

        engine = ClusterEngine(settings.cluster)
    with Daemon(settings, engine, lambda: load_settings(config, options)) as daemon:
        daemon.run(requests)
