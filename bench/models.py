"""Full-size models against ONNX Runtime with all its optimisations. dimc compiles them with symbolic sizes."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from measure import Arrays, Bench, best_ms, copy_ms, figure, print_head, print_row, print_summary, process_cost, session

THREADS = (1, 2)


@dataclass
class Workload:
    name: str
    model: Path
    inputs: Arrays
    sizes: dict[str, int]
    streamed_bytes: int = 0  # of weights, where reading them takes longer than the arithmetic


def workloads(folder: Path) -> Iterator[Workload]:
    rng = np.random.default_rng(0)
    for name, file, side in (
        ("ResNet-50", "resnet50", 224),
        ("MobileNetV2", "mobilenet_v2", 224),
        ("ConvNeXt-T", "convnext_t", 224),
        ("U-Net", "unet", 128),
    ):
        image = rng.standard_normal((1, 3, side, side), np.float32)
        yield Workload(f"{name}, {side}×{side}", folder / f"{file}.onnx", {"image": image}, dict(N=1, H=side, W=side))
    for length in (16, 256):
        ids = rng.integers(1000, 20000, (1, length))
        inputs: Arrays = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        yield Workload(f"MiniLM-L6, {length} tokens", folder / "minilm.onnx", inputs, dict(N=1, S=length))
    decoder_bytes = 4 * 768 * (6 * 12 * 768 + 50257)
    for name, length, past, streamed in (("64-token prompt", 64, 0, 0), ("1 token after 64", 1, 64, decoder_bytes)):
        inputs = {"input_ids": rng.integers(0, 50000, (1, length))}
        inputs |= {f"past{i}": rng.standard_normal((1, 12, past, 64), np.float32) for i in range(12)}
        yield Workload(f"distilgpt2, {name}", folder / "distilgpt2.onnx", inputs, dict(N=1, S=length, P=past), streamed)


def share_of_limit(bench: Bench, work: Workload, ms: float, peak: float) -> str:
    if work.streamed_bytes:  # a copy of half as many bytes moves as many
        return f"{copy_ms(work.streamed_bytes // 2) / ms:.0%} of copy"
    dims = [flag for name, size in work.sizes.items() for flag in ("--dim", f"{name}={size}")]
    flops = int(json.loads(bench.output("shapes", work.model, *dims, "--format", "json"))["cost"]["flops"])
    return f"{flops / ms / 1e6 / peak:.0%} of peak"


def time_workload(bench: Bench, work: Workload, threads: int) -> tuple[float, float]:
    flags = bench.input_flags(work.inputs)
    peer = session(work.model, threads)
    names = [output.name for output in peer.get_outputs()]
    bench.check(
        work.model, [*flags, "--threads", str(threads)], dict(zip(names, peer.run(None, work.inputs), strict=True))
    )
    ours = theirs = math.inf
    for _ in range(bench.rounds):
        ours = min(ours, bench.best_ms(work.model, flags, threads))
        theirs = min(theirs, best_ms(partial(peer.run, None, work.inputs)))
    return ours, theirs


def speed(bench: Bench, folder: Path, peak: float) -> dict[str, list[float]]:
    """Gives each workload's ratio for each number of threads."""
    columns = ("ONNX Runtime, ms", "ratio")
    print_head("Models", "Model", "1 thread: dimc, ms", *columns, "share", "2 threads: dimc, ms", *columns)
    ratios = {}
    for work in workloads(folder):
        if bench.only in work.name:
            times = [time_workload(bench, work, threads) for threads in THREADS]
            ratios[work.name] = [theirs / ours for ours, theirs in times]
            one, two = ((figure(ours), figure(theirs), f"{theirs / ours:.2f}") for ours, theirs in times)
            print_row(work.name, *one, share_of_limit(bench, work, times[0][0], peak), *two)
    print_summary("One thread", (one for one, _ in ratios.values()))
    print_summary("Two threads", (two for _, two in ratios.values()))
    return ratios


def start(bench: Bench, folder: Path) -> None:
    print_head("First result", "Model", "dimc, ms", "ONNX Runtime, ms", "dimc, peak MB", "ONNX Runtime, peak MB")
    for work in workloads(folder):
        if bench.only not in work.name:
            continue
        flags = bench.input_flags(work.inputs)
        commands = (
            ("command", bench.dimc, "run", work.model, *flags, "--threads", 1),
            ("onnxruntime", work.model, *(bench.work / f"{name}.npy" for name in work.inputs)),
        )
        rounds = [[process_cost(*command) for command in commands] for _ in range(min(bench.rounds, 2))]
        cells = (min(costs[side][unit] for costs in rounds) for unit in ("ms", "mb") for side in (0, 1))
        print_row(work.name, *(f"{cell:.0f}" for cell in cells))
