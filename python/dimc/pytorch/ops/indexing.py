"""Reading and writing at positions that tensors give."""

import math
from collections.abc import Sequence

import torch

from ..term import Operand, Size, Term, broadcast, concat, is_constant, where
from .table import Call, aten, axis_of, lowers

Indices = Sequence[Term | None]
REDUCTIONS = {"sum": "add", "add": "add", "mean": "add", "prod": "mul", "multiply": "mul", "amax": "max", "amin": "min"}


def without_wrapping(index: Term) -> Term:
    """For the ops that refuse a negative index. dimc would count it from the end, so it moves out of every range."""
    index = index.to(torch.int64)
    return where(index < 0, torch.iinfo(torch.int64).min, index)


@lowers(aten.index_select.default)
def index_select(call: Call, x: Term, dim: int, index: Term) -> Term:
    return x.at_least_1d().op("gather", without_wrapping(index).flatten(), axis=dim).reshape(call.shape)


@lowers(aten.gather.default)
def gather(call: Call, x: Term, dim: int, index: Term, sparse_grad: bool) -> Term:
    if is_constant(index.count(), 0):
        return call.builder.full(call.shape, 0, x.dtype)
    return x.at_least_1d().op("gather_elements", without_wrapping(index).at_least_1d(), axis=dim).reshape(call.shape)


def scatter_along(x: Term, dim: int, index: Term, source: Operand, reduction: str) -> Term:
    """The source may be larger than the index, or one number."""
    if is_constant(index.count(), 0):
        return x
    index, updates = without_wrapping(index).at_least_1d(), x.like(source)
    for axis in range(updates.rank):
        updates = updates.slice(axis, 0, index.shape[axis])
    rows, updates = x.widened().at_least_1d(), updates.widened().expand(index.shape)
    return rows.op("scatter_elements", index, updates, axis=dim, reduction=reduction).reshape(x.shape)


@lowers(aten.scatter.src, aten.scatter.value, aten.scatter.reduce, aten.scatter.value_reduce)
def scatter(call: Call, x: Term, dim: int, index: Term, source: Operand, reduce: str | None = None) -> Term:
    return scatter_along(x, dim, index, source, REDUCTIONS[reduce] if reduce else "none")


@lowers(aten.scatter_add.default)
def scatter_add(call: Call, x: Term, dim: int, index: Term, source: Term) -> Term:
    return scatter_along(x, dim, index, source, "add")


def neutral(reduction: str, dtype: torch.dtype) -> float:
    if reduction in ("add", "mul"):
        return int(reduction == "mul")
    low, high = (-math.inf, math.inf) if dtype.is_floating_point else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    return low if reduction == "max" else high


@lowers(aten.scatter_reduce.two)
def scatter_reduce(call: Call, x: Term, dim: int, index: Term, source: Term, reduce: str, include_self: bool) -> Term:
    x, reduction = x.widened(), REDUCTIONS[reduce]
    start = x if include_self else scatter_along(x, dim, index, neutral(reduction, x.dtype), "none")
    y = scatter_along(start, dim, index, source, reduction)
    if reduce != "mean":
        return y
    counts = scatter_along(call.builder.full(x.shape, int(include_self), x.dtype), dim, index, 1, "add")
    return y.op("div" if x.dtype.is_floating_point else "floor_div", counts.op("maximum", 1))


@lowers(aten.index_reduce)
def index_reduce(call: Call, x: Term, dim: int, index: Term, source: Term, reduce: str, include_self: bool) -> Term:
    source = source.at_least_1d()
    spread = index.flatten().along(axis_of(x, dim), source.rank).expand(source.shape)
    return scatter_reduce(call, x, dim, spread, source, reduce, include_self)


def coordinates_of(mask: Term) -> list[Term]:
    found = mask.op("nonzero")
    return [found.pick(0, axis) for axis in range(mask.rank)]


def indexed_axes(indices: Indices) -> tuple[list[int], list[Term]]:
    """The axes that have an index, and those indices. A mask stands for the coordinates of its true elements."""
    listed: list[Term | None] = []
    for index in indices:
        if index is not None and index.dtype in (torch.bool, torch.uint8):
            listed += coordinates_of(index)
        else:
            listed.append(index)
    given = {axis: index.to(torch.int64) for axis, index in enumerate(listed) if index is not None}
    return list(given), list(given.values())


def places_in_result(axes: Sequence[int], rank: int) -> range:
    """As in NumPy, the axes of the indices replace those that they index if these are adjacent, or else come first."""
    first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    return range(first, first + rank)


def is_grid(indices: Sequence[Term]) -> bool:
    """Whether index i varies only along axis i, as in x[rows[:, None], columns]."""
    shapes = [(1,) * (len(indices) - index.rank) + index.shape for index in indices]
    return max(index.rank for index in indices) == len(indices) and all(
        is_constant(size, 1) for i, shape in enumerate(shapes) for axis, size in enumerate(shape) if axis != i
    )


@lowers(aten.index.Tensor, aten._unsafe_index.Tensor)
def index(call: Call, x: Term, indices: Indices) -> Term:
    axes, given = indexed_axes(indices)
    if len(axes) == 1:
        return x.op("gather", given[0], axis=axes[0])
    places = places_in_result(axes, max(index.rank for index in given))
    if is_grid(given) and list(places) == axes:
        for axis, positions in zip(axes, given, strict=True):
            x = x.op("gather", positions.flatten(), axis=axis)
        return x
    return x.to_front(axes).gather(given).from_front(places)


@lowers(aten.index_put, aten._unsafe_index_put)
def index_put(call: Call, x: Term, indices: Indices, values: Term, accumulate: bool) -> Term:
    values, mask = values.to(x.dtype), indices[-1]
    is_one_mask = mask is not None and mask.dtype == torch.bool and all(index is None for index in indices[:-1])
    if mask is not None and is_one_mask and is_constant(values.count(), 1):
        mask = mask.reshape([*mask.shape, *[1] * (x.rank - mask.rank - len(indices) + 1)])
        value = values.reshape([])
        return where(mask, x.widened() + value if accumulate else value, x)
    axes, given = indexed_axes(indices)
    given = broadcast(given)
    target, places = x.to_front(axes), places_in_result(axes, given[0].rank)
    others = target.shape[len(axes) :]
    updates = values.expand([*others[: places.start], *given[0].shape, *others[places.start :]]).to_front(places)
    written = target.widened().scatter(given, updates, "add") if accumulate else target.scatter(given, updates)
    return written.from_front(axes)


@lowers(aten.put)
def put(call: Call, x: Term, index: Term, source: Term, accumulate: bool) -> Term:
    return index_put(call, x.flatten(), [index.flatten()], source.flatten(), accumulate).reshape(x.shape)


@lowers(aten.nonzero)
def nonzero(call: Call, x: Term) -> Term:
    found = x.at_least_1d().op("nonzero").permute([1, 0])
    return found if x.rank else found.slice(1, 0, 0)


@lowers(aten.nonzero_static)
def nonzero_static(call: Call, x: Term, size: Size, fill_value: int) -> Term:
    return concat([nonzero(call, x), call.builder.full(call.shape, fill_value, torch.int64)], 0).slice(0, 0, size)


@lowers(aten.masked_select)
def masked_select(call: Call, x: Term, mask: Term) -> Term:
    x, mask = broadcast([x, mask])
    return x.flatten().op("compress", mask.flatten())


@lowers(aten.masked_scatter)
def masked_scatter(call: Call, x: Term, mask: Term, source: Term) -> Term:
    """An element that is not masked reads a spare one ahead of the source."""
    mask = mask.expand(call.shape)
    ordinals = mask.flatten().to(torch.int64).op("cumsum", axis=0).reshape(call.shape)
    supply = concat([call.builder.full([1], 0, x.dtype), source.flatten()], 0)
    return where(mask, supply.gather([ordinals]), x)


@lowers(aten.masked_scatter_backward)
def masked_scatter_backward(call: Call, grad: Term, mask: Term, shape: Sequence[Size]) -> Term:
    count = math.prod(shape)
    padded = concat([masked_select(call, grad, mask), call.builder.full([count], 0, grad.dtype)], 0)
    return padded.slice(0, 0, count).reshape(shape)
