"""Joins compiled regions and the ops that stay in PyTorch to the function that stands for a graph."""

import operator
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import sympy
import torch
from torch.fx import Graph, GraphModule, Node

from .launch import Launcher, evaluator, free_symbols
from .layout import is_view
from .region import RegionModel
from .schedule import DEVICE_TYPES, ON_THE_HOST, Region, Schedule, device_of, is_transfer
from .sizes import SYMBOLIC, expression
from .translate import obstacle, op_name, reads_layout, traced_tensors

CURRENT_STREAM = 0  # torch.compile numbers the streams that a function names


class FallbackWarning(UserWarning):
    """Names the ops of a graph that dimc lacks, and that PyTorch runs."""


def symbol_ranges(graph: Graph) -> dict[sympy.Symbol, Any]:
    for node in graph.nodes:
        for traced in (node.meta.get("val"), *(size for tensor in traced_tensors(node) for size in tensor.shape)):
            if isinstance(traced, SYMBOLIC):
                return dict(traced.node.shape_env.var_to_range)
    return {}


def build_regions(graph: Graph) -> tuple[Schedule, dict[Region, RegionModel], dict[Node, str]]:
    """Whether a node can be lowered shows only on trying. After a failure the graph is cut again."""
    refused: dict[Node, str] = {}
    ranges = symbol_ranges(graph)
    while True:
        schedule = Schedule(graph, refused)
        models = {step: RegionModel(step, schedule, ranges) for step in schedule.steps if isinstance(step, Region)}
        failures = {node: reason for model in models.values() for node, reason in model.refused.items()}
        if not failures:
            return schedule, models, refused
        refused |= failures


def orders_streams(node: Node) -> bool:
    """PyTorch wraps a wait or an event in `control_deps`, to keep it in its place."""
    return str(node.target) == "control_deps" or str(node.target).startswith("streams.")


def fallbacks(schedule: Schedule, refused: dict[Node, str]) -> Iterator[tuple[str, str]]:
    """The ops in which PyTorch computes something, each with a reason unless dimc lacks it altogether."""
    for node in schedule.steps:
        if isinstance(node, Node) and node.target not in (*ON_THE_HOST, operator.getitem):
            if is_view(node) or is_transfer(node) or orders_streams(node):
                continue
            reason = refused.get(node, obstacle(node))
            if reason is None and device_of(node).type not in DEVICE_TYPES:
                reason = f"it is on {device_of(node)}"
            is_wrapped = len(node.args) > 1 and isinstance(node.target, torch._ops.HigherOrderOperator)
            wrapped = [arg for arg in node.args[:2] if is_wrapped and isinstance(arg, torch._ops.OpOverload)]
            yield str(wrapped[0]) if wrapped else op_name(node), reason or ""


def warn_once(found: dict[str, str], named: set[str]) -> None:
    new = [f"{name} ({reason})" if reason else name for name, reason in found.items() if name not in named]
    if new:
        warnings.warn(f"dimc leaves these ops to PyTorch: {', '.join(new)}", FallbackWarning, stacklevel=1)
    named.update(found)


def side_streams(nodes: list[Node]) -> list[int]:
    """Those under whose `with torch.cuda.stream(...)` the nodes were traced."""
    return sorted({node.meta.get("custom", {}).get("stream") or CURRENT_STREAM for node in nodes} - {CURRENT_STREAM})


class Assembly:
    """Writes the new graph. A view or a number is copied into it where it is first read."""

    def __init__(self, schedule: Schedule) -> None:
        self.graph = Graph()
        self._schedule = schedule
        self._copies: dict[Any, Any] = {}  # of nodes and symbols

    def copy(self, node: Node) -> Any:
        if node not in self._copies:
            if reads_layout(node):
                source = expression(node.meta["val"])
                symbols = free_symbols(source)
                self._copies[node] = self.graph.call_function(evaluator(symbols, source), self._symbols(symbols))
            else:
                self._copies[node] = self.graph.node_copy(node, self.copy)
        return self._copies[node]

    def _symbols(self, symbols: list[sympy.Symbol]) -> tuple[Node, ...]:
        for symbol in symbols:
            if symbol not in self._copies:
                node, method = self._schedule.sources[symbol]
                value = self.copy(node)
                self._copies[symbol] = self.graph.call_method(method[0], (value, *method[1:])) if method else value
        return tuple(self._copies[symbol] for symbol in symbols)

    @contextmanager
    def in_order_with(self, streams: list[int]) -> Iterator[None]:
        """All steps run on the current stream. One that was meant for another still takes its turn there."""
        for stream in streams:
            self.graph.call_function(torch.ops.streams.wait_stream.default, (CURRENT_STREAM, stream))
        yield
        for stream in streams:
            self.graph.call_function(torch.ops.streams.wait_stream.default, (stream, CURRENT_STREAM))

    def launch(self, model: RegionModel, fixed: Collection[Node]) -> None:
        launcher = Launcher(model, fixed)
        inputs = [self.copy(port.node) for port in model.inputs.values()]
        results = self.graph.call_function(launcher.run, (self._symbols(launcher.symbols), *inputs))
        for i, port in enumerate(model.outputs):
            self._copies[port.node] = self.graph.call_function(operator.getitem, (results, i))


def choose_outputs(graph: Graph, schedule: Schedule, models: dict[Region, RegionModel]) -> None:
    """A region gives the values that a later step reads, directly or through a view."""
    wanted: set[Node] = set()

    def want(node: Node) -> None:
        if node not in wanted:
            wanted.add(node)
            if node in schedule.floating and not reads_layout(node):
                want_operands(node)

    def want_operands(node: Node) -> None:
        for operand in node.all_input_nodes:
            want(operand)

    want_operands(graph.output_node())
    wanted.update(node for node, _ in schedule.sources.values())
    for step in reversed(schedule.steps):
        if isinstance(step, Node):
            want_operands(step)
            continue
        for node in step.nodes:
            if node in wanted:
                models[step].add_output(node)
        wanted.update(port.node for port in models[step].inputs.values())


def assemble(module: GraphModule, fixed: Collection[Node], named: set[str]) -> GraphModule:
    """`fixed` has the inputs that seldom change, and `named` the ops of which the user has been warned."""
    schedule, models, refused = build_regions(module.graph)
    warn_once(dict(fallbacks(schedule, refused)), named)
    choose_outputs(module.graph, schedule, models)
    assembly = Assembly(schedule)
    for node in module.graph.find_nodes(op="placeholder"):
        assembly.copy(node)
    for step in schedule.steps:
        with assembly.in_order_with(side_streams([step] if isinstance(step, Node) else step.nodes)):
            if isinstance(step, Node):
                assembly.copy(step)
            else:
                assembly.launch(models[step], fixed)
    assembly.copy(module.graph.output_node())
    return GraphModule(module, assembly.graph)
