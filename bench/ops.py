"""Single ops and long attention against ONNX Runtime, on one thread. A model is as slow as its worst op."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from measure import Arrays, Bench, figure, print_head, print_row, print_summary, write_model

rng = np.random.default_rng(0)


@dataclass
class Case:
    name: str
    body: str  # in ONNX's text format; it defines y
    inputs: Arrays
    constants: Arrays = field(default_factory=dict)


def normal(*shape: int, dtype: str = "f4") -> np.ndarray:
    return rng.standard_normal(shape, np.float32).astype(dtype)


def indices(size: int, *shape: int, dtype: str = "i8") -> np.ndarray:
    return rng.integers(0, size, shape).astype(dtype)


def ints(*numbers: int) -> np.ndarray:
    return np.array(numbers, np.int64)


def scalar(number: float, dtype: str = "i8") -> np.ndarray:
    return np.array(number, dtype)


def sampling() -> Iterator[Case]:
    def resize(mode: str, x: np.ndarray, *sizes: int) -> Case:
        name = f"Resize, {mode}, {'×'.join(map(str, x.shape))} to {'×'.join(map(str, sizes))}"
        return Case(name, f'y = Resize<mode="{mode}">(x, "", "", sizes)', {"x": x}, {"sizes": ints(*sizes)})

    yield resize("nearest", normal(1, 128, 40, 40), 1, 128, 80, 80)
    yield resize("linear", normal(1, 32, 60, 80), 1, 32, 240, 320)
    yield resize("linear", normal(1, 3, 720, 960), 1, 3, 384, 512)
    yield resize("cubic", normal(1, 8, 96, 96), 1, 8, 224, 224)
    flow = np.stack(np.meshgrid(*[np.linspace(-1, 1, 128, dtype="f4")] * 2), -1)[None] + normal(1, 128, 128, 2) / 20
    yield Case("GridSample, 16 channels", "y = GridSample(x, grid)", {"x": normal(1, 16, 128, 128), "grid": flow})
    corners = rng.uniform(0, 40, (200, 2))
    boxes = np.hstack([corners, corners + rng.uniform(2, 24, (200, 2))]).astype("f4")
    yield Case(
        "RoiAlign, 200 regions of 128 channels",
        "y = RoiAlign<output_height=7, output_width=7, sampling_ratio=2>(x, boxes, images)",
        {"x": normal(1, 128, 64, 64), "boxes": boxes, "images": indices(1, 200)},
    )


def movement() -> Iterator[Case]:
    image, pads = {"x": normal(1, 48, 100, 100)}, {"pads": ints(0, 0, 2, 2, 0, 0, 2, 2)}
    for mode in "constant", "reflect":
        yield Case(f"Pad, {mode}", f'y = Pad<mode="{mode}">(x, pads)', image, pads)
    yield Case("Tile", "y = Tile(x, n)", {"x": normal(64, 100, 24)}, {"n": ints(2, 1, 4)})
    yield Case("SpaceToDepth", "y = SpaceToDepth<blocksize=2>(x)", image)
    yield Case("Transpose of u8", "y = Transpose<perm=[2, 0, 1]>(x)", {"x": indices(256, 600, 800, 3, dtype="u1")})
    yield Case("Trilu", "y = Trilu(x)", {"x": normal(4, 400, 400)})
    choices = {"depth": scalar(500), "values": np.array([0, 1], "f4")}
    yield Case("OneHot", "y = OneHot(i, depth, values)", {"i": indices(500, 1500)}, choices)
    yield Case(
        "Where on i64", "y = Where(c, a, b)", {"c": normal(600, 600) > 0, "a": indices(9, 600, 600), "b": ints(1)}
    )


def indexing() -> Iterator[Case]:
    yield Case(
        "Embedding and LayerNormalization",
        "e = Gather(table, ids) y = LayerNormalization(e, scale)",
        {"ids": indices(8000, 4, 256)},
        {"table": normal(8000, 512), "scale": normal(512)},
    )
    x = normal(600, 600)
    yield Case("Gather of columns", "y = Gather<axis=1>(x, i)", {"x": x, "i": indices(600, 400)})
    yield Case("GatherElements, first axis", "y = GatherElements(x, i)", {"x": x, "i": indices(600, 300, 600)})
    yield Case("GatherND", "y = GatherND(x, i)", {"x": normal(100, 100, 32), "i": indices(100, 20000, 2)})
    edges = {"x": normal(3000, 32), "i": indices(3000, 20000, 1), "u": normal(20000, 32)}
    yield Case("ScatterND, add", 'y = ScatterND<reduction="add">(x, i, u)', edges)
    updates = {"x": x, "i": indices(600, 600, 200), "u": normal(600, 200)}
    yield Case("ScatterElements, max", 'y = ScatterElements<axis=1, reduction="max">(x, i, u)', updates)
    yield Case("NonZero, one in 40", "y = NonZero(x)", {"x": normal(8, 300, 300) > 2})


def along_an_axis() -> Iterator[Case]:
    logits = {"x": normal(32, 32000)}
    yield Case("ArgMax over a vocabulary", "y = ArgMax<axis=1>(x)", logits)
    yield Case("ArgMax over 19 channels", "y = ArgMax<axis=1>(x)", {"x": normal(1, 19, 200, 300)})
    yield Case("TopK, 40 of 32,000", "y, i = TopK(x, k)", logits, {"k": ints(40)})
    yield Case("TopK, 4 of 64", "y, i = TopK(x, k)", {"x": normal(4096, 64)}, {"k": ints(4)})
    yield Case("TopK, a whole sort", "y, i = TopK(x, k)", {"x": normal(4, 20000)}, {"k": ints(20000)})
    yield Case("CumSum, first axis", "y = CumSum(x, axis)", {"x": normal(700, 900)}, {"axis": scalar(0)})
    yield Case("CumSum of i64", "y = CumSum(x, axis)", {"x": indices(2, 64, 4096)}, {"axis": scalar(1)})
    yield Case("ReduceSum of i32", "y = ReduceSum(x, axes)", {"x": indices(9, 900, 900, dtype="i4")}, {"axes": ints(1)})
    yield Case("ReduceMax of f64", "y = ReduceMax(x, axes)", {"x": normal(700, 700, dtype="f8")}, {"axes": ints(0)})


def signals() -> Iterator[Case]:
    settings = {"step": scalar(256), "window": np.hanning(1024).astype("f4")}
    yield Case("STFT, frames of 1,024", "y = STFT(x, step, window)", {"x": normal(1, 66000, 1)}, settings)
    yield Case("DFT of 65,536", "y = DFT(x)", {"x": normal(2, 65536, 2)})
    yield Case("DFT of 1,009, a prime", "y = DFT(x)", {"x": normal(32, 1009, 1)})


def products() -> Iterator[Case]:
    stem = "y = Conv<strides=[2, 2], pads=[3, 3, 3, 3]>(x, w)"
    yield Case("Conv, a 7×7 stem", stem, {"x": normal(1, 3, 224, 224)}, {"w": normal(64, 3, 7, 7)})
    grouped = "y = Conv<group=8, pads=[1, 1, 1, 1]>(x, w)"
    yield Case("Conv, groups of 12", grouped, {"x": normal(1, 96, 48, 48)}, {"w": normal(96, 12, 3, 3)})
    yield Case("MatMul, 2,000 small ones", "y = MatMul(a, b)", {"a": normal(2000, 12, 20), "b": normal(2000, 20, 12)})
    yield Case("AveragePool", "y = AveragePool<kernel_shape=[2, 2], strides=[2, 2]>(x)", {"x": normal(1, 96, 96, 96)})


def time_case(bench: Bench, case: Case) -> tuple[float, float]:
    path = write_model(bench.work / "op.onnx", case.body, case.inputs, case.constants)
    ours, theirs = bench.race(path, case.inputs, threads=1, tolerance=1e-3)
    return ours, theirs


def speed(bench: Bench) -> None:
    print_head("Single ops, one thread", "Op", "dimc, ms", "ONNX Runtime, ms", "ratio")
    ratios = []
    for cases in sampling, movement, indexing, along_an_axis, signals, products:
        for case in (case for case in cases() if bench.only in case.name):
            ours, theirs = time_case(bench, case)
            ratios.append(theirs / ours)
            print_row(case.name, figure(ours), figure(theirs), f"{theirs / ours:.2f}")
    print_summary("Single ops", ratios)


def attention(bench: Bench) -> None:
    """Written out as exporters write it, with 8 heads of 64. ONNX Runtime keeps all the scores in memory."""
    print_head("Long attention, one thread", "Tokens", "dimc, ms", "ONNX Runtime, ms", "ratio", "dimc's arena, MB")
    scores = "t = Transpose<perm=[0, 1, 3, 2]>(k) s = MatMul(q, t) scaled = Mul(s, scale)"
    for length in 1024, 4096:
        inputs = {name: normal(1, 8, length, 64) for name in "qkv"}
        case = Case(
            f"{length:,}", f"{scores} p = Softmax(scaled) y = MatMul(p, v)", inputs, {"scale": scalar(1 / 8, "f4")}
        )
        if bench.only in case.name:
            ours, theirs = time_case(bench, case)
            report = json.loads(
                bench.output("bench", bench.work / "op.onnx", "--runs", 1, "--threads", 1, "--format", "json")
            )
            print_row(
                case.name, figure(ours), figure(theirs), f"{theirs / ours:.2f}", figure(report["arena_bytes"] / 1e6)
            )
