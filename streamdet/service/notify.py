"""systemd's notification protocol. Outside systemd, nothing is sent."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    """Tells systemd that the service is ready, alive, reloading or stopping."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._ping_every_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 2e6
        self._next_ping_s = 0.0

    def send(self, *lines: str) -> None:
        """Sends lines such as READY=1 as one datagram, without waiting."""
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                sender.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)

    def reloading(self) -> None:
        """Must be followed by READY=1, whether or not the reload succeeds."""
        self.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def alive(self) -> None:
        """Call it from the main loop alone, so that the watchdog bites when that loop hangs."""
        if self._ping_every_s and time.monotonic() >= self._next_ping_s:
            self._next_ping_s = time.monotonic() + self._ping_every_s
            self.send("WATCHDOG=1")
