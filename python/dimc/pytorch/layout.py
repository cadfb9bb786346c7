"""How the tensors of a traced graph lie in memory."""

import operator
from typing import Any

import torch
from torch.fx import Node


def is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.all_input_nodes[0])
    return bool(getattr(node.target, "is_view", False))


def example(size: Any) -> int:
    """The value during tracing, without a guard on it. A size that depends on data has none, and stands as 7."""
    if not isinstance(size, torch.SymInt):
        return int(size)
    source = size.node.expr
    return int(source.xreplace(dict.fromkeys(source.free_symbols, 7)) if size.node.hint is None else size.node.hint)


def axis_order(traced: torch.Tensor) -> list[int]:
    """The axes from the outermost in memory to the innermost. One of size 1 or stride 0 keeps its place."""
    strides = [example(stride) for stride in traced.stride()]
    moving = [axis for axis, size in enumerate(traced.shape) if example(size) > 1 and strides[axis] > 0]
    by_stride = iter(sorted(moving, key=lambda axis: -strides[axis]))
    return [next(by_stride) if axis in moving else axis for axis in range(traced.ndim)]


def dense_order(traced: torch.Tensor) -> list[int] | None:
    """The same, or None if the tensor has gaps, overlaps or an offset."""
    order, step = axis_order(traced), 1
    for axis in reversed(order):
        if example(traced.shape[axis]) > 1 and example(traced.stride(axis)) != step:
            return None
        step *= example(traced.shape[axis])
    return order if example(traced.storage_offset()) == 0 else None
