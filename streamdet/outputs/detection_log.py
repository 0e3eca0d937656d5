"""A rotating file of detections and tracks, one JSON map a line."""

import os
from pathlib import Path

import msgspec
import structlog

log = structlog.get_logger()

OLD_FILES = 4


class DetectionLog:
    """Each line is one unbuffered write, so a kill or a full disk leaves only whole lines.

    (The standard library's rotating handler leaves part of a line when the disk fills.)
    """

    def __init__(self, path: Path, total_bytes: int) -> None:
        self.dropped, self._path = 0, path
        self._file_bytes = total_bytes // (OLD_FILES + 1)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("ab", buffering=0)

    def send(self, message: object) -> None:
        """Appends a line, or counts it as `dropped` and leaves the file as it was."""
        try:
            self._append(msgspec.json.encode(message) + b"\n")
        except OSError as error:
            self.dropped += 1
            log.error("cannot write the detection log", cause=str(error))

    def _append(self, line: bytes) -> None:
        size = os.fstat(self._file.fileno()).st_size
        if size and size + len(line) > self._file_bytes:
            self._rotate()
            size = 0
        if self._file.write(line) != len(line):
            self._file.truncate(size)
            raise OSError(f"no room for another line in {self._path}")

    def _rotate(self) -> None:
        paths = [self._path, *(Path(f"{self._path}.{n}") for n in range(1, OLD_FILES + 1))]
        # Only up to the first free name, so that retries on a full disk cannot age every file out.
        free = next((n for n, path in enumerate(paths) if not path.exists()), OLD_FILES)
        for n in reversed(range(free)):
            paths[n].replace(paths[n + 1])
        fresh = self._path.open("ab", buffering=0)
        self._file.close()
        self._file = fresh

    def close(self) -> None:
        self._file.close()
