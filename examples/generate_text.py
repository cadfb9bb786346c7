"""Answers a prompt with a language model whose weights have 4 bits, one token at a time.

    pip install . huggingface_hub ml_dtypes safetensors 'tokenizers<1'
    python examples/generate_text.py "What is the capital of France?"

It downloads SmolLM2-135M-Instruct (270 MB), rounds its weights, and builds the decoder as a graph. One program takes
both the prompt and each further token. It appends to its cache of keys and values in place.
"""

import argparse
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  (it teaches NumPy the bfloat16 of the weights)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from tqdm import tqdm

import dimc

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TABLE = "model.embed_tokens.weight"  # both the embedding and the last product use it
BLOCK = 32  # so many neighbours in a row share a scale and a zero


class Quantised(NamedTuple):
    """A matrix as (levels - zeros) * scales."""

    levels: np.ndarray
    scales: np.ndarray
    zeros: np.ndarray
    bits: int


def quantise(matrix: np.ndarray, bits: int) -> Quantised:
    """Spreads the levels evenly over the range of each block, and rounds to the nearest."""
    top = 2**bits - 1
    blocks = matrix.astype(np.float32).reshape(len(matrix), -1, BLOCK)
    low, high = blocks.min(axis=2, initial=0), blocks.max(axis=2, initial=0)
    scales = np.maximum(high - low, 1e-12) / top
    zeros = np.rint(-low / scales)
    levels = np.clip(np.rint(blocks / scales[..., None]) + zeros[..., None], 0, top)
    return Quantised(levels.reshape(matrix.shape).astype(np.uint8), scales, zeros.astype(np.uint8), bits)


def download_weights() -> dict[str, Any]:
    """The layers' matrices get 4 bits. So small a model needs 8 for its table, and the norms keep their floats."""
    tensors = tqdm(
        load_file(hf_hub_download(MODEL, "model.safetensors")).items(), "rounding", disable=None, leave=False
    )
    return {name: quantise(w, 8 if name == TABLE else 4) if w.ndim == 2 else w for name, w in tensors}


class Decoder:
    """Builds Llama's architecture, for `new` tokens after `past` ones.

    The inputs are the tokens, then each layer's past keys and values. The outputs are the scores for the next token,
    then those keys and values with the new ones appended.
    """

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        self.config, self.weights = config, weights
        self.head_size = config["hidden_size"] // config["num_attention_heads"]
        self.new, self.past = dimc.symbols("new, past")
        self.graph = dimc.Graph()
        self.op = self.graph.op
        self.caches: dict[str, dimc.Value] = {}

    def build(self) -> dimc.Model:
        table = self.matrix(TABLE)
        x = self.op.gather(table, self.graph.input("tokens", "i64", [1, self.new]))
        self.graph.declare(self.new >= 1)
        for number in range(self.config["num_hidden_layers"]):
            layer = f"model.layers.{number}"
            x += self.attention(self.norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn")
            x += self.feed_forward(self.norm(x, f"{layer}.post_attention_layernorm"), f"{layer}.mlp")
        last = self.op.slice(x, axes=[1], starts=[self.new - 1], ends=[self.new])
        self.graph.output("scores", self.norm(last, "model.norm") @ self.op.transpose(table, perm=[1, 0]))
        for name, cache in self.caches.items():
            self.graph.output(name, cache)
        return self.graph

    def matrix(self, name: str) -> dimc.Value:
        """dimc sees through `dequantize`: it keeps the levels packed, and widens them inside the product."""
        levels, scales, zeros, bits = self.weights[name]
        levels, zeros = (self.graph.constant(part, f"u{bits}") for part in (levels, zeros))
        return self.op.dequantize(levels, scales, zeros, axis=1, block=BLOCK)

    def linear(self, x: dimc.Value, name: str) -> dimc.Value:
        return x @ self.op.transpose(self.matrix(f"{name}.weight"), perm=[1, 0])

    def norm(self, x: dimc.Value, name: str) -> dimc.Value:
        scale = self.weights[f"{name}.weight"].astype(np.float32)
        return self.op.rms_norm(x, scale, begin_norm_axis=-1, epsilon=self.config["rms_norm_eps"])

    def feed_forward(self, x: dimc.Value, name: str) -> dimc.Value:
        gate = self.op.silu(self.linear(x, f"{name}.gate_proj"))
        return self.linear(gate * self.linear(x, f"{name}.up_proj"), f"{name}.down_proj")

    def attention(self, x: dimc.Value, name: str) -> dimc.Value:
        queries, keys, values = (self.heads(self.linear(x, f"{name}.{part}_proj")) for part in "qkv")
        keys, values = self.remember(self.rotate(keys), f"{name}.keys"), self.remember(values, f"{name}.values")
        mixed = self.op.attention(self.rotate(queries), keys, values, causal=True, past=self.past)
        joined = self.op.reshape(self.op.transpose(mixed, perm=[0, 2, 1, 3]), shape=x.shape)
        return self.linear(joined, f"{name}.o_proj")

    def heads(self, x: dimc.Value) -> dimc.Value:
        split = self.op.reshape(x, shape=[1, self.new, x.shape[2] // self.head_size, self.head_size])
        return self.op.transpose(split, perm=[0, 2, 1, 3])

    def rotate(self, x: dimc.Value) -> dimc.Value:
        """Turns feature pair j at position p by the angle p / theta^(2j / head_size)."""
        rates = self.config["rope_theta"] ** -(np.arange(0, self.head_size, 2, dtype=np.float32) / self.head_size)
        positions = self.op.cast(self.op.iota(size=self.new) + self.past, to="f32")
        angles = self.op.unsqueeze(positions, axes=[1]) * rates
        return self.op.rotary_embedding(x, self.op.cos(angles), self.op.sin(angles))

    def remember(self, new: dimc.Value, name: str) -> dimc.Value:
        past = self.graph.input(f"past.{name}", "f32", [1, new.shape[1], self.past, self.head_size])
        self.caches[name] = self.op.concat(past, new, axis=2)
        return self.caches[name]


def compile_decoder(model: dimc.Model, threads: int | None = None) -> dimc.Program:
    """A donated input may share its memory with an output, so that a run writes only the new rows."""
    return model.compile(threads, donate=list(model.inputs)[1:])


def generate(program: dimc.Program, prompt: list[int], count: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yields `count` times the likeliest next token, with the scores of all."""
    _, *caches = program.inputs.values()
    room = {"past": len(prompt) + count}
    shape = [size if isinstance(size, int) else size.evaluate(room) for size in caches[0].shape]
    memory = np.empty((len(caches), *shape), np.float32)
    tokens, past = prompt, 0
    for _ in range(count):
        total = past + len(tokens)
        scores, *_ = program.run([[tokens], *memory[..., :past, :]], out=[None, *memory[..., :total, :]])
        tokens, past = [int(scores.argmax())], total
        yield tokens[0], scores.ravel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=200, help="the most to generate")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()

    config = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_text())
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    program = compile_decoder(Decoder(config, download_weights()).build(), arguments.threads)

    chat = f"<|im_start|>user\n{arguments.prompt}<|im_end|>\n<|im_start|>assistant\n"
    answer, shown = [], 0
    for token, _ in generate(program, tokenizer.encode(chat).ids, arguments.tokens):
        if token == config["eos_token_id"]:
            break
        answer.append(token)
        text = tokenizer.decode(answer).rstrip("\N{REPLACEMENT CHARACTER}")  # a character may take several tokens
        print(text[shown:], end="", flush=True)
        shown = len(text)
    print()


if __name__ == "__main__":
    main()
