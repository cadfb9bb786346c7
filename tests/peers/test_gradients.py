"""`dimc grad` against the hand-written backward kernels of Paddle and PyTorch."""

import numpy as np
import paddle
import pytest
from paddle.nn import functional


def gradients(dimc, model, inputs, names):
    """`inputs` holds the model's, and y_grad."""
    gradient = dimc.folder / "gradient.ir"
    dimc.output("grad", model, "--wrt", ",".join(names), "-o", gradient)
    results = dimc.run(gradient, inputs)
    return [results[f"{name}_grad"] for name in names]


def batch_norm(layout, **mode):
    def peer(x, mean, variance, scale, bias):
        return functional.batch_norm(x, mean, variance, scale, bias, data_format=layout, **mode)

    return peer


def group_norm(layout):
    return lambda x, _mean, _variance, scale, bias: functional.group_norm(x, 3, 1e-5, scale, bias, layout)


def layer_norm(x, _mean, _variance, scale, bias):
    return functional.layer_norm(x, x.shape[2:], scale, bias)


def norm_cases():
    for layout, shape in (("NCHW", (3, 6, 4, 5)), ("NHWC", (3, 4, 5, 6))):
        batch = f'batch_norm(%x, %mean, %variance, %scale, %bias) {{data_format = "{layout}"'
        yield batch + "}", shape, batch_norm(layout, training=True)
        yield batch + ", is_test = true}", shape, batch_norm(layout, training=False)
        yield batch + ", use_global_stats = true}", shape, batch_norm(layout, training=True, use_global_stats=True)
        yield f'group_norm(%x, %scale, %bias) {{groups = 3, data_format = "{layout}"}}', shape, group_norm(layout)
    yield "layer_norm(%x, %scale, %bias) {begin_norm_axis = 2}", (4, 5, 2, 3), layer_norm


@pytest.mark.parametrize(("op", "shape", "peer"), list(norm_cases()))
def test_norm_against_paddle(op, shape, peer, dimc):
    rng = np.random.default_rng(0)
    operands = [rng.normal(1, 2, shape), *rng.uniform(0.5, 1.5, (4, 6))]
    y_grad = rng.normal(size=shape)
    names = ["x", "mean", "variance", "scale", "bias", "y_grad"]
    vectors = ", ".join(f"%{name}: f64[K]" for name in names[1:5])
    model = dimc.write("model.ir", f"func @main(%x: f64[A, B, C, D], {vectors}) {{ %y = {op} return %y }}")
    got = gradients(dimc, model, dict(zip(names, [*operands, y_grad], strict=True)), ["x", "scale", "bias"])

    x, mean, variance, scale, bias = (paddle.to_tensor(array) for array in operands)
    x.stop_gradient = scale.stop_gradient = bias.stop_gradient = False
    wanted = paddle.grad(peer(x, mean, variance, scale, bias), [x, scale, bias], paddle.to_tensor(y_grad))
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), rtol=1e-8, atol=1e-8)


def check_against_torch(dimc, model, example, inputs, axes):
    """Exports at the size of `example`, and compares the gradients of all weights at that of `inputs`."""
    torch, path = pytest.importorskip("torch"), dimc.folder / "model.onnx"
    weights = dict(model.named_parameters())
    for weight in weights.values():  # the exporter merges weights that are equal
        weight.data += 0.1 * torch.randn_like(weight)
    torch.onnx.export(
        model,
        example,
        path,
        input_names=list(inputs),
        output_names=["y"],
        dynamic_axes=dict.fromkeys(inputs, axes),
        opset_version=17,
        do_constant_folding=False,
        training=torch.onnx.TrainingMode.PRESERVE,
        dynamo=False,
    )
    y = model(*inputs.values())[0]
    y_grad = torch.randn_like(y)
    wanted = torch.autograd.grad(y, list(weights.values()), y_grad)
    arrays = {name: tensor.numpy() for name, tensor in (inputs | {"y_grad": y_grad}).items()}
    for name, ours, theirs in zip(weights, gradients(dimc, path, arrays, weights), wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 + 1e-4 * theirs.abs().max().item(), err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("training", [False, True])
def test_resnet_against_torch(training, dimc):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[2, 2], num_labels=5)
    model = transformers.ResNetForImageClassification(config).train(training)
    example, images = torch.randn(2, 3, 32, 32), torch.randn(3, 3, 37, 26)
    check_against_torch(dimc, model, (example,), {"images": images}, {0: "N", 2: "H", 3: "W"})


@pytest.mark.slow
def test_bert_against_torch(dimc):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=20,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=48,
        attn_implementation="eager",
        use_cache=False,
    )

    class Encoder(torch.nn.Module):
        """The exporter passes arguments by position, which BertModel does not take."""

        def __init__(self):
            super().__init__()
            self.bert = transformers.BertModel(config, add_pooling_layer=False)

        def forward(self, ids, mask):
            return (self.bert(input_ids=ids, attention_mask=mask).last_hidden_state,)

    def tokens(*shape):
        """No token is 0: PyTorch freezes that row of the table, which ONNX cannot say."""
        return {"ids": torch.randint(1, 20, shape), "mask": (torch.rand(shape) < 0.8).long()}

    check_against_torch(dimc, Encoder().eval(), tuple(tokens(2, 8).values()), tokens(3, 13), {0: "B", 1: "S"})
