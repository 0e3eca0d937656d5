"""The kinds of result file, and the rule that only an earlier one of its kind is replaced."""

import re
import zipfile
from pathlib import Path

from streamdet.errors import StreamdetError

CSV_COLUMNS = (
    *("file", "end_pulse", "time", "cell", "range_m", "azimuth_deg", "velocity_mps"),
    *("doppler_hz", "strength_db", "score", "threshold"),
)
SCORE_ARRAYS = ("end_pulse", "score", "detected", "threshold", "live")
_PICTURE_SUFFIXES = (".png", ".pdf", ".svg")
# The maker's field of a PNG, a PDF and an SVG, as Matplotlib lays each out and no editor does.
_OWN_PICTURE = re.compile(
    rb"\x89PNG.{33}tEXtSoftware\0streamdet"
    rb"|%PDF.*<< /Creator \(streamdet\)\s*/Producer \(Matplotlib"
    rb"|<\?xml[^>]*>\s*<!DOCTYPE svg.{,900}<cc:Agent>\s*<dc:title>streamdet</dc:title>",
    re.DOTALL,
)


def prepare_output(path: Path, option: str) -> None:
    """An earlier result of the same kind is replaced. Anything else may be somebody's data."""
    if option == "--plot" and path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise StreamdetError(f"--plot must end in one of {', '.join(_PICTURE_SUFFIXES)}")
    if path.exists() and not (path.is_file() and _is_result(path, option)):
        raise StreamdetError(f"{path} exists, and is not an earlier result of {option}")
    path.parent.mkdir(parents=True, exist_ok=True)


def _is_result(path: Path, option: str) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    if not head:
        return True
    if option == "--csv":
        return head.startswith(f"{','.join(CSV_COLUMNS)}\n".encode())
    if option == "--scores":
        if not zipfile.is_zipfile(path):
            return False
        with zipfile.ZipFile(path) as archive:
            return archive.namelist() == [f"{name}.npy" for name in (*SCORE_ARRAYS, "version")]
    return bool(_OWN_PICTURE.match(path.read_bytes()))
