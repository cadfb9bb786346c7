"""PyTorch's symbolic numbers in a dimc graph: integers become dims, conditions predicates, and floats scalars."""

from __future__ import annotations

import operator
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import TYPE_CHECKING, Any

import sympy
import torch
from torch.utils._sympy.value_ranges import bound_sympy

import dimc

from .term import Size, Term

if TYPE_CHECKING:
    from .builder import Builder

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def folded(combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *operands: reduce(combine, operands)


# By the name of the expression's class, in SymPy or in torch.utils._sympy.functions.
INTEGER_FORMS: dict[str, Callable[..., Any]] = {
    "Add": folded(operator.add),
    "Mul": folded(operator.mul),
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "ModularIndexing": lambda a, divisor, modulus: a // divisor % modulus,
    "Max": dimc.maximum,
    "Min": dimc.minimum,
    "Abs": lambda a: dimc.maximum(a, -a),
    "Identity": lambda a: a,
}
ROUNDINGS: dict[str, Callable[[Any, Any], Any]] = {
    "FloorToInt": operator.floordiv,
    "CeilToInt": lambda a, b: -(-a // b),
    "TruncToInt": lambda a, b: dimc.select(a * b >= 0, a // b, -(-a // b)),
}
FLOAT_FORMS = {
    "Add": "add",
    "Mul": "mul",
    "Pow": "pow",
    "FloatPow": "pow",
    "IntTrueDiv": "div",
    "FloatTrueDiv": "div",
    "Max": "maximum",
    "Min": "minimum",
    "ToFloat": "identity",
    **{f"OpaqueUnaryFn_{name}": name for name in ("sqrt", "exp", "log", "sin", "cos", "tanh")},
}


def expression(number: Any) -> Any:
    return number.node.expr if isinstance(number, SYMBOLIC) else sympy.sympify(number)


@dataclass
class Symbols:
    """The symbols that have a value before the graph runs, and what the graph has asked of them."""

    available: Collection[sympy.Symbol]
    ranges: dict[sympy.Symbol, Any]
    has_host: bool  # Python can compute what a dim cannot express, and pass it in
    names: dict[sympy.Symbol, str] = field(default_factory=dict)
    dims: dict[Any, Size] = field(default_factory=dict)  # by expression, each a symbol of dimc's
    floats: dict[Any, str] = field(default_factory=dict)  # by expression, each the name of an input


class Sizes:
    def __init__(self, builder: Builder, symbols: Symbols, outer: Sizes | None) -> None:
        self.builder, self.symbols = builder, symbols
        self._computed: ChainMap[Any, Size] = outer._computed.new_child() if outer else ChainMap()
        self._floats: dict[Any, Term] = {}
        self._sizes: dict[Any, Size] = {}
        for source, symbol in symbols.dims.items():
            self._declare_range(builder, source, symbol)

    def known(self) -> Iterator[Size]:
        yield from self.symbols.dims.values()
        yield from self._computed.values()

    def is_open(self, source: Any) -> bool:
        """Whether it is a symbol to which an op of this graph has yet to give a value."""
        return source.is_Symbol and not any(source in each for each in (self.symbols.available, self._computed))

    def define(self, symbol: sympy.Symbol, value: Size) -> None:
        self._computed[symbol] = value

    def define_number(self, traced: Any, scalar: Term) -> None:
        """For the result of `item()`."""
        for symbol in filter(self.is_open, expression(traced).free_symbols):
            if not symbol.is_integer:
                self._floats[symbol] = scalar.to(torch.float64)
            elif self._lowest(symbol) >= 0:
                self.define(symbol, scalar.to(torch.int64).op("extent").shape[0])
            else:
                self.define(symbol, self.builder.graph.dim_of(scalar.to(torch.int64).value))

    def shape(self, traced: torch.Tensor) -> tuple[Size, ...]:
        return tuple(size if type(size) is int else self.size(expression(size)) for size in traced.shape)

    def number(self, traced: Any) -> Any:
        source = expression(traced)
        if isinstance(traced, torch.SymFloat):
            return float(source) if source.is_number else self._float(source)
        return self.predicate(source) if isinstance(traced, torch.SymBool) else self.size(source)

    def size(self, source: Any) -> Size:
        if source not in self._sizes:
            try:
                self._sizes[source] = self._size(source)
            except dimc.Unsupported:
                if not self._host_knows(source):
                    raise
                self._sizes[source] = self._passed_in(source)
        return self._sizes[source]

    def predicate(self, source: Any) -> Any:
        kind = type(source).__name__
        if kind in ("BooleanTrue", "BooleanFalse"):
            return bool(source)
        if kind in ("And", "Or"):
            return reduce(operator.and_ if kind == "And" else operator.or_, map(self.predicate, source.args))
        if kind == "Not":
            return dimc.Predicate(f"not ({self.predicate(source.args[0])})")
        if not source.is_Relational:
            raise dimc.Unsupported(f"a predicate cannot express {source}")
        return dimc.Predicate(f"({self.size(source.lhs)}) {source.rel_op} ({self.size(source.rhs)})")

    def _size(self, source: Any) -> Size:
        kind = type(source).__name__
        if source.is_Integer:
            return int(source)
        if source in self._computed:
            return self._computed[source]
        if source.is_Symbol and source.is_integer and source in self.symbols.available:
            return self._passed_in(source)
        if kind in INTEGER_FORMS:
            return INTEGER_FORMS[kind](*map(self.size, source.args))  # type: ignore[no-any-return]
        if kind in ("Pow", "PowByNatural") and source.args[1].is_Integer and source.args[1] >= 0:
            return self.size(source.args[0]) ** int(source.args[1])  # type: ignore[no-any-return]
        if kind in ROUNDINGS:
            return ROUNDINGS[kind](*self._fraction(source.args[0]))  # type: ignore[no-any-return]
        if kind == "Piecewise" and len(source.args) == 2:
            (a, condition), (b, _) = source.args
            return dimc.select(self.predicate(condition), self.size(a), self.size(b))
        raise dimc.Unsupported(f"a dim cannot express {source}")

    def _fraction(self, source: Any) -> tuple[Size, Size]:
        """A float as numerator and denominator, where its rounding errors cannot move it past an integer."""
        kind = type(source).__name__
        if kind == "ToFloat":
            return self.size(source.args[0]), 1
        if kind == "IntTrueDiv":
            return self.size(source.args[0]), self.size(source.args[1])
        if source.is_Float and (exact := Fraction(float(source))).denominator <= 1024:
            return exact.numerator, exact.denominator
        if kind in ("Mul", "FloatTrueDiv") and len(source.args) == 2:
            (a, b), (c, d) = map(self._fraction, source.args)
            if all(isinstance(n, int) and n.bit_count() == 1 for n in (b, d)):
                return (a * c, b * d) if kind == "Mul" else (a * d, b * c)
        raise dimc.Unsupported(f"a dim cannot express {source}")

    def _float(self, source: Any) -> Term:
        kind, builder = type(source).__name__, self.builder
        if source in self._floats:
            return self._floats[source]
        if source.is_number or source.is_integer:
            return builder.term(float(source) if source.is_number else self.size(source), torch.float64)
        if kind in FLOAT_FORMS:
            first, *others = map(self._float, source.args)
            name = FLOAT_FORMS[kind]
            return reduce(lambda a, b: a.op(name, b), others, first) if others else first.op(name)
        if not self._host_knows(source) or builder is not builder.root:
            raise dimc.Unsupported(f"a graph cannot compute {source}")
        self._floats[source] = builder.input(torch.float64, ())
        self.symbols.floats[source] = self._floats[source].value.name or ""
        return self._floats[source]

    def _host_knows(self, source: Any) -> bool:
        return self.symbols.has_host and all(symbol in self.symbols.available for symbol in source.free_symbols)

    def _lowest(self, source: Any) -> Any:
        return bound_sympy(source, self.symbols.ranges).lower

    def _passed_in(self, source: Any) -> Size:
        """dimc's symbols start at 0, so an integer that may be negative is the difference of two."""
        if self._lowest(source) >= 0:
            return self._symbol(source)
        return self._symbol(sympy.Max(source, 0)) - self._symbol(sympy.Max(-source, 0))

    def _symbol(self, source: Any) -> Size:
        dims = self.symbols.dims
        if source not in dims:
            name = self.symbols.names.get(source, str(source)) if source.is_Symbol else f"host{len(dims)}"
            dims[source] = dimc.dim(name)
            for builder in dict.fromkeys([self.builder.root, self.builder]):
                self._declare_range(builder, source, dims[source])
        return dims[source]

    def _declare_range(self, builder: Builder, source: Any, symbol: Size) -> None:
        """PyTorch's guards have checked it."""
        bounds = self.symbols.ranges.get(source)
        if bounds is not None and bounds.lower > 0:
            builder.graph.declare(symbol >= int(bounds.lower))
        if bounds is not None and bounds.upper < 2**62:
            builder.graph.declare(symbol <= int(bounds.upper))
