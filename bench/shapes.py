"""`dimc shapes` as a whole process, against two symbolic shape inferrers in Python without their imports."""

import contextlib
import io
import logging
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import onnx_ir
from measure import Bench, figure, print_head, print_row
from onnx_shape_inference import infer_symbolic_shapes
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

PEERS: dict[str, Callable[[Path], Any]] = {
    "onnx-shape-inference": lambda path: infer_symbolic_shapes(onnx_ir.load(path)),
    "ONNX Runtime's symbolic script": lambda path: SymbolicShapeInference.infer_shapes(
        onnx.load(path), auto_merge=True
    ),
}


def least_ms(function: Callable[[], Any], rounds: int) -> float:
    return min(timeit.repeat(function, number=1, repeat=rounds)) * 1e3


def speed(bench: Bench, folder: Path) -> None:
    """A graph that a peer gives up on counts for neither side."""
    logging.disable(logging.WARNING)
    paths = [path.resolve() for path in sorted(folder.rglob("*.onnx"))]
    print_head("Shape inference", "Peer", "graphs that it finishes", "dimc, ms", "peer, ms", "ratio")
    for name, infer in PEERS.items():
        times = []
        for path in paths:
            ours = least_ms(partial(bench.output, "shapes", path), bench.rounds)
            # The script leaves a file in the current folder when it fails.
            with (
                contextlib.suppress(Exception),
                contextlib.chdir(bench.work),
                contextlib.redirect_stdout(io.StringIO()),
            ):
                times.append((ours, least_ms(partial(infer, path), bench.rounds)))
        if times:
            ours, theirs = map(sum, zip(*times, strict=True))
            print_row(name, f"{len(times)} of {len(paths)}", figure(ours), figure(theirs), f"{theirs / ours:.1f}")
