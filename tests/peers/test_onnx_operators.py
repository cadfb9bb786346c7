"""The operator tests that come with the `onnx` package. Each gives its stored results or is refused as
unsupported, and ONNX Runtime gets the same results from what dimc exports of it."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx_peer import assert_same, exported

FOLDERS = sorted((Path(onnx.__file__).parent / "backend" / "test" / "data" / "node").iterdir())
LEFT_OUT = {
    "bernoulli|training_dropout": "the result is random",
    "qlinearmatmul_.D_int8": "the stored result wraps where the specification saturates",
    "maxunpool_export_with_output": "the stored result reads the indices against another shape than the specification",
    "adam_multiple": "the stored result was computed with another epsilon than the node has",
}
PLAIN_TYPES = {
    getattr(TensorProto, name)
    for name in "FLOAT16 FLOAT DOUBLE INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 BOOL".split()
}


def stored(folder, kind, infos):
    paths = [folder / "test_data_set_0" / f"{kind}_{index}.pb" for index in range(len(infos))]
    return {info.name: numpy_helper.to_array(onnx.load_tensor(path)) for info, path in zip(infos, paths, strict=True)}


def with_constant_lists(model, inputs):
    """Real models give axes as constants, and dimc needs that to know a rank. The tests give them as inputs."""
    for info in list(model.graph.input)[1:]:
        array = inputs[info.name]
        if array.dtype.kind in "ib" and array.ndim <= 1:
            model.graph.initializer.append(numpy_helper.from_array(inputs.pop(info.name), info.name))
    return model


def prepared(dimc, folder):
    """The model's path, its inputs, the wanted outputs and their tolerance."""
    for pattern, reason in LEFT_OUT.items():
        if re.search(pattern, folder.name):
            pytest.skip(reason)
    path = folder / "model.onnx"
    model = onnx.load(path)
    if any(info.type.tensor_type.elem_type not in PLAIN_TYPES for info in [*model.graph.input, *model.graph.output]):
        assert dimc.call("shapes", path).returncode != 1
        pytest.skip("NumPy or dimc lacks one of its types")
    inputs, wanted = stored(folder, "input", model.graph.input), stored(folder, "output", model.graph.output)
    if dimc.call("convert", path).returncode == 3:
        path = dimc.write("model.onnx", with_constant_lists(model, inputs).SerializeToString())
        refusal = dimc.call("convert", path)
        if refusal.returncode == 3:
            pytest.skip(refusal.stderr)
    return path, inputs, wanted, 1e-2 if any(array.dtype == np.float16 for array in wanted.values()) else 1e-3


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_import(dimc, folder):
    path, inputs, wanted, tolerance = prepared(dimc, folder)
    assert_same(dimc.run(path, inputs), wanted, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_export(dimc, folder):
    if re.search("bitcast.*(float|bool)|top_k_uint64", folder.name):
        pytest.skip("ONNX Runtime lacks the op")
    path, inputs, wanted, tolerance = prepared(dimc, folder)
    for command in ("convert", "compile"):
        assert_same(exported(dimc, command, path)(inputs), wanted, tolerance)
