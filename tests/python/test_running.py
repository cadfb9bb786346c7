import copy
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dimc

X = np.arange(48, dtype=np.float32).reshape(6, 8)


def summed(x, gain=2):
    return gain * (x[:, ::2] + x[:, 1::2])


class Foreign:
    """A tensor of another framework, which shows only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def identity(dtype):
    return dimc.parse(f'func @main(%x: {dtype}[N]) {{ return %x as "y" }}').compile()


def unaligned(x):
    return np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def in_records(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("x", x.dtype)])
    records["x"] = x
    return records["x"]


@pytest.mark.parametrize(
    "x", [X, X.T, X[::-1, ::-2], X[:0], np.broadcast_to(X[0], (3, 8)), X.astype(">f4"), unaligned(X), in_records(X)]
)
def test_takes_arrays_of_any_layout(pairs, x):
    np.testing.assert_array_equal(pairs.compile()(x, 2)["y"], summed(x))


def test_takes_dlpack_tensors_capsules_and_numbers(pairs):
    program, capsule = pairs.compile(), X.T.__dlpack__()
    for x in (Foreign(X.T), capsule, capsule, X.T.tolist()):
        np.testing.assert_array_equal(program(x, gain=np.float64(2))["y"], summed(X.T))
    np.testing.assert_array_equal(program({"gain": 2.0, "x": X})["y"], summed(X))


@pytest.mark.parametrize("dtype", "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool i4 u4".split())
def test_returns_every_element_type(dtype):
    numbers = {"i4": [-8, 7, -1], "u4": [15, 0, 8], "u64": [2**64 - 1, 0]}.get(dtype, [1, 0, 1])
    assert identity(dtype)(np.array(numbers, dimc.tensors.numpy_dtype(dtype)).tolist())["y"].tolist() == numbers


def test_rounds_numbers_to_bf16():
    y = identity("bf16")([1.0, 1 + 2**-8, 1 + 3 * 2**-8, np.inf])["y"]
    assert y.view(np.uint16).tolist() == [0x3F80, 0x3F80, 0x3F82, 0x7F80]
    assert identity("bf16")(y.view("V2"))["y"].tobytes() == y.tobytes()


def test_copies_no_contiguous_input_and_no_output():
    program, x = dimc.parse("func @main(%x: f32[N]) { %y = neg(%x) return %y }").compile(), np.ones(1 << 20, "f4")
    tracemalloc.start()
    y = program(x)["y"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * y.nbytes and y.flags.owndata and y[-1] == -1


@pytest.mark.parametrize(
    ("arguments", "names", "kind", "words"),
    [
        ((X[:, :7], 2), {}, dimc.Error, "nearest accepted sizes are W = 6 and W = 8"),
        ((X.astype("f8"), 2), {}, dimc.Error, "f64"),
        ((X[0], 2), {}, dimc.Error, "'x'"),
        ((X.astype("c8"), 2), {}, dimc.Error, "'x'.*complex64"),
        ((np.zeros((1,) * 20, "f4"), 2), {}, dimc.Error, "rank"),
        ((X,), {}, dimc.Error, "'gain' is missing"),
        ((X, 2, 3), {}, dimc.Error, r"2 inputs \(x, gain\), not 3"),
        ((X, 2), {"x": X}, dimc.Error, "'x' is given twice"),
        ((X,), {"gian": 2}, dimc.Error, "'gian' does not exist"),
        ((None, 2), {}, TypeError, "'x'"),
        (("text", 2), {}, TypeError, "'x'"),
        (([[1, 2], [3]], 2), {}, TypeError, "'x'"),
        (((X, 2, (1 << 30,)), 2), {}, TypeError, "'x'"),
    ],
)
def test_refuses_wrong_inputs_and_goes_on(pairs, arguments, names, kind, words):
    program = pairs.compile()
    with pytest.raises(kind, match=words):
        program(*arguments, **names)
    np.testing.assert_array_equal(program(X, 2)["y"], summed(X))


@pytest.mark.parametrize("numbers", [[0.5], [256], [-1], [2**70]])
def test_refuses_numbers_that_an_integer_type_cannot_hold(numbers):
    with pytest.raises((dimc.Error, TypeError), match="'x'"):
        identity("u8")(numbers)


def test_guards_without_running(pairs):
    program = pairs.compile()
    assert program.accepts(X, 2) and not program.accepts(X[:, :7], gain=2)


def test_writes_to_the_callers_tensors(pairs):
    program, wide = pairs.compile(), np.zeros((6, 8), "f4")
    view = wide[:, ::2]
    assert program.run([X, 2], [view])[0] is view
    program.run([X, 3], [Foreign(wide[:, 1::2])])
    np.testing.assert_array_equal(wide, np.stack([summed(X), summed(X, 3)], -1).reshape(6, 8))
    with pytest.raises(ValueError, match="read-only"):
        program.run([X, 2], [np.broadcast_to(np.float32(0), (6, 4))])
    with pytest.raises(TypeError, match="byte order"):
        program.run([X, 2], [np.zeros((6, 4), ">f4")])
    with pytest.raises(dimc.Error, match=r"'y' is f32\[6, 4\], but the tensor for it is f32\[6, 8\]"):
        program.run([X, 2], [wide])


def test_asks_the_caller_for_outputs_also_of_sizes_that_depend_on_data():
    program = dimc.parse("func @main(%x: f32[N]) { %i = nonzero(%x) %y = neg(%x) return %i, %y }").compile()
    made = program.run([[0, 4, 5]], allocate=lambda index, shape: Foreign(np.empty(shape, ["i8", "f4"][index])))
    assert [y.array.tolist() for y in made] == [[[1, 2]], [0, -4, -5]]
    assert program([0, 0])["i"].shape == (1, 0)
    with pytest.raises(ZeroDivisionError):
        program.run([[1]], allocate=lambda index, shape: 1 / 0)


def test_appends_to_a_donated_cache():
    graph = dimc.Graph()
    past, new = graph.input("past", "f32", [2, "P", 4]), graph.input("new", "f32", [2, 1, 4])
    present = graph.op.concat(past, new, axis=1)
    graph.output("present", present)
    graph.output("scores", new @ graph.op.transpose(present, perm=[0, 2, 1]))
    program, cache, rows = graph.compile(donate="past"), np.zeros((2, 6, 4), "f4"), X.reshape(2, 6, 4)
    assert program.donations == {"past": "present"}
    for length in range(6):
        row = rows[:, length : length + 1]
        _, scores = program.run([cache[:, :length], row], [cache[:, : length + 1], None])
        np.testing.assert_array_equal(scores, row @ rows[:, : length + 1].swapaxes(1, 2))
    np.testing.assert_array_equal(cache, rows)


def test_packs_weights_and_rebinds_them():
    model = dimc.parse("func @main(%x: f32[N, K], %w: f32[K, M]) { %y = matmul(%x, %w) return %y }")
    w = X.T.copy()
    program = model.compile(weights={"w": Foreign(w)})
    assert str(program.inputs) == "{'x': f32[N, 8]}" and str(program.outputs) == "{'y': f32[N, 6]}"
    np.testing.assert_array_equal(program(X)["y"], X @ w)
    w *= 2
    program.rebind()
    np.testing.assert_array_equal(program(X)["y"], X @ w)
    program.rebind({"w": -w})
    with pytest.raises(dimc.Error, match="no weight 'x'"):
        program.rebind({"x": X})
    np.testing.assert_array_equal(program(X)["y"], X @ -w)


def test_seeds_one_run():
    program = dimc.parse("func @main() { %y = random_key() return %y }").compile(seed=5)
    first, second = program()["y"], program()["y"]
    assert first != second and program.run([], seed=5)[0] == first


def test_threads_call_one_program(pairs):
    program = pairs.compile(threads=2)
    inputs = [np.full((n, 512), n, "f4") for n in range(0, 600, 7)]
    with ThreadPoolExecutor(6) as pool:
        for x, y in zip(inputs, pool.map(lambda x: (program.trim(), program(x, 2)["y"])[1], inputs), strict=True):
            np.testing.assert_array_equal(y, summed(x))


FOREVER = """func @step(%i: bool[T, 0], %go: bool[]) { return %go }
func @main(%go: bool[]) { %y = loop(%go) {body = @step, carried = 1, conditional = true} return %y }"""


def test_another_thread_runs_meanwhile_and_can_stop_a_run():
    program, stop = dimc.parse(FOREVER).compile(timeout=60), bytearray(1)
    threading.Thread(target=lambda: (time.sleep(0.05), stop.__setitem__(0, 1))).start()
    with pytest.raises(dimc.Cancelled, match="cancelled"):
        program.run([True], stop=stop)
    assert not program(False)["y"]


def test_times_out():
    with pytest.raises(dimc.Cancelled, match="timeout"):
        dimc.parse(FOREVER).compile(timeout=0.01)(True)


def test_ctrl_c_ends_a_run(python):
    script = f"""
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
program = dimc.parse({FOREVER!r}).compile()
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    program(True)
except KeyboardInterrupt:
    print("interrupted", program(False)["y"])
"""
    assert python(script) == "interrupted False"


def test_describes_itself(pairs):
    program = pairs.compile(profile=True)
    program(X, 2)
    assert program.device == "cpu" and program.fallbacks == [] and "kernel 0" in program.plan()
    assert any("sum" in time.sources and time.seconds > 0 for time in program.kernel_times())
    assert pairs.compile(engine="reference").fallbacks
    with pytest.raises(TypeError, match="pickle its Model"):
        copy.copy(program)


def test_an_absent_device_is_unsupported(pairs):
    assert dimc.devices().startswith("cpu")
    with pytest.raises(dimc.Unsupported):
        pairs.compile(device="cuda:999")


def test_keeps_no_reference_to_its_arguments(pairs):
    program, x, y = pairs.compile(), X.copy(), np.empty((6, 4), "f4")
    before = sys.getrefcount(x), sys.getrefcount(y)
    program.run([x, 2], [y])
    with pytest.raises(dimc.Error):
        program.run([x, x], [y])
    assert (sys.getrefcount(x), sys.getrefcount(y)) == before


@pytest.mark.parametrize("stop", [True, bytearray(), [0]])
def test_a_stop_flag_that_could_never_work_is_refused(pairs, stop):
    with pytest.raises(TypeError, match="bytearray"):
        pairs.compile().run([[[1, 2]], 1], stop=stop)
