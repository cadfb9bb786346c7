"""Tensors on a CUDA device. The first tests need only the device, and the others PyTorch with CUDA too."""

import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import dimc

pytestmark = pytest.mark.skipif("\ncuda:0" not in dimc.devices(), reason="there is no CUDA device")
X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
NEGATE = "func @main(%x: f32[A, B, C]) { %y = neg(%x) return %y }"


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch lacks CUDA")
    return torch


def test_outputs_stay_on_the_device_and_feed_the_next_call():
    program = dimc.parse(NEGATE).compile(device="cuda")
    np.testing.assert_array_equal(program(X)["y"], -X)
    (y,) = program.run([X], stream=0)
    again = program(y)["y"]
    assert isinstance(again, dimc.DeviceTensor) and again.shape == X.shape
    del program, y
    np.testing.assert_array_equal(dimc.parse(NEGATE).compile(device="cuda").run([again], [np.empty_like(X)])[0], -X)
    with pytest.raises(dimc.Error, match="not in host memory"):
        dimc.parse(NEGATE).compile()(again)


def test_faults_leave_the_program_usable():
    text = """func @main(%x: f32[N], %i: i64[K]) {
      %column = reshape(%x) {shape = [N, 1]}
      %table = mul(%column, %x)
      %sums = cumsum(%table) {axis = 0}
      %y = gather(%sums, %i) {axis = 0}
      return %y }"""
    program = dimc.parse(text).compile(device="cuda")
    with pytest.raises(dimc.OutOfMemory, match="cuda:0"):
        program(np.ones(1 << 18, np.float32), [0])
    with pytest.raises(dimc.Error, match="index 2 is out of range"):
        program([1, 2], [2])
    assert program([1, 2], [1])["y"].tolist() == [[3, 6]]


def test_a_checked_run_raises_its_own_faults_and_no_others():
    text = "func @main(%x: f32[N], %i: i64[K]) { %y = gather(%x, %i) {axis = 0} return %y }"
    program = dimc.parse(text).compile(device="cuda")
    out = program.run([[1, 2], [0]], stream=0)

    def let_another_caller_in(*_):
        program.run([[1, 2], [7]], out)
        return out[0]

    program.run([[1, 2], [1]], allocate=let_another_caller_in, stream=0, check=True)
    with pytest.raises(dimc.Error, match="index 7"):
        program.wait()
    with pytest.raises(dimc.Error, match="index 9"):
        program.run([[1, 2], [9]], out, check=True)


def test_no_work_stays_behind_on_the_stream_of_a_thread():
    program = dimc.parse(NEGATE).compile(device="cuda")
    out = program.run([X], stream=0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(program.run, [2 * X], out, stream=2).result()
    program.wait()
    np.testing.assert_array_equal(program.run(out, [np.empty_like(X)])[0], 2 * X)


def test_cublas_starts_once_the_device_has_room_again():
    """Its sums are rounded in another way than those of dimc's own kernel."""
    model = dimc.parse("func @main(%a: f32[M, K], %b: f32[K, N]) { %y = matmul(%a, %b) return %y }")
    a, b = np.random.default_rng(0).standard_normal((2, 32, 32), np.float32)
    program, hoard = model.compile(device="cuda"), []
    program(a[:, :0], b[:0])
    for size in 1 << 26, 1 << 16:
        with suppress(dimc.OutOfMemory):
            while True:
                hoard.append(dimc.DeviceTensor(program._compiled, "u8", (size,)))
    hoard.pop()
    with suppress(dimc.OutOfMemory):
        program(a, b)
    hoard.clear()
    np.testing.assert_array_equal(program(a, b)["y"], model.compile(device="cuda")(a, b)["y"])


def test_lent_memory_goes_back_after_a_large_call():
    text = """func @main(%x: f32[N]) {
      %column = reshape(%x) {shape = [N, 1]}
      %table = mul(%column, %x)
      %sums = cumsum(%table) {axis = 0}
      %y = reduce_max(%sums) {axes = [0, 1]}
      return %y }"""
    blocks = dimc.parse("func @main(%x: f32[N]) { %y = neg(%x) return %y }").compile(device="cuda")
    lent = weakref.WeakSet()

    def lend(size):
        if size > 8 << 20:
            raise LookupError("the pool is empty")
        (block,) = blocks.run([np.zeros(size // 4 + 1, np.float32)], stream=0)
        lent.add(block)
        return block._address, block

    program, y = dimc.parse(text).compile(device="cuda", lend=lend), np.zeros((), np.float32)
    with pytest.raises(LookupError, match="the pool is empty"):
        program.run([np.ones(4096, np.float32)], [y], stream=0)
    for size in 8, 600, 600, 8:
        assert program.run([np.ones(size, np.float32)], [y], stream=0)[0] == size
        assert 0 < sum(4 * block.shape[0] for block in lent) < 4096
    del program
    assert not lent


def test_a_session_takes_the_cuda_provider(tmp_path):
    dimc.parse(NEGATE).save(tmp_path / "negate.onnx")
    session = dimc.InferenceSession(tmp_path / "negate.onnx", providers=["CUDAExecutionProvider"])
    assert session.get_providers()[0] == "CUDAExecutionProvider"
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], -X)


def test_works_on_the_callers_stream(torch):
    program, x = dimc.parse(NEGATE).compile(device="cuda"), torch.zeros(2, 3, 4, device="cuda")
    y = torch.empty_like(x)
    with torch.cuda.stream(torch.cuda.Stream()):
        program.run([x], [y])
        torch.cuda._sleep(200_000_000)
        x.copy_(torch.arange(24, device="cuda").reshape(2, 3, 4))
        program.run([x], [y])
        doubled, owned = 2 * y, torch.from_dlpack(program(x.transpose(0, 2))["y"])
    torch.cuda.synchronize()
    np.testing.assert_array_equal(doubled.cpu(), -2 * X)
    np.testing.assert_array_equal(owned.cpu(), -X.T)


@pytest.mark.parametrize("strides", [(1, 2, 6), (12, 1, 3), (40, 8, 1), (24, 8, 2), (12, 4, 1)])
def test_writes_outputs_of_any_strides(torch, strides):
    memory = torch.ones(100, device="cuda")
    y = memory.as_strided(X.shape, strides, 1)
    dimc.parse(NEGATE).compile(device="cuda").run([X], [y])
    np.testing.assert_array_equal(y.cpu(), -X)
    assert (memory == 1).sum() == 100 - X.size


def test_appends_to_a_donated_cache_and_scatters_in_place(torch):
    text = """func @main(%past: f32[2, P, 4], %new: f32[2, 1, 4], %log: f32[3, 8], %i: i64[1, 1]) {
      %present = concat(%past, %new) {axis = 1}
      %row = reshape(%new) {shape = [1, 8]}
      %logged = scatter_nd(%log, %i, %row)
      %total = sum(%present) {axes = [1]}
      return %present, %logged, %total }"""
    program = dimc.parse(text).compile(device="cuda", donate=["past", "log"])
    assert program.donations == {"past": "present", "log": "logged"}
    rows, cache, log = torch.tensor(X).cuda(), torch.zeros(2, 3, 4).cuda(), torch.zeros(3, 8).cuda()
    for i in range(3):
        *_, total = program.run([cache[:, :i], rows[:, i : i + 1], log, [[i]]], [cache[:, : i + 1], log, None])
        np.testing.assert_array_equal(torch.from_dlpack(total).cpu(), X[:, : i + 1].sum(1))
    assert torch.equal(cache, rows) and torch.equal(log, rows.transpose(0, 1).reshape(3, 8))
    program.run([cache[:, :0], rows[:, :1], log, [[3]]], [cache[:, :1], log, torch.empty(2, 4).cuda()])
    with pytest.raises(dimc.Error, match="out of range"):
        program.wait()


def test_sizes_that_depend_on_data(torch):
    program = dimc.parse("func @main(%x: f32[N]) { %i = nonzero(%x) return %i }").compile(device="cuda")
    x = torch.tensor([0.0, 1, 0, 1]).cuda()
    (made,) = program.run([x], allocate=lambda _, shape: torch.empty(shape, dtype=torch.int64, device="cuda"))
    assert made.tolist() == torch.from_dlpack(program(x)["i"]).tolist() == [[1, 3]]
