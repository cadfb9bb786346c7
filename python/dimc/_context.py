"""The lifetimes and the locking that dimc.h leaves to its host.

Each loaded or built model has a context of its own, and shares it with what is made from it. So its memory goes when
the last of those does, and models on different threads never wait for each other.
"""

from __future__ import annotations

import itertools
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from . import _core
from .errors import Error, exception_for

# Each adds one of the user's ops, rules or passes to a context.
definitions: list[Callable[[Context], None]] = []
_contexts: weakref.WeakSet[Context] = weakref.WeakSet()


class Context:
    """A dimc_context, which one thread uses at a time."""

    handle: int | None = None

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.kept: list[object] = []  # what the library points to
        self.busy: list[int] = []  # the graphs that the library is working on while it calls a rule
        self.is_torn = False  # a fork caught another thread inside it
        self._garbage: list[tuple[Callable[[int], None], int]] = []
        self._depth = 0
        self._defined = 0
        self._free = _core.context_free
        self.handle = _core.context_new(None)
        if self.handle is None:
            raise MemoryError("dimc cannot make a context")
        _contexts.add(self)

    def __del__(self) -> None:
        """In a reference cycle this may come before the finalizers of its graphs, which then have nothing to do."""
        handle, self.handle = self.handle, None
        if handle and not self.is_torn:
            self._free(handle)

    def locked(self) -> threading.RLock:
        if self.is_torn:
            raise Error("another thread was using this model when the process forked; load it again")
        if self.handle is None:
            raise ValueError("the model has been freed")
        return self.lock

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function of the library, and raises its error. What that adds to `busy` lasts for the call."""
        with self.locked():
            depth, busy = self._depth, len(self.busy)
            try:
                self._depth = depth + 1
                if depth == 0 and self._defined < len(definitions):
                    self._catch_up()
                result = function(*arguments)
                if _core.context_status(self.handle):
                    raise exception_for(_core.context_error(self.handle), _core.context_error_parts(self.handle))
                return result
            finally:
                self._depth = depth
                del self.busy[busy:]
                _core.context_clear(self.handle)
                if self._garbage:
                    self._collect()

    def _catch_up(self) -> None:
        while self._defined < len(definitions):
            self._defined += 1
            definitions[self._defined - 1](self)

    def release(self, free: Callable[[int], None], handle: int) -> None:
        """Frees an object now or after the current call. The garbage collector may come here at any time."""
        self._garbage.append((free, handle))
        if not self.handle or self.is_torn:
            return
        # Ctrl-C can come between a call and the use of its result, and would then leave the lock held for good. So the
        # lock is tried, and the answer stored, within one call into C.
        answer: list[bool] = []
        try:
            answer.extend(map(self.lock.acquire, [False]))
            if answer == [True]:
                self._collect()
        finally:
            if answer == [True]:
                self.lock.release()

    def _collect(self) -> None:
        while self._garbage and self._depth == 0:
            free, handle = self._garbage.pop()
            free(handle)


class Owned:
    """A graph or a program of the library, which is freed with this object."""

    def __init__(self, context: Context, handle: int, free: Callable[[int], None]) -> None:
        self.context, self.handle, self._free = context, handle, free

    def __del__(self) -> None:
        if hasattr(self, "_free"):
            handle, self.handle = self.handle, 0
            self.context.release(self._free, handle)


def listed(function: Callable[[int, int], Any], handle: int) -> Iterator[Any]:
    """The items of a list that the library gives by index."""
    return itertools.takewhile(lambda item: item is not None, (function(handle, i) for i in itertools.count()))


def _after_fork() -> None:
    for context in list(_contexts):
        if context.lock.acquire(blocking=False):
            context.lock.release()
        else:
            context.is_torn = True


os.register_at_fork(after_in_child=_after_fork)
