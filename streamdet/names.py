"""A file's name can be any bytes, and a message must be UTF-8."""

import os


def readable(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")
