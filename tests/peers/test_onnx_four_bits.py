"""INT4 and UINT4 give ONNX Runtime's results: as they are read, through an `.ir` with its weights, and exported."""

import re

import ml_dtypes
import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, exported, model_from, saved

GENERATOR = np.random.default_rng(0)
BODIES = {
    "cast": "real = Cast<to = 1>(w) y = MatMul(x, real)",
    "whole_blocks": "real = DequantizeLinear<axis = 0, block_size = 7>(w, s, z) y = MatMul(x, real)",
    "short_block": "real = DequantizeLinear<axis = 0, block_size = 8>(w, s) y = MatMul(x, real)",
    "transposed": "t = Transpose(w) one = Constant<value_float = 1.0>() y = DequantizeLinear(t, one)",
    "round_trip": """real = Cast<to = 1>(w) peak = ReduceMax(x) scaled = Mul(real, peak)
        q = QuantizeLinear<axis = 0, block_size = 7>(scaled, s, z)
        y = DequantizeLinear<axis = 0, block_size = 7>(q, s, z)""",
}


@pytest.mark.parametrize("listed", [False, True], ids=["raw", "listed"])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4], ids=["i4", "u4"])
@pytest.mark.parametrize("name", BODIES)
def test_same_results(dimc, name, dtype, listed):
    model = model_from(f"g (float[N, 21] x) => (y) {{ {BODIES[name]} }}", 21)
    model.graph.initializer.append(numpy_helper.from_array(GENERATOR.uniform(0.5, 2, (3, 15)).astype("f4"), "s"))
    for key, shape in {"w": (21, 15), "z": (3, 15)}.items():
        levels = GENERATOR.integers(0, 16, shape).astype(dtype)
        tensor = numpy_helper.from_array(levels, key)
        model.graph.initializer.append(helper.make_tensor(key, tensor.data_type, shape, levels) if listed else tensor)
    path, given = saved(dimc, model), {"x": GENERATOR.random((2, 21), "f4")}
    wanted = Peer(path, optimised=False)(given)
    assert_same(dimc.run(path, given), wanted)
    dimc.output("compile", path, "-o", dimc.folder / "model.ir")
    assert re.search(r"key = .* : [iu]4\[", (dimc.folder / "model.ir").read_text())
    assert_same(dimc.run(dimc.folder / "model.ir", given), wanted)
    assert_same(exported(dimc, "compile", path)(given), wanted)


def test_branches_read_packed_weights_as_they_lie(dimc):
    """A merged decoder has its weights outside the `If`, and its products inside."""
    product = "com.microsoft.MatMulNBits<K = 64, N = 48, block_size = 32>"
    model = model_from(
        f"""g (float[N, 64] x, bool flag) => (y) {{
            y = If<then_branch = a () => (p) {{ p = {product}(x, w, s) }},
                   else_branch = b () => (q) {{ n = Neg(x) q = {product}(n, w, s) }}>(flag) }}""",
        21,
    )
    if "com.microsoft" not in [opset.domain for opset in model.opset_import]:
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    weights = {"w": GENERATOR.integers(0, 256, (48, 2, 16), "u1"), "s": GENERATOR.random(96, "f4")}
    model.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in weights.items())
    path = saved(dimc, model)
    assert len(re.findall(r"read .*: u4\[", dimc.output("plan", path))) == 2
    dimc.output("compile", path, "-o", dimc.folder / "model.ir")
    assert "u8[48, 2, 16]" not in (dimc.folder / "model.ir").read_text()
    for name in ("whole.ir", "whole.onnx"):
        dimc.output("convert", path, "-o", dimc.folder / name)
    for name in ("whole.safetensors", "whole.onnx"):
        assert (dimc.folder / name).read_bytes().count(weights["w"].tobytes()) == 1
    for flag in (False, True):
        given = {"x": GENERATOR.random((3, 64), "f4"), "flag": np.array(flag)}
        wanted = Peer(path, optimised=False)(given)
        assert_same(dimc.run(path, given), wanted, 1e-4)
        assert_same(dimc.run(dimc.folder / "model.ir", given), wanted, 1e-4)
        assert_same(dimc.run(dimc.folder / "whole.ir", given), wanted, 1e-4)
        assert_same(Peer(dimc.folder / "whole.onnx")(given), wanted, 1e-4)
