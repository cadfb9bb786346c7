"""Forward plus backward of the norms: `dimc grad --with-outputs` beside PyTorch's hand-written kernels.

Both run on one thread and in turns. A ratio is PyTorch's best time over dimc's: above 1, dimc is faster.
The results are compared before anything is timed.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

ROUNDS, RUNS = 5, 15
IMAGE = (8, 64, 56, 56)
RESULTS = ("y", "x_grad", "scale_grad", "bias_grad")


class Workload(NamedTuple):
    name: str
    shape: tuple[int, ...]
    axis: int  # the one along which scale and bias lie; all others are symbolic
    op: str
    peer: Callable[[Tensor, Tensor, Tensor], Tensor]


def batch_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return functional.batch_norm(x, None, None, scale, bias, training=True)


def batch_norm_last(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return batch_norm(x.permute(0, 3, 1, 2), scale, bias).permute(0, 2, 3, 1)


def group_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return functional.group_norm(x, 32, scale, bias)


def layer_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, scale.shape, scale, bias)


# Only the first result is used, so any vectors serve as the running statistics.
BATCH_NORM = "batch_norm(%x, %bias, %scale, %scale, %bias)"
WORKLOADS = [
    Workload("batch_norm", IMAGE, 1, BATCH_NORM, batch_norm),
    Workload("batch_norm NHWC", (8, 56, 56, 64), 3, BATCH_NORM + ' {data_format = "NHWC"}', batch_norm_last),
    Workload("group_norm", IMAGE, 1, "group_norm(%x, %scale, %bias) {groups = 32}", group_norm),
    Workload("layer_norm", (2048, 768), 1, "layer_norm(%x, %scale, %bias)", layer_norm),
    Workload("layer_norm", (16384, 64), 1, "layer_norm(%x, %scale, %bias)", layer_norm),
]


def call(dimc: str, *arguments: object) -> str:
    return subprocess.run([dimc, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def write_gradient(dimc: str, workload: Workload, folder: Path) -> Path:
    dims = ", ".join(str(n) if i == workload.axis else f"D{i}" for i, n in enumerate(workload.shape))
    vector = f"f32[{workload.shape[workload.axis]}]"
    model, gradient = folder / "model.ir", folder / "gradient.ir"
    model.write_text(
        f"func @main(%x: f32[{dims}], %scale: {vector}, %bias: {vector}) {{ %y = {workload.op} return %y }}"
    )
    call(dimc, "grad", model, "--wrt", "x,scale,bias", "--with-outputs", "-o", gradient)
    return gradient


def peer_step(workload: Workload, operands: list[Tensor], y_grad: Tensor) -> tuple[Tensor, ...]:
    y = workload.peer(*operands)
    return (y, *torch.autograd.grad(y, operands, y_grad))


def best_ms(function: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def measure(dimc: str, workload: Workload, folder: Path) -> tuple[float, float]:
    channels = (workload.shape[workload.axis],)
    inputs = [torch.randn(shape) for shape in (workload.shape, channels, channels, workload.shape)]
    files = [folder / f"input{i}.npy" for i in range(len(inputs))]
    for file, tensor in zip(files, inputs, strict=True):
        np.save(file, tensor.numpy())
    arguments = (write_gradient(dimc, workload, folder), *files, "--threads", 1)
    peer = partial(peer_step, workload, [tensor.requires_grad_() for tensor in inputs[:3]], inputs[3])

    call(dimc, "run", *arguments, "-o", folder)
    for name, wanted in zip(RESULTS, peer(), strict=True):
        expected = wanted.detach().numpy()
        np.testing.assert_allclose(np.load(folder / f"{name}.npy"), expected, atol=1e-4 * np.abs(expected).max())
    rounds = [
        (json.loads(call(dimc, "bench", *arguments, "--format", "json"))["min_ms"], best_ms(peer))
        for _ in range(ROUNDS)
    ]
    return min(ours for ours, _ in rounds), min(theirs for _, theirs in rounds)


def main(dimc: str = "build/dimc") -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"| Op | Shape | dimc, ms | PyTorch {torch.__version__}, ms | Ratio |\n|---|---|---|---|---|")
    for workload in WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = measure(dimc, workload, Path(folder))
        print(f"| {workload.name} | {list(workload.shape)} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
