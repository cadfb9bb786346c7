"""The values and the nodes of a graph."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, attributes
from ._context import listed
from .dims import Dim, Size
from .tensors import DTYPES, TensorType, byte_count, unpack

if TYPE_CHECKING:
    from .model import Model

NODE_KINDS = ("composite", "input", "constant", "pointwise", "reduction", "primitive")


def _operator(op: str, reflected: bool = False) -> Any:
    def method(self: Value, *others: Any) -> Value:
        if not hasattr(self.graph, "apply"):
            raise TypeError("a loaded model cannot be added to; use Model.rewrite")
        return self.graph.apply(op, *((*others, self) if reflected else (self, *others)))

    return method


class _Part:
    """Something that a graph holds, and that lasts with it."""

    __slots__ = ("graph", "_handle")

    def __init__(self, graph: Model, handle: int) -> None:
        self.graph, self._handle = graph, handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Part) and self._handle == other._handle

    def __hash__(self) -> int:
        return self._handle

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied without its model")

    def _read(self, function: Any, *arguments: Any) -> Any:
        return self.graph._facts.read(function, self._handle, *arguments)


class Value(_Part):
    """A tensor in a graph. `+ - * / ** @ < <= > >= & | ^ ~` and `abs` add ops; `==` asks for the same value."""

    __slots__ = ("_type",)
    __array_ufunc__ = None

    @property
    def type(self) -> TensorType:
        """Its element type and shape."""
        if not hasattr(self, "_type"):
            dtype, dims = self._read(_core.value_type)
            self._type = TensorType(DTYPES[dtype], tuple(map(self.graph._facts.size, dims)))
        return self._type

    @property
    def dtype(self) -> str:
        """Its element type, such as "f32"."""
        return self.type.dtype

    @property
    def shape(self) -> tuple[Size, ...]:
        """Its sizes, as ints and dims."""
        return self.type.shape

    @property
    def ndim(self) -> int:
        """Its rank."""
        return len(self.type.shape)

    @property
    def name(self) -> str | None:
        """Its name, if it has one."""
        return self._read(_core.value_name)

    @property
    def node(self) -> Node:
        """The node that gives it."""
        return Node(self.graph, self._read(_core.value_node))

    @property
    def data(self) -> np.ndarray | None:
        """Its elements, if they are known before a run. One value that fills a symbolic shape has rank 0."""
        dtype, shape = self.type
        fixed = tuple(size for size in shape if isinstance(size, int))
        found = self._read(_core.value_data, byte_count(dtype, 1), min(byte_count(dtype, math.prod(fixed)), 2**62))
        if found is None:
            return None
        data, is_filled = found
        if not is_filled:
            return unpack(data, dtype, fixed)
        return np.broadcast_to(unpack(data, dtype, ()), fixed if len(fixed) == len(shape) else ())

    @property
    def elements(self) -> tuple[Size, ...] | None:
        """The elements of an integer tensor as dims, row-major, if they are known so."""
        dims = self._read(_core.value_elements)
        return None if dims is None else tuple(map(self.graph._facts.size, dims))

    def __repr__(self) -> str:
        return f"%{self.name or self.node.op}: {self.type}"

    def __bool__(self) -> bool:
        raise TypeError("a value has no truth until the graph runs; use the op `where` or `if`")

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __and__, __rand__ = _operator("logical_and"), _operator("logical_and", True)
    __or__, __ror__ = _operator("logical_or"), _operator("logical_or", True)
    __xor__, __rxor__ = _operator("logical_xor"), _operator("logical_xor", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __neg__, __abs__, __invert__ = _operator("neg"), _operator("abs"), _operator("logical_not")


class Node(_Part):
    """One application of an op."""

    __slots__ = ()

    @property
    def op(self) -> str:
        """The name of its op."""
        return self._read(_core.node_op)

    @property
    def kind(self) -> str:
        """One of "input", "constant", "composite", "pointwise", "reduction", and "primitive" for the other ones."""
        return NODE_KINDS[self._read(_core.node_kind_of)]

    @property
    def operands(self) -> tuple[Value | None, ...]:
        """Its operands, with None for an absent one."""
        return tuple(handle and Value(self.graph, handle) for handle in self._read(_core.node_operands) or ())

    @property
    def results(self) -> tuple[Value, ...]:
        """Its results."""
        return tuple(Value(self.graph, handle) for handle in self._read(_core.node_results) or ())

    @property
    def symbols(self) -> tuple[Dim, ...]:
        """The data-dependent symbols that it gives a value."""
        return tuple(Dim(str(self.graph._facts.size(handle))) for handle in self._read(_core.node_symbols) or ())

    @property
    def attrs(self) -> dict[str, Any]:
        """Its attributes, with the defaults filled in."""
        found = self._read(lambda node: list(listed(_core.node_attr_at, node)))
        return {name: attributes.decode(self.graph, kind, value) for name, kind, value in found}

    def __repr__(self) -> str:
        return f"<{self.op} giving {', '.join(map(repr, self.results))}>"
