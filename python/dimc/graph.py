"""Building a model op by op."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from . import _core, attributes
from ._context import Context
from .dims import Claim, Dim, Facts, Size, SizeLike, empty_facts
from .errors import Error
from .model import Model, from_files
from .tensors import DTYPES, as_array, convert, dtype_name, is_dlpack
from .values import Value

_NUMBERS = (bool, int, float, np.number, np.bool_)


class _Ops:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __getattr__(self, name: str) -> Callable[..., Value]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._graph.apply, name)


class Graph(Model):
    """A model that is being built. Each op is typed at once, and one that fails leaves the graph as it was.

    >>> graph = Graph()
    >>> x = graph.input("x", "f32", ["N", 8])
    >>> graph.output("y", graph.op.softmax(2 * x, axis=1))
    """

    def __init__(self, name: str = "main", *, beside: Model | None = None) -> None:
        """A graph that will be the function of a call, a branch or a loop is made `beside` the one that holds it."""
        context = Context() if beside is None else beside._facts.context
        self._facts = empty_facts(context, name)

    def _type(self, dtype: Any, shape: Iterable[SizeLike]) -> tuple[int, list[int]]:
        if isinstance(shape, str):
            raise TypeError("a shape is a list of ints, dims or their texts")
        return DTYPES.index(dtype_name(dtype)), [self._facts.dim_handle(size) for size in shape]

    def _check_open(self) -> None:
        if self._facts.graph in self._facts.context.busy:
            raise Error("a rule may add only to the graph that it is given")

    def _build(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._facts.context.locked():
            self._check_open()
            return self._facts.call(function, *arguments)

    def _constrain(self, claim: Claim, kind: str, reason: str | None = None) -> None:
        with self._facts.context.locked():
            self._check_open()
            self._facts.constrain(claim, kind, reason)

    def _add(self, function: Callable[..., int], *arguments: Any) -> Value:
        return Value(self, self._build(function, *arguments))

    def _own(self, value: Value) -> int:
        if not isinstance(value, Value):
            raise TypeError(f"expected a value of this graph, not {type(value).__name__}")
        if value.graph._facts.graph != self._facts.graph:
            raise Error("a value comes from another graph")
        return value._handle

    def input(self, name: str, dtype: Any, shape: Iterable[SizeLike]) -> Value:
        """Adds an input. A size is an int, a dim, or its text, such as "N" or "2*N + 1"."""
        return self._add(_core.input, name, self._type(dtype, shape))

    def scalar(self, name: str, signed: bool = True) -> Size:
        """Adds an input for one Python int, and returns it as a dim, which shapes and constraints may use."""
        if signed:
            return self._facts.size(self._build(_core.input_scalar, name))
        return self.input(name, "bool", [0, self.fresh_symbol()]).shape[1]

    def dim_of(self, value: Value) -> Size:
        """The one integer in a tensor, of either sign, as a dim. Unless it follows from sizes, it depends on data."""
        return self._facts.size(self._build(_core.dim_of_value, self._own(value)))

    def output(self, name: str, value: Value) -> None:
        """Adds an output."""
        self._build(_core.output, name, self._own(value))

    def update(self, input: Value, value: Value) -> None:
        """Gives the caller a new value for an input when the function returns."""
        self._build(_core.update, self._own(input), self._own(value))

    def name(self, name: str, value: Value) -> Value:
        """Names a value for printing, reports and gradients, and returns it."""
        self._build(_core.name, name, self._own(value))
        return value

    def constant(self, data: Any, dtype: Any = None, *, borrow: bool = False) -> Value:
        """A copy of an array, a DLPack tensor or numbers, converted to `dtype` if that is given.

        With `borrow` there is no copy, and the data must not change while this graph or anything from it is in use.
        """
        name = None if dtype is None else dtype_name(dtype)
        tensor = convert(as_array(data, name) if name and not is_dlpack(data) else data, name)
        if borrow:
            self._facts.context.kept.append(tensor)
        value = self._add(_core.constant, tensor, bool(borrow))
        return value if name in (None, value.dtype) else self.apply("cast", value, to=name)

    def full(self, shape: Iterable[SizeLike], value: float | np.generic | Dim, dtype: Any = "f32") -> Value:
        """A constant with one value in every element. The shape and the value may be symbolic."""
        name, sizes = dtype_name(dtype), list(shape)
        if isinstance(value, Dim):
            scalar = self._add(_core.constant_dim, self._facts.dim_handle(value))
            scalar = scalar if name == "i64" else self.apply("cast", scalar, to=name)
            return self.apply("expand", scalar, shape=sizes) if sizes else scalar
        element = as_array(value, name)
        if element.ndim:
            raise TypeError("a filled constant takes one number")
        return self._add(_core.constant_repeated, self._type(name, sizes), convert(element, name))

    def dims(self, sizes: Iterable[SizeLike]) -> Value:
        """The i64 vector of these dims."""
        return self._add(_core.constant_dims, [self._facts.dim_handle(size) for size in sizes])

    def fresh_symbol(self) -> Dim:
        """A new symbol. In a shape rule, it is a size that depends on data."""
        return Dim(str(self._facts.size(self._build(_core.dim_symbol, None))))

    def declare(self, claim: Claim) -> None:
        """Adds a constraint as the author's own, as `where` does in `.ir`."""
        self._constrain(claim, "declared")

    def require(self, claim: Claim, reason: str | None = None) -> None:
        """Adds a constraint without which an op fails."""
        self._constrain(claim, "required", reason)

    def assume(self, claim: Claim, reason: str | None = None) -> None:
        """Adds a constraint without which an op's rank or meaning would change."""
        self._constrain(claim, "assumed", reason)

    def _asked(self) -> Facts:
        """A builder asks often, and the dims that it asks about are about to join the graph anyway."""
        return self._facts

    def set_origin(self, label: str | None, line: int = 0) -> None:
        """Labels the ops and constraints that are built from now on, for errors and reports."""
        context = self._facts.context
        context.call(_core.context_set_origin, context.handle, label, line)

    def _operand(self, operand: Any, others: tuple[Any, ...]) -> int | None:
        if operand is None or isinstance(operand, Value):
            return None if operand is None else self._own(operand)
        if not isinstance(operand, (*_NUMBERS, Dim)):
            return self.constant(operand)._handle
        dtypes = sorted((other.dtype for other in others if isinstance(other, Value)), key=lambda name: name == "bool")
        plain = "bool" if isinstance(operand, bool) else "f32" if isinstance(operand, float) else "i64"
        is_flag = plain == "bool" or dtypes[:1] == ["bool"]
        return self.full((), operand, plain if is_flag or not dtypes else dtypes[0])._handle

    def _attribute(self, value: Any) -> Any:
        """A function from another context travels through its text."""
        if isinstance(value, Model) and value._facts.context is not self._facts.context:
            return from_files(value._files(), context=self._facts.context)
        return value

    def _encoded(self, operands: tuple[Any, ...], attrs: dict[str, Any], function: Callable[..., Any]) -> Any:
        """Calls the function while the attributes' graphs are alive."""
        handles = [self._operand(operand, operands) for operand in operands]
        given = {name: self._attribute(value) for name, value in attrs.items() if value is not None}
        return function(handles, [attributes.encode(self._facts, name, value) for name, value in given.items()])

    def apply(self, op: str, /, *operands: Any, **attrs: Any) -> Value:
        """Applies an op by its name in `dimc.ops()`, and returns its first result.

        An operand is a value, an array, None for an absent one, or a number or a dim, which gets the element type of
        the first value that is not bool. An attribute that is None keeps its default.
        """
        return self._encoded(operands, attrs, lambda *encoded: self._add(_core.apply, op, *encoded, False))

    def can_apply(self, op: str, /, *operands: Any, **attrs: Any) -> bool:
        """Whether `apply` would succeed. It adds no constraint to the graph."""
        return self._encoded(operands, attrs, lambda *encoded: self._build(_core.apply, op, *encoded, True)) == 0

    def kernel(self, function: Callable[..., Any], operands: Iterable[Any], types: Iterable[Any]) -> tuple[Value, ...]:
        """Adds a step that calls `function(*arrays)` in each run. `types` has (dtype, shape) for each of its results.

        Such a graph runs, but cannot be saved and loaded again. `define_op` gives a kernel a name that files can use.
        """
        from ._callbacks import define_step

        values = tuple(operands)
        return self.apply_all(define_step(self._facts.context, function, len(values), list(types)), *values)

    def apply_all(self, op: str, /, *operands: Any, **attrs: Any) -> tuple[Value, ...]:
        """As `apply`, and returns all results."""
        return self.apply(op, *operands, **attrs).node.results

    @property
    def op(self) -> _Ops:
        """`graph.op.relu(x)` is `graph.apply("relu", x)`."""
        return _Ops(self)
