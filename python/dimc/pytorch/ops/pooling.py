"""Average poolings over one to three axes. PyTorch's take an input with or without a batch axis."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from ..gradient import pullback
from ..term import Size, Term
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
    return average(axes, call.shape, x if x.dtype.is_floating_point else x.to(torch.float64), *options)


def avg_pool_backward(axes: int, call: Call, grad: Term, x: Term, *options: Any) -> Term:
    return pullback(lambda x: average(axes, grad.shape, x, *options), [x], grad)[0]


def average_bins(axes: int, x: Term, bins: Sizes) -> Term:
    return batched(axes, x, lambda x: x.op("adaptive_avg_pool", sizes=bins[-axes:]))


def adaptive_avg_pool(axes: int, call: Call, x: Term, bins: Sizes) -> Term:
    return average_bins(axes, x, call.shape)


def adaptive_avg_pool_backward(axes: int, call: Call, grad: Term, x: Term) -> Term:
    return pullback(lambda x: average_bins(axes, x, grad.shape), [x], grad)[0]


for axes in (2, 3):
    for pattern, lowering in (
        ("avg_pool{}d", avg_pool),
        ("avg_pool{}d_backward", avg_pool_backward),
        ("_adaptive_avg_pool{}d", adaptive_avg_pool),
        ("_adaptive_avg_pool{}d_backward", adaptive_avg_pool_backward),
    ):
        lowers(getattr(aten, pattern.format(axes)))(partial(lowering, axes))
