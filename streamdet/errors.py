"""The error that bad input raises."""


class StreamdetError(ValueError):
    """A file, setting or message is wrong. The text is one line that names the cause."""
