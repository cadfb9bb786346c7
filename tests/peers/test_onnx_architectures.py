"""Real architectures at a small width, through both of PyTorch's exporters. At each size, dimc accepts the model
exactly where ONNX Runtime runs it, has the shape of every value right, and gets the same results."""

import numpy as np
import onnx
import pytest
from onnx_peer import Peer, assert_same, evaluate

pytestmark = pytest.mark.slow

TEXT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 24}
WORDS = {**TEXT, "vocab_size": 50, "max_position_embeddings": 40, "pad_token_id": 1}
DECODER = {**WORDS, "use_cache": False}
# The kind of input, and the settings of the `transformers` model.
ARCHITECTURES = {
    "roberta": ("tokens", WORDS),
    "albert": ("tokens", {**WORDS, "embedding_size": 8}),
    "deberta-v2": (
        "tokens",
        {**WORDS, "relative_attention": True, "position_buckets": 8, "pos_att_type": ["c2p", "p2c"]},
    ),
    "mpnet": ("tokens", WORDS),
    "convbert": ("tokens", {**WORDS, "embedding_size": 16}),
    "clip_text_model": ("tokens", {**WORDS, "eos_token_id": 2, "bos_token_id": 0}),
    "opt": ("tokens", {**DECODER, "ffn_dim": 24, "word_embed_proj_dim": 16}),
    "bloom": ("tokens", {"vocab_size": 50, "hidden_size": 16, "n_layer": 1, "n_head": 2, "use_cache": False}),
    "gpt_neox": ("tokens", DECODER),
    "gptj": (
        "tokens",
        {
            "vocab_size": 50,
            "n_embd": 16,
            "n_layer": 1,
            "n_head": 2,
            "rotary_dim": 4,
            "n_positions": 40,
            "use_cache": False,
        },
    ),
    "mistral": ("tokens", {**DECODER, "num_key_value_heads": 1, "sliding_window": 4}),
    "segformer": (
        "image",
        {
            "depths": [1, 1],
            "num_encoder_blocks": 2,
            "hidden_sizes": [8, 16],
            "num_attention_heads": [1, 2],
            "sr_ratios": [2, 1],
            "patch_sizes": [7, 3],
            "strides": [4, 2],
            "mlp_ratios": [2, 2],
        },
    ),
    "dinov2": ("image", {**TEXT, "image_size": 32, "patch_size": 8}),
    "yolos": ("image", {**TEXT, "image_size": [32, 32], "patch_size": 8, "num_detection_tokens": 3}),
    "poolformer": ("image", {"depths": [1, 1], "num_encoder_blocks": 2, "hidden_sizes": [8, 16]}),
    "mobilevit": ("image", {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7, "num_attention_heads": 2}),
    "mobilenet_v1": ("image", {"depth_multiplier": 0.05}),
    "focalnet": ("image", {"embed_dim": 8, "depths": [1, 1], "hidden_sizes": [8, 16]}),
    "wav2vec2": (
        "sound",
        {
            **TEXT,
            "conv_dim": [8, 8],
            "conv_stride": [5, 2],
            "conv_kernel": [10, 3],
            "num_conv_pos_embeddings": 4,
            "num_conv_pos_embedding_groups": 2,
        },
    ),
}
# The dims of each input, and the sizes to try. The first is the exporter's example.
KINDS = {
    "tokens": (
        {"input_ids": ["batch", "length"], "attention_mask": ["batch", "length"]},
        [{"batch": b, "length": n} for b, n in [(2, 7), (1, 1), (3, 2), (1, 19), (2, 38), (1, 40)]],
    ),
    "image": (
        {"pixel_values": ["batch", 3, "height", "width"]},
        [
            {"batch": b, "height": h, "width": w}
            for b, h, w in [(2, 128, 192), (1, 37, 70), (1, 64, 64), (3, 8, 9), (1, 5, 40), (1, 2, 2)]
        ],
    ),
    "sound": (
        {"input_values": ["batch", "samples"]},
        [{"batch": b, "samples": n} for b, n in [(2, 200), (1, 20), (1, 19), (3, 77), (1, 9)]],
    ),
}


def inputs_at(dims, sizes):
    generator, inputs = np.random.default_rng(0), {}
    for name, shape in dims.items():
        shape = [evaluate(dim, sizes) for dim in shape]
        if name == "input_ids":
            inputs[name] = generator.integers(3, 50, shape)
        else:
            inputs[name] = np.ones(shape, "i8") if name == "attention_mask" else generator.random(shape, "f4")
    return inputs


def export(name, path, dynamo):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    kind, settings = ARCHITECTURES[name]
    dims, all_sizes = KINDS[kind]
    torch.manual_seed(0)

    class FirstOutput(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.net = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **settings))

        def forward(self, *inputs):
            return self.net(**dict(zip(dims, inputs, strict=True)))[0]

    axes = {key: {axis: dim for axis, dim in enumerate(shape) if isinstance(dim, str)} for key, shape in dims.items()}
    how = {"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes, "opset_version": 17}
    example = tuple(map(torch.from_numpy, inputs_at(dims, all_sizes[0]).values()))
    torch.onnx.export(
        FirstOutput().eval(), example, path, input_names=list(dims), output_names=["y"], dynamo=dynamo, **how
    )


def showing_every_value(path):
    """ONNX Runtime with each value as an output, and without the declared shapes."""
    model = onnx.load(path)
    del model.graph.value_info[:], model.graph.output[:]
    model.graph.output.extend(
        onnx.ValueInfoProto(name=name) for node in model.graph.node for name in node.output if name
    )
    onnx.save(model, path.with_name("every_value.onnx"))
    return Peer(path.with_name("every_value.onnx"), optimised=False)


def check(dimc, path, dims, all_sizes):
    peer, dump = showing_every_value(path), dimc.shapes(path)
    assert [symbol for symbol in dump["symbols"] if symbol["source"] != "input"] == []
    shapes = {value["name"]: value["shape"] for value in dump["values"]}
    for sizes in all_sizes:
        inputs = inputs_at(dims, sizes)
        values = peer.attempt(inputs)
        if values is None:
            assert dimc.call("run", path, *dimc.input_flags(inputs)).returncode == 1, f"{sizes} is not refused"
            continue
        assert_same(dimc.run(path, inputs), {"y": values["y"]}, 1e-3)
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                assert tuple(evaluate(dim, sizes) for dim in shapes[name]) == value.shape, (name, sizes)


# The dynamo exporter takes much longer, so it gets fewer of them.
DYNAMO = ["roberta", "deberta-v2", "convbert", "opt", "mistral", "segformer", "dinov2", "wav2vec2"]


@pytest.mark.parametrize(
    ("name", "exporter"), [*((name, "traced") for name in ARCHITECTURES), *((name, "dynamo") for name in DYNAMO)]
)
def test_architecture(dimc, name, exporter):
    path = dimc.folder / "model.onnx"
    export(name, path, exporter == "dynamo")
    check(dimc, path, *KINDS[ARCHITECTURES[name][0]])
