"""Structured logs on stderr."""

import sys

import structlog


def configure_logs() -> None:
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
