"""The operator tests that come with the `onnx` package. Each gives its stored results, and ONNX Runtime gets the
same from what dimc exports of it, unless onnx_refusals.py lists it as unsupported."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_peer import assert_same, exported, saved
from onnx_refusals import NEEDS_CONSTANTS, UNSUPPORTED, entries, expected_refusal

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # some cases overflow on purpose
    CASES = sorted(collect_testcases(None), key=lambda case: case.name)
REFUSED = [case for case in CASES if expected_refusal(UNSUPPORTED, case.name)]
ACCEPTED = [case for case in CASES if not expected_refusal(UNSUPPORTED, case.name)]
# dimc must accept these too, but their results are not compared.
NOT_COMPARED = {
    "optional_has_element_empty_optional": "dimc needs each input to be given",
    "bernoulli|training_dropout(?!_zero_ratio)": "the stored result is that of NumPy's generator",
    "FLOAT(16)?_to_U?INT4": "the stored result wraps floats that are out of range, which the specification leaves open",
    "qlinearmatmul_.D_int8": "the stored result wraps where the specification saturates",
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "ONNX Runtime gives another result",
    "maxunpool_export_with_output": "the stored result reads the indices against another shape than the specification",
}


def stored(values, infos):
    arrays = [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in values]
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


def prepared(dimc, case):
    """The model's path, its inputs, the wanted outputs and their tolerance."""
    path = saved(dimc, case.model)
    for pattern, reason in NOT_COMPARED.items():
        if re.search(pattern, case.name):
            dimc.output("compile", path)
            pytest.skip(reason)
    model, (operands, results) = onnx.load(path), case.data_sets[0]
    inputs, wanted = stored(operands, model.graph.input), stored(results, model.graph.output)
    if any(array.dtype.name == "bfloat16" for array in [*inputs.values(), *wanted.values()]):
        dimc.output("compile", path)
        pytest.skip("NumPy lacks bf16")
    if words := expected_refusal(NEEDS_CONSTANTS, case.name):
        assert_refused(dimc, path, words)
        path = saved(dimc, with_constant_lists(model, inputs))
    return path, inputs, wanted, 1e-2 if any(array.dtype == np.float16 for array in wanted.values()) else 1e-3


def test_each_listed_pattern_names_a_case():
    for pattern, words in entries(UNSUPPORTED) + entries(NEEDS_CONSTANTS):
        assert any(expected_refusal({words: pattern}, case.name) for case in CASES), pattern


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case.name)
def test_refusal(dimc, case):
    assert_refused(dimc, saved(dimc, case.model), expected_refusal(UNSUPPORTED, case.name))


@pytest.mark.parametrize("case", ACCEPTED, ids=lambda case: case.name)
def test_import(dimc, case):
    path, inputs, wanted, tolerance = prepared(dimc, case)
    assert_same(dimc.run(path, inputs), wanted, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("case", ACCEPTED, ids=lambda case: case.name)
def test_export(dimc, case):
    if re.search("bitcast.*(float|bool)|top_k_uint64", case.name):
        pytest.skip("ONNX Runtime lacks the op")
    if re.search("int4", case.name, re.IGNORECASE):
        pytest.skip("ONNX Runtime takes no 4-bit array; test_onnx_four_bits.py exports these types")
    path, inputs, wanted, tolerance = prepared(dimc, case)
    for command in ("convert", "compile"):
        assert_same(exported(dimc, command, path)(inputs), wanted, tolerance)
