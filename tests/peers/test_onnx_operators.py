"""The operator tests that come with the `onnx` package. Each gives its stored results, and ONNX Runtime gets the
same from what dimc exports of it, unless onnx_refusals.py lists it as unsupported."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_peer import assert_same, exported
from onnx_refusals import NEEDS_CONSTANTS, UNSUPPORTED, entries, expected_refusal

FOLDERS = sorted((Path(onnx.__file__).parent / "backend" / "test" / "data" / "node").iterdir())
REFUSED = [folder for folder in FOLDERS if expected_refusal(UNSUPPORTED, folder.name)]
ACCEPTED = [folder for folder in FOLDERS if folder not in REFUSED]
# dimc must accept these too, but their results are not compared.
NOT_COMPARED = {
    "optional_has_element_empty_optional": "dimc needs each input to be given",
    "BFLOAT16": "NumPy lacks the type",
    "bernoulli|training_dropout(?!_zero_ratio)": "the stored result is that of NumPy's generator",
    "FLOAT(16)?_to_U?INT4": "the stored result wraps floats that are out of range, which the specification leaves open",
    "qlinearmatmul_.D_int8": "the stored result wraps where the specification saturates",
    "maxunpool_export_with_output": "the stored result reads the indices against another shape than the specification",
}


def stored_tensor(path, info):
    if info.type.HasField("optional_type"):
        return onnx.OptionalProto.FromString(path.read_bytes()).tensor_value
    return onnx.load_tensor(path)


def stored(folder, kind, infos):
    paths = [folder / "test_data_set_0" / f"{kind}_{index}.pb" for index in range(len(infos))]
    arrays = [numpy_helper.to_array(stored_tensor(path, info)) for path, info in zip(paths, infos, strict=True)]
    in_files = {"int4": "i1", "uint4": "u1"}
    return {info.name: x.astype(in_files.get(x.dtype.name, x.dtype)) for info, x in zip(infos, arrays, strict=True)}


def with_constant_lists(model, inputs):
    for info in list(model.graph.input)[1:]:
        array = inputs[info.name]
        if array.dtype.kind in "ib" and array.ndim <= 1:
            model.graph.initializer.append(numpy_helper.from_array(inputs.pop(info.name), info.name))
    return model


def assert_refused(dimc, path, words):
    done = dimc.call("convert", path)
    assert done.returncode != 0, "the case is accepted now: take it out of onnx_refusals.py"
    assert (done.returncode, words in done.stderr) == (3, True), done.stderr


def prepared(dimc, folder):
    """The model's path, its inputs, the wanted outputs and their tolerance."""
    path = folder / "model.onnx"
    for pattern, reason in NOT_COMPARED.items():
        if re.search(pattern, folder.name):
            dimc.output("compile", path)
            pytest.skip(reason)
    model = onnx.load(path)
    inputs, wanted = stored(folder, "input", model.graph.input), stored(folder, "output", model.graph.output)
    if words := expected_refusal(NEEDS_CONSTANTS, folder.name):
        assert_refused(dimc, path, words)
        path = dimc.write("model.onnx", with_constant_lists(model, inputs).SerializeToString())
    return path, inputs, wanted, 1e-2 if any(array.dtype == np.float16 for array in wanted.values()) else 1e-3


def test_each_listed_pattern_names_a_case():
    for pattern, words in entries(UNSUPPORTED) + entries(NEEDS_CONSTANTS):
        assert any(expected_refusal({words: pattern}, folder.name) for folder in FOLDERS), pattern


@pytest.mark.parametrize("folder", REFUSED, ids=lambda folder: folder.name)
def test_refusal(dimc, folder):
    assert_refused(dimc, folder / "model.onnx", expected_refusal(UNSUPPORTED, folder.name))


@pytest.mark.parametrize("folder", ACCEPTED, ids=lambda folder: folder.name)
def test_import(dimc, folder):
    path, inputs, wanted, tolerance = prepared(dimc, folder)
    assert_same(dimc.run(path, inputs), wanted, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ACCEPTED, ids=lambda folder: folder.name)
def test_export(dimc, folder):
    if re.search("bitcast.*(float|bool)|top_k_uint64", folder.name):
        pytest.skip("ONNX Runtime lacks the op")
    if re.search("int4", folder.name, re.IGNORECASE):
        pytest.skip("ONNX Runtime takes no 4-bit array; test_onnx_four_bits.py exports these types")
    path, inputs, wanted, tolerance = prepared(dimc, folder)
    for command in ("convert", "compile"):
        assert_same(exported(dimc, command, path)(inputs), wanted, tolerance)
