"""The programs behind a session.

ONNX Runtime finds shapes anew in each run, and so accepts more than a file declares: axes with one name may differ, and
an input may have no rank. A session first compiles the model as it is declared, which serves nearly every run. For
feeds that this refuses only for such a reason, it compiles a variant.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import Error, Unsupported
from ..loading import load
from ..model import Model
from ..program import Program
from ..tensors import dtype_name
from ..tools import tidy
from .description import TYPE_NAMES, Description, ModelMetadata, NodeArg, describe, with_initializers_as_inputs
from .options import SessionOptions

MOST_VARIANTS = 8  # each has packed weights of its own
LARGEST_KEPT_FILE = 32 << 20  # in bytes. Variants of a larger model need its file to stay as it was.


class Signature(NamedTuple):
    """What a variant is compiled for."""

    types: tuple[tuple[str, str], ...] = ()  # of inputs, in place of the declared ones
    overridden: tuple[str, ...] = ()  # the initializers that are inputs


def _type_text(dtype: str | None, sizes: Sequence[object]) -> str:
    return f"{dtype}[{', '.join(str(size) if isinstance(size, int) else '?' for size in sizes)}]"


def _description_of(model: Model) -> Description:
    """For a model in another format than ONNX."""
    inputs, outputs = (
        [
            NodeArg(name, TYPE_NAMES[dtype], [size if isinstance(size, int) else str(size) for size in shape], dtype)
            for name, (dtype, shape) in ports.items()
        ]
        for ports in (model.inputs, model.outputs)
    )
    return Description(ModelMetadata(), inputs, outputs, [])


def _stamp(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _bytes_of(source: str | bytes) -> memoryview:
    if isinstance(source, bytes):
        return memoryview(source)
    with open(source, "rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) if os.path.getsize(source) else b"")


class Variants:
    """Loads a session's model, and compiles it for each signature that the feeds call for."""

    def __init__(self, source: str | bytes, options: SessionOptions, settings: dict[str, Any]) -> None:
        self._source = os.path.abspath(source) if isinstance(source, str) else source
        self._stamp = _stamp(source) if isinstance(source, str) else ()
        is_small_file = isinstance(source, str) and self._stamp[1] <= LARGEST_KEPT_FILE
        self._kept = bytes(_bytes_of(source)) if is_small_file else None
        self._settings = settings
        self._initializers = {name: np.asarray(value) for name, value in options._initializers.items()}
        self._programs: dict[Signature, Program] = {}
        self._lock = threading.Lock()
        self._process = os.getpid()
        self.description = self._describe()
        self._fixed = self._fix_sizes(options)

    def _unchanged_source(self) -> str | bytes:
        """Programs often delete a temporary file as soon as they have its session."""
        source = self._source
        if isinstance(source, bytes) or (os.path.exists(source) and _stamp(source) == self._stamp):
            return source
        if self._kept is None:
            raise Error(f"these inputs need '{source}' to be loaded again, but it has changed or is gone")
        return self._kept

    def _describe(self) -> Description:
        try:
            description = describe(_bytes_of(self._source))
            if description.outputs:
                return description
        except Error:
            pass  # it is of another format, or loading it tells what is wrong
        return _description_of(load(self._source))

    def _fix_sizes(self, options: SessionOptions) -> dict[str, str]:
        """Applies the overrides of free sizes, and returns the types of the inputs that they change."""
        types = {}
        for arg in self.description.inputs:
            denotations = arg.denotations or [""] * len(arg.shape)
            shape = [
                options._sizes_by_name.get(size, options._sizes_by_denotation.get(denotation, size))
                for size, denotation in zip(arg.shape, denotations, strict=True)
            ]
            if shape != arg.shape:
                arg.sizes, types[arg.name] = shape, _type_text(arg.dtype, shape)
        return types

    def _source_and_options(self, signature: Signature) -> tuple[str | bytes, dict[str, Any]]:
        source = self._unchanged_source()
        values = {name: array for name, array in self._initializers.items() if name not in signature.overridden}
        types = {name: _type_text(dtype_name(array.dtype), array.shape) for name, array in values.items()}
        freed = {*signature.overridden, *values}
        source = with_initializers_as_inputs(_bytes_of(source), freed) if freed else source
        return source, {"input": self._fixed | types | dict(signature.types), "value": values}

    def _compile(self, signature: Signature) -> Program:
        source, options = self._source_and_options(signature)
        return load(source, **options).compile(**self._settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model as `dimc tidy` does, with the overrides of sizes and weights in it."""
        source, options = self._source_and_options(Signature())
        tidy(source, path, **options)

    def program(self, signature: Signature) -> Program:
        if self._process != os.getpid():  # a fork may have caught the lock held
            self._lock, self._process = threading.Lock(), os.getpid()
        with self._lock:
            program = self._programs.pop(signature, None) or self._compile(signature)
            self._programs[signature] = program
            if len(self._programs) > MOST_VARIANTS:
                del self._programs[next(iter(self._programs))]
            return program

    def programs(self) -> list[Program]:
        return list(self._programs.values())

    def first(self) -> Program | None:
        """The program for the declared types, or None if only the feeds can tell the ranks in the model."""
        inputs = self.description.inputs
        if not all(arg.has_rank or arg.dtype is None for arg in inputs):
            return None
        try:
            return self.program(Signature())
        except Unsupported:
            if self._compiles_at_fixed_sizes():
                return None
            raise
        except Error as error:
            if "squeeze without axes" in error.message:
                return self._with_a_size_of_one()
            if not self._shares_names():
                raise
        return self.program(Signature(tuple((arg.name, _type_text(arg.dtype, arg.shape)) for arg in inputs)))

    def _with_a_size_of_one(self) -> Program | None:
        """A Squeeze assumes that an open size is not 1, but the model works only at 1. This tries each name."""
        inputs = self.description.inputs
        for name in dict.fromkeys(size for arg in inputs for size in arg.shape if isinstance(size, str)):
            types = [(arg.name, _type_text(arg.dtype, [1 if n == name else n for n in arg.shape])) for arg in inputs]
            with contextlib.suppress(Error):
                return self.program(Signature(tuple(types)))
        return None

    def _compiles_at_fixed_sizes(self) -> bool:
        """A rank may depend on a size, as where the target of a Reshape is an input of open length."""
        inputs = self.description.inputs
        if all(isinstance(size, int) for arg in inputs for size in arg.shape):
            return False
        types = [
            (arg.name, _type_text(arg.dtype, [n if isinstance(n, int) else 1 for n in arg.shape])) for arg in inputs
        ]
        try:
            self._compile(Signature(tuple(types)))
        except Error:
            return False
        return True

    def _shares_names(self) -> bool:
        names = [size for arg in self.description.inputs for size in arg.shape if isinstance(size, str)]
        return len(set(names)) < len(names)

    def _departs_from_names(self, shapes: Mapping[str, tuple[int, ...]]) -> bool:
        """Whether two axes with one name differ, or one's name is a formula, which dimc may have taken at its word."""
        sizes: dict[str, int] = {}
        named = [pair for arg in self.description.inputs for pair in zip(arg.shape, shapes[arg.name], strict=False)]
        return any(
            isinstance(name, str) and (sizes.setdefault(name, size) != size or not name.isidentifier())
            for name, size in named
        )

    def _fits(self, shapes: Mapping[str, tuple[int, ...]]) -> bool:
        """Whether ONNX Runtime takes these shapes. It checks only ranks and numbers, and nothing for a scalar."""
        return all(
            not arg.shape
            or (
                len(arg.shape) == len(shapes[arg.name])
                and all(
                    not isinstance(n, int) or n == size for n, size in zip(arg.shape, shapes[arg.name], strict=True)
                )
            )
            for arg in self.description.inputs
        )

    def signature(self, feeds: Mapping[str, Any], exact: bool) -> Signature | None:
        """That of the variant for feeds that the first program does not take; None if no variant would.

        It leaves each open size a symbol of its own, or with `exact` fixes it to that of the feed.
        """
        description = self.description
        shapes = {name: tuple(np.shape(np.asarray(x) if hasattr(x, "__array__") else x)) for name, x in feeds.items()}
        overridden = [arg for arg in description.overridable if arg.name in feeds]
        ranks_differ = any(not arg.has_rank or len(arg.shape) != len(shapes[arg.name]) for arg in description.inputs)
        if not self._fits(shapes) or not (exact or overridden or ranks_differ or self._departs_from_names(shapes)):
            return None
        types = [(arg.name, _type_text(arg.dtype, shapes[arg.name])) for arg in overridden]
        for arg in description.inputs:
            sizes = shapes[arg.name] if exact else arg.shape or [None] * len(shapes[arg.name])
            types.append((arg.name, _type_text(arg.dtype, sizes)))
        return Signature(tuple(types), tuple(arg.name for arg in overridden))
