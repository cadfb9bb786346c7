"""Full-size models against ONNX Runtime and OpenVINO. dimc compiles them with symbolic sizes."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import Arrays, Bench, copy_ms, figure, print_head, print_row, print_summary, process_cost

THREADS = (1, 2)


@dataclass
class Workload:
    name: str
    model: Path
    inputs: Arrays
    sizes: dict[str, int]
    streamed_bytes: int = 0  # of weights, where reading them takes longer than the arithmetic

    def exported(self) -> Path:
        if not self.model.exists():
            export(self.model.parent, self.model.stem)
        return self.model


def export(folder: Path, *names: str) -> None:
    """Writes the models of those names, or all, in a process of its own: PyTorch's threads would disturb timings."""
    subprocess.run([sys.executable, Path(__file__).with_name("networks.py"), folder, *names], check=True)


def normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def workloads(folder: Path) -> Iterator[Workload]:
    rng = np.random.default_rng(0)
    for name, file, side in (
        ("ResNet-50", "resnet50", 224),
        ("MobileNetV2", "mobilenet_v2", 224),
        ("ConvNeXt-T", "convnext_t", 224),
        ("U-Net", "unet", 128),
    ):
        image = normal(rng, 1, 3, side, side)
        yield Workload(f"{name}, {side}×{side}", folder / f"{file}.onnx", {"image": image}, dict(N=1, H=side, W=side))
    yield Workload("Swin-T, 224×224", folder / "swin_t.onnx", {"image": normal(rng, 1, 3, 224, 224)}, dict(N=1))
    features = {"features": normal(rng, 1, 80, 3000)}
    yield Workload("Whisper-tiny's encoder, 30 s", folder / "whisper_encoder.onnx", features, dict(N=1))
    for name, file, length in ("MiniLM-L6", "minilm", 16), ("MiniLM-L6", "minilm", 256), ("BERT-base", "bert", 512):
        ids = rng.integers(1000, 20000, (1, length))
        inputs: Arrays = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        yield Workload(f"{name}, {length} tokens", folder / f"{file}.onnx", inputs, dict(N=1, S=length))
    for name, file, layers, key_heads, weights in (
        ("distilgpt2", "distilgpt2", 6, 12, 768 * (6 * 12 * 768 + 50257)),
        ("135M Llama", "llama", 30, 3, 576 * (30 * (2 * 576 + 2 * 192 + 3 * 1536) + 49152)),
    ):
        for what, length, past in ("64-token prompt", 64, 0), ("1 token after 64", 1, 64):
            inputs = {"input_ids": rng.integers(0, 49000, (1, length))}
            inputs |= {f"past{i}": normal(rng, 1, key_heads, past, 64) for i in range(2 * layers)}
            streamed = 4 * weights if length == 1 else 0
            yield Workload(f"{name}, {what}", folder / f"{file}.onnx", inputs, dict(N=1, S=length, P=past), streamed)


def share_of_limit(bench: Bench, work: Workload, ms: float, peak: float) -> str:
    if work.streamed_bytes:  # a copy of half as many bytes moves as many
        return f"{copy_ms(work.streamed_bytes // 2) / ms:.0%} of copy"
    dims = [flag for name, size in work.sizes.items() for flag in ("--dim", f"{name}={size}")]
    flops = int(json.loads(bench.output("shapes", work.model, *dims, "--format", "json"))["cost"]["flops"])
    return f"{flops / ms / 1e6 / peak:.0%} of peak"


def on_openvino(work: Workload, threads: int) -> Callable[[], Any]:
    """In f32, and with the sizes fixed, which is its fastest way. It cannot fix a size at 0."""
    import openvino

    core = openvino.Core()
    model = core.read_model(work.exported())
    if all(array.size for array in work.inputs.values()):
        model.reshape({name: list(array.shape) for name, array in work.inputs.items()})
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return partial(request.infer, work.inputs, share_inputs=True, share_outputs=True)


def speed(bench: Bench, folder: Path, peak: float) -> dict[str, list[float]]:
    """Gives each workload's ratio to the faster peer, for each number of threads."""
    columns = ("ONNX Runtime, ms", "OpenVINO, ms", "ratio")
    print_head("Models", "Model", "1 thread: dimc, ms", *columns, "share", "2 threads: dimc, ms", *columns)
    ratios = {}
    for work in workloads(folder):
        if bench.only in work.name:
            times = [bench.race(work.exported(), work.inputs, n, 1e-4, on_openvino(work, n)) for n in THREADS]
            ratios[work.name] = [min(theirs) / ours for ours, *theirs in times]
            one, two = (
                (*map(figure, row), f"{ratio:.2f}") for row, ratio in zip(times, ratios[work.name], strict=True)
            )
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
            ("command", bench.dimc, "run", work.exported(), *flags, "--threads", 1),
            ("onnxruntime", work.model, *(bench.work / f"{name}.npy" for name in work.inputs)),
        )
        rounds = [[process_cost(*command) for command in commands] for _ in range(min(bench.rounds, 2))]
        cells = (min(costs[side][unit] for costs in rounds) for unit in ("ms", "mb") for side in (0, 1))
        print_row(work.name, *(f"{cell:.0f}" for cell in cells))
