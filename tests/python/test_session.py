"""Each test runs the same code with dimc and with ONNX Runtime."""

import json
import queue
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

import dimc

X = np.arange(6, dtype=np.float32).reshape(2, 3)
AFFINE = """affine (float[batch, 3] x, float[3] bias) => (float[batch, 3] y, float[?, ?] z)
<float[3] bias = {1, 2, 3}> {
    y = Add(x, bias)
    z = Neg(x)
}"""


def serialised(graph):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18], producer_name: "tests"> {graph}')
    onnx.helper.set_model_props(model, {"labels": "a\nü"})
    return model.SerializeToString()


def agree(program):
    np.testing.assert_equal(program(dimc), program(onnxruntime))


def test_describes_the_model(tmp_path):
    path = tmp_path / "affine.onnx"
    path.write_bytes(serialised(AFFINE))

    def program(ort):
        session = ort.InferenceSession(path, providers=[("CPUExecutionProvider", {})])
        session.get_inputs()[0].shape[0] = 1
        lists = session.get_inputs(), session.get_outputs()[:1], session.get_overridable_initializers()
        meta = session.get_modelmeta()
        facts = meta.producer_name, meta.graph_name, meta.domain, meta.version, meta.custom_metadata_map
        return [[(arg.name, arg.type, arg.shape) for arg in args] for args in lists], facts, session.get_providers()

    agree(program)


@pytest.mark.parametrize("names", [None, [], ["z"], ["z", "y", "z"]])
@pytest.mark.parametrize("feeds", [{"x": X}, {"x": X.tolist()}, {"x": X[:0]}, {"x": X, "bias": -X[0]}])
def test_runs(names, feeds):
    agree(lambda ort: ort.InferenceSession(serialised(AFFINE)).run(names, feeds))


@pytest.mark.parametrize(
    ("names", "feeds"),
    [(None, {}), (None, {"w": X}), (None, {"x": X, "w": X}), (["w"], {"x": X}), (None, {"x": X.T}), (None, {"x": X[0]})]
    + [(None, {"x": X.astype(np.float64)})],
)
def test_refuses_with_the_same_exceptions(names, feeds):
    def program(ort):
        session = ort.InferenceSession(serialised(AFFINE))
        with pytest.raises((ValueError, ort.capi.onnxruntime_pybind11_state.InvalidArgument)) as caught:
            session.run(names, feeds)
        return isinstance(caught.value, ValueError), session.run(None, {"x": X})

    agree(program)


@pytest.mark.parametrize(
    ("graph", "shapes"),
    [
        ("g (float[n, n] x) => (float[n, n] y) { y = Transpose(x) }", [(2, 2), (2, 3), (4, 1), (3, 3)]),
        ("g (float[] x) => (float[] y) { y = Softmax(x) }", [(1,), (2, 1), (3, 1)]),
        ("g (float x) => (float y) { y = Neg(x) }", [(), (1,)]),
        ("g (float[n, 3] x) => (float[] y) { y = Squeeze(x) }", [(2, 3), (1, 3)]),
    ],
)
def test_takes_all_that_onnx_runtime_does(graph, shapes):
    def program(ort):
        session = ort.InferenceSession(serialised(graph))
        return [session.run(None, {"x": np.arange(np.prod(shape), dtype="f4").reshape(shape)}) for shape in shapes]

    agree(program)


def test_options_have_their_meaning(tmp_path):
    def program(ort):
        options, bias = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(X[1].copy())
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
        options.intra_op_num_threads, options.log_severity_level, options.enable_cpu_mem_arena = 1, 4, False
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / ort.__name__)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_free_dimension_override_by_name("batch", 2)
        options.add_initializer("bias", bias)
        with pytest.warns(UserWarning, match="QNNExecutionProvider"):
            session = ort.InferenceSession(
                serialised(AFFINE), options, ["QNNExecutionProvider", "CPUExecutionProvider"]
            )
        results = session.run(None, {"x": ort.OrtValue.ortvalue_from_numpy(X)})
        with open(session.end_profiling()) as trace:
            return session.get_inputs()[0].shape, results, any(event["cat"] == "Node" for event in json.load(trace))

    agree(program)


def test_binds_tensors():
    def program(ort):
        session, y = ort.InferenceSession(serialised(AFFINE)), np.zeros_like(X)
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, np.float32, X.shape, X.ctypes.data)
        binding.bind_output("z")
        binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
        session.run_with_iobinding(binding)
        (z,) = session.run_with_ort_values(["z"], {"x": ort.OrtValue.ortvalue_from_numpy(y)})
        return y, binding.copy_outputs_to_cpu(), z.numpy(), z.shape(), z.data_type(), z.element_type()

    agree(program)


def test_runs_in_the_background_and_terminates():
    def program(ort):
        options, stopped, results = ort.SessionOptions(), ort.RunOptions(), queue.Queue()
        options.intra_op_num_threads, options.log_severity_level, stopped.terminate = 2, 4, True
        session = ort.InferenceSession(serialised(AFFINE), options)
        with pytest.raises(ort.capi.onnxruntime_pybind11_state.Fail):
            session.run(None, {"x": X}, stopped)
        session.run_async(["y"], {"x": X}, lambda *arguments: results.put(arguments), "mine")
        return results.get(timeout=60)

    agree(program)


def test_names_what_it_lacks(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["my" : 1]> g (float[1] x) => (float[1] y) { y = my.Warp(x) }'
    )
    with pytest.raises(dimc.Unsupported, match="Warp"):
        dimc.InferenceSession(model.SerializeToString())
    assert dimc.load(model, shapes_only=True).inputs["x"].shape == (1,)
    with pytest.raises(FileNotFoundError):
        dimc.InferenceSession(tmp_path / "absent.onnx")
    for end in range(0, len(serialised(AFFINE)) - 30, 7):
        with pytest.raises(dimc.Error):
            dimc.InferenceSession(serialised(AFFINE)[:end])


@pytest.mark.parametrize("package", ["dimc", "onnxruntime"])
def test_inner_modules_import_under_either_name(python, package):
    script = f"""
import sys
sys.modules["onnxruntime"] = dimc
from {package}.capi.onnxruntime_inference_collection import InferenceSession
from {package}.capi.onnxruntime_pybind11_state import InvalidProtobuf
print(InferenceSession is dimc.InferenceSession and InvalidProtobuf is dimc.Error)"""
    assert python(script) == "True"


@pytest.mark.parametrize(
    "how", ["from dimc import onnxruntime", 'sys.modules["onnxruntime"] = dimc; import onnxruntime']
)
def test_passes_a_check_of_the_version(python, how):
    script = f"""
import sys
own = dimc.__version__
{how}
print(tuple(map(int, onnxruntime.__version__.split("."))) >= (1, 16), own in onnxruntime.get_build_info())
print(onnxruntime.capi.onnxruntime_pybind11_state.InferenceSession is onnxruntime.InferenceSession)"""
    assert python(script).split() == ["True"] * 3


@pytest.mark.parametrize("from_bytes", [False, True])
def test_writes_the_optimised_model(tmp_path, from_bytes):
    source = tmp_path / "source.onnx"
    source.write_bytes(serialised("g (float[n, 3] x) => (float[n, 3] y) { same = Identity(x) y = Neg(same) }"))

    def program(ort):
        options, path = ort.SessionOptions(), str(tmp_path / f"{ort.__name__}.onnx")
        options.optimized_model_filepath, options.log_severity_level = path, 4
        options.add_free_dimension_override_by_name("n", 2)
        ort.InferenceSession(source.read_bytes() if from_bytes else source, options)
        saved = onnxruntime.InferenceSession(path)
        return saved.run(None, {"x": X}), saved.get_inputs()[0].shape, len(onnx.load(path).graph.node)

    agree(program)


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"other")])
def test_outlives_its_file(tmp_path, spoil):
    def program(ort):
        path = tmp_path / "passing.onnx"
        path.write_bytes(serialised("g (float[] x) => (float[] y) { y = Neg(x) }"))
        session = ort.InferenceSession(path)
        spoil(path)
        return session.run(None, {"x": X})

    agree(program)


def test_a_size_may_decide_a_rank():
    def program(ort):
        session = ort.InferenceSession(serialised("g (float[n, 3] x, int64[k] s) => (float[] y) { y = Reshape(x, s) }"))
        return [session.run(None, {"x": X, "s": np.array(shape)}) for shape in ([6], [3, 2], [1, -1, 2], [2, 3])]

    agree(program)


def test_has_what_programs_reach_for():
    def program(ort):
        session = ort.InferenceSession(serialised(AFFINE))
        names = {arg: arg.name for arg in (*session._inputs_meta, *session._outputs_meta)}
        return list(names.values()), session._model_meta.graph_name

    agree(program)


@pytest.mark.parametrize("batch", ["batch", "?"])
def test_squeezes_an_open_axis_that_can_only_be_one(batch):
    graph = f"""g (float[n, {batch}] x, float[1, 1] h) => (float[] y, float[] z) {{
        z = MatMul(x, h)
        y = Squeeze(x)
    }}"""
    with pytest.raises(dimc.Error, match="squeeze without axes"):
        dimc.load(serialised(graph))

    def program(ort):
        session = ort.InferenceSession(serialised(graph))
        return [session.run(None, {"x": X.reshape(6, 1)[:n], "h": X[:1, :1]}) for n in (3, 6, 1)]

    agree(program)
