"""Dims, predicates and the prover.

A `Dim` is its expression and nothing else, so it belongs to no model: it hashes, pickles, and may be used anywhere.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, SupportsIndex

from . import _core
from ._context import Context, Owned

CONSTRAINT_KINDS = ("declared", "required", "assumed", "given")


def _arithmetic(pattern: str) -> Any:
    def method(self: Dim, other: object) -> Any:
        if not isinstance(other, (Dim, SupportsIndex)):
            return NotImplemented
        return dim(pattern.format(self, _text(other)))

    return method


def _comparison(relation: str) -> Any:
    def method(self: Dim, other: object) -> Any:
        if not isinstance(other, (Dim, SupportsIndex)):
            return NotImplemented
        sides = self._text, _text(other)
        text = f" {relation} ".join(f"({side})" if " if " in side else side for side in sides)
        same_form = {"==": sides[0] == sides[1], "!=": sides[0] != sides[1]}
        return Predicate(text, same_form.get(relation))

    return method


class Dim:
    """An integer expression over symbols, such as `H // 2`. Make one with `symbols` or `dim`.

    `+ - * // %` follow Python, and give an `int` where no symbol is left. A comparison gives a `Predicate`.
    """

    __slots__ = ("_text",)
    __array_ufunc__ = None  # so that NumPy's integers leave the arithmetic to this class

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dim, (self._text,)

    def __neg__(self) -> Size:
        return dim(f"-({self})")

    def __bool__(self) -> bool:
        return bool(Predicate(f"({self}) != 0"))

    def __pow__(self, exponent: int) -> Size:
        if not 0 <= operator.index(exponent) <= 64:
            raise ValueError("the exponent of a dim must be an integer from 0 to 64")
        return dim("*".join(["1"] + [f"({self})"] * exponent))

    def evaluate(self, sizes: Mapping[str, int]) -> int:
        """Its value where the symbols have these sizes."""
        value = simplify(self, [f"{name} == {operator.index(size)}" for name, size in sizes.items()])
        if isinstance(value, Dim):
            raise ValueError(f"the sizes leave {value} open")
        return value

    __add__, __radd__ = _arithmetic("({0}) + ({1})"), _arithmetic("({1}) + ({0})")
    __sub__, __rsub__ = _arithmetic("({0}) - ({1})"), _arithmetic("({1}) - ({0})")
    __mul__, __rmul__ = _arithmetic("({0}) * ({1})"), _arithmetic("({1}) * ({0})")
    __floordiv__, __rfloordiv__ = _arithmetic("({0}) // ({1})"), _arithmetic("({1}) // ({0})")
    __mod__, __rmod__ = _arithmetic("({0}) % ({1})"), _arithmetic("({1}) % ({0})")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")


Size = int | Dim
SizeLike = int | Dim | str


class Predicate:
    """A statement about dims. `&`, `|` and `~` combine them.

    As a `bool`, `a == b` and `a != b` say whether the two are written alike, so that shapes compare as tuples do. Any
    other predicate is true or false only if it is so at every size, and raises `TypeError` otherwise.
    """

    __slots__ = ("_text", "_truth")

    def __init__(self, text: str, truth: bool | None = None) -> None:
        self._text, self._truth = text, truth

    def __repr__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Predicate) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __reduce__(self) -> tuple[Any, ...]:
        return Predicate, (self._text, self._truth)

    def __and__(self, other: Claim) -> Predicate:
        return Predicate(f"({self}) and ({claim_text(other)})")

    def __or__(self, other: Claim) -> Predicate:
        return Predicate(f"({self}) or ({claim_text(other)})")

    def __invert__(self) -> Predicate:
        return Predicate(f"not ({self})")

    __rand__, __ror__ = __and__, __or__

    def __bool__(self) -> bool:
        if self._truth is not None:
            return self._truth
        if prove(self):
            return True
        if prove(~self):
            return False
        raise TypeError(f"whether {self} holds depends on the sizes; use prove, or add it as a constraint")


Claim = Predicate | str | bool


@dataclass(frozen=True)
class Proof:
    """The prover's answer, which is true only if the verdict is "proved"."""

    verdict: str  # "proved", "refuted" or "unknown"
    counterexample: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.verdict == "proved"


def _text(size: Any) -> str:
    return str(size) if isinstance(size, (Dim, str)) else str(operator.index(size))


def claim_text(claim: Claim) -> str:
    if isinstance(claim, bool):
        return "0 == 0" if claim else "0 != 0"
    if not isinstance(claim, (Predicate, str)):
        raise TypeError(f"expected a predicate or its text, not {type(claim).__name__}")
    return str(claim)


def claim_texts(claims: Claim | Iterable[Claim]) -> list[str]:
    return [claim_text(claim) for claim in ([claims] if isinstance(claims, (Predicate, str, bool)) else claims)]


def size_from_text(text: str) -> Size:
    return int(text) if text.removeprefix("-").isdecimal() else Dim(text)


class Facts:
    """The symbols and constraints of one graph: moves dims in and out of it, and asks its prover."""

    def __init__(self, context: Context, graph: int) -> None:
        self.context, self._graph = context, graph
        self.is_alive = True  # a rule's graph lasts only for the call
        self._sizes: dict[int, Size] = {}

    def call(self, function: Any, *arguments: Any) -> Any:
        """Calls a function that takes the graph first."""
        with self.context.locked():
            return self.context.call(function, self.graph, *arguments)

    def read(self, function: Any, *arguments: Any) -> Any:
        """Calls a function that takes a node or a value of the graph."""
        with self.context.locked():
            return self.graph and self.context.call(function, *arguments)

    @property
    def graph(self) -> int:
        if not self.is_alive:
            raise ValueError("the graph of a rule or a pass, and its values, last only until the rule returns")
        return self._graph

    def dim_handle(self, size: SizeLike) -> int:
        if isinstance(size, (Dim, str)):
            return self.call(_core.dim_parse, str(size))
        return self.call(_core.dim_int, operator.index(size))

    def size(self, handle: int) -> Size:
        if handle not in self._sizes:
            self._sizes[handle] = size_from_text(self.call(_core.dim_text, handle))
        return self._sizes[handle]

    def constrain(self, claim: Claim, kind: str, reason: str | None = None) -> None:
        predicate = self.call(_core.pred_parse, claim_text(claim))
        self.call(_core.constrain, predicate, CONSTRAINT_KINDS.index(kind), reason)

    def prove(self, claim: Claim) -> Proof:
        verdict, sizes = self.call(_core.prove, self.call(_core.pred_parse, claim_text(claim)))
        return Proof(("unknown", "proved", "refuted")[verdict], sizes)

    def simplify(self, size: SizeLike) -> Size:
        return self.size(self.call(_core.dim_simplify, self.dim_handle(size)))


class OwnFacts(Facts):
    """Those of a graph that is freed with them."""

    def __init__(self, context: Context, graph: int) -> None:
        super().__init__(context, graph)
        self._owned = Owned(context, graph, _core.graph_free)

    @property
    def graph(self) -> int:
        if not self._owned.handle:
            raise ValueError("the model has been freed")
        return self._graph


def empty_facts(context: Context, name: str | None = None) -> Facts:
    """Those of a new graph."""
    return OwnFacts(context, context.call(_core.graph_new, context.handle, name))


_scratch = threading.local()
_USES_OF_A_CONTEXT = 10_000  # a context never forgets a dim


def _assuming(claims: Claim | Iterable[Claim]) -> Facts:
    """An empty graph with these constraints."""
    _scratch.uses = getattr(_scratch, "uses", 0) + 1
    if _scratch.uses % _USES_OF_A_CONTEXT == 1:
        _scratch.context = Context()
    facts = empty_facts(_scratch.context)
    texts = claim_texts(claims)
    for text in texts:
        facts.constrain(text, "declared")
    if texts:
        facts.call(_core.graph_require_consistent)
    return facts


@lru_cache(4096)
def dim(text: str) -> Size:
    """The dim that `.ir` writes so, such as "(H + 1) // 2"."""
    facts = _assuming(())
    return facts.size(facts.dim_handle(text))


def symbols(names: str) -> tuple[Dim, ...]:
    """A dim for each name in "N, H, W". Each stands for an integer from 0 up."""
    facts = _assuming(())
    handles = [facts.call(_core.dim_symbol, name) for name in names.replace(",", " ").split()]
    return tuple(Dim(facts.call(_core.dim_text, handle)) for handle in handles)


def minimum(*sizes: SizeLike) -> Size:
    """The least of the dims."""
    return dim(f"min({', '.join(map(_text, sizes))})")


def maximum(*sizes: SizeLike) -> Size:
    """The greatest of the dims."""
    return dim(f"max({', '.join(map(_text, sizes))})")


def broadcast(a: SizeLike, b: SizeLike) -> Size:
    """`b` where `a == 1`, else `a`."""
    return dim(f"broadcast({_text(a)}, {_text(b)})")


def select(condition: Claim, a: SizeLike, b: SizeLike) -> Size:
    """`a if condition else b`."""
    return dim(f"({_text(a)}) if ({claim_text(condition)}) else ({_text(b)})")


def prove(claim: Claim, assume: Claim | Iterable[Claim] = ()) -> Proof:
    """Whether the claim holds at every size that meets the assumptions."""
    return _assuming(assume).prove(claim)


def simplify(size: SizeLike, assume: Claim | Iterable[Claim] = ()) -> Size:
    """The simplest form found that is equal wherever the assumptions hold."""
    return _assuming(assume).simplify(size)
