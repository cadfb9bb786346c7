"""`dimc grad` through imported loops and recurrent layers, against PyTorch's own gradients."""

import numpy as np
import onnx
import pytest
from onnx_peer import model_from


def gradients(dimc, model, inputs, names):
    dimc.output("grad", model, "--wrt", ",".join(names), "-o", dimc.folder / "gradient.ir")
    results = dimc.run(dimc.folder / "gradient.ir", inputs)
    return [results[f"{name}_grad"] for name in names]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
def test_recurrent_layer(dimc, kind):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layer, path = getattr(torch.nn, kind)(3, 4, num_layers=2, bidirectional=True), dimc.folder / "model.onnx"
    options = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": {0: "T"}}, "dynamo": False}
    torch.onnx.export(layer, (torch.zeros(5, 2, 3),), path, do_constant_folding=False, **options)
    weights = dict(layer.named_parameters())
    for steps in (1, 17):
        x, seed = torch.randn(steps, 2, 3, requires_grad=True), torch.randn(steps, 2, 8)
        wanted = torch.autograd.grad(layer(x)[0], [x, *weights.values()], seed)
        inputs = {"x": x.detach().numpy(), "y_grad": seed.numpy()}
        for ours, theirs in zip(gradients(dimc, path, inputs, ["x", *weights]), wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_small_weight_inside_and_outside_a_loop(dimc):
    """y = x * w * exp(w)^n. The body gets a copy of w, and reads it through exp."""
    text = """g (float[2] x, float[N] steps) => (float[2] y) <float[2] w = {0.5, -0.25}> {
        n = Size (steps)
        first = Mul (x, w)
        y = Loop (n, , first) <body = step (int64 i, bool on, float[2] h) => (bool again, float[2] next) {
            again = Identity (on)
            gain = Exp (w)
            next = Mul (h, gain)
        }>
    }"""
    onnx.save(model_from(text), dimc.folder / "model.onnx")
    x, w = np.array([2, 3], "f4"), np.array([0.5, -0.25])
    for n in (0, 1, 4):
        inputs = {"x": x, "steps": np.zeros(n, "f4"), "y_grad": np.ones(2, "f4")}
        (got,) = gradients(dimc, dimc.folder / "model.onnx", inputs, ["w"])
        np.testing.assert_allclose(got, x * np.exp(n * w) * (1 + n * w), rtol=1e-5, atol=1e-6)
