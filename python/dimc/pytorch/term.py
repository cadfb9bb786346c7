"""A value of a dimc graph with the methods of a tensor, so that a lowering reads like array code."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import torch

import dimc

if TYPE_CHECKING:
    from .builder import Builder

Size: TypeAlias = int | dimc.Dim

DTYPE_NAMES = {
    torch.bool: "bool",
    torch.bfloat16: "bf16",
    **{getattr(torch, f"float{bits}"): f"f{bits}" for bits in (16, 32, 64)},
    **{getattr(torch, f"int{bits}"): f"i{bits}" for bits in (8, 16, 32, 64)},
    **{getattr(torch, f"uint{bits}"): f"u{bits}" for bits in (8, 16, 32, 64)},
}
DTYPES_BY_NAME = {name: dtype for dtype, name in DTYPE_NAMES.items()}


def widened(dtype: torch.dtype) -> torch.dtype:
    """The type of the arithmetic. That of bools is done on integers, and any result but 0 is then true."""
    return {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.bool: torch.int32}.get(dtype, dtype)


def is_constant(size: Size, value: int) -> bool:
    return isinstance(size, int) and size == value


def operator(name: str, reflected: bool = False) -> Callable[[Term, Operand], Term]:
    def method(self: Term, other: Operand) -> Term:
        return self.like(other).op(name, self) if reflected else self.op(name, self.like(other))

    return method


class Term:
    """In `a + b` and its relatives, `b` may be a number or a size, and takes the element type of `a`."""

    def __init__(self, builder: Builder, dtype: torch.dtype, shape: Iterable[Size], make: Callable[[], dimc.Value]):
        """`make` is called at the first use. So a tensor of which only the shape is read need not become an input."""
        self.builder, self.dtype, self.shape, self._make = builder, dtype, tuple(shape), make

    @cached_property
    def value(self) -> dimc.Value:
        return self._make()

    @property
    def rank(self) -> int:
        return len(self.shape)

    def count(self, axes: Iterable[int] | None = None) -> Size:
        """The number of elements along the axes, or in all."""
        return product(self.shape if axes is None else [self.shape[axis] for axis in axes])

    def op(self, name: str, /, *others: Operand | None, **attributes: Any) -> Term:
        """The first result of an op of dimc's. A number among the other operands takes this element type."""
        operands = (other if other is None or isinstance(other, Term) else self.like(other) for other in others)
        return self.builder.apply(name, self, *operands, **attributes)[0]

    def like(self, operand: Operand) -> Term:
        return self.builder.term(operand, self.dtype)

    def to(self, dtype: torch.dtype) -> Term:
        return self if dtype == self.dtype else self.op("cast", to=dtype)

    def widened(self) -> Term:
        return self.to(widened(self.dtype))

    __add__, __radd__ = operator("add"), operator("add", True)
    __sub__, __rsub__ = operator("sub"), operator("sub", True)
    __mul__, __rmul__ = operator("mul"), operator("mul", True)
    __truediv__, __rtruediv__ = operator("div"), operator("div", True)
    __lt__, __gt__ = operator("less"), operator("less", True)
    __le__, __ge__ = operator("less_equal"), operator("less_equal", True)
    __and__, __or__ = operator("logical_and"), operator("logical_or")
    __matmul__, eq = operator("matmul"), operator("equal")

    def ne(self, other: Operand) -> Term:
        return ~self.eq(other)

    def __neg__(self) -> Term:
        return self.op("neg")

    def __abs__(self) -> Term:
        return self.op("abs")

    def __invert__(self) -> Term:
        return self.op("logical_not")

    def is_nan(self) -> Term:
        return self.ne(self)

    def reduce(self, name: str, axes: Iterable[int], keepdim: bool = False) -> Term:
        listed = list(axes)
        return self.op(name, axes=listed, keepdim=keepdim) if listed else self

    def sum(self, axes: Iterable[int], keepdim: bool = False) -> Term:
        return self.reduce("sum", axes, keepdim)

    def any(self, axes: Iterable[int], keepdim: bool = False) -> Term:
        return self.to(torch.bool).to(torch.float32).sum(axes, keepdim) > 0

    def reshape(self, shape: Iterable[Size]) -> Term:
        wanted = tuple(shape)
        return self if wanted == self.shape else self.op("reshape", shape=wanted)

    def expand(self, shape: Iterable[Size]) -> Term:
        """Leading axes of size 1 may be dropped, as in an assignment."""
        wanted = tuple(shape)
        x = self.reshape(self.shape[max(self.rank - len(wanted), 0) :])
        return x if wanted == x.shape else x.op("expand", shape=wanted)

    def flatten(self, start: int = 0, stop: int | None = None) -> Term:
        """Merges the axes from `start` up to, and without, `stop`."""
        stop = self.rank if stop is None else stop
        return self.reshape([*self.shape[:start], product(self.shape[start:stop]), *self.shape[stop:]])

    def unsqueeze(self, axis: int) -> Term:
        return self.reshape([*self.shape[:axis], 1, *self.shape[axis:]])

    def at_least_1d(self) -> Term:
        return self.reshape(self.shape or [1])

    def along(self, axis: int, rank: int) -> Term:
        """A vector, lined up with one axis of a tensor of that rank."""
        return self.reshape(self.shape[0] if i == axis else 1 for i in range(rank))

    def positions(self, axis: int) -> Term:
        """0, 1, ... along the axis, to broadcast against this tensor."""
        return self.builder.iota(self.shape[axis]).along(axis, self.rank)

    def permute(self, order: Iterable[int]) -> Term:
        listed = list(order)
        return self if listed == sorted(listed) else self.op("transpose", perm=listed)

    def _front_first(self, axes: Iterable[int]) -> list[int]:
        front = [axis % self.rank for axis in axes]
        return front + [axis for axis in range(self.rank) if axis not in front]

    def to_front(self, axes: Iterable[int]) -> Term:
        return self.permute(self._front_first(axes))

    def from_front(self, axes: Iterable[int]) -> Term:
        """The inverse of `to_front`."""
        return self.permute(inverse(self._front_first(axes)))

    def move(self, source: int, destination: int) -> Term:
        order = self._front_first([source])
        order.insert(destination % self.rank, order.pop(0))
        return self.permute(order)

    def slice(self, axis: int, start: Size, end: Size, step: Size = 1) -> Term:
        return self.op("slice", axes=[axis], starts=[start], ends=[end], steps=[step])

    def pick(self, axis: int, index: Size) -> Term:
        """One position, which may count from the end, without its axis."""
        start = self.builder.graph.simplify(dimc.select(index < 0, index + self.shape[axis], index))
        return self.slice(axis, start, start + 1).reshape([*self.shape[:axis], *self.shape[axis + 1 :]])

    def gather(self, coordinates: Sequence[Term]) -> Term:
        """x[a, b, ...] for indices into the first axes."""
        if len(coordinates) == 1:
            return self.op("gather", coordinates[0], axis=0)
        return self.op("gather_nd", tuples(coordinates))

    def scatter(self, coordinates: Sequence[Term], updates: Term, reduction: str = "none") -> Term:
        """A copy with x[a, b, ...] = updates."""
        index = tuples(coordinates)
        updates = updates.to(self.dtype).expand([*index.shape[:-1], *self.shape[len(coordinates) :]])
        return self.op("scatter_nd", index, updates, reduction=reduction)


Operand: TypeAlias = Term | bool | int | float | dimc.Dim | dimc.Predicate


def product(sizes: Iterable[Any]) -> Size:
    return math.prod(sizes)  # type: ignore[no-any-return]


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def where(condition: Term, a: Operand, b: Operand) -> Term:
    """At least one of `a` and `b` is a term, and the first gives the element type."""
    typed = next(side for side in (a, b) if isinstance(side, Term))
    return condition.op("where", typed.like(a), typed.like(b))


def concat(parts: Sequence[Term], axis: int) -> Term:
    kept = [part for part in parts if not is_constant(part.shape[axis], 0)] or parts[:1]
    return kept[0].op("concat", *kept[1:], axis=axis) if len(kept) > 1 else kept[0]


def broadcast(terms: Sequence[Term]) -> list[Term]:
    rank, simplify = max(term.rank for term in terms), terms[0].builder.graph.simplify
    shapes = [(1,) * (rank - term.rank) + term.shape for term in terms]
    shape = [simplify(reduce(dimc.broadcast, sizes)) for sizes in zip(*shapes, strict=True)]
    return [term.expand(shape) for term in terms]


def tuples(coordinates: Sequence[Term]) -> Term:
    """The coordinates side by side along a new last axis."""
    return concat([each.unsqueeze(each.rank) for each in broadcast(coordinates)], -1)
