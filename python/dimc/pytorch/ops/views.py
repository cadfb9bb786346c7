"""Ops whose result shares the memory of their operand.

Inside a region they are ordinary ops. A view that leaves a region is taken again by PyTorch, so that it stays a view.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch

from dimc import Unsupported

from ..layout import dense_order, is_view
from ..term import Size, Term
from .table import Call, aten, axis_of, lowers, prims

END = 2**63 - 1


@lowers(aten.view.default, aten._unsafe_view, aten.alias, aten.detach, aten.unsqueeze, aten.squeeze, aten.lift_fresh)
@lowers(aten.view_copy.default, prims.view_of, prims.squeeze, prims.split_dim, prims.collapse_view)
def reshape(call: Call, x: Term, *_: Any) -> Term:
    return x.reshape(call.shape)


@lowers(aten.view.dtype, aten.view_copy.dtype)
def bitcast(call: Call, x: Term, dtype: torch.dtype) -> Term:
    if dtype.itemsize != x.dtype.itemsize or torch.bool in (dtype, x.dtype):
        raise Unsupported("the element types differ in size")
    return x.op("bitcast", to=dtype)


@lowers(aten.permute, aten.permute_copy, prims.transpose)
def permute(call: Call, x: Term, dims: Sequence[int]) -> Term:
    return x.permute([axis_of(x, dim) for dim in dims])


@lowers(aten.expand)
def expand(call: Call, x: Term, size: Sequence[Size], implicit: bool) -> Term:
    return x.expand(call.shape)


@lowers(prims.broadcast_in_dim)
def broadcast_in_dim(call: Call, x: Term, shape: Sequence[Size], dims: Sequence[int]) -> Term:
    kept = dict(zip(dims, x.shape, strict=True))
    return x.reshape([kept.get(axis, 1) for axis in range(len(shape))]).expand(shape)


@lowers(aten.slice.Tensor, aten.slice_copy)
def slice_axis(call: Call, x: Term, dim: int, start: Size | None, end: Size | None, step: Size) -> Term:
    """dimc's step is a constant, so a symbolic one gathers."""
    bounds = 0 if start is None else start, END if end is None else end
    if isinstance(step, int):
        return x.slice(dim, *bounds, step)
    x = x.slice(dim, *bounds)
    return x.op("gather", call.builder.iota((x.shape[dim] + step - 1) // step) * step, axis=dim)


@lowers(aten.select.int, aten.select_copy)
def select(call: Call, x: Term, dim: int, index: Size) -> Term:
    return x.pick(axis_of(x, dim), index)


@lowers(aten.split_with_sizes)
def split(call: Call, x: Term, sizes: Sequence[Size], dim: int) -> list[Term]:
    return [x.slice(dim, end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def diagonal_coordinates(x: Term, offset: int, length: Size) -> list[Term]:
    steps = x.builder.iota(length)
    return [steps + max(-offset, 0), steps + max(offset, 0)]


@lowers(aten.diagonal.default)
def diagonal(call: Call, x: Term, offset: int, dim1: int, dim2: int) -> Term:
    matrices = x.to_front([axis_of(x, dim1), axis_of(x, dim2)])
    return matrices.gather(diagonal_coordinates(x, offset, call.shape[-1])).move(0, -1)


@lowers(aten.unfold, aten.unfold_copy)
def unfold(call: Call, x: Term, dim: int, size: Size, step: Size) -> Term:
    if x.rank == 0:
        return x.flatten().slice(0, 0, size)
    axis = axis_of(x, dim)
    index = call.builder.iota(call.shape[axis]).unsqueeze(1) * step + call.builder.iota(size)
    return x.op("gather", index, axis=axis).move(axis + 1, -1)


def memory_order(call: Call) -> list[int]:
    """The order of the first operand's axes in memory, provided that it is all of its storage."""
    source = call.node.all_input_nodes[0]
    order = dense_order(source.meta["val"])
    if order is None or is_view(source) or (source.op == "placeholder" and call.builder.sizes.symbols.has_host):
        raise Unsupported("it addresses the storage of another tensor")
    return order


def addresses(call: Call, shape: Sequence[Size], strides: Sequence[Size], offset: Size | None) -> Term:
    index = call.builder.full(shape, 0 if offset is None else offset, torch.int64)
    for axis, stride in enumerate(strides):
        index = index + index.positions(axis) * stride
    return index


@lowers(aten.as_strided, prims.as_strided)
def as_strided(call: Call, x: Term, shape: Sequence[Size], strides: Sequence[Size], offset: Size | None) -> Term:
    return x.permute(memory_order(call)).flatten().gather([addresses(call, shape, strides, offset)])


@lowers(aten.as_strided_scatter)
def as_strided_scatter(
    call: Call, x: Term, source: Term, shape: Sequence[Size], strides: Sequence[Size], offset: Size | None
) -> Term:
    order = memory_order(call)
    stored = x.permute(order)
    written = stored.flatten().scatter([addresses(call, shape, strides, offset)], source)
    return written.reshape(stored.shape).from_front(order)
