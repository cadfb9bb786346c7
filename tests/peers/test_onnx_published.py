"""Published models with their real weights, from Hugging Face: dimc gets ONNX Runtime's results, resolves every
dim, and writes a model from which ONNX Runtime gets them again."""

import itertools
from collections import OrderedDict

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from onnx_peer import Peer, assert_same, exported

GENERATOR = np.random.default_rng(0)


def check_model(dimc, model, all_inputs, tolerance=1e-3):
    assert [symbol for symbol in dimc.shapes(model)["symbols"] if symbol["source"] != "input"] == []
    original, decomposed = Peer(model), exported(dimc, "compile", model)
    for inputs in all_inputs:
        wanted = original(inputs)
        assert_same(dimc.run(model, inputs), wanted, tolerance)
        assert_same(decomposed(inputs), wanted, tolerance)


def export_from_torch(dimc, module, example, outputs, dynamic_axes):
    torch = pytest.importorskip("torch")
    path = dimc.folder / "model.onnx"
    arguments = tuple(torch.from_numpy(array) for array in example.values())
    torch.onnx.export(
        module.eval(),
        arguments,
        path,
        input_names=list(example),
        output_names=outputs,
        dynamic_axes=dynamic_axes,
        opset_version=17,
        dynamo=False,
    )
    return path


def test_minilm(dimc):
    def sentences(batch, length):
        mask = np.ones((batch, length), "i8")
        mask[-1, 1 + length // 2 :] = 0
        ids = GENERATOR.integers(1000, 20000, (batch, length))
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    check_model(dimc, model, [sentences(1, 1), sentences(3, 19), sentences(1, 200)])
    assert dimc.call("shapes", model, "--dim", "sequence_length=513").returncode == 1

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(dimc.folder / "fused.onnx")
    onnxruntime.InferenceSession(model, options)
    check_model(dimc, options.optimized_model_filepath, [sentences(3, 19)])


def resnet18():
    """With the names that timm gives the weights."""
    nn = pytest.importorskip("torch.nn")

    class Block(nn.Module):
        def __init__(self, before, width):
            super().__init__()
            stride = width // before
            self.conv1, self.bn1 = nn.Conv2d(before, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
            self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
            shortcut = [nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width)]
            self.downsample = nn.Sequential(*shortcut if stride > 1 else [])

        def forward(self, x):
            return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()

    parts = OrderedDict(conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False), bn1=nn.BatchNorm2d(64))
    parts.update(act=nn.ReLU(), pool=nn.MaxPool2d(3, 2, 1))
    for layer, (before, width) in enumerate(itertools.pairwise([64, 64, 128, 256, 512]), start=1):
        parts[f"layer{layer}"] = nn.Sequential(Block(before, width), Block(width, width))
    parts.update(mean=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(512, 1000))
    return nn.Sequential(parts)


@pytest.mark.slow
def test_resnet18(dimc):
    def images(batch, height, width):
        return {"image": GENERATOR.standard_normal((batch, 3, height, width)).astype("f4")}

    weights = pytest.importorskip("safetensors.torch").load_file(
        hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    )
    module = resnet18()
    module.load_state_dict(weights)
    axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    model = export_from_torch(dimc, module, images(2, 64, 64), ["logits"], axes)
    check_model(dimc, model, [images(1, 224, 224), images(3, 97, 130)])


@pytest.mark.slow
def test_distilgpt2_with_its_cache(dimc):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    gpt = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
    slots = [f"{part}_{layer}" for layer in range(gpt.config.n_layer) for part in ("key", "value")]

    class WithFlatCache(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gpt = gpt

        def forward(self, ids, *past):
            cache = transformers.DynamicCache()
            for layer in range(gpt.config.n_layer):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            positions = torch.arange(ids.shape[1]) + past[0].shape[2]
            hidden = torch.arange(past[0].shape[2] + ids.shape[1])[None] > positions[:, None]
            mask = hidden[None, None].float() * torch.finfo(torch.float32).min
            logits = self.gpt(ids, past_key_values=cache, attention_mask=mask, position_ids=positions[None]).logits
            return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    def step(batch, length, past):
        cache = {f"past_{slot}": GENERATOR.standard_normal((batch, 12, past, 64)).astype("f4") for slot in slots}
        return {"ids": GENERATOR.integers(0, 50000, (batch, length)), **cache}

    axes = {"ids": {0: "batch", 1: "length"}, **{f"past_{slot}": {0: "batch", 2: "past"} for slot in slots}}
    model = export_from_torch(dimc, WithFlatCache(), step(2, 3, 5), ["logits", *slots], axes)
    check_model(dimc, model, [step(1, 9, 0), step(2, 1, 40)])
    assert dimc.call("shapes", model, "--dim", "past=1020", "--dim", "length=5").returncode == 1
