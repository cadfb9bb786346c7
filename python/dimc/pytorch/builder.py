"""A dimc graph that is being built from PyTorch's ops."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch

import dimc

from .sizes import Sizes, Symbols
from .term import DTYPE_NAMES, DTYPES_BY_NAME, Operand, Size, Term

RANDOM_OPS = ("random_uniform", "random_normal", "multinomial")


class Builder:
    def __init__(self, symbols: Symbols, caller: Builder | None = None, name: str = "main") -> None:
        """With a caller, it is the function of a call, a branch or a loop, and has the caller's symbols and ranges."""
        self.graph: dimc.Graph = dimc.Graph(name, beside=caller.graph if caller else None)
        self.root: Builder = caller.root if caller else self
        self.sizes: Sizes = Sizes(self, symbols, caller.sizes if caller else None)
        self.is_random = False
        self.takes_indices = False  # other than those that an op makes for itself, which are in range
        self._scalars: dict[tuple[str, torch.dtype], Term] = {}
        self._input_count = 0

    def wrap(self, value: dimc.Value) -> Term:
        return Term(self, DTYPES_BY_NAME[value.dtype], value.shape, lambda: value)

    def input(self, dtype: torch.dtype, shape: Iterable[Size], name: str | None = None) -> Term:
        self._input_count += 1
        return self.wrap(self.graph.input(name or f"_{self._input_count}", DTYPE_NAMES[dtype], shape))

    def apply(self, op: str, /, *operands: Term | None, **attributes: Any) -> list[Term]:
        self.root.is_random |= op in RANDOM_OPS
        named = {key: DTYPE_NAMES[each] if isinstance(each, torch.dtype) else each for key, each in attributes.items()}
        results = self.graph.apply_all(op, *(operand and operand.value for operand in operands), **named)
        return [self.wrap(result) for result in results]

    def term(self, operand: Operand | None, dtype: torch.dtype) -> Term:
        """A tensor in that element type, or a number as a scalar."""
        if isinstance(operand, Term):
            return operand.to(dtype)
        key = repr(operand), dtype
        if key not in self._scalars:
            self._scalars[key] = self.full((), operand, dtype)
        return self._scalars[key]

    def full(self, shape: Iterable[Size], value: Operand | None, dtype: torch.dtype) -> Term:
        if isinstance(value, Term):
            return value.to(dtype).expand(shape)
        number = dimc.select(value, 1, 0) if isinstance(value, dimc.Predicate) else value
        if isinstance(number, int | float):
            number = as_element(number, dtype)
        elif not isinstance(number, dimc.Dim):
            raise dimc.Unsupported(f"an operand is a {type(value).__name__}")
        return self.wrap(self.graph.full(shape, number, DTYPE_NAMES[dtype]))

    def iota(self, size: Size) -> Term:
        return self.apply("iota", size=size)[0]

    def proves(self, claim: bool | dimc.Predicate) -> bool:
        return claim if isinstance(claim, bool) else bool(self.graph.prove(claim))

    def equal(self, a: Size, b: Size) -> bool:
        return bool(a == b) or self.proves(a == b)

    def maximum(self, a: Size, b: Size) -> Size:
        return self.graph.simplify(dimc.maximum(a, b))

    def bit_length(self, size: Size) -> int:
        """The bits of a position below `size`. A symbolic one without a lower bound than 2^31 is held to that."""
        if isinstance(size, int):
            return max(size - 1, 0).bit_length()
        bits = next((bits for bits in range(4, 31, 4) if self.proves(size <= 1 << bits)), 31)
        self.graph.require(size <= 1 << bits, "a search or a scan along an axis takes at most 2^31 elements")
        return bits

    def forbid(self, faults: Term, message: str) -> None:
        """Makes a run fail if any element is true: their presence becomes a size, which must be 0."""
        found = faults.any(range(faults.rank)).to(torch.int64).op("extent").shape[0]
        self.graph.require(found == 0, message)

    def function(self, name: str) -> Builder:
        return Builder(self.sizes.symbols, self, name)

    def parameter(self, argument: Term) -> Term:
        """The input of this function that takes a value of its caller."""
        return self.input(argument.dtype, argument.shape)

    def set_results(self, results: Sequence[Term]) -> None:
        for i, result in enumerate(results):
            self.graph.output(f"result{i}", result.value)

    def share_symbols(self, functions: Sequence[Builder], arguments: Sequence[Term]) -> list[Term]:
        """A function sees only its parameters. So each gets one more for each symbol, an empty tensor that has it as a
        size. Returns the operands for these."""
        texts = [*map(str, self.sizes.known()), *(str(argument.shape) for argument in arguments)]
        symbols = [dimc.dim(name) for name in sorted(set(re.findall(r"[A-Za-z_]\w*", " ".join(texts))) - DIM_WORDS)]
        for function in functions:
            for symbol in symbols:
                function.input(torch.bool, [symbol, 0])
        return [self.full([symbol, 0], False, torch.bool) for symbol in symbols]


DIM_WORDS = {"min", "max", "broadcast", "if", "else", "and", "or", "not", "in"}


def as_element(number: float, dtype: torch.dtype) -> float:
    """As PyTorch converts a Python number. An integer wraps around."""
    if dtype.is_floating_point:
        return float(number)
    if dtype == torch.bool:
        return bool(number)
    lowest = torch.iinfo(dtype).min
    return (int(number) - lowest) % (1 << 8 * dtype.itemsize) + lowest
