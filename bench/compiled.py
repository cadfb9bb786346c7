"""`torch.compile(backend="dimc")` against eager PyTorch and Inductor, for inference and for a training step."""

import copy
import ctypes
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
import transformers
from measure import Bench, best_ms, figure, print_head, print_row, print_summary
from torch import Tensor, nn
from torch._inductor import metrics
from torch._inductor.utils import fresh_cache
from torch.utils._pytree import tree_leaves

import dimc
from dimc.pytorch import autograd, backend


class Workload(NamedTuple):
    name: str
    network: Callable[[], nn.Module]
    batch: Callable[[], Tensor]


def norm_and_mlp() -> nn.Module:
    return nn.Sequential(nn.LayerNorm(384), nn.Linear(384, 1536), nn.GELU(), nn.Linear(1536, 384))


def resnet18() -> nn.Module:
    sizes: dict[str, Any] = {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "num_labels": 1000}
    return transformers.ResNetForImageClassification(transformers.ResNetConfig(layer_type="basic", **sizes))


def llama() -> nn.Module:
    sizes: dict[str, Any] = {"vocab_size": 4096, "hidden_size": 256, "intermediate_size": 688, "num_hidden_layers": 4}
    config = transformers.LlamaConfig(num_attention_heads=8, num_key_value_heads=4, use_cache=False, **sizes)
    return transformers.LlamaForCausalLM(config)


WORKLOADS = [
    Workload("layer norm and MLP, 8×128×384", norm_and_mlp, lambda: torch.randn(8, 128, 384)),
    Workload("ResNet-18, 4×3×224×224", resnet18, lambda: torch.randn(4, 3, 224, 224)),
    Workload("Llama, 4 layers of 256, 4×128 tokens", llama, lambda: torch.randint(4096, (4, 128))),
]


def step(network: Any, x: Tensor, training: bool) -> list[Tensor]:
    """The result, and in training the gradient of each parameter."""
    with torch.set_grad_enabled(training):
        y = tree_leaves(network(x))[0]
        return [y, *torch.autograd.grad(y, list(network.parameters()), y.detach())] if training else [y]


def check(got: list[Tensor], wanted: list[Tensor]) -> None:
    """In norm, since a ReLU that rounding switches changes single elements of a gradient by much."""
    for i, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        error = float((ours - theirs).detach().norm() / theirs.detach().norm())
        if not error < (2e-2 if i else 1e-4):
            raise AssertionError(f"result {i} is off by {error} of its norm")


@contextmanager
def timing(owner: Any, name: str, seconds: list[float]) -> Iterator[None]:
    """Adds the time of each call of a function to the list."""
    function = getattr(owner, name)

    def timed(*arguments: Any, **named: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*arguments, **named)
        finally:
            seconds.append(time.perf_counter() - start)

    with mock.patch.object(owner, name, timed):
        yield


def first_call(run: Callable[[], list[Tensor]], wanted: list[Tensor]) -> float:
    start = time.perf_counter()
    got = run()
    seconds = time.perf_counter() - start
    check(got, wanted)
    return seconds


class Row(NamedTuple):
    ms: list[float]  # of dimc, eager PyTorch and Inductor
    first_calls: list[float]  # the seconds of dimc and of Inductor
    own_seconds: float  # the part of dimc's first call in which it builds and plans its graphs


def measure(bench: Bench, workload: Workload, training: bool) -> Row:
    torch._dynamo.reset()
    network, x = workload.network().train(training), workload.batch()
    compiled = torch.compile(copy.deepcopy(network), backend=backend, dynamic=True, fullgraph=True)
    inductor = torch.compile(copy.deepcopy(network), dynamic=False, fullgraph=True)
    runs = [partial(step, each, x, training) for each in (compiled, network, inductor)]
    wanted, own = runs[1](), list[float]()
    with timing(autograd, "assemble", own), timing(dimc.Model, "compile", own):
        first_calls = [first_call(runs[0], wanted)]
    metrics.reset()
    with fresh_cache():
        first_calls.append(first_call(runs[2], wanted))
    if not metrics.generated_cpp_vec_kernel_count:
        raise RuntimeError("Inductor has made no vector code, so it is no fair peer")
    best = [math.inf] * len(runs)
    for _ in range(bench.rounds):
        best = [min(ms, best_ms(run)) for ms, run in zip(best, runs, strict=True)]
    return Row(best, first_calls, sum(own))


def let_inductor_vectorise() -> None:
    """Its vector code calls SLEEF, and in conda-forge's build is not linked with it. Its probe for vector instructions
    then fails in silence. So the probe is skipped, and the SLEEF that PyTorch has loaded is made visible."""
    ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libtorch_cpu.so"), ctypes.RTLD_GLOBAL)
    torch._inductor.config.cpp.vec_isa_ok = True


def speed(bench: Bench) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    let_inductor_vectorise()
    rows = {}
    print_head("PyTorch", "Network", "dimc, ms", "eager, ms", "ratio", "Inductor, ms", "ratio")
    for workload in WORKLOADS:
        for training in (False, True):
            name = f"{workload.name}, {'training' if training else 'inference'}"
            if bench.only in name:
                rows[name] = measure(bench, workload, training)
                ours, *peers = rows[name].ms
                print_row(name, figure(ours), *(cell for ms in peers for cell in (figure(ms), f"{ms / ours:.2f}")))
    for i, peer in enumerate(("eager PyTorch", "Inductor"), 1):
        print_summary(f"Against {peer}", (row.ms[i] / row.ms[0] for row in rows.values()))
    print_head("The first call", "Network", "with dimc, s", "dimc's part, s", "with Inductor, s", "part over Inductor")
    for name, (_, (ours, theirs), own) in rows.items():
        print_row(name, figure(ours), figure(own), figure(theirs), f"{own / theirs:.1%}")
