"""The exceptions that the package raises."""

from __future__ import annotations

INVALID, USAGE, UNSUPPORTED, NO_MEMORY, CANCELLED = range(1, 6)


class Error(Exception):
    """The model, the data or the request is wrong. The text is that of the command."""

    status = INVALID

    @property
    def message(self) -> str:
        return str(self)


class Unsupported(Error):
    """The model is valid, but uses something that dimc lacks."""

    status = UNSUPPORTED


class OutOfMemory(Error, MemoryError):
    """An allocation failed."""

    status = NO_MEMORY


class Cancelled(Error):
    """A run was cancelled, or took longer than its timeout."""

    status = CANCELLED


def exception_for(status: int, text: str) -> Exception:
    """The exception for a failure in the library."""
    kind = {UNSUPPORTED: Unsupported, NO_MEMORY: OutOfMemory, CANCELLED: Cancelled}.get(status, Error)
    return kind(text.removeprefix("error: ").rstrip("\n"))
