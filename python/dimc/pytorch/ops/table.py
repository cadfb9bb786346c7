"""What a lowering is: a function that builds one ATen op from dimc's.

    @lowers(aten.hardtanh.default)
    def hardtanh(call: Call, x: Term, low: Operand, high: Operand) -> Term:
        return x.op("clip", low, high)

It gets the op's arguments as the schema lists them, with the defaults filled in. A tensor is a `Term`, and a symbolic
integer a `Dim`. Options that only describe the result, such as `dtype`, are left out, since `call` has the result's
type. What it returns is cast to that type. It raises `dimc.Unsupported` to leave the op to PyTorch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch.utils._pytree import tree_leaves

from ..builder import Builder
from ..term import Operand, Size, Term, widened

aten: Any = torch.ops.aten
prims: Any = torch.ops.prims

Lowering = Callable[..., Any]
F = TypeVar("F", bound=Lowering)

LOWERINGS: dict[Any, Lowering] = {}


@dataclass
class Call:
    """One node of an FX graph, as its lowering sees it."""

    builder: Builder
    node: torch.fx.Node
    translate: Callable[[Builder, torch.fx.GraphModule, Sequence[Any]], list[Term]]  # builds a branch or a body

    @cached_property
    def results(self) -> list[Any]:
        """The fake tensors that PyTorch traced as the results."""
        return tree_leaves(self.node.meta["val"])

    @property
    def dtype(self) -> torch.dtype:
        """The element type of the first result."""
        return self.results[0].dtype  # type: ignore[no-any-return]

    @property
    def shape(self) -> tuple[Size, ...]:
        """The shape of the first result."""
        return self.shape_of(0)

    def shape_of(self, result: int) -> tuple[Size, ...]:
        return self.builder.sizes.shape(self.results[result])

    def promote(self, x: Operand) -> Term:
        """An operand in the type in which PyTorch computes the result. A scalar is not rounded to f16 on the way."""
        if isinstance(x, Term) and x.rank > 0:
            x = x.to(self.dtype)
        return self.builder.term(x, widened(self.dtype))


def lowers(*ops: Any) -> Callable[[F], F]:
    """Enters a lowering for each op. A name without an overload stands for all those that write to no argument."""

    def enter(lowering: F) -> F:
        for op in ops:
            if isinstance(op, torch._ops.OpOverloadPacket):
                overloads = (getattr(op, name) for name in op.overloads())
                LOWERINGS.update({each: lowering for each in overloads if is_functional_kernel(each)})
            else:
                LOWERINGS[op] = lowering
        return lowering

    return enter


def is_functional_kernel(op: Any) -> bool:
    """False also for TorchScript's overloads on plain numbers, which the dispatcher does not know."""
    return not op._schema.is_mutable and torch._C._dispatch_has_kernel(op.name())


def axis_of(x: Term, dim: int) -> int:
    """A `dim` argument as an axis from 0 up. PyTorch lets a scalar have one axis."""
    return dim % max(x.rank, 1)


def axes_of(x: Term, dims: Sequence[int] | int | None) -> list[int]:
    """The axes of a reduction, where None and an empty list both stand for all."""
    listed = [dims] if isinstance(dims, int) else dims
    return sorted(dim % x.rank for dim in listed) if listed and x.rank else list(range(x.rank))


def per_axis(values: Sequence[Size], count: int) -> list[Size]:
    """A list such as a stride, in which one value stands for all axes."""
    return list(values) * count if len(values) == 1 else list(values)
