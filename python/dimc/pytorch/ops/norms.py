"""The norms, which stay whole until dimc decomposes them. PyTorch decomposes their backward ops."""

from collections.abc import Sequence
from typing import Any

import torch

from ..term import Operand, Size, Term
from .table import Call, aten, lowers


def inverse_deviation(variance: Term, epsilon: float) -> Term:
    """Spelled as in dimc's rules, so that it merges with theirs."""
    return (variance + epsilon).op("pow", -0.5)


def parameters(x: Term, *terms: Term | None) -> list[Term | None]:
    return [None if term is None else term.to(x.widened().dtype) for term in terms]


def by_formula(x: Term, mean: Term, inverse: Term, weight: Term | None, bias: Term | None) -> Term:
    """For a negative epsilon, which PyTorch takes and dimc's norms refuse."""
    y = (x.widened() - mean) * inverse
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


@lowers(aten.native_layer_norm)
def layer_norm(
    call: Call, x: Term, row: Sequence[Size], weight: Term | None, bias: Term | None, epsilon: float
) -> list[Term]:
    y, mean, variance = call.builder.apply(
        "layer_norm", x, *parameters(x, weight, bias), begin_norm_axis=-len(row), epsilon=max(epsilon, 0.0)
    )
    mean, inverse = mean.reshape(call.shape_of(1)), inverse_deviation(variance, epsilon).reshape(call.shape_of(2))
    return [y if epsilon >= 0 else by_formula(x, mean, inverse, weight, bias), mean, inverse]


@lowers(aten.native_group_norm)
def group_norm(
    call: Call, x: Term, weight: Term | None, bias: Term | None, n: Size, c: Size, hw: Size, groups: int, epsilon: float
) -> list[Term]:
    y, mean, variance = call.builder.apply(
        "group_norm", x, *parameters(x, weight, bias), groups=groups, epsilon=max(epsilon, 0.0)
    )
    inverse = inverse_deviation(variance, epsilon)
    if epsilon < 0:
        statistics = (each.reshape([n, groups, 1, 1]) for each in (mean, inverse))
        affine = (each and each.reshape([groups, c // groups, 1]) for each in (weight, bias))
        y = by_formula(x.reshape([n, groups, c // groups, hw]), *statistics, *affine).reshape(x.shape)
    return [y, mean, inverse]


@lowers(aten._fused_rms_norm)
def rms_norm(call: Call, x: Term, row: Sequence[Size], weight: Term | None, epsilon: float | None) -> list[Term]:
    wide = x.widened()
    epsilon = torch.finfo(wide.dtype).eps if epsilon is None else epsilon
    y = x.op("rms_norm", *parameters(wide, weight), begin_norm_axis=-len(row), epsilon=epsilon)
    mean_square = (wide * wide).reduce("mean", range(x.rank - len(row), x.rank), keepdim=True)
    return [y, inverse_deviation(mean_square, epsilon)]


@lowers(aten._native_batch_norm_legit_no_training, aten._batch_norm_no_update)
def with_running_statistics(
    call: Call, x: Term, weight: Term | None, bias: Term | None, mean: Term, variance: Term, _: Operand, epsilon: float
) -> list[Term | None]:
    """On the CPU the saved statistics are empty."""
    y, _, _, *saved = call.builder.apply(
        "batch_norm", x, *parameters(x, mean, variance, weight, bias), use_global_stats=True, epsilon=epsilon
    )
    return [y, *(saved if call.builder.equal(call.shape_of(1)[0], x.shape[1]) else [])]


def with_batch_statistics(x: Term, weight: Term | None, bias: Term | None, epsilon: float) -> list[Term]:
    """y, the mean, the inverse deviation and the variance. With no momentum, the running statistics are the batch's."""
    zeros = x.builder.full([x.shape[1]], 0, x.widened().dtype)
    y, _, variance, mean, inverse = x.builder.apply(
        "batch_norm", x, zeros, zeros, *parameters(x, weight, bias), momentum=0.0, epsilon=epsilon
    )
    return [y, mean, inverse, variance]


@lowers(aten._native_batch_norm_legit.no_stats)
def without_statistics(
    call: Call, x: Term, weight: Term | None, bias: Term | None, training: bool, momentum: Operand, epsilon: float
) -> list[Term]:
    return with_batch_statistics(x, weight, bias, epsilon)[:3]


@lowers(aten._native_batch_norm_legit_functional)
def batch_norm(
    call: Call,
    x: Term,
    weight: Term | None,
    bias: Term | None,
    running_mean: Term,
    running_variance: Term,
    training: bool,
    momentum: Operand,
    epsilon: float,
) -> list[Term | None]:
    """PyTorch's running variance is the unbiased one, and its momentum is the weight of the batch."""
    if not training:
        results = with_running_statistics(call, x, weight, bias, running_mean, running_variance, momentum, epsilon)
        return [*[*results, None, None][:3], running_mean, running_variance]
    y, mean, inverse, variance = with_batch_statistics(x, weight, bias, epsilon)
    samples, share = mean.like(x.count([0, *range(2, x.rank)])), mean.like(momentum)
    unbiased = variance * (samples / (samples - 1))
    moved = [(1 - share) * old + share * new for old, new in ((running_mean, mean), (running_variance, unbiased))]
    return [y, mean, inverse, *moved]


@lowers(aten._batch_norm_with_update_functional)
def batch_norm_with_update(call: Call, *arguments: Any) -> list[Term | None]:
    """The fourth result is a workspace for cuDNN."""
    x, weight, bias, running_mean, running_variance, momentum, epsilon = arguments
    results = batch_norm(call, x, weight, bias, running_mean, running_variance, True, momentum, epsilon)
    return [*results[:3], None, *results[3:]]
