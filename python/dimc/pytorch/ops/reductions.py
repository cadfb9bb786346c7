"""Sums, extremes, moments and running totals."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch

from ..term import Operand, Term, where
from .table import Call, aten, axes_of, axis_of, lowers, prims

Dims = Sequence[int] | int | None


def reduce(name: str, call: Call, x: Term, dims: Dims = None, keepdim: bool = False) -> Term:
    return x.to(call.dtype).widened().reduce(name, axes_of(x, dims), keepdim)


lowers(aten.sum, prims.sum)(partial(reduce, "sum"))
lowers(aten.prod)(partial(reduce, "prod"))
lowers(aten.amax, aten.max.default)(partial(reduce, "reduce_max"))
lowers(aten.amin, aten.min.default)(partial(reduce, "reduce_min"))


@lowers(aten.mean)
def mean(call: Call, x: Term, dims: Dims = None, keepdim: bool = False) -> Term:
    """The mean of no elements is NaN, where dimc's is 0."""
    y, count = reduce("mean", call, x, dims, keepdim), x.count(axes_of(x, dims))
    return y if call.builder.proves(count >= 1) else where(y.like(count).eq(0), math.nan, y)


@lowers(aten.var_mean.correction)
def var_mean(call: Call, x: Term, dims: Dims, correction: Operand | None, keepdim: bool) -> tuple[Term, Term]:
    x, axes = x.widened(), axes_of(x, dims)
    centred = x - x.reduce("mean", axes, keepdim=True)
    freedom = (x.like(x.count(axes)) - (1 if correction is None else correction)).op("maximum", 0)
    return (centred * centred).sum(axes, keepdim) / freedom, mean(call, x.to(call.dtype), dims, keepdim)


@lowers(aten.var.correction)
def var(call: Call, x: Term, dims: Dims, correction: Operand | None, keepdim: bool) -> Term:
    return var_mean(call, x, dims, correction, keepdim)[0]


@lowers(aten.any)
def any_true(call: Call, x: Term, dims: Dims = None, keepdim: bool = False) -> Term:
    """Here alone, an empty list of axes reduces nothing."""
    return x.any([] if dims == [] else axes_of(x, dims), keepdim)


@lowers(aten.linalg_vector_norm)
def vector_norm(call: Call, x: Term, p: float, dims: Dims, keepdim: bool) -> Term:
    return p_norm(call.promote(x), p, axes_of(x, dims), keepdim)


def p_norm(x: Term, p: float, axes: Sequence[int], keepdim: bool = False) -> Term:
    if math.isinf(p):
        return abs(x).reduce("reduce_max" if p > 0 else "reduce_min", axes, keepdim)
    if p < 0 or not axes:
        return x.ne(0).to(x.dtype) if p == 0 else abs(x).op("pow", p).sum(axes, keepdim).op("pow", 1 / p)
    return x.op("lp_norm", axes=axes, keepdim=keepdim, p=float(p))


def position_of(name: str, call: Call, x: Term, dim: int | None, keepdim: bool) -> Term:
    x = x.flatten() if dim is None or x.rank == 0 else x
    return x.widened().op(name, axis=dim or 0).reshape(call.shape)


lowers(aten.argmax)(partial(position_of, "argmax"))
lowers(aten.argmin)(partial(position_of, "argmin"))


def extreme(name: str, call: Call, x: Term, dim: int, keepdim: bool) -> tuple[Term, Term]:
    return reduce(f"reduce_{name}", call, x, dim, keepdim), position_of(f"arg{name}", call, x, dim, keepdim)


lowers(aten.max.dim)(partial(extreme, "max"))
lowers(aten.min.dim)(partial(extreme, "min"))


def along(name: str, call: Call, x: Term, dim: int, half_to_float: bool = False) -> Term:
    return x.to(call.dtype).widened().at_least_1d().op(name, axis=dim).reshape(x.shape)


lowers(aten.cumsum)(partial(along, "cumsum"))
lowers(aten.cumprod)(partial(along, "cumprod"))
lowers(aten._softmax)(partial(along, "softmax"))
lowers(aten._log_softmax)(partial(along, "log_softmax"))


def scan(combine: Callable[[list[Term], list[Term]], list[Term]], terms: list[Term], axis: int) -> list[Term]:
    """Running results of `combine(earlier, later)`. Each round doubles the span that an element has seen."""
    builder, size = terms[0].builder, terms[0].shape[axis]
    position = builder.iota(size)
    for doubling in range(builder.bit_length(size)):
        source = (position - (1 << doubling)).op("maximum", 0)
        combined = combine([term.op("gather", source, axis=axis) for term in terms], terms)
        has_earlier = terms[0].positions(axis) >= 1 << doubling
        terms = [where(has_earlier, new, old) for new, old in zip(combined, terms, strict=True)]
    return terms


def running_extreme(largest: bool, call: Call, x: Term, dim: int) -> list[Term]:
    """Of equal elements the last counts, and NaN beats any number."""

    def combine(earlier: list[Term], later: list[Term]) -> list[Term]:
        wins = later[0].is_nan() | (later[0] >= earlier[0] if largest else later[0] <= earlier[0])
        return [where(wins, new, old) for new, old in zip(later, earlier, strict=True)]

    rows, axis = x.widened().at_least_1d(), axis_of(x, dim)
    return [y.reshape(x.shape) for y in scan(combine, [rows, rows.positions(axis).expand(rows.shape)], axis)]


lowers(aten.cummax)(partial(running_extreme, True))
lowers(aten.cummin)(partial(running_extreme, False))


@lowers(aten.logcumsumexp)
def logcumsumexp(call: Call, x: Term, dim: int) -> Term:
    def combine(earlier: list[Term], later: list[Term]) -> list[Term]:
        large, small = earlier[0].op("maximum", later[0]), earlier[0].op("minimum", later[0])
        return [where(large.op("is_inf"), large, large + (small - large).op("exp").op("log1p"))]

    return scan(combine, [x.to(torch.float64).at_least_1d()], axis_of(x, dim))[0].reshape(x.shape)


@lowers(aten.histc)
def histc(call: Call, x: Term, bins: int, low: float, high: float) -> Term:
    """Equal bounds stand for those of the data, and if those are equal too, they move apart by 1."""
    x = x.flatten().to(torch.float64 if x.dtype == torch.float64 else torch.float32)
    first, last = x.like(low), x.like(high)
    if low == high:
        first, last = x.reduce("reduce_min", [0]), x.reduce("reduce_max", [0])
        first, last = where(first.eq(last), first - 1, first), where(first.eq(last), last + 1, last)
    index = ((x - first) * bins / (last - first)).to(torch.int64).op("clip", 0, bins - 1)
    inside = ((x >= first) & (x <= last)).to(torch.int64)
    return call.builder.full([bins], 0, torch.int64).scatter([index], inside, "add")
