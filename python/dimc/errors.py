"""The exceptions that the package raises."""

from __future__ import annotations

from typing import Any

INVALID, USAGE, UNSUPPORTED, NO_MEMORY, CANCELLED = range(1, 6)


class Error(Exception):
    """The model, the data or the request is wrong. `str()` is the command's message, with its place and notes.

    The attributes give its parts, and are None where they are unknown.
    """

    _status = INVALID  # its dimc_status
    notes: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None
    node: str | None = None  # the source model's node, or the label of `Graph.set_origin`
    op: str | None = None
    value: str | None = None

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.message = text  # one line, without the place


class Unsupported(Error):
    """The model is valid, but uses something that dimc lacks."""

    _status = UNSUPPORTED


class OutOfMemory(Error, MemoryError):
    """An allocation failed."""

    _status = NO_MEMORY


class Cancelled(Error):
    """A run was stopped, or took longer than its timeout."""

    _status = CANCELLED


def exception_for(text: str, parts: tuple[Any, ...]) -> Exception:
    """The exception for a failure in the library. The parts are those of dimc_error."""
    status, message, notes, file, line, column, node, op, value, system_error = parts
    text = text.removeprefix("error: ").rstrip("\n")
    if system_error:
        return OSError(system_error, text)
    error = {UNSUPPORTED: Unsupported, NO_MEMORY: OutOfMemory, CANCELLED: Cancelled}.get(status, Error)(text)
    error.message, error.notes, error.node, error.op, error.value = message, notes, node, op, value
    error.file, error.line, error.column = file, line or None, column or None
    return error
