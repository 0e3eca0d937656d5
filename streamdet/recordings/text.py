"""One cell as text: a pulse a line, with I and Q in two columns."""

import csv
import re
from itertools import islice
from pathlib import Path

import numpy as np
import structlog

from streamdet.errors import StreamdetError
from streamdet.recordings.containers import Stored

log = structlog.get_logger()

MAX_BYTES = 500_000_000
_MAX_TITLE_LINES = 100
_PLAIN = str.maketrans({'"': " ", "'": " ", "\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " "})
_DECIMAL_COMMA = re.compile(r"^(?=.*\d,\d).*(;|\d\s+[-+]?\d)")
# A spreadsheet's #N/A or #DIV/0! is a missing value, not the start of a comment.
_COMMENT = re.compile(r"(%|#(?!N/A|[A-Z/0]+[!?])).*")
_I_NAMES, _Q_NAMES = {"i", "re", "real"}, {"q", "im", "imag", "imaginary"}


def read_text(path: Path) -> dict[str, Stored]:
    """Title lines, # and % comments and empty rows are passed over."""
    if path.stat().st_size > MAX_BYTES:
        raise StreamdetError(
            f"text is limited to {MAX_BYTES // 10**6} MB: save it as .npy or SigMF"
        )
    # Only titles can hold other characters, and they are not kept.
    lines = _named_columns(path.read_text("utf-8-sig", errors="replace").split("\n"))
    raw = "\n".join(lines).translate(_PLAIN).split("\n")
    comma = "." if any(map(_DECIMAL_COMMA.match, _sample_of(raw))) else " "
    text = _COMMENT.sub("", "\n".join(raw)).replace(",", comma)
    rows = re.sub(r"[;|]", " ", text).split("\n")

    first = next((n for n, row in enumerate(rows[:_MAX_TITLE_LINES]) if _is_data(row)), None)
    if first is None:
        raise StreamdetError("it is text, but not two columns of numbers (I and Q)")
    try:
        table = np.loadtxt(rows[first:], comments=None, ndmin=2)
    except ValueError:
        raise StreamdetError(_first_fault(rows, raw, first)) from None
    heading = next((line for line in reversed(raw[:first]) if re.search(r"\w", line)), "")
    if first and re.search(r"\d\.\d", rows[first - 1]):
        log.warning(f"line {first} is taken as a title, not a pulse", line=raw[first - 1][:60])
    i, q = _columns(heading, table)
    return {"I and Q": Stored.of(table[:, i] + 1j * table[:, q])}


def _named_columns(lines: list[str]) -> list[str]:
    """Where a heading names I and Q among other columns, which may hold words: those two alone."""
    for at, heading in enumerate(lines[:_MAX_TITLE_LINES]):
        mark = next((mark for mark in ";\t|," if mark in heading), " ")
        rows = csv.reader(islice(lines, at, None), delimiter=mark, skipinitialspace=True)
        names = list(map(_name_of, next(rows)))
        i, q = _i_and_q(names)
        if len(names) > 2 and len(i) == len(q) == 1:
            table = list(rows)
            if sum(len(row) == len(names) for row in table) > len(table) / 2:
                return [*[""] * at, "I;Q", *(_picked(row, i[0], q[0]) for row in table)]
    return lines


def _picked(row: list[str], i: int, q: int) -> str:
    if len(row) <= max(i, q) or _COMMENT.match(row[0]):
        return " ".join(row)
    return f"{row[i]};{row[q]}"


def _name_of(field: str) -> set[str]:
    return set(re.findall(r"[a-z]+", field.lower())[:1])


def _i_and_q(names: list[set[str]]) -> list[list[int]]:
    return [[n for n, name in enumerate(names) if name & known] for known in (_I_NAMES, _Q_NAMES)]


def _sample_of(lines: list[str]) -> list[str]:
    """Some lines without words, from which to tell the decimal mark."""
    return list(islice((line for line in lines if not re.search(r"[#%a-df-zA-DF-Z]", line)), 100))


def _is_data(row: str) -> bool:
    try:
        return bool([float(field) for field in row.split()])
    except ValueError:
        return False


def _first_fault(rows: list[str], raw: list[str], first: int) -> str:
    columns = len(rows[first].split())
    for number in range(first, len(rows)):
        if rows[number].strip() and (
            len(rows[number].split()) != columns or not _is_data(rows[number])
        ):
            return (
                f"line {number + 1} is {raw[number].strip()[:60]!r}, "
                f"not {columns} number(s) as on line {first + 1}"
            )
    return "its lines are not all plain numbers"


def _columns(heading: str, table: np.ndarray) -> tuple[int, int]:
    """Which columns are I and Q: by the heading if it names them, or else the only two."""
    count = table.shape[1]
    fields = re.split(
        r"[,;|\t]" if re.search(r"[,;|\t]", heading) else r"\s+", heading.strip("#% ")
    )
    names = list(map(_name_of, fields))
    while len(names) > count and not (names[0] and names[-1]):
        names.pop(0 if names[-1] else -1)
    i, q = _i_and_q(names)
    if len(names) == count and len(i) == len(q) == 1:
        return i[0], q[0]
    counts_up = len(table) > 2 and bool((np.diff(table[:, 0]) > 0).all())
    polar = any(name & {"phase", "angle"} for name in names)
    if count - counts_up == 2 and not polar:
        return count - 2, count - 1
    if polar:
        raise StreamdetError("its heading names a phase: convert the columns to I and Q")
    if count - counts_up < 2:
        raise StreamdetError(
            "it holds one real value a pulse, and Doppler processing needs the phase: give I and Q"
        )
    raise StreamdetError(f"it has {count} columns: keep I and Q alone, or head them I and Q")
