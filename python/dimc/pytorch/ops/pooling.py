"""Poolings over one to three axes. PyTorch's take an input with or without a batch axis."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from ..gradient import pullback
from ..term import Size, Term, where
from .table import Call, aten, lowers, per_axis

Sizes = Sequence[Size]


def batched(axes: int, x: Term, pool: Callable[[Term], Term]) -> Term:
    if x.rank == axes + 2:
        return pool(x)
    y = pool(x.unsqueeze(0))
    return y.reshape(y.shape[1:])


def window_of(axes: int, kernel: Sizes, stride: Sizes, padding: Sizes) -> dict[str, Any]:
    margin = per_axis(padding, axes)
    return {
        "window": per_axis(kernel, axes),
        "strides": per_axis(stride or kernel, axes),
        "low": margin,
        "high": margin,
    }


def max_pool(
    axes: int, call: Call, x: Term, kernel: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes, ceil_mode: bool
) -> list[Term]:
    """PyTorch's indices count within one channel's image."""
    window = window_of(axes, kernel, stride, padding) | {"dilations": per_axis(dilation, axes), "ceil_mode": ceil_mode}
    indices = batched(axes, x, lambda x: x.op("max_pool_indices", **window))
    return [batched(axes, x, lambda x: x.op("max_pool", **window)), indices.op("rem", math.prod(x.shape[-axes:]))]


def route_to_maxima(axes: int, call: Call, grad: Term, x: Term, *options: Any) -> Term:
    """The backward op of each max pooling, whose last argument holds the indices."""
    first = x.rank - axes
    images = call.builder.full([*x.shape[:first], math.prod(x.shape[first:])], 0, grad.widened().dtype)
    indices, updates = options[-1].flatten(first), grad.widened().flatten(first)
    return images.op("scatter_elements", indices, updates, axis=first, reduction="add").reshape(x.shape)


def average(
    axes: int,
    shape: Sizes,
    x: Term,
    kernel: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_padding: bool,
    divisor: int | None,
) -> Term:
    window = window_of(axes, kernel, stride, padding)
    if divisor is None:
        return batched(axes, x, lambda x: x.op("avg_pool", ceil_mode=ceil_mode, count_padding=count_padding, **window))
    along = zip(shape[-axes:], x.shape[-axes:], window["strides"], window["window"], window["low"], strict=True)
    window["high"] = [x.builder.maximum((n - 1) * step + taps - low - size, 0) for n, size, step, taps, low in along]
    return batched(axes, x.widened(), lambda x: x.op("window_sum", **window)) / divisor


def avg_pool(axes: int, call: Call, x: Term, *options: Any) -> Term:
    return average(axes, call.shape, x, *options)


def avg_pool_backward(axes: int, call: Call, grad: Term, x: Term, *options: Any) -> Term:
    return pullback(lambda x: average(axes, grad.shape, x, *options), [x], grad)[0]


def average_bins(axes: int, x: Term, bins: Sizes) -> Term:
    return batched(axes, x, lambda x: x.op("adaptive_avg_pool", sizes=bins[-axes:]))


def adaptive_avg_pool(axes: int, call: Call, x: Term, bins: Sizes) -> Term:
    return average_bins(axes, x, call.shape)


def adaptive_avg_pool_backward(axes: int, call: Call, grad: Term, x: Term) -> Term:
    return pullback(lambda x: average_bins(axes, x, grad.shape), [x], grad)[0]


def adaptive_max_pool(axes: int, call: Call, x: Term, bins: Sizes) -> list[Term]:
    """One axis after another, from the last, so the index is that of the first maximum in row-major order."""
    builder, image = call.builder, x.shape[-axes:]
    indices = builder.iota(math.prod(image)).reshape(image).expand(x.shape)
    for axis in reversed(range(x.rank - axes, x.rank)):
        size, count = x.shape[axis], call.shape[axis]
        scaled = builder.iota(count).unsqueeze(1) * size
        start, last = scaled.op("div", count), (scaled + (size - 1)).op("div", count)
        taps = (start + builder.iota((size + count - 1) // count + 1)).op("minimum", last)
        seen, places = x.op("gather", taps, axis=axis), indices.op("gather", taps, axis=axis)
        wins = seen.eq(seen.reduce("reduce_max", [axis + 1], keepdim=True)) | seen.is_nan()
        x = seen.reduce("reduce_max", [axis + 1])
        indices = where(wins, places, torch.iinfo(torch.int64).max).reduce("reduce_min", [axis + 1])
    return [x, indices]


for axes in (2, 3):
    for pattern, lowering in (
        ("max_pool{}d_with_indices", max_pool),
        ("max_pool{}d_with_indices_backward", route_to_maxima),
        ("avg_pool{}d", avg_pool),
        ("avg_pool{}d_backward", avg_pool_backward),
        ("_adaptive_avg_pool{}d", adaptive_avg_pool),
        ("_adaptive_avg_pool{}d_backward", adaptive_avg_pool_backward),
        ("adaptive_max_pool{}d", adaptive_max_pool),
        ("adaptive_max_pool{}d_backward", route_to_maxima),
    ):
        lowers(getattr(aten, pattern.format(axes)))(partial(lowering, axes))
