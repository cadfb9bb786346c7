"""Tensors that are made from sizes and numbers."""

from collections.abc import Sequence
from typing import Any

import torch

from ..term import Operand, Size, Term
from .table import Call, aten, lowers, prims


@lowers(aten.empty.memory_format, aten.empty_strided, aten.empty_permuted, aten.empty_like, aten.new_empty_strided)
@lowers(aten._efficientzerotensor, aten.zeros_like, prims.empty_strided)
def zeros(call: Call, *_: Any, **__: Any) -> Term:
    return call.builder.full(call.shape, 0, call.dtype)


@lowers(aten.full.default, aten.full_like, aten.fill)
def full(call: Call, template: Sequence[Size] | Term, value: Operand) -> Term:
    return call.builder.full(call.shape, value, call.dtype)


@lowers(aten.scalar_tensor)
def scalar_tensor(call: Call, value: Operand) -> Term:
    return call.builder.term(value, call.dtype)


@lowers(aten.arange.start_step)
def arange(call: Call, start: Operand, end: Operand, step: Operand) -> Term:
    """Floats are computed in f64, and rounded once."""
    steps = call.builder.iota(call.shape[0])
    if any(isinstance(bound, float | Term) for bound in (start, step)) and call.dtype.is_floating_point:
        steps = steps.to(torch.float64)
    return steps * step + start


@lowers(prims.iota)
def iota(call: Call, length: Size, start: Size, step: Size, requires_grad: bool) -> Term:
    return call.builder.iota(length) * step + start
