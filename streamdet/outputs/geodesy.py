"""Where on the earth a range and a bearing lie."""

from geographiclib.geodesic import Geodesic

from streamdet.pulses import Layout


def position(
    layout: Layout, range_m: float | None, azimuth_deg: float | None
) -> tuple[float | None, float | None]:
    """Latitude and longitude on WGS 84, taking slant range as ground range."""
    start = (layout.latitude_deg, layout.longitude_deg, azimuth_deg, range_m)
    if None in start:
        return None, None
    end = Geodesic.WGS84.Direct(*start)
    return end["lat2"], end["lon2"]
