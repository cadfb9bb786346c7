"""Shows that time and memory grow in proportion to the ops, branches, loops and carried values of a graph."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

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
BODIES = """func @sine(%x: f32[K]) { %y = sin(%x) return %y }
func @cosine(%x: f32[K]) { %y = cos(%x) return %y }
func @step(%trip: bool[I, 0], %go: bool[], %x: f32[K]) { %y = sin(%x) return %go, %y }
"""


def straight_ops(count: int) -> Iterator[str]:
    blocks = count // BLOCK.count("\n")
    yield "func @main(%v0: f32[N, 4], %w: f32[4, 4]) {\n"
    yield from (BLOCK.format(i=i, next=i + 1) for i in range(blocks))
    yield f"return %v{blocks} }}\n"


def chain(statement: str, count: int) -> Iterator[str]:
    yield BODIES + "func @main(%v0: f32[N], %c: bool[]) {\n"
    yield from (statement.format(i=i, next=i + 1) + "\n" for i in range(count))
    yield f"return %v{count} }}\n"


def carried_values(count: int) -> Iterator[str]:
    def listed(item: str, between: str = ", ") -> str:
        return between.join(item.format(i=i) for i in range(count))

    results = listed("%y{i}")
    yield f"func @step(%trip: bool[I, 0], {listed('%x{i}: f32[K]')}) {{\n"
    yield listed("%y{i} = sin(%x{i})", "\n") + f"\nreturn {results} }}\n"
    yield "func @main(%x: f32[N]) {\n" + listed("%x{i} = cos(%x)", "\n")
    yield f"\n{results} = loop({listed('%x{i}')}) {{body = @step, carried = {count}, trips = 3}}\nreturn {results} }}\n"


BRANCH = "%v{next} = if(%c, %v{i}) {{then = @sine, else = @cosine}}"
LOOP = "_, %v{next} = loop(%c, %v{i}) {{body = @step, carried = 2, trips = 3, conditional = true}}"
# What is counted, the text of a model that has so many, and the counts.
MODELS: list[tuple[str, Callable[[int], Iterator[str]], tuple[int, ...]]] = [
    ("Ops", straight_ops, (10_000, 100_000, 1_000_000)),
    ("Branches", partial(chain, BRANCH), (10_000, 100_000)),
    ("Loops with a condition", partial(chain, LOOP), (10_000, 100_000)),
    ("Values that one loop carries", carried_values, (10_000, 100_000)),
]
COMMANDS = (["shapes"], ["compile"], ["run", "--random", "1", "--threads", "1"])


def cost(command: list[str]) -> tuple[float, int]:
    """Processor seconds and peak resident bytes of a whole process."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main(dimc: str) -> None:
    print("| What | Count | " + " | ".join(f"`{command[0]}`" for command in COMMANDS) + " |")
    print("|---|--:" + "|---" * len(COMMANDS) + "|")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.ir")
        for what, text, counts in MODELS:
            for count in counts:
                with model.open("w") as file:
                    file.writelines(text(count))
                costs = [cost([dimc, command, str(model), *flags]) for command, *flags in COMMANDS]
                cells = [f"{seconds / count * 1e6:.1f} µs, {size / count / 1e3:.1f} kB" for seconds, size in costs]
                print(f"| {what} | {count:,} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
