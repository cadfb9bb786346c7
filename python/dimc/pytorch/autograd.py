"""The back end: AOTAutograd traces the forward and the backward graph, and each is compiled by itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves

from .assemble import assemble
from .decompositions import decompositions
from .ops.table import aten
from .saving import partition

OPTIONS = {"pack_weights": True}


def parameters_of(module: GraphModule) -> list[Node]:
    """The inputs that are parameters or buffers of a module, and that the graph does not write to."""
    metadata = torch._guards.TracingContext.get().fw_metadata
    inputs = module.graph.find_nodes(op="placeholder")
    if metadata is None or len(inputs) != len(metadata.input_info):
        return []
    unchanged = (inputs[i] for i in metadata.static_input_indices if not metadata.input_info[i].mutates_data)
    return [node for node in unchanged if is_packable(node.meta.get("val"))]


def is_packable(traced: Any) -> bool:
    if not isinstance(traced, torch.Tensor) or traced.device.type != "cpu":
        return False
    return all(isinstance(size, int) and size > 0 for size in traced.shape)


def fix_convolutions(module: GraphModule) -> None:
    """dimc's strides, dilations and groups are constants. Reading a symbolic one makes PyTorch guard on its value."""
    for node in module.graph.find_nodes(op="call_function", target=aten.convolution.default):
        for number in tree_leaves([node.args[i] for i in (3, 5, 8)]):
            if isinstance(number, Node) and not free_unbacked_symbols(number.meta["val"]):
                int(number.meta["val"])


def backend(
    module: GraphModule, examples: Sequence[Any], mode: str | None = None, options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """What `torch.compile(backend="dimc")` calls for each graph.

    With `options={"pack_weights": False}`, inference reads the parameters anew in each call. `mode` has no effect.
    """
    settings = {**OPTIONS, **(options or {})}
    if unknown := settings.keys() - OPTIONS.keys():
        raise ValueError(f"dimc has no option {', '.join(map(repr, sorted(unknown)))}; it has {', '.join(OPTIONS)}")
    named: set[str] = set()

    def compile_forward(graph: GraphModule, _: Sequence[Any], packs: bool = False) -> Any:
        fix_convolutions(graph)
        return make_boxed_func(assemble(graph, set(parameters_of(graph) if packs else ()), named).forward)

    def compile_backward(graph: GraphModule, _: Sequence[Any]) -> Any:
        for node in graph.graph.nodes:
            node.meta.pop("custom", None)  # the forward pass has left the side streams, whose numbers are stale by now
        return make_boxed_func(assemble(graph, (), named).forward)

    compiler = aot_autograd(
        fw_compiler=compile_forward,
        bw_compiler=compile_backward,
        inference_compiler=partial(compile_forward, packs=settings["pack_weights"]),
        decompositions=decompositions(),
        partition_fn=partition,
    )
    return compiler(module, examples)
