"""Copies, joins and padding, and the functional forms of writing through a view."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..gradient import pullback
from ..term import Operand, Size, Term, concat, is_constant
from .table import Call, aten, axis_of, lowers, prims
from .views import END, diagonal_coordinates, slice_axis


@lowers(aten.clone, aten._to_copy, aten.lift_fresh_copy, aten._conj_physical, prims.convert_element_type)
def clone(call: Call, x: Term, *_: Any) -> Term:
    return x


@lowers(aten.copy.default)
def copy(call: Call, x: Term, source: Term, non_blocking: bool) -> Term:
    return source.expand(x.shape)


@lowers(aten.cat.default)
def cat(call: Call, parts: Sequence[Term], dim: int) -> Term:
    """An empty vector may stand among tensors of any rank."""
    return concat([part.to(call.dtype) for part in parts if part.rank == len(call.shape)], dim)


@lowers(aten.flip, prims.rev)
def flip(call: Call, x: Term, dims: Sequence[int]) -> Term:
    for dim in dims if x.rank else ():
        x = x.slice(dim, -1, -END, -1)
    return x


@lowers(aten.repeat)
def repeat(call: Call, x: Term, repeats: Sequence[Size]) -> Term:
    shape = [1] * (len(repeats) - x.rank) + list(x.shape)
    x = x.reshape(shape)
    for axis, times in enumerate(repeats):
        if not is_constant(times, 1):
            before, after = x.shape[:axis], x.shape[axis + 1 :]
            x = x.unsqueeze(axis).expand([*before, times, shape[axis], *after]).flatten(axis, axis + 2)
    return x


def margins(rank: int, padding: Sequence[Size]) -> dict[str, list[Size]]:
    """PyTorch lists a pair of amounts for each axis, from the last one back."""
    untouched: list[Size] = [0] * (rank - len(padding) // 2)
    return {"low": untouched + list(padding[0::2])[::-1], "high": untouched + list(padding[1::2])[::-1]}


@lowers(aten.constant_pad_nd)
def constant_pad(call: Call, x: Term, padding: Sequence[Size], value: Operand) -> Term:
    return x.op("pad", value, **margins(x.rank, padding)) if padding else x


def border_pad(mode: str, x: Term, padding: Sequence[Size]) -> Term:
    """Pads first and crops afterwards, so a border may be taken from elements that a negative amount cuts off."""
    grown = [x.builder.maximum(amount, 0) for amount in padding]
    x = x.op("border_pad", mode=mode, **margins(x.rank, grown))
    cut = [amount - part for amount, part in zip(padding, grown, strict=True)]
    return x if all(is_constant(amount, 0) for amount in cut) else x.op("pad", 0, **margins(x.rank, cut))


def border_forward(mode: str, call: Call, x: Term, padding: Sequence[Size]) -> Term:
    return border_pad(mode, x, padding)


def border_backward(mode: str, call: Call, grad: Term, x: Term, padding: Sequence[Size]) -> Term:
    return pullback(lambda x: border_pad(mode, x, padding), [x], grad)[0]


for kind, mode in (("reflection", "reflect"), ("replication", "edge")):
    for axes in (1, 2, 3):
        lowers(getattr(aten, f"{kind}_pad{axes}d"))(partial(border_forward, mode))
        lowers(getattr(aten, f"{kind}_pad{axes}d_backward"))(partial(border_backward, mode))


@lowers(aten.slice_scatter)
def slice_scatter(
    call: Call, x: Term, source: Term, dim: int, start: Size | None, end: Size | None, step: Size
) -> Term:
    axis, source = axis_of(x, dim), source.to(x.dtype)
    if not is_constant(step, 1):
        index = slice_axis(call, call.builder.iota(x.shape[axis]), 0, start, end, step)
        return x.to_front([axis]).scatter([index], source.to_front([axis])).from_front([axis])
    before = x.slice(axis, 0, 0 if start is None else start)
    after = x.slice(axis, before.shape[axis] + source.shape[axis], END)
    return concat([before, source, after], axis)


@lowers(aten.select_scatter)
def select_scatter(call: Call, x: Term, source: Term, dim: int, index: Size) -> Term:
    return slice_scatter(call, x, source.unsqueeze(axis_of(x, dim)), dim, index, None, 1)


@lowers(aten.diagonal_scatter)
def diagonal_scatter(call: Call, x: Term, source: Term, offset: int, dim1: int, dim2: int) -> Term:
    axes = [axis_of(x, dim1), axis_of(x, dim2)]
    coordinates = diagonal_coordinates(x, offset, source.shape[-1])
    return x.to_front(axes).scatter(coordinates, source.move(-1, 0)).from_front(axes)
