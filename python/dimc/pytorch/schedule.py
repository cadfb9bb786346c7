"""Cuts an FX graph into steps: regions for dimc, and single nodes for PyTorch.

Views and arithmetic on sizes belong to no step. They cost nothing, so each step that reads one repeats it.
"""

import operator
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from .layout import is_view
from .ops.table import aten
from .sizes import SYMBOLIC
from .translate import is_number, obstacle, traced_tensors

# These compute nothing. They hand a number to Python, or check one.
ON_THE_HOST = (
    aten._local_scalar_dense.default,
    aten._assert_scalar.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
)
DEVICE_TYPES = ("cpu", "cuda")


@dataclass(eq=False)
class Region:
    device: torch.device
    symbols: frozenset[sympy.Symbol]  # those that have a value when it starts
    nodes: list[Node] = field(default_factory=list)


def device_of(node: Node) -> torch.device:
    return next(tensor.device for each in (node, *node.all_input_nodes) for tensor in traced_tensors(each))


def is_transfer(node: Node) -> bool:
    is_copy = node.target in (aten._to_copy.default, aten.copy.default)
    moves = is_copy and traced_tensors(node.all_input_nodes[-1])[0].device != device_of(node)
    return moves or bool(node.kwargs.get("pin_memory"))


def symbols_in(traced: Any) -> Iterator[tuple[sympy.Symbol, tuple[Any, ...]]]:
    """Each symbol that can be read off a value, with the method of the tensor that gives it, and its argument."""
    numbers: list[tuple[Any, tuple[Any, ...]]] = [(traced, ())]
    if isinstance(traced, torch.Tensor):
        numbers = [(size, ("size", axis)) for axis, size in enumerate(traced.shape)]
        if traced.layout == torch.strided:
            numbers += [(stride, ("stride", axis)) for axis, stride in enumerate(traced.stride())]
            numbers.append((traced.storage_offset(), ("storage_offset",)))
    for number, method in numbers:
        if isinstance(number, SYMBOLIC):
            source = number.node.expr
            bounds = number.node.shape_env.var_to_range.get(source.lhs) if isinstance(source, sympy.Eq) else None
            if bounds is not None and source.rhs == 1 and (bounds.lower, bounds.upper) == (0, 1):
                source = source.lhs  # so PyTorch writes a bool that depends on data
            if source.is_Symbol:
                yield source, method


def is_cpu_scalar(node: Node) -> bool:
    traced = node.meta.get("val")
    return isinstance(traced, torch.Tensor) and traced.ndim == 0 and traced.is_cpu


def scalars_for_a_gpu(graph: Graph) -> set[Node]:
    """Arithmetic on scalar tensors of the CPU that only a GPU reads: a learning rate, or a batch norm's count of
    samples as PyTorch traces it. Like views, these are repeated in each step that reads them, since as a region of
    their own they would cut the GPU's in two."""
    given = {node for node in graph.nodes if node.op in ("placeholder", "get_attr") and is_cpu_scalar(node)}
    scalars: dict[Node, None] = {}
    for node in graph.nodes:
        if is_cpu_scalar(node) and obstacle(node) is None and not node.is_impure():
            if all(operand in scalars or operand in given or is_number(operand) for operand in node.all_input_nodes):
                scalars[node] = None
    found: set[Node] = set()
    for node in reversed(scalars):
        if all(user in found or any(tensor.is_cuda for tensor in traced_tensors(user)) for user in node.users):
            found.add(node)
    return found


class Schedule:
    def __init__(self, graph: Graph, refused: Container[Node]) -> None:
        """`refused` has the nodes whose lowering has failed."""
        self.steps: list[Region | Node] = []
        self.sources: dict[sympy.Symbol, tuple[Node, tuple[Any, ...]]] = {}
        self.floating: set[Node] = set()
        self._refused = refused
        self._ready: dict[Node, int] = {}  # the first step that may read it
        self._barrier = 0  # the first step that may take more nodes
        self._regions: dict[Node, Region] = {}
        self._latest: dict[torch.device, tuple[int, Region]] = {}
        self._symbols: set[sympy.Symbol] = set()
        self._scalars = scalars_for_a_gpu(graph)
        for node in graph.nodes:
            if node.op != "output" and node.target is not aten._assert_tensor_metadata.default:
                self._place(node)
                self._note_symbols(node)

    def _can_lower(self, node: Node) -> bool:
        if node in self._refused or node.target in ON_THE_HOST or obstacle(node) is not None:
            return False
        return device_of(node).type in DEVICE_TYPES and not is_transfer(node)

    def _is_free(self, node: Node) -> bool:
        return is_view(node) or node in self._scalars

    def _place(self, node: Node) -> None:
        ready = max((self._ready[operand] for operand in node.all_input_nodes), default=0)
        whole = node.all_input_nodes[0] if node.target is operator.getitem else None
        self._ready[node] = ready
        if node.op in ("placeholder", "get_attr"):
            return
        if whole in self._regions:
            self._join(node, self._regions[whole])
        elif is_number(node) and whole is None:
            self.floating.add(node)
            self._ready[node] = 0  # a symbol that depends on data has set the barrier
        elif whole in self.floating or (self._is_free(node) and self._can_lower(node) and not self._new_symbols(node)):
            self.floating.add(node)
        elif self._can_lower(node) and not is_view(node):
            self._ready[node], region = self._region_for(device_of(node), max(ready, self._barrier))
            self._join(node, region)
        else:
            self.steps.append(node)
            self._ready[node] = len(self.steps)
            if node.is_impure(impure_random=False):
                self._barrier = len(self.steps)

    def _join(self, node: Node, region: Region) -> None:
        region.nodes.append(node)
        self._regions[node] = region

    def _region_for(self, device: torch.device, earliest: int) -> tuple[int, Region]:
        """The device's latest region, if that is not too early and comes after all others whose values it reads."""
        if device not in self._latest or self._latest[device][0] < earliest:
            self._latest[device] = len(self.steps), Region(device, frozenset(self._symbols))
            self.steps.append(self._latest[device][1])
        return self._latest[device]

    def _new_symbols(self, node: Node) -> set[sympy.Symbol]:
        return {symbol for leaf in tree_leaves(node.meta.get("val")) for symbol, _ in symbols_in(leaf)} - self._symbols

    def _note_symbols(self, node: Node) -> None:
        """A size that depends on data ends a region. The later ones then get it like any other."""
        if node in self.floating:
            return
        for symbol, method in symbols_in(node.meta.get("val")):
            self.sources.setdefault(symbol, (node, method))
        if found := self._new_symbols(node):
            self._symbols |= found
            self._barrier = len(self.steps)
