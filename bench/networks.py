"""The full-size models of the benchmark, exported to ONNX with symbolic sizes.

`python bench/networks.py FOLDER [NAME...]` writes those that the folder lacks. The vision models and the Llama have
seeded random weights, and the others are downloaded from Hugging Face.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

Axes = dict[int, str]


def export(model: nn.Module, inputs: dict[str, tuple[Tensor, Axes]], outputs: list[str], path: Path) -> None:
    """Folding stays off, so that BatchNormalization stays in the file."""
    partial = path.with_suffix(".partial")
    torch.onnx.export(
        model.eval(),
        tuple(example for example, _ in inputs.values()),
        partial,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
        opset_version=17,
        do_constant_folding=not any(isinstance(part, nn.BatchNorm2d) for part in model.modules()),
        dynamo=False,
    )
    partial.rename(path)


def settle_norms(model: nn.Module) -> nn.Module:
    """Gives every norm its own scales, and statistics from one batch, so that values keep their size."""
    for part in model.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.momentum = 1.0
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1 or "layer_scale" in name:
            parameter.add_(0.1 * torch.rand_like(parameter))
    model.train()(torch.randn(2, 3, 224, 224))
    return model


def export_vision(model: nn.Module, path: Path) -> None:
    export(settle_norms(model), {"image": (torch.randn(1, 3, 64, 64), {0: "N", 2: "H", 3: "W"})}, ["y"], path)


def export_classifier(config: transformers.PretrainedConfig, path: Path) -> None:
    config.num_labels = 1000
    export_vision(transformers.AutoModelForImageClassification.from_config(config), path)


def double_conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(inputs, outputs, 3, padding=1), nn.GroupNorm(8, outputs), nn.SiLU()),
        *(nn.Conv2d(outputs, outputs, 3, padding=1), nn.GroupNorm(8, outputs), nn.SiLU()),
    )


class UNet(nn.Module):
    """Four levels down by max pooling and up by transposed convolution, with group norm."""

    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128, 256]
        self.down = nn.ModuleList(map(double_conv, [3, *widths], widths))
        self.middle = double_conv(256, 512)
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, stride=2) for n in reversed(widths))
        self.up = nn.ModuleList(double_conv(2 * n, n) for n in reversed(widths))
        self.head = nn.Conv2d(32, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for down in self.down:
            skips.append(down(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.middle(x)
        for widen, up in zip(self.widen, self.up, strict=True):
            x = up(torch.cat([skips.pop(), widen(x)], 1))
        return self.head(x)


def export_swin(path: Path) -> None:
    """Its windows and masks are computed in Python, so only the batch is symbolic."""
    config = transformers.SwinConfig(num_labels=1000, attn_implementation="eager")
    model = settle_norms(transformers.AutoModelForImageClassification.from_config(config))
    export(model, {"image": (torch.randn(2, 3, 224, 224), {0: "N"})}, ["y"], path)


def export_whisper_encoder(path: Path) -> None:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny", attn_implementation="eager")
    export(model.encoder, {"features": (torch.randn(2, 80, 3000), {0: "N"})}, ["hidden"], path)


class Encoder(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        mask = (1 - attention_mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
        return self.model(input_ids, attention_mask=mask, token_type_ids=token_type_ids).last_hidden_state


def export_encoder(name: str, path: Path) -> None:
    names = ("input_ids", "attention_mask", "token_type_ids")
    inputs = dict.fromkeys(names, (torch.ones(2, 5, dtype=torch.int64), {0: "N", 1: "S"}))
    export(Encoder(name), inputs, ["hidden"], path)


class CachedDecoder(nn.Module):
    """Takes and gives the keys and values of each layer as flat lists."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
            cache.layers[layer].keys, cache.layers[layer].values = keys, values  # without a copy in the graph
        seen = torch.arange(past[0].shape[2] + input_ids.shape[1])
        positions = seen[past[0].shape[2] :]
        mask = (seen > positions[:, None]).float()[None, None] * torch.finfo(torch.float32).min
        result = self.model(input_ids, past_key_values=cache, attention_mask=mask, position_ids=positions[None])
        return result.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def export_decoder(model: nn.Module, layers: int, key_heads: int, path: Path) -> None:
    inputs = {"input_ids": (torch.ones(2, 5, dtype=torch.int64), {0: "N", 1: "S"})}
    inputs |= {f"past{i}": (torch.zeros(2, key_heads, 3, 64), {0: "N", 2: "P"}) for i in range(2 * layers)}
    export(CachedDecoder(model), inputs, ["logits", *(f"present{i}" for i in range(2 * layers))], path)


def export_distilgpt2(path: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
    export_decoder(model, 6, 12, path)


def export_llama(path: Path) -> None:
    """It has the sizes of SmolLM2-135M."""
    sizes: dict[str, Any] = {"vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536}
    sizes |= {"num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3}
    config = transformers.LlamaConfig(tie_word_embeddings=True, attn_implementation="eager", **sizes)
    export_decoder(transformers.LlamaForCausalLM(config), 30, 3, path)


EXPORTS: dict[str, Callable[[Path], None]] = {
    "resnet50": lambda path: export_classifier(transformers.ResNetConfig(), path),
    "mobilenet_v2": lambda path: export_classifier(transformers.MobileNetV2Config(tf_padding=False), path),
    "convnext_t": lambda path: export_classifier(transformers.ConvNextConfig(), path),
    "unet": lambda path: export_vision(UNet(), path),
    "swin_t": export_swin,
    "whisper_encoder": export_whisper_encoder,
    "minilm": lambda path: export_encoder("sentence-transformers/all-MiniLM-L6-v2", path),
    "bert": lambda path: export_encoder("google-bert/bert-base-uncased", path),
    "distilgpt2": export_distilgpt2,
    "llama": export_llama,
}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    for name in sys.argv[2:] or EXPORTS:
        if not (folder / f"{name}.onnx").exists():
            print(f"exporting {name}", file=sys.stderr)
            torch.manual_seed(0)
            EXPORTS[name](folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
