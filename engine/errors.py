"""Errors that users can act on. Each carries the command's exit code."""


class StylecapError(Exception):
    """A failure with a message fit to show as it is."""

    exit_code = 1


class MediaError(StylecapError):
    """One file could not be read. `permanent` faults lie in its content, so trying again is no use until it changes."""

    def __init__(self, message: str, permanent: bool = True) -> None:
        super().__init__(message)
        self.permanent = permanent


class UsageError(StylecapError):
    """An unusable style, path or option; nothing was written."""

    exit_code = 2


class ModelError(StylecapError):
    """A model or an optional package is missing or damaged; the message says how to get it."""

    exit_code = 3


class OutputError(StylecapError):
    """An output can't be written; what was there is intact."""

    exit_code = 4


class BusyError(StylecapError):
    """Another run is writing the same output."""

    exit_code = 75
