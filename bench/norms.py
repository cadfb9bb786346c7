"""Decomposed norms with symbolic sizes against the kernels of PyTorch, ONNX Runtime and Paddle, on one thread."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx.parser
import paddle
import paddle.nn.functional as pf
import torch
import torch.nn.functional as tf
from measure import Bench, best_ms, copy_ms, figure, print_head, print_row, print_summary, session

Kernel = Callable[[Any, Any], Any]


@dataclass
class Norm:
    """A function of x, and of a vector v along x's axis 1, which stands for every scale, bias and statistic."""

    name: str
    shape: tuple[int, ...]
    ir: str
    in_torch: Kernel
    in_paddle: Kernel
    in_onnx: str = ""


def spread_norm(x: Any, v: Any) -> Any:
    """No library has a kernel for this one."""
    centred = x - x.mean(-1, keepdim=True)
    return centred * v / centred.abs().mean(-1, keepdim=True)


def layer_norm(name: str, shape: tuple[int, int]) -> Norm:
    return Norm(
        name,
        shape,
        "%y = layer_norm(%x, %v, %v)",
        lambda x, v: tf.layer_norm(x, shape[1:], v, v),
        lambda x, v: pf.layer_norm(x, shape[1:], v, v),
        "LayerNormalization(x, v, v)",
    )


IMAGES, TOKENS = (8, 64, 56, 56), (2048, 768)
NORMS = [
    Norm(
        "batch norm, inference",
        IMAGES,
        "%y = batch_norm(%x, %v, %v, %v, %v) {is_test = true}",
        lambda x, v: tf.batch_norm(x, v, v, v, v),
        lambda x, v: pf.batch_norm(x, v, v, v, v),
        "BatchNormalization(x, v, v, v, v)",
    ),
    Norm(
        "batch norm, training",
        IMAGES,
        "%y = batch_norm(%x, %v, %v, %v, %v)",
        lambda x, v: tf.batch_norm(x, None, None, v, v, training=True),
        lambda x, v: pf.batch_norm(x, v.clone(), v.clone(), v, v, training=True),
    ),
    Norm(
        "group norm",
        IMAGES,
        "%y = group_norm(%x, %v, %v) {groups = 32}",
        lambda x, v: tf.group_norm(x, 32, v, v),
        lambda x, v: pf.group_norm(x, 32, weight=v, bias=v),
    ),
    Norm(
        "group norm and SiLU",
        IMAGES,
        "%normed = group_norm(%x, %v, %v) {groups = 32} %y = silu(%normed)",
        lambda x, v: tf.silu(tf.group_norm(x, 32, v, v)),
        lambda x, v: pf.silu(pf.group_norm(x, 32, weight=v, bias=v)),
    ),
    Norm(
        "instance norm",
        IMAGES,
        "%y = instance_norm(%x, %v, %v)",
        lambda x, v: tf.instance_norm(x, weight=v, bias=v),
        lambda x, v: pf.instance_norm(x, weight=v, bias=v),
        "InstanceNormalization(x, v, v)",
    ),
    layer_norm("layer norm", TOKENS),
    layer_norm("layer norm, short rows", (16384, 64)),
    Norm(
        "RMS norm",
        TOKENS,
        "%y = rms_norm(%x, %v)",
        lambda x, v: tf.rms_norm(x, TOKENS[1:], v, 1e-5),
        lambda x, v: x * paddle.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5) * v,
        "RMSNormalization(x, v)",
    ),
    Norm(
        "softmax",
        TOKENS,
        "%y = softmax(%x) {axis = 1}",
        lambda x, _: tf.softmax(x, 1),
        lambda x, _: pf.softmax(x, 1),
        "Softmax(x)",
    ),
    Norm(
        "an invented norm",
        TOKENS,
        """%centre = mean(%x) {axes = [1], keepdim = true}
           %centred = sub(%x, %centre)
           %distance = abs(%centred)
           %spread = mean(%distance) {axes = [1], keepdim = true}
           %scaled = mul(%centred, %v)
           %y = div(%scaled, %spread)""",
        spread_norm,
        spread_norm,
    ),
]


def peers_of(norm: Norm, x: np.ndarray, v: np.ndarray) -> dict[str, Callable[[], Any]]:
    peers: dict[str, Callable[[], Any]] = {
        "PyTorch": partial(norm.in_torch, torch.from_numpy(x), torch.from_numpy(v)),
        "Paddle": partial(norm.in_paddle, paddle.to_tensor(x), paddle.to_tensor(v)),
    }
    if norm.in_onnx:
        head = '<ir_version: 10, opset_import: ["": 23]> norm (float[] x, float[] v) => (float[] y)'
        loaded = session(onnx.parser.parse_model(f"{head} {{ y = {norm.in_onnx} }}").SerializeToString(), threads=1)
        peers["ONNX Runtime"] = lambda: loaded.run(None, {"x": x, "v": v})[0]
    return peers


def time_norm(bench: Bench, norm: Norm) -> tuple[float, dict[str, float]]:
    rng = np.random.default_rng(0)
    x, v = rng.standard_normal(norm.shape, np.float32), 0.5 + rng.random(norm.shape[1], np.float32)
    dims = ", ".join(["N", str(v.size), "H", "W"][: x.ndim])
    model = bench.work / "norm.ir"
    model.write_text(f"func @main(%x: f32[{dims}], %v: f32[{v.size}]) {{ {norm.ir} return %y }}")
    flags, peers = bench.input_flags({"x": x, "v": v}), peers_of(norm, x, v)
    for peer in peers.values():
        bench.check(model, flags, {"y": np.asarray(peer())})
    ours, theirs = math.inf, dict.fromkeys(peers, math.inf)
    for _ in range(bench.rounds):
        ours = min(ours, bench.best_ms(model, flags, threads=1))
        theirs = {name: min(theirs[name], best_ms(peer)) for name, peer in peers.items()}
    return ours, theirs


def speed(bench: Bench) -> dict[str, list[float]]:
    """Gives each norm's ratio to its fastest peer."""
    torch.set_num_threads(1)
    paddle.base.core.set_num_threads(1)
    names = ("PyTorch", "ONNX Runtime", "Paddle")
    print_head("Norms", "Norm", "x", "dimc, ms", *(f"{name}, ms" for name in names), "ratio", "share of copy")
    ratios = {}
    for norm in NORMS:
        if bench.only in norm.name:
            ours, theirs = time_norm(bench, norm)
            ratio, share = min(theirs.values()) / ours, copy_ms(4 * math.prod(norm.shape)) / ours
            ratios[norm.name] = [ratio]
            cells = (figure(theirs[name]) if name in theirs else "" for name in names)
            print_row(norm.name, "×".join(map(str, norm.shape)), figure(ours), *cells, f"{ratio:.2f}", f"{share:.0%}")
    print_summary("Against the fastest peer", (ratio for (ratio,) in ratios.values()))
    return ratios
