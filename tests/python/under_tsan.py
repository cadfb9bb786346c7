"""Many threads use one model, its programs and their pool at once. `make test-tsan-python` runs this under TSan."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import dimc

MODEL = """func @step(%trip: bool[i, 0], %x: f32[K, 64], %w: f32[64, 64]) { %y = matmul(%x, %w) return %y }
func @main(%x: f32[N, 64], %w: f32[64, 64]) {
  %y = loop(%x, %w) {body = @step, trips = 3, carried = 1}
  %places = nonzero(%y)
  return %y, %places
}"""
FOREVER = """func @step(%trip: bool[i, 0], %go: bool[]) { return %go }
func @main(%go: bool[]) { %y = loop(%go) {body = @step, carried = 1, conditional = true} return %y }"""

sys.setswitchinterval(1e-4)
shift = np.roll(np.eye(64, dtype="f4"), 1, axis=1)
model = dimc.parse(MODEL)
shared = model.compile(threads=3, weights={"w": shift})


def check(program, job):
    x = (np.arange(job * 40 * 64, dtype="f4") % 5).reshape(-1, 64)
    got, want = program(x), np.roll(x, 3, axis=1)
    np.testing.assert_array_equal(got["y"], want)
    np.testing.assert_array_equal(got["places"], np.nonzero(want))


def work(job):
    """Every job calls the shared program. Meanwhile others trim it, pack it again, or compile one of their own."""
    if job % 4 == 1:
        shared.trim()
    elif job % 4 == 2:
        shared.rebind()
    elif job % 4 == 3:
        check(model.compile(threads=3, weights={"w": shift}), job)
    assert not shared.accepts(np.zeros((1, 3), "f4"))
    check(shared, job)


def cancel_from_another_thread():
    stop = bytearray(1)
    threading.Timer(0.01, stop.__setitem__, (0, 1)).start()
    try:
        dimc.parse(FOREVER).compile().run([True], stop=stop)
    except dimc.Cancelled:
        return
    raise AssertionError("an endless loop has ended")


with ThreadPoolExecutor(4) as threads:
    list(threads.map(work, range(24)))
cancel_from_another_thread()
