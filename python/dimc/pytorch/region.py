"""One region of a graph as a dimc model, and how PyTorch's tensors map to its inputs and outputs.

dimc's tensors are row-major. So each tensor passes with its axes in the order of its memory, and the graph transposes
it, which costs nothing there. A channels-last image, or a transposed weight, is then read and written in place.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

import dimc

from .builder import Builder
from .layout import axis_order
from .schedule import Region, Schedule
from .sizes import Symbols
from .term import Term
from .translate import Translation, attribute, traced_tensors


@dataclass
class Port:
    """A tensor that enters or leaves a region."""

    node: Node
    order: list[int]

    @property
    def traced(self) -> torch.Tensor:
        return traced_value(self.node)  # type: ignore[no-any-return]


def traced_value(node: Node) -> Any:
    return attribute(node) if node.op == "get_attr" else node.meta["val"]


def refuse_other_devices(node: Node, device: torch.device) -> None:
    """A branch or a loop can mix devices at will. A region writes only to its own, and reads that and the CPU."""
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        operands = [tensor for operand in node.all_input_nodes for tensor in traced_tensors(operand)]
        if any(tensor.device != device for tensor in (*traced_tensors(node), *(x for x in operands if not x.is_cpu))):
            raise dimc.Unsupported("it works on several devices")


class RegionModel:
    def __init__(self, region: Region, schedule: Schedule, ranges: dict[Any, Any]) -> None:
        """Builds the region's nodes. It goes on after one that fails, so that `refused` gets them all at once."""
        self.device = region.device
        self.symbols = Symbols(region.symbols, ranges, has_host=True)
        self.builder = Builder(self.symbols)
        self.inputs: dict[str, Port] = {}
        self.outputs: list[Port] = []
        self.carriers: dict[str, Any] = {}  # the inputs that are there for their size alone, and its expression
        self.refused: dict[Node, str] = {}
        self._floating = schedule.floating
        self._translation = Translation(self.builder, self._fetch)
        for node in region.nodes:
            self._try(node)

    def _try(self, node: Node) -> Any:
        try:
            refuse_other_devices(node, self.device)
            return self._translation.build(node)
        except dimc.Error as error:
            self.refused[node] = str(error).splitlines()[0]
            return self._stand_in(node)

    def _stand_in(self, node: Node) -> Any:
        """The model is thrown away after a refusal, so any value of the right type will do."""

        def zeros(traced: Any) -> Any:
            if isinstance(traced, list | tuple):
                return [zeros(each) for each in traced]
            if not isinstance(traced, torch.Tensor):
                return None
            for size in traced.shape:
                if isinstance(size, torch.SymInt) and self.builder.sizes.is_open(size.node.expr):
                    self.builder.sizes.define(size.node.expr, self.builder.graph.fresh_symbol())
            return self.builder.full(self.builder.sizes.shape(traced), 0, traced.dtype)

        self._translation.values[node] = zeros(node.meta.get("val"))
        return self._translation.values[node]

    def _fetch(self, node: Node) -> Any:
        if node in self._floating:
            return self._try(node)
        traced = traced_value(node)
        if not isinstance(traced, torch.Tensor):
            return traced
        shape = self.builder.sizes.shape(traced)

        def declare() -> dimc.Value:
            port = self.inputs[node.name] = Port(node, axis_order(traced))
            stored = self.builder.input(traced.dtype, [shape[axis] for axis in port.order], node.name)
            return stored.from_front(port.order).value

        return Term(self.builder, traced.dtype, shape, declare)

    def add_output(self, node: Node) -> None:
        port = Port(node, axis_order(node.meta["val"]))
        self.outputs.append(port)
        if port.traced.device == self.device:
            self.builder.graph.output(f"{node.name}.out", self._translation.values[node].permute(port.order).value)

    def finish(self) -> dimc.Model:
        """A symbol that is no size of an input gets an empty input of its own."""
        graph = self.builder.graph
        bound = {str(size) for type in graph.inputs.values() for size in type.shape}
        for source, symbol in self.symbols.dims.items():
            if str(symbol) not in bound:
                self.builder.input(torch.bool, [symbol, 0], f"size.{symbol}")
                self.carriers[f"size.{symbol}"] = source
        return graph
