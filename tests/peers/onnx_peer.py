"""ONNX Runtime as the oracle, and small ONNX models from text."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime

onnxruntime.set_default_logger_severity(4)


def model_from(text, opset=18):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n'
    return onnx.parser.parse_model(header + text)


def saved(dimc, model, opset=18):
    """Gives the path of a model, which may be text for `model_from`."""
    model = model_from(model, opset) if isinstance(model, str) else model
    return dimc.write("model.onnx", model.SerializeToString())


class Peer:
    """A model in ONNX Runtime. Calling it takes and gives arrays by name."""

    def __init__(self, path, optimised=True):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        if not optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

    def __call__(self, inputs):
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, inputs), strict=True))

    def attempt(self, inputs):
        """None where the model fails."""
        try:
            return self(inputs)
        except Exception:  # ONNX Runtime's errors have no common class
            return None


def assert_same(got, wanted, tolerance=1e-4):
    assert got.keys() == wanted.keys()
    for name, want in wanted.items():
        assert (got[name].dtype, got[name].shape) == (want.dtype, want.shape), name
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got[name], want, rtol=tolerance, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], want, err_msg=name)


def exported(dimc, command, model, *flags):
    """The model written as ONNX by `command`, checked, and loaded into ONNX Runtime."""
    path = dimc.folder / f"{command}.onnx"
    dimc.output(command, model, *flags, "-o", path)
    onnx.checker.check_model(path, full_check=True)
    return Peer(path)


def evaluate(expression, sizes):
    """A dim or a predicate of dimc's, which are valid Python."""
    functions = {"min": min, "max": max, "broadcast": lambda *dims: next((d for d in dims if d != 1), 1)}
    return eval(str(expression), {"__builtins__": functions}, dict(sizes))


def numpy_type(name):
    return np.dtype(bool) if name == "bool" else np.dtype(f"{name[0]}{int(name[1:]) // 8}")


def random_inputs(dump, sizes, seed=0):
    """Normal floats, small integers and bools, for the inputs that `dimc shapes` lists."""
    generator = np.random.default_rng(seed)
    inputs = {}
    for item in dump["inputs"]:
        shape, dtype = [evaluate(dim, sizes) for dim in item["shape"]], numpy_type(item["dtype"])
        if dtype.kind == "f":
            values = generator.standard_normal(shape)
        else:
            values = generator.integers(-3 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 4, shape)
        inputs[item["name"]] = np.asarray(values).astype(dtype)
    return inputs
