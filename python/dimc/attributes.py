"""Attributes as the extension passes them: (name, kind, value)."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .dims import Dim, Facts
from .tensors import DTYPES, dtype_name

if TYPE_CHECKING:
    from .model import Model

INT, DIM, FLOAT, BOOL, STRING, DTYPE, INTS, DIMS, FLOATS, FUNCTION = range(10)


def _encode_list(facts: Facts, items: list[Any]) -> tuple[int, list[Any]]:
    if any(isinstance(item, (Dim, str)) for item in items):
        return DIMS, [facts.dim_handle(item) for item in items]
    return INTS if all(isinstance(item, numbers.Integral) for item in items) else FLOATS, items


def encode(facts: Facts, name: str, value: Any) -> tuple[str, int, Any]:
    """The kind follows from the Python type. A str that names an element type is that type."""
    if isinstance(value, (bool, np.bool_)):
        return name, BOOL, int(value)
    if isinstance(value, numbers.Real):
        return name, INT if isinstance(value, numbers.Integral) else FLOAT, value
    if isinstance(value, Dim):
        return name, DIM, facts.dim_handle(value)
    if isinstance(value, str) and value not in DTYPES:
        return name, STRING, value
    if isinstance(value, (str, np.dtype, type)):
        return name, DTYPE, DTYPES.index(dtype_name(value))
    if isinstance(getattr(value, "_facts", None), Facts):
        return name, FUNCTION, value._facts.graph
    if isinstance(value, Iterable):
        return name, *_encode_list(facts, list(value))
    raise TypeError(f"the attribute '{name}' cannot be a {type(value).__name__}")


def decode(graph: Model, kind: int, value: Any) -> Any:
    if kind == DIM:
        return graph._facts.size(value)
    if kind == DIMS:
        return tuple(map(graph._facts.size, value))
    if kind == FUNCTION:
        return graph._function(value)
    return DTYPES[value] if kind == DTYPE else value
