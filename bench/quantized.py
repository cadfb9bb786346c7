"""Models of 8 and 4 bits against ONNX Runtime. Its own tools quantise the 8-bit ones."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Arrays, Bench, copy_ms, figure, print_head, print_row, print_summary, write_model
from models import THREADS, Workload, workloads
from onnxruntime import quantization

LAYERS, WIDTH, HIDDEN, HEADS, KEY_HEADS, WORDS, BLOCK = 12, 1024, 2816, 16, 4, 32000, 32
HEAD = WIDTH // HEADS
# Where two engines round an activation to different levels, the difference spreads through the later layers.
TOLERANCE = 0.15


class OneBatch(quantization.CalibrationDataReader):
    def __init__(self, inputs: Arrays) -> None:
        self.batches = iter([inputs])

    def get_next(self) -> Arrays | None:
        return next(self.batches, None)


def eight_bit_workloads(bench: Bench, folder: Path) -> Iterator[Workload]:
    logging.getLogger().setLevel(logging.ERROR)  # the tools give advice at length
    for work in workloads(folder):
        is_dynamic = work.name.startswith("MiniLM")
        name = f"{work.name}, {'dynamic 8-bit' if is_dynamic else 'QDQ'}"
        if bench.only not in name or not work.name.startswith(("MiniLM", "ResNet", "MobileNet")):
            continue
        path = bench.work / "quantized.onnx"
        quantization.quant_pre_process(work.exported(), path, skip_symbolic_shape=True)
        if is_dynamic:
            quantization.quantize_dynamic(path, path, reduce_range=True)
        else:
            unsigned = quantization.QuantType.QUInt8
            quantization.quantize_static(
                path, path, OneBatch(work.inputs), per_channel=True, reduce_range=True, activation_type=unsigned
            )
        yield Workload(name, path, work.inputs, work.sizes)


class Decoder:
    """The text and the random weights of a Llama with a cache, in the ops of ONNX Runtime's model builder."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        angles = np.outer(np.arange(512), 1e4 ** -np.linspace(0, 1, HEAD // 2, endpoint=False))
        self.constants: Arrays = {"cos": np.cos(angles).astype("f4"), "sin": np.sin(angles).astype("f4")}
        self.constants["gain"] = np.ones(WIDTH, "f4")
        self.lines: list[str] = []
        self.weight_bytes = 0
        x = "x"
        for layer in range(LAYERS):
            x = self.op("Add", x, self.attention(self.norm(x), layer))
            x = self.op("Add", x, self.mlp(self.norm(x)))
        self.lines.append(f"y = Identity({self.linear(self.norm(x), WIDTH, WORDS)})")

    def op(self, op: str, *operands: str, more_results: str = "") -> str:
        result = f"v{len(self.lines)}"
        self.lines.append(f"{result}{more_results} = {op}({', '.join(operands)})")
        return result

    def norm(self, x: str) -> str:
        return self.op("SimplifiedLayerNormalization<axis=-1, epsilon=0.00001>", x, "gain")

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        """The levels are from -7 to 7, so that the weights have a mean of 0."""
        low, high = self.rng.integers(1, 16, (2, outputs, inputs // BLOCK, BLOCK // 2), np.uint8)
        scales = self.rng.uniform(0.1, 0.2, outputs * inputs // BLOCK).astype("f4") / inputs**0.5
        names = f"w{len(self.lines)}", f"s{len(self.lines)}"
        self.constants.update(zip(names, (low | high << 4, scales), strict=True))
        self.weight_bytes += low.nbytes + scales.nbytes
        settings = f"K={inputs}, N={outputs}, bits=4, block_size={BLOCK}, accuracy_level=4"
        return self.op(f"com.microsoft.MatMulNBits<{settings}>", x, *names)

    def attention(self, x: str, layer: int) -> str:
        parts = [self.linear(x, WIDTH, heads * HEAD) for heads in (HEADS, KEY_HEADS, KEY_HEADS)]
        op = f"com.microsoft.GroupQueryAttention<num_heads={HEADS}, kv_num_heads={KEY_HEADS}, do_rotary=1>"
        operands = *parts, f"keys{layer}", f"values{layer}", "last", "total", "cos", "sin"
        mixed = self.op(op, *operands, more_results=f", all_keys{layer}, all_values{layer}")
        return self.linear(mixed, WIDTH, WIDTH)

    def mlp(self, x: str) -> str:
        gate = self.linear(x, WIDTH, HIDDEN)
        gated = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), self.linear(x, WIDTH, HIDDEN))
        return self.linear(gated, HIDDEN, WIDTH)


def four_bit_workloads(bench: Bench) -> Iterator[Workload]:
    decoder = None
    for what, length, past in ("64-token prompt", 64, 0), ("1 token after 64", 1, 64):
        name = f"4-bit decoder, {what}"
        if bench.only not in name:
            continue
        decoder = decoder or Decoder()
        caches = [f"{kind}{layer}" for layer in range(LAYERS) for kind in ("keys", "values")]
        inputs: Arrays = {cache: decoder.rng.standard_normal((1, KEY_HEADS, past, HEAD), "f4") for cache in caches}
        inputs["x"] = decoder.rng.standard_normal((1, length, WIDTH), "f4")
        inputs |= {"last": np.array([past + length - 1], "i4"), "total": np.array(past + length, "i4")}
        outputs = ["y", *(f"all_{cache}" for cache in caches)]
        path = write_model(bench.work / "decoder.onnx", "\n".join(decoder.lines), inputs, decoder.constants, outputs)
        yield Workload(name, path, inputs, {}, decoder.weight_bytes if length == 1 else 0)


def speed(bench: Bench, folder: Path) -> None:
    columns = ("ONNX Runtime, ms", "ratio")
    print_head("Quantised models", "Model", "1 thread: dimc, ms", *columns, "share", "2 threads: dimc, ms", *columns)
    ratios = []
    for group in eight_bit_workloads(bench, folder), four_bit_workloads(bench):
        for work in group:
            times = [bench.race(work.model, work.inputs, threads, TOLERANCE) for threads in THREADS]
            ratios.append([theirs / ours for ours, theirs in times])
            one, two = ((figure(ours), figure(theirs), f"{theirs / ours:.2f}") for ours, theirs in times)
            share = f"{copy_ms(work.streamed_bytes // 2) / times[0][0]:.0%} of copy" if work.streamed_bytes else ""
            print_row(work.name, *one, share, *two)
    print_summary("One thread", (one for one, _ in ratios))
    print_summary("Two threads", (two for _, two in ratios))
