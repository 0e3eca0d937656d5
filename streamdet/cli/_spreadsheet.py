"""Users' text in a CSV file."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(words: str) -> str:
    """A spreadsheet would run what starts like a formula."""
    return f"'{words}" if words.startswith(_FORMULA_STARTS) else words
