"""Prints the time to the first result and the peak resident memory, as JSON.

`first_result.py command PROGRAM ARGUMENT...` measures a whole process. A child inherits its parent's peak,
which is why this small script starts it.

`first_result.py onnxruntime MODEL INPUT.npy...` measures ONNX Runtime on one thread, without the time and the
memory that Python and its imports take.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path


def command(*arguments: str) -> tuple[float, int]:
    start = time.perf_counter()
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


def own_kilobytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def onnxruntime(model: str, *inputs: str) -> tuple[float, int]:
    import numpy as np
    from measure import session

    before, start = own_kilobytes("VmRSS"), time.perf_counter()
    loaded = session(Path(model), threads=1)
    loaded.run(None, {Path(file).stem: np.load(file) for file in inputs})
    return time.perf_counter() - start, own_kilobytes("VmHWM") - before


if __name__ == "__main__":
    seconds, kilobytes = (command if sys.argv[1] == "command" else onnxruntime)(*sys.argv[2:])
    print(json.dumps({"ms": seconds * 1e3, "mb": kilobytes / 1024}))
