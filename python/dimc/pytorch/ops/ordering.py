"""Sorting, and what follows from a sorted row."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from dimc import Unsupported

from ..term import Operand, Size, Term, concat, where
from .table import Call, aten, axis_of, lowers


def sorted_rows(x: Term, axis: int, descending: bool = False) -> tuple[Term, Term]:
    rows = x.widened().at_least_1d()
    order = rows.op("argsort", axis=axis, descending=descending)
    return rows.op("gather_elements", order, axis=axis), order


@lowers(aten.sort.default, aten.sort.stable)
def sort(call: Call, x: Term, dim: int, descending: bool, stable: bool | None = None) -> list[Term]:
    return [y.reshape(x.shape) for y in sorted_rows(x, axis_of(x, dim), descending)]


@lowers(aten.topk)
def topk(call: Call, x: Term, k: Size, dim: int, largest: bool, in_order: bool) -> list[Term]:
    results = call.builder.apply("top_k", x.widened().at_least_1d(), k=k, axis=dim, largest=largest)
    return [y.reshape(call.shape) for y in results]


def take_rank(call: Call, rows: Sequence[Term], axis: int, rank: Term) -> list[Term]:
    """The value and the index at one place of each sorted row."""
    shape = [1 if i == axis else size for i, size in enumerate(rows[0].shape)]
    return [y.op("gather_elements", rank.expand(shape), axis=axis).reshape(call.shape) for y in rows]


@lowers(aten.kthvalue.default)
def kthvalue(call: Call, x: Term, k: Size, dim: int, keepdim: bool) -> list[Term]:
    axis = axis_of(x, dim)
    return take_rank(call, sorted_rows(x, axis), axis, call.builder.term(k - 1, torch.int64))


def median(skip_nan: bool, call: Call, x: Term, dim: int, keepdim: bool) -> list[Term]:
    """The lower of two middle elements. NaN sorts last, so the first one follows the numbers."""
    axis = axis_of(x, dim)
    rows = sorted_rows(x, axis)
    numbers = (~rows[0].is_nan()).to(torch.int64).sum([axis], keepdim=True)
    middle = (numbers - 1).op("div", 2)
    return take_rank(call, rows, axis, middle if skip_nan else where(numbers < rows[0].shape[axis], numbers, middle))


def median_of_all(skip_nan: bool, call: Call, x: Term) -> Term:
    if not call.builder.proves(x.count() >= 1):
        raise Unsupported("the tensor may be empty")
    return median(skip_nan, call, x.flatten(), 0, False)[0]


lowers(aten.median.dim)(partial(median, False))
lowers(aten.nanmedian.dim)(partial(median, True))
lowers(aten.median.default)(partial(median_of_all, False))
lowers(aten.nanmedian.default)(partial(median_of_all, True))


@lowers(aten.mode.default)
def mode(call: Call, x: Term, dim: int, keepdim: bool) -> list[Term]:
    """The least of the most frequent values, and its last index. In a sorted row, the longest run ends there."""
    axis = axis_of(x, dim)
    rows = sorted_rows(x, axis)
    lanes = rows[0].move(axis, -1)
    lengths = lanes.positions(lanes.rank - 1) - insertion_points(lanes, lanes, right=False)
    return take_rank(call, rows, axis, lengths.op("argmax", axis=-1).unsqueeze(axis))


def insertion_points(rows: Term, values: Term, right: bool) -> Term:
    """A binary search along the last axis. Each round decides one bit of the number of elements that come first."""
    builder, size = rows.builder, rows.shape[-1]
    count = builder.full(values.shape, 0, torch.int64)
    for bit in reversed(range(builder.bit_length(size + 1))):
        longer = (count + (1 << bit)).op("minimum", size)
        last = rows.op("gather" if rows.rank == 1 else "gather_elements", longer - 1, axis=-1)
        count = where(last > values if right else last >= values, count, longer)
    return count


@lowers(aten.searchsorted)
def searchsorted(
    call: Call, rows: Term, values: Operand, out_int32: bool, right: bool, side: str | None, sorter: Term | None
) -> Term:
    if sorter is not None:
        rows = rows.op("gather_elements", sorter, axis=-1)
    if not isinstance(values, Term):
        values = call.builder.term(values, torch.float64 if isinstance(values, float) else torch.int64)
    is_float_scalar = values.rank == 0 and rows.dtype.is_floating_point
    dtype = rows.dtype if is_float_scalar else torch.promote_types(rows.dtype, values.dtype)
    return insertion_points(rows.to(dtype).widened(), values.to(dtype).widened(), right or side == "right")


@lowers(aten.bucketize)
def bucketize(call: Call, values: Operand, boundaries: Term, out_int32: bool, right: bool) -> Term:
    return searchsorted(call, boundaries, values, out_int32, right, None, None)


@lowers(aten._unique, aten._unique2)
def unique(call: Call, x: Term, in_order: bool, return_inverse: bool, return_counts: bool = False) -> list[Term | None]:
    values, _, inverse, counts = call.builder.apply("unique", x.flatten().widened())
    return [values, inverse.reshape(x.shape) if return_inverse else None, counts if return_counts else None]


def asked_for(call: Call, dim: int | None, *extras: tuple[Term, bool]) -> list[Term | None]:
    """With a `dim`, the CPU's kernels give the inverse and the counts unasked. CUDA's never do."""
    gives_all = dim is not None and call.results[0].is_cpu
    return [extra if is_wanted or gives_all else None for extra, is_wanted in extras]


@lowers(aten.unique_dim)
def unique_slices(call: Call, x: Term, dim: int, _: bool, return_inverse: bool, return_counts: bool) -> list[Any]:
    values, _first, inverse, counts = call.builder.apply("unique", x.widened(), axis=dim)
    return [values, *asked_for(call, dim, (inverse, return_inverse), (counts, return_counts))]


@lowers(aten.unique_consecutive.default)
def unique_consecutive(call: Call, x: Term, return_inverse: bool, return_counts: bool, dim: int | None) -> list[Any]:
    rows = x.flatten() if dim is None else x.at_least_1d().to_front([dim])
    position = call.builder.iota(rows.shape[0])
    previous = rows.gather([(position - 1).op("maximum", 0)])
    starts_run = rows.ne(previous).any(range(1, rows.rank)) | position.eq(0)
    values, run = rows.op("compress", starts_run), starts_run.to(torch.int64).op("cumsum", axis=0) - 1
    counts = call.builder.full(values.shape[:1], 0, torch.int64).scatter([run], run.like(1), "add")
    values, run = (values, run.reshape(x.shape)) if dim is None else (values.from_front([dim]), run)
    return [values, *asked_for(call, dim, (run, return_inverse), (counts, return_counts))]


@lowers(aten.bincount)
def bincount(call: Call, x: Term, weights: Term | None, least_bins: Size) -> Term:
    builder, x = call.builder, x.to(torch.int64)
    builder.forbid(x < 0, "bincount only supports 1-d non-negative integral inputs")
    ends = concat([builder.full([1], least_bins, torch.int64), x + 1], 0)
    counts = builder.full(ends.reduce("reduce_max", [0]).op("extent").shape[:1], 0, call.dtype)
    if weights is None or builder.equal(x.shape[0], 0):  # an empty x takes weights of any length
        weights = builder.full(x.shape, 1, call.dtype)
    return counts.scatter([x], weights.to(call.dtype), "add")


@lowers(aten.repeat_interleave.Tensor)
def repeat_interleave(call: Call, repeats: Term, output_size: Size | None) -> Term:
    """Each index as often as `repeats` says: a step up wherever a run ends."""
    builder, repeats = call.builder, repeats.to(torch.int64)
    builder.forbid(repeats < 0, "repeats can not be negative")
    total = repeats.sum([0])
    if output_size is None:
        output_size = total.op("extent").shape[0]
    else:
        builder.forbid(total.ne(output_size), "output_size is not the sum of the repeats")
    ends = concat([builder.full([1], 0, torch.int64), repeats], 0).op("cumsum", axis=0)
    steps = builder.full([output_size + 1], 0, torch.int64).scatter([ends], ends.like(1), "add")
    return steps.slice(0, 0, output_size).op("cumsum", axis=0) - 1
