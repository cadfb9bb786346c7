"""Shows that time and memory grow in proportion to the graph, up to a million ops."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

COUNTS = (10_000, 100_000, 1_000_000)
# Eight ops that use one another, with a view, a reduction and a matrix product among them.
BLOCK = """%a{i} = mean(%v{i}) {{axes = [1], keepdim = true}}
%b{i} = sub(%v{i}, %a{i})
%c{i} = matmul(%b{i}, %w)
%d{i} = relu(%c{i})
%e{i} = reshape(%d{i}) {{shape = [N, 2, 2]}}
%f{i} = tanh(%e{i})
%g{i} = reshape(%f{i}) {{shape = [N, 4]}}
%v{next} = add(%g{i}, %v{i})
"""


def write_model(path: Path, count: int) -> None:
    blocks = count // BLOCK.count("\n")
    with path.open("w") as file:
        file.write("func @main(%v0: f32[N, 4], %w: f32[4, 4]) {\n")
        file.writelines(BLOCK.format(i=i, next=i + 1) for i in range(blocks))
        file.write(f"return %v{blocks}\n}}\n")


def cost(command: list[str]) -> tuple[float, int]:
    """Processor seconds and peak resident bytes of a whole process."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main(dimc: str) -> None:
    print("| Command | " + " | ".join(f"{count:,} ops" for count in COUNTS) + " |")
    print("|---" * (1 + len(COUNTS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        models = [Path(folder, f"{count}.ir") for count in COUNTS]
        for model, count in zip(models, COUNTS, strict=True):
            write_model(model, count)
        for command, *flags in (["shapes"], ["compile"], ["run", "--random", "1", "--threads", "1"]):
            costs = [cost([dimc, command, str(model), *flags]) for model in models]
            cells = [
                f"{s / n * 1e6:.1f} µs, {size / n / 1e3:.1f} kB" for (s, size), n in zip(costs, COUNTS, strict=True)
            ]
            print(f"| `{command}` | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
