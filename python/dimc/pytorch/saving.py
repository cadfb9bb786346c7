"""Splits the joint graph into forward and backward, and chooses the layout of what one saves for the other."""

from collections.abc import Sequence
from typing import Any

import torch
from functorch.compile import min_cut_rematerialization_partition
from torch._subclasses import FakeTensor
from torch.fx import Graph, GraphModule, Node

from .layout import dense_order, is_view
from .ops.table import aten
from .translate import traced_tensors


def images_in(graph: Graph) -> set[Node]:
    """The results of convolutions, and what is computed from those without a change of the axes."""
    images: set[Node] = set()
    for node in graph.nodes:
        keeps_axes = not is_view(node) or node.target in (aten.detach.default, aten.alias.default)
        follows = keeps_axes and not images.isdisjoint(node.all_input_nodes)
        if (follows or node.target is aten.convolution.default) and any(t.ndim == 4 for t in traced_tensors(node)):
            images.add(node)
    return images


def copy_after(node: Node, memory_format: torch.memory_format, traced: torch.Tensor) -> Node:
    """In a region, such a copy is only another name for the value."""
    last = node.graph.find_nodes(op="placeholder")[-1] if node.op == "placeholder" else node
    with node.graph.inserting_after(last):
        copy = node.graph.call_function(aten.clone.default, (node,), {"memory_format": memory_format})
    copy.meta = {**node.meta, "val": traced}
    return copy


def partition(joint: GraphModule, inputs: Sequence[Any], *, num_fwd_outputs: int, **options: Any) -> Any:
    """dimc's convolutions on the CPU read and write channels last. Images are saved so, and never transposed."""
    forward, backward = min_cut_rematerialization_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs, **options)
    images, output = images_in(forward.graph), forward.graph.output_node()
    results, receivers = list(output.args[0]), {n.name: n for n in backward.graph.find_nodes(op="placeholder")}
    for i, node in enumerate(results[num_fwd_outputs:], num_fwd_outputs):
        traced = node.meta.get("val")
        is_internal = node in images and node.name in receivers and node not in results[:num_fwd_outputs]
        if is_internal and isinstance(traced, FakeTensor) and traced.is_cpu and is_row_major(traced):
            with traced.fake_mode:
                stored = traced.new_empty_strided(traced.shape, channels_last_strides(traced.shape))
            results[i] = copy_after(node, torch.channels_last, stored)
            receiver = receivers[node.name]
            restored = copy_after(receiver, torch.contiguous_format, traced)
            receiver.replace_all_uses_with(restored, lambda user, restored=restored: user is not restored)
            receiver.meta["val"] = stored
    output.args = (tuple(results),)
    forward.recompile()
    backward.recompile()
    return forward, backward


def is_row_major(traced: torch.Tensor) -> bool:
    return traced.ndim == 4 and dense_order(traced) == [0, 1, 2, 3]


def channels_last_strides(shape: Sequence[Any]) -> list[Any]:
    _, channels, height, width = shape
    return [height * width * channels, 1, width * channels, channels]
