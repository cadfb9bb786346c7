"""What the benchmarks share: running dimc, timing a peer, and printing tables."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort

Arrays = dict[str, np.ndarray]


@dataclass
class Bench:
    dimc: Path
    work: Path  # a temporary folder
    rounds: int  # in which dimc and its peers take turns
    only: str  # measures the rows whose name holds this

    def output(self, *arguments: object) -> str:
        return subprocess.run([self.dimc, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout

    def input_flags(self, inputs: Arrays) -> list[str]:
        for name, array in inputs.items():
            np.save(self.work / f"{name}.npy", array)
        return [f for name in inputs for f in ("-i", f"{name}={self.work / name}.npy")]

    def check(self, model: Path, flags: list[str], expected: Arrays, tolerance: float = 1e-4) -> None:
        """Stops unless each result is the peer's, to that share of its largest element."""
        self.output("run", model, *flags, "-o", self.work / "results")
        for name, wanted in expected.items():
            got = np.load(self.work / "results" / f"{quote(name, safe='')}.npy")
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(wanted).max(), err_msg=name)

    def best_ms(self, model: Path, flags: list[str], threads: int) -> float:
        return json.loads(self.output("bench", model, *flags, "--threads", threads, "--format", "json"))["min_ms"]

    def race(
        self, model: Path, inputs: Arrays, threads: int, tolerance: float = 1e-4, *others: Callable[[], Any]
    ) -> list[float]:
        """Checks dimc against ONNX Runtime. Then gives the best times of these two, and of the other peers."""
        flags, peer = self.input_flags(inputs), session(model, threads)
        expected = dict(zip((output.name for output in peer.get_outputs()), peer.run(None, inputs), strict=True))
        self.check(model, [*flags, "--threads", str(threads)], expected, tolerance)
        peers: list[Callable[[], Any]] = [partial(peer.run, None, inputs), *others]
        rounds = [[self.best_ms(model, flags, threads), *map(best_ms, peers)] for _ in range(self.rounds)]
        return [min(times) for times in zip(*rounds, strict=True)]


def best_ms(function: Callable[[], Any]) -> float:
    """As `dimc bench` does it: one run to warm up, then the best of at least five runs and half a second."""
    function()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 0.5:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def copy_ms(size: int) -> float:
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    return best_ms(lambda: np.copyto(target, source))


def session(model: Path | bytes, threads: int) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return ort.InferenceSession(model, options)


def write_model(path: Path, body: str, inputs: Arrays, constants: Arrays, outputs: Sequence[str] = ("y",)) -> Path:
    """The body is in ONNX's text format."""
    opsets = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{opsets} main () => ({', '.join(outputs)}) {{ {body} }}")
    for name, array in inputs.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, array.shape))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in constants.items())
    onnx.save(model, path)
    return path


def process_cost(*command: object) -> dict[str, float]:
    """The milliseconds and the peak megabytes of a command, or of ONNX Runtime: see first_result.py."""
    script = Path(__file__).with_name("first_result.py")
    return json.loads(subprocess.check_output([sys.executable, script, *map(str, command)]))


def print_head(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def geometric_mean(ratios: Sequence[float]) -> float:
    return math.prod(ratios) ** (1 / len(ratios))


def print_summary(what: str, ratios: Iterable[float]) -> None:
    if known := list(ratios):
        print(f"\n{what}: geometric mean {geometric_mean(known):.2f}, lowest {min(known):.2f}.")
