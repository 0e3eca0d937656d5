"""A stream's geometry: what users may state of it, and a change from the noise in it."""

from dataclasses import replace

from streamdet.compass import turn_deg
from streamdet.pulses import Layout

# The field of a layout that each option or setting fills, where the data do not.
OPTION_FIELDS = {
    "first_range": "first_range_m",
    "spacing": "spacing_m",
    "carrier": "carrier_hz",
    "beamwidth": "beamwidth_deg",
    "latitude": "latitude_deg",
    "longitude": "longitude_deg",
    "waveform": "waveform",
    "bandwidth": "bandwidth_hz",
    "chirp_time": "chirp_time_s",
    "sample_rate": "sample_rate_hz",
}
RELATIVE_NOISE = {"prf_hz": 1e-3, "spacing_m": 1e-3, "carrier_hz": 1e-5, "beamwidth_deg": 0.1}
RANGE_NOISE_CELLS = 0.1
SITE_NOISE_DEG = 1e-3  # from one block to the next: about 100 m


def changed_field(old: Layout, new: Layout) -> str | None:
    """The first field that differs by more than noise. A site may also come and go."""
    for name, before in vars(old).items():
        if (now := getattr(new, name)) == before:
            continue
        known = now is not None and before is not None
        if name in ("latitude_deg", "longitude_deg"):
            noise = not known or abs(turn_deg(now, before)) <= SITE_NOISE_DEG
        elif name == "first_range_m":
            noise = known and abs(now - before) <= RANGE_NOISE_CELLS * old.working_spacing_m
        else:
            noise = known and name in RELATIVE_NOISE
            noise = noise and abs(now - before) <= RELATIVE_NOISE[name] * before
        if not noise:
            return name
    return None


def at_site_of(old: Layout, new: Layout) -> Layout:
    """The old geometry, at the latest site that was stated."""
    if new.latitude_deg is None or new.longitude_deg is None:
        return old
    return replace(old, latitude_deg=new.latitude_deg, longitude_deg=new.longitude_deg)
