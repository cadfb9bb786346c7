"""Ops in which each step waits for the one before it: recurrent layers and non-maximum suppression."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import onnx
from measure import Arrays, Bench, best_ms, figure, print_head, print_row, session
from onnx import helper, numpy_helper

Case = tuple[str, onnx.NodeProto, Arrays, Arrays]  # a name, the op, its inputs and its constants


def layers(rng: np.random.Generator) -> Iterator[Case]:
    for op, gates, attributes in ("LSTM", 4, {}), ("GRU", 3, {"linear_before_reset": 1}):
        for batch, hidden in (1, 32), (1, 256), (16, 256):
            shape = (1, gates * hidden, hidden)
            weights = {name: rng.standard_normal(shape, np.float32) / hidden**0.5 for name in "wr"}
            node = helper.make_node(op, ["x", "w", "r"], ["y"], hidden_size=hidden)
            node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
            x = rng.standard_normal((200, batch, hidden), np.float32)
            yield f"{op}, 200 steps of {batch}×{hidden}", node, {"x": x}, weights


def detections(rng: np.random.Generator, boxes: int, classes: int) -> Arrays:
    """Boxes that crowd around 50 objects. Each scores well for its object's class, and near 0 for the others."""
    corners, sizes = rng.uniform(0, 500, (50, 2)), rng.uniform(20, 140, (50, 2))
    near = rng.integers(0, 50, boxes)
    placed = np.hstack([corners, corners + sizes])[near] + rng.normal(0, 0.15, (boxes, 4)) * np.tile(sizes[near], 2)
    scores = rng.exponential(0.0003, (classes, boxes))
    scores[near % classes, np.arange(boxes)] = rng.uniform(0, 1, boxes) ** 8
    return {"boxes": placed[None].astype(np.float32), "scores": scores[None].astype(np.float32)}


def suppressions(rng: np.random.Generator) -> Iterator[Case]:
    node = helper.make_node("NonMaxSuppression", ["boxes", "scores", "limit", "overlap", "least"], ["y"])
    for boxes, classes, limit, least in (8400, 80, 100, 0.25), (8400, 80, 100, 0.001), (5000, 1, 5000, 0):
        settings = {
            "limit": np.array([limit]),
            "overlap": np.full(1, 0.6, np.float32),
            "least": np.full(1, least, np.float32),
        }
        yield f"NMS, {boxes} boxes × {classes}, scores above {least}", node, detections(rng, boxes, classes), settings


def model_of(node: onnx.NodeProto, inputs: Arrays, constants: Arrays) -> bytes:
    declared = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, x.shape) for name, x in inputs.items()]
    stored = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph([node], "g", declared, [helper.make_empty_tensor_value_info("y")], stored)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()


def speed(bench: Bench) -> None:
    print_head("Recurrent layers and NMS, one thread", "Op", "dimc, ms", "ONNX Runtime, ms", "ratio")
    rng, path = np.random.default_rng(0), bench.work / "stepwise.onnx"
    for name, node, inputs, constants in *layers(rng), *suppressions(rng):
        if bench.only not in name:
            continue
        path.write_bytes(model_of(node, inputs, constants))
        run, flags = partial(session(path, 1).run, None, inputs), bench.input_flags(inputs)
        bench.check(path, flags, {"y": run()[0]})
        ours, theirs = np.min([(bench.best_ms(path, flags, 1), best_ms(run)) for _ in range(bench.rounds)], axis=0)
        print_row(name, figure(ours), figure(theirs), f"{theirs / ours:.2f}")
