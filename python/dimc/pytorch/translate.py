"""Builds the nodes of an FX graph in a dimc graph, one lowering at a time."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

import dimc

from .builder import Builder
from .layout import is_view
from .ops import LOWERINGS, Call
from .ops.table import aten
from .sizes import SYMBOLIC, expression
from .term import DTYPE_NAMES, Size, Term

# These options describe the result, whose traced type already says it all.
RESULT_OPTIONS = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "generator"}


def is_number(node: Node) -> bool:
    """Whether it is a size, or arithmetic on such, which its symbolic expression stands for."""
    return isinstance(node.meta.get("val"), (*SYMBOLIC, int, float)) and (
        node.op == "placeholder"
        or not any(isinstance(arg.meta.get("val"), torch.Tensor) for arg in node.all_input_nodes)
        or reads_layout(node)
    )


def reads_layout(node: Node) -> bool:
    return str(node.target).startswith(("aten.sym_size", "aten.sym_stride", "aten.sym_numel", "aten.sym_storage"))


def traced_tensors(node: Node) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(node.meta.get("val")) if isinstance(leaf, torch.Tensor)]


def op_name(node: Node) -> str:
    return str(node.target) if isinstance(node.target, torch._ops.OperatorBase) else node.name


def obstacle(node: Node) -> str | None:
    """Why the node cannot be lowered, as far as that shows without trying. It is "" if the table lacks the op."""
    if node.target not in LOWERINGS:
        return ""
    if node.kwargs.get("generator") is not None:
        return "it has a generator of its own"
    for tensor in (tensor for each in (node, *node.all_input_nodes) for tensor in traced_tensors(each)):
        if tensor.dtype not in DTYPE_NAMES:
            return f"it works on {tensor.dtype}"
        if tensor.layout != torch.strided or tensor.is_neg():
            return "a tensor is sparse or lazily negated"
    return None


def may_take_indices(node: Node) -> bool:
    """Whether it reads integers for more than arithmetic. `_unsafe_index` gets ones that are known to fit.
    `_unsafe_index_put` need not, as in `max_unpool`."""
    is_arithmetic = torch.Tag.pointwise in getattr(node.target, "tags", ()) or node.target is aten._to_copy.default
    if is_arithmetic or is_view(node) or node.target is aten._unsafe_index.Tensor:
        return False
    operands = (tensor for operand in node.all_input_nodes for tensor in traced_tensors(operand))
    return any(not tensor.is_floating_point() and tensor.dtype != torch.bool for tensor in operands)


def schema_arguments(node: Node) -> tuple[list[Any], dict[str, Any]]:
    schema = getattr(node.target, "_schema", None)
    if schema is None:
        return list(node.args), dict(node.kwargs)
    positional, named = list(node.args), {}
    for parameter in schema.arguments[len(positional) :]:
        value = node.kwargs.get(parameter.name, parameter.default_value)
        if not parameter.kwarg_only:
            positional.append(value)
        elif parameter.name not in RESULT_OPTIONS:
            named[parameter.name] = value
    return positional, named


class Translation:
    def __init__(self, builder: Builder, fetch: Callable[[Node], Any]) -> None:
        """`fetch` gives the value of an operand that has not been built here."""
        self.builder, self._fetch = builder, fetch
        self.values: dict[Node, Any] = {}
        self._same_sizes: dict[tuple[str, str], bool] = {}

    def value(self, node: Node) -> Any:
        if node not in self.values:
            traced = node.meta.get("val")
            if is_number(node):
                self.values[node] = self.builder.sizes.number(traced) if isinstance(traced, SYMBOLIC) else traced
            else:
                self.values[node] = self._fetch(node)
        return self.values[node]

    def build(self, node: Node) -> Any:
        """Raises `dimc.Error` if dimc lacks the op, or this use of it."""
        if node.target is operator.getitem:
            self.values[node] = self.value(node.all_input_nodes[0])[node.args[1]]
            return self.values[node]
        positional, named = map_arg(schema_arguments(node), self.value)  # type: ignore[type-var]
        self.builder.graph.set_origin(op_name(node))
        self.builder.root.takes_indices |= may_take_indices(node)
        built = LOWERINGS[node.target](Call(self.builder, node, translate_module), *positional, **named)
        self.values[node] = self._conform(built, node.meta.get("val"))
        return self.values[node]

    def _conform(self, built: Any, traced: Any) -> Any:
        """Gives a result the type that PyTorch traced. One that the lowering left out is never read, and is zeros."""
        sizes = self.builder.sizes
        if isinstance(traced, list | tuple):
            given = [*built, *[None] * len(traced)]
            return [self._conform(each, wanted) for each, wanted in zip(given, traced, strict=False)]
        if isinstance(traced, SYMBOLIC):
            if isinstance(built, Term):
                sizes.define_number(traced, built)
            return sizes.number(traced)
        if not isinstance(traced, torch.Tensor):
            return traced
        if built is None:
            return self.builder.full(sizes.shape(traced), 0, traced.dtype)
        if built.rank != traced.ndim:  # as PyTorch 2.13 does for `unique` with a `dim` of -1
            raise dimc.Unsupported("PyTorch traced a result of the wrong rank")
        for ours, theirs in zip(built.shape, traced.shape, strict=True):
            if isinstance(theirs, torch.SymInt) and sizes.is_open(expression(theirs)):
                sizes.define(expression(theirs), ours)
        shape = sizes.shape(traced)
        agree = [self._is_same(ours, theirs) for ours, theirs in zip(built.shape, shape, strict=True)]
        return (built if all(agree) else built.reshape(shape)).to(traced.dtype)

    def _is_same(self, ours: Size, theirs: Size) -> bool:
        """PyTorch's form of a size may rest on a guard, as where a slice is not cut short. It becomes a constraint."""
        key = str(ours), str(theirs)
        if key not in self._same_sizes:
            self._same_sizes[key] = key[0] == key[1] or self.builder.graph.simplify(theirs) == ours
            if not self._same_sizes[key]:
                self.builder.graph.assume(ours == theirs, "PyTorch traced the op for such sizes")
        return bool(self._same_sizes[key])


def attribute(node: Node) -> Any:
    """What a `get_attr` node names: a constant, or the graph of a branch."""
    return operator.attrgetter(str(node.target))(node.graph.owning_module)


def constant(builder: Builder, tensor: torch.Tensor) -> Term:
    if tensor.dtype not in DTYPE_NAMES:
        raise dimc.Unsupported(f"a constant holds {tensor.dtype}")
    with torch.utils._python_dispatch._disable_current_modes():
        return builder.wrap(builder.graph.constant(tensor.detach().cpu()))


def translate_module(builder: Builder, module: GraphModule, arguments: Sequence[Any]) -> list[Term]:
    """All of a graph, or an error that names the first op that dimc lacks."""

    def fetch(node: Node) -> Any:
        found = attribute(node)
        return constant(builder, found) if isinstance(found, torch.Tensor) else found

    translation = Translation(builder, fetch)
    translation.values.update(zip(module.graph.find_nodes(op="placeholder"), arguments, strict=True))
    for node in module.graph.nodes:
        if node.op == "call_function" and not is_number(node):
            if node.target is not operator.getitem and (reason := obstacle(node)) is not None:
                raise dimc.Unsupported(f"the op {op_name(node)} is not supported{reason and ': '}{reason}")
            translation.build(node)
    results = tree_leaves(map_arg(module.graph.output_node().args[0], translation.value))
    return [as_tensor(builder, result) for result in results]


def as_tensor(builder: Builder, result: Any) -> Any:
    """A number becomes a scalar. None stays."""
    if result is None or isinstance(result, Term):
        return result
    is_flag = isinstance(result, bool | dimc.Predicate)
    return builder.term(result, torch.bool if is_flag else torch.float64 if isinstance(result, float) else torch.int64)
