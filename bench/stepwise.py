"""Ops in which each step waits for the one before it: recurrent layers and non-maximum suppression."""

from collections.abc import Iterator

import numpy as np
from measure import Arrays, Bench, figure, print_head, print_row, write_model

Case = tuple[str, str, Arrays, Arrays]  # a name, the op, its inputs and its constants


def layers(rng: np.random.Generator) -> Iterator[Case]:
    for op, gates, attributes in ("LSTM", 4, ""), ("GRU", 3, ", linear_before_reset=1"):
        for batch, hidden in (1, 32), (1, 256), (16, 256):
            shape = (1, gates * hidden, hidden)
            weights = {name: rng.standard_normal(shape, np.float32) / hidden**0.5 for name in "wr"}
            node = f"y = {op}<hidden_size={hidden}{attributes}>(x, w, r)"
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
    node = "y = NonMaxSuppression(boxes, scores, limit, overlap, least)"
    for boxes, classes, limit, least in (8400, 80, 100, 0.25), (8400, 80, 100, 0.001), (5000, 1, 5000, 0):
        settings = {
            "limit": np.array([limit]),
            "overlap": np.full(1, 0.6, np.float32),
            "least": np.full(1, least, np.float32),
        }
        yield f"NMS, {boxes} boxes × {classes}, scores above {least}", node, detections(rng, boxes, classes), settings


def speed(bench: Bench) -> None:
    print_head("Recurrent layers and NMS, one thread", "Op", "dimc, ms", "ONNX Runtime, ms", "ratio")
    rng, path = np.random.default_rng(0), bench.work / "stepwise.onnx"
    for name, node, inputs, constants in *layers(rng), *suppressions(rng):
        if bench.only not in name:
            continue
        ours, theirs = bench.race(write_model(path, node, inputs, constants), inputs, threads=1)
        print_row(name, figure(ours), figure(theirs), f"{theirs / ours:.2f}")
