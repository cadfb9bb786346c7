"""Prints the tables of docs/performance.md as Markdown, and draws its chart."""

import argparse
import importlib
import subprocess
import tempfile
from pathlib import Path

import models
import ops
import stepwise
from measure import Bench, copy_ms

TABLES = (
    "models",
    "quantized",
    "ops",
    "attention",
    "start",
    "shapes",
    "norms",
    "gradients",
    "pytorch",
    "stepwise",
    "device",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder that holds dimc and bench/peak")
    parser.add_argument("--models", type=Path, required=True, help="the folder for the exported models")
    parser.add_argument("--graphs", type=Path, help="another folder of ONNX files for shape inference")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--only", default="", help="measure the rows whose name holds this")
    parser.add_argument("--rounds", type=int, default=2)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    peak = float(subprocess.check_output([arguments.build / "bench/peak"]))
    size = 256 << 20
    print(f"One core: {peak} GFLOP/s of multiply-adds; a large copy moves {2 * size / copy_ms(size) / 1e6:.1f} GB/s.")
    panels = {}
    with tempfile.TemporaryDirectory() as work:
        bench = Bench((arguments.build / "dimc").resolve(), Path(work), arguments.rounds, arguments.only)
        if "models" in arguments.tables:
            panels["Models, against the faster peer"] = models.speed(bench, arguments.models, peak)
        if "ops" in arguments.tables:
            ops.speed(bench)
        if "attention" in arguments.tables:
            ops.attention(bench)
        if "start" in arguments.tables:
            models.start(bench, arguments.models)
        if "stepwise" in arguments.tables:
            stepwise.speed(bench)
        # These import large libraries, and so come last, and only if they are wanted.
        if "quantized" in arguments.tables:
            importlib.import_module("quantized").speed(bench, arguments.models)
        if "shapes" in arguments.tables:
            if not arguments.graphs:
                models.export(arguments.models)
            importlib.import_module("shapes").speed(bench, arguments.graphs or arguments.models)
        if "norms" in arguments.tables:
            panels["Decomposed norms, against the fastest peer"] = importlib.import_module("norms").speed(bench)
        if "gradients" in arguments.tables:
            importlib.import_module("backward").speed(bench)
        if "pytorch" in arguments.tables:
            importlib.import_module("compiled").speed(bench)
        if "device" in arguments.tables:
            importlib.import_module("device").speed(bench)
    if drawn := {title: ratios for title, ratios in panels.items() if ratios}:
        importlib.import_module("chart").draw(arguments.build / "bench/performance.svg", drawn)


if __name__ == "__main__":
    main()
