"""Random tensors. Each run takes one seed from PyTorch's generator, and dimc's own generator makes the elements."""

from typing import Any

import torch

from ..term import Operand, Size, Term, where
from .table import Call, aten, lowers


def unit(call: Call, dtype: torch.dtype) -> Term:
    """From 0 up to, and without, 1."""
    return call.builder.apply("random_uniform", shape=call.shape, dtype=dtype)[0]


@lowers(aten.rand, aten.rand_like)
def rand(call: Call, *_: Any) -> Term:
    return unit(call, call.dtype)


@lowers(aten.randn, aten.randn_like)
def randn(call: Call, *_: Any) -> Term:
    return call.builder.apply("random_normal", shape=call.shape, dtype=call.dtype)[0]


@lowers(aten.uniform)
def uniform(call: Call, x: Term, low: Operand, high: Operand) -> Term:
    start = call.promote(low)
    y = (start + unit(call, start.dtype) * (call.promote(high) - start)).to(call.dtype)
    return where(y < high, y, low)


@lowers(aten.normal.Tensor_Tensor, aten.normal.Tensor_float, aten.normal.float_Tensor, aten.normal.float_float)
def normal(call: Call, mean: Operand, deviation: Operand, *_: Any) -> Term:
    if isinstance(deviation, Term):
        call.builder.forbid(deviation < 0, "normal expects all elements of std >= 0.0")
    return randn(call).widened() * deviation + mean


@lowers(aten.normal_functional)
def normal_like(call: Call, x: Term, mean: Operand, deviation: Operand) -> Term:
    return normal(call, mean, deviation)


@lowers(aten.randint.low)
def randint(call: Call, low: Size, high: Size, *_: Any) -> Term:
    """A remainder of 62 random bits, which come in two halves, since an f64 holds only 53."""
    upper, lower = ((unit(call, torch.float64) * 2**31).to(torch.int64) for _ in range(2))
    return (upper * 2**31 + lower).op("rem", high - low) + low


@lowers(aten.randint.default)
def randint_below(call: Call, high: Size, *_: Any) -> Term:
    return randint(call, 0, high)


@lowers(aten.randint_like.default, aten.randint_like.low_dtype)
def randint_like(call: Call, x: Term, *bounds: Size) -> Term:
    return randint(call, *(0, *bounds)[-2:])


@lowers(aten.randperm)
def randperm(call: Call, count: Size) -> Term:
    return unit(call, torch.float64).op("argsort", axis=0)


@lowers(aten.bernoulli)
def bernoulli(call: Call, x: Term, p: Operand | None = None) -> Term:
    return unit(call, torch.float64 if x.dtype == torch.float64 else torch.float32) < (x if p is None else p)


@lowers(aten.native_dropout)
def dropout(call: Call, x: Term, p: Operand, train: bool | None) -> list[Term]:
    """A product with the mask, as in PyTorch, so that NaN stays NaN."""
    if train is False:
        return [x, call.builder.full(x.shape, True, torch.bool)]
    x = x.widened()
    kept, share = unit(call, x.dtype) >= p, 1 - x.like(p)
    return [x * where(kept, 1 / share, 0), kept]


@lowers(aten.multinomial)
def multinomial(call: Call, weights: Term, samples: Size, replacement: bool) -> Term:
    is_weight = (weights >= 0) & ~weights.op("is_inf")
    call.builder.forbid(~is_weight, "probability tensor contains either `inf`, `nan` or element < 0")
    call.builder.forbid(
        ~weights.any([weights.rank - 1]), "invalid multinomial distribution (sum of probabilities <= 0)"
    )
    return weights.op("multinomial", samples=samples, replacement=replacement)
