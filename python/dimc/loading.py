"""Reading models."""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _core
from .dims import Claim, claim_texts
from .model import Model, Names, from_files, name_list, read
from .tensors import TensorType, convert, is_dlpack


def _value(given: Any) -> Any:
    """A text is parsed against the type of its input, so plain numbers travel as one."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and given.endswith(".npy")):
        given = np.load(given)
    if isinstance(given, np.ndarray) or is_dlpack(given):
        return convert(given, None)
    if isinstance(given, str):
        return given
    return json.dumps(given, default=lambda part: part.tolist()).replace("Infinity", "inf").replace("NaN", "nan")


def load_options(
    *,
    entry: str | None = None,
    dim: Mapping[Any, int] | None = None,
    assume: Claim | Iterable[Claim] = (),
    input: Mapping[str, str | TensorType] | None = None,
    value: Mapping[str, Any] | None = None,
    dynamic: Mapping[str, str | TensorType] | None = None,
    from_: Names = (),
    to: Names = (),
    all_values: bool = False,
    shapes_only: bool = False,
) -> dict[str, Any]:
    """The fields of dimc_load_options."""
    return {
        "entry": entry,
        "sizes": [(str(symbol), size) for symbol, size in dict(dim or {}).items()],
        "assumptions": claim_texts(assume),
        "input_types": [(name, str(type)) for name, type in dict(input or {}).items()],
        "values": [(name, _value(given)) for name, given in dict(value or {}).items()],
        "dynamic": [(name, str(type)) for name, type in dict(dynamic or {}).items()],
        "from": name_list(from_),
        "to": name_list(to),
        "all_values": all_values,
        "shapes_only": shapes_only,
    }


def _is_instance(source: object, module: str, name: str) -> bool:
    """A package that was never imported cannot have made the object."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def load(source: Any, **options: Any) -> Model:
    """Loads `.ir`, ONNX or a Paddle program.

    The source is a path, bytes, a binary file, an `onnx.ModelProto`, a `torch.export.ExportedProgram` or a `Model`. The
    options are those of the command:

    - `dim={"batch": 1}` puts sizes in place of symbols.
    - `assume=["H % 32 == 0"]` declares constraints.
    - `input={"x": "f32[N, 3]"}` gives inputs other types.
    - `value={"rate": 16000}` makes inputs constants: numbers, lists, arrays or `.npy` files.
    - `dynamic={"x": "f32[N, 3]"}` does as `input`, and frees the sizes that an exporter froze. See `Model.notes`.
    - `from_=["a"], to=["b"]` cut the model at these values or nodes.
    - `all_values=True` makes every value that an op computes an output.
    - `entry="step"` picks a function of an `.ir` file.
    - `shapes_only=True` loads a model whose weights are missing or whose ops are unsupported, for its report.
    """
    if "from" in options:
        options["from_"] = options.pop("from")
    fields = load_options(**options)
    if isinstance(source, (str, os.PathLike)):
        return read(_core.graph_new_from_file, os.fsencode(source), fields)
    if _is_instance(source, "torch.export", "ExportedProgram"):
        source = importlib.import_module("dimc.pytorch.exported").graph_of(source)
    if isinstance(source, Model):
        return from_files(source._files(), fields) if options else source._copy()
    if _is_instance(source, "onnx", "ModelProto"):
        source = source.SerializeToString()
    elif hasattr(source, "read"):
        source = source.read()
    if not isinstance(source, (bytes, bytearray, memoryview)):
        raise TypeError(f"a model is a path, bytes, a ModelProto or an ExportedProgram, not {type(source).__name__}")
    return read(_core.graph_new_from_memory, bytes(source), fields)


def parse(text: str, **options: Any) -> Model:
    """Reads the text of an `.ir` file. The options are those of `load`."""
    if not isinstance(text, str):
        raise TypeError(f"parse takes the text of a model, not {type(text).__name__}")
    return load(text.encode(), **options)
