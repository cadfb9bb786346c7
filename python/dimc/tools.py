"""`dimc tidy` and `dimc diff`."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from . import _core
from ._context import Context
from .loading import load, load_options
from .model import Model
from .tensors import convert


def tidy(source: Any, output: str | os.PathLike[str], **options: Any) -> str:
    """Writes a simplified copy of an ONNX model, in its own ops, and returns the report.

    The source is a path, bytes or an `onnx.ModelProto`. The options are those of `load`.
    """
    if not isinstance(source, (str, os.PathLike)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            path.write_bytes(source.SerializeToString() if hasattr(source, "SerializeToString") else source)
            return tidy(path, output, **options)
    context = Context()
    return context.call(_core.tidy, context.handle, os.fsencode(source), os.fsencode(output), load_options(**options))


@dataclass(frozen=True)
class Difference:
    """What `diff` found. It is true if a value departs, and prints as the command's report."""

    compared: int
    departing: int
    first: str | None
    first_nan: str | None
    report: str

    def __bool__(self) -> bool:
        return self.departing > 0

    def __str__(self) -> str:
        return self.report


def _stored_values(side: Any) -> Mapping[str, Any] | None:
    if isinstance(side, Mapping):
        return side
    if not isinstance(side, (str, os.PathLike)):
        return None
    if Path(side).suffix.lower() == ".npz":
        with np.load(side) as archive:
            return dict(archive)
    return {unquote(file.stem): np.load(file) for file in sorted(Path(side).glob("*.npy"))} or None


def diff(
    a: Any,
    b: Any,
    inputs: Mapping[str, Any] | None = None,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    **options: Any,
) -> Difference:
    """Names the first value of `a` that departs from the one of the same name in `b`.

    Each side is a source for `load`, which gets `options` and runs on `inputs`; a `Model`, of which the outputs are
    compared; a dict of arrays; an `.npz` file; or a folder of `.npy` files. Without `inputs`, the stored values must
    hold them.
    """
    stored = [_stored_values(side) for side in (a, b)]
    given = {**(stored[0] or {}), **(stored[1] or {}), **(inputs or {})}
    sides = []
    for label, side, values in zip("AB", (a, b), stored, strict=True):
        ops = {}
        if values is None:
            model = side if isinstance(side, Model) else load(side, all_values=True, **options)
            ops = {name: value.node.op for name, value in model.output_values.items()}
            values = model.compile()(**{name: given[name] for name in model.inputs if name in given})
        sides.append((label, [(name, convert(array, None), ops.get(name)) for name, array in values.items()]))
    context = Context()
    return Difference(*context.call(_core.print_diff, context.handle, *sides, {"atol": atol, "rtol": rtol}))
