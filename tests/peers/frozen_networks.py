"""Small networks of the kinds that people export with fixed sizes, and their export. Each entry of NETWORKS gives
the module, the dims of its inputs, and the sizes at which it is frozen and then tried."""

import numpy as np
import torch
import torchvision
import transformers
from onnx_peer import evaluate
from torch import nn
from torch.nn import functional


class Detector(nn.Module):
    """A feature pyramid with heads over anchors, and the best boxes of each image."""

    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.SiLU(), nn.Conv2d(8, 8, 3, 2, 1))
        self.coarse = nn.Conv2d(8, 8, 3, 2, 1)
        self.head = nn.Conv2d(8, 3 * 6, 1)

    def boxes(self, features):
        n, _, h, w = features.shape
        return self.head(features).view(n, 3, 6, h, w).permute(0, 3, 4, 1, 2).reshape(n, -1, 6)

    def forward(self, image):
        fine = self.fine(image)
        coarse = self.coarse(fine)
        fine = fine + functional.interpolate(coarse, size=fine.shape[2:], mode="nearest")
        rows = torch.cat([self.boxes(fine), self.boxes(coarse)], 1)
        best = rows[..., 0].topk(5, dim=1).indices
        return rows.gather(1, best[..., None].expand(-1, -1, 6))


class GridDetector(nn.Module):
    """Adds each cell's coordinates to its prediction, as YOLO does."""

    def __init__(self):
        super().__init__()
        self.body = nn.Conv2d(3, 2 * 5, 4, 4)

    def forward(self, image):
        x = self.body(image)
        n, _, h, w = x.shape
        x = x.view(n, 2, 5, h, w).permute(0, 1, 3, 4, 2).sigmoid()
        rows, columns = torch.meshgrid(torch.arange(h), torch.arange(w), indexing="ij")
        grid = torch.stack((columns, rows), 2).view(1, 1, h, w, 2).float()
        centres, rest = x.split((2, 3), 4)
        return torch.cat(((centres * 2 + grid) * 4, rest), 4).view(n, -1, 5)


class Segmenter(nn.Module):
    """Group norm, a global branch, a padded skip connection, pixel shuffle and a resize to the input."""

    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.Conv2d(3, 8, 3, padding=1), nn.GroupNorm(2, 8)
        self.down, self.last = nn.Conv2d(8, 32, 3, 2, 1), nn.Conv2d(16, 4, 3, 2, 1)

    def forward(self, image):
        skip = self.norm(self.first(image))
        low = self.down(skip)
        pooled = functional.adaptive_avg_pool2d(low, 1)
        low = low + functional.interpolate(pooled, size=low.shape[2:], mode="bilinear")
        up = functional.pixel_shuffle(low, 2)[:, :, : skip.shape[2], : skip.shape[3]]
        return functional.interpolate(self.last(torch.cat([skip, up], 1)), size=image.shape[2:], mode="bilinear")


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.lstm = nn.Embedding(50, 6), nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True)

    def forward(self, ids):
        return self.lstm(self.words(ids))[0]


class Encoder(nn.Module):
    """PyTorch's own attention, which puts the length first and merges the batch with the heads."""

    def __init__(self):
        super().__init__()
        self.words, self.attention = nn.Embedding(50, 16), nn.MultiheadAttention(16, 2, batch_first=True)

    def forward(self, ids):
        x = self.words(ids)
        return x + self.attention(x, x, x)[0]


class FirstOutput(nn.Module):
    def __init__(self, name, inputs, **settings):
        super().__init__()
        self.inputs = inputs
        self.net = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **settings))

    def forward(self, *inputs):
        return self.net(**dict(zip(self.inputs, inputs, strict=True)))[0]


class T5Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        settings = transformers.T5Config(vocab_size=50, d_model=16, d_kv=8, d_ff=24, num_layers=1, num_heads=2)
        self.net = transformers.T5EncoderModel(settings)

    def forward(self, ids, mask):
        return self.net(input_ids=ids, attention_mask=mask)[0]


def text(name, **settings):
    return lambda: FirstOutput(name, ["input_ids", "attention_mask"], vocab_size=50, **settings)


def vision(name, **settings):
    return lambda: FirstOutput(name, ["pixel_values"], **settings)


LAYER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 24}
IMAGE = {"image": ["batch", 3, "height", "width"]}
TOKENS = {"input_ids": ["batch", "length"], "attention_mask": ["batch", "length"]}
SQUARE = [{"batch": 1, "height": 32, "width": 32}, {"batch": 3, "height": 45, "width": 58}]
WORDS = [{"batch": 1, "length": 8}, {"batch": 3, "length": 13}]
PAIR = [{"batch": 2, "length": 2}, {"batch": 3, "length": 13}]
PYRAMID = {"hidden_sizes": [8, 16], "depths": [1, 1], "num_encoder_blocks": 2, "num_attention_heads": [1, 2]}
models = torchvision.models

NETWORKS = {
    "detector": (Detector, IMAGE, SQUARE),
    "detector_of_two": (Detector, IMAGE, [{"batch": 2, "height": 24, "width": 12}, SQUARE[1]]),
    "grid_detector": (GridDetector, IMAGE, SQUARE),
    "segmenter": (Segmenter, IMAGE, SQUARE),
    "shufflenet": (lambda: models.ShuffleNetV2([2, 1, 1], [8, 8, 16, 16, 16], 5), IMAGE, SQUARE),
    "vit": (lambda: models.VisionTransformer(32, 8, 1, 2, 16, 24, num_classes=5), IMAGE, SQUARE),
    "swin": (lambda: models.SwinTransformer([4, 4], 8, [2, 1], [2, 2], [4, 4], num_classes=5), IMAGE, SQUARE),
    "hf_swin": (
        vision("swin", image_size=32, embed_dim=8, depths=[2, 1], num_heads=[2, 2], window_size=4),
        IMAGE,
        SQUARE,
    ),
    "segformer": (
        vision("segformer", **PYRAMID, sr_ratios=[2, 1], patch_sizes=[7, 3], strides=[4, 2], mlp_ratios=[2, 2]),
        IMAGE,
        SQUARE,
    ),
    "tagger": (Tagger, {"ids": ["batch", "length"]}, WORDS),
    "encoder": (Encoder, {"ids": ["batch", "length"]}, WORDS),
    "encoder_of_two": (Encoder, {"ids": ["batch", "length"]}, PAIR),
    "bert": (text("bert", **LAYER, max_position_embeddings=40), TOKENS, WORDS),
    "bert_of_two": (text("bert", **LAYER, max_position_embeddings=40), TOKENS, [{"batch": 2, "length": 7}, WORDS[1]]),
    "llama": (text("llama", **LAYER, num_key_value_heads=1, use_cache=False), TOKENS, WORDS),
    "bloom": (text("bloom", hidden_size=16, n_layer=1, n_head=2, use_cache=False), TOKENS, WORDS),
    "t5": (T5Encoder, TOKENS, WORDS),
}


def inputs_at(dims, sizes):
    """Each row of a mask has another length, so that rows which were mixed up show."""
    generator, inputs = np.random.default_rng(0), {}
    for name, shape in dims.items():
        shape = [evaluate(dim, sizes) for dim in shape]
        if name == "attention_mask":
            inputs[name] = (np.arange(shape[1]) < np.maximum(shape[1] - np.arange(shape[0]), 1)[:, None]).astype("i8")
        else:
            inputs[name] = generator.random(shape, "f4") if name == "image" else generator.integers(3, 50, shape)
    return inputs


def eager(network, inputs):
    with torch.no_grad():
        return network(*map(torch.from_numpy, inputs.values())).numpy()


def export(name, path, dynamo):
    """Gives the module. Its weights are redrawn, since some start as zeros that would hide a fault."""
    make, dims, all_sizes = NETWORKS[name]
    torch.manual_seed(0)
    network = make().eval()
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    example = tuple(map(torch.from_numpy, inputs_at(dims, all_sizes[0]).values()))
    how = {"external_data": False, "verbose": False} if dynamo else {"opset_version": 17}
    torch.onnx.export(network, example, path, input_names=list(dims), output_names=["y"], dynamo=dynamo, **how)
    return network.eval()
