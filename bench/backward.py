"""Forward plus backward of the norms, on one thread: `dimc grad --with-outputs` against PyTorch's kernels."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from measure import Bench, best_ms, figure, print_head, print_row
from torch import Tensor
from torch.nn import functional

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
    Workload("batch norm", IMAGE, 1, BATCH_NORM, batch_norm),
    Workload("batch norm, channels last", (8, 56, 56, 64), 3, BATCH_NORM + ' {data_format = "NHWC"}', batch_norm_last),
    Workload("group norm", IMAGE, 1, "group_norm(%x, %scale, %bias) {groups = 32}", group_norm),
    Workload("layer norm", (2048, 768), 1, "layer_norm(%x, %scale, %bias)", layer_norm),
    Workload("layer norm, short rows", (16384, 64), 1, "layer_norm(%x, %scale, %bias)", layer_norm),
]


def write_gradient(bench: Bench, workload: Workload) -> Path:
    dims = ", ".join(str(n) if i == workload.axis else f"D{i}" for i, n in enumerate(workload.shape))
    vector = f"f32[{workload.shape[workload.axis]}]"
    model, gradient = bench.work / "model.ir", bench.work / "gradient.ir"
    model.write_text(
        f"func @main(%x: f32[{dims}], %scale: {vector}, %bias: {vector}) {{ %y = {workload.op} return %y }}"
    )
    bench.output("grad", model, "--wrt", "x,scale,bias", "--with-outputs", "-o", gradient)
    return gradient


def peer_step(workload: Workload, operands: list[Tensor], y_grad: Tensor) -> tuple[Tensor, ...]:
    y = workload.peer(*operands)
    return (y, *torch.autograd.grad(y, operands, y_grad))


def time_workload(bench: Bench, workload: Workload) -> tuple[float, float]:
    channels = (workload.shape[workload.axis],)
    shapes = {"x": workload.shape, "scale": channels, "bias": channels, "y_grad": workload.shape}
    inputs = {name: torch.randn(shape) for name, shape in shapes.items()}
    flags = bench.input_flags({name: tensor.numpy() for name, tensor in inputs.items()})
    *operands, y_grad = inputs.values()
    peer = partial(peer_step, workload, [tensor.requires_grad_() for tensor in operands], y_grad)
    gradient = write_gradient(bench, workload)
    bench.check(gradient, flags, {name: tensor.detach().numpy() for name, tensor in zip(RESULTS, peer(), strict=True)})
    ours = theirs = math.inf
    for _ in range(bench.rounds):
        ours, theirs = min(ours, bench.best_ms(gradient, flags, threads=1)), min(theirs, best_ms(peer))
    return ours, theirs


def speed(bench: Bench) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print_head("Gradients", "Norm", "x", "dimc, ms", "PyTorch, ms", "ratio")
    for workload in WORKLOADS:
        if bench.only in workload.name:
            ours, theirs = time_workload(bench, workload)
            shape = "×".join(map(str, workload.shape))
            print_row(workload.name, shape, figure(ours), figure(theirs), f"{theirs / ours:.2f}")
