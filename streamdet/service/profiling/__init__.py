"""Will this machine keep up with this radar? Timings of a real daemon, over real sockets."""

from streamdet.service.profiling.measure import profile_attached, profile_daemon
from streamdet.service.profiling.profile import Profile
from streamdet.service.profiling.radar import simulated_radar

__all__ = ["Profile", "profile_attached", "profile_daemon", "simulated_radar"]
