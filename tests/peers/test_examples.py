"""The examples that download weights, against ONNX Runtime and eager PyTorch."""

import json
import runpy
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return type("Example", (), runpy.run_path(EXAMPLES / name))


@pytest.fixture(scope="module")
def decoding():
    """The example, its weights, model and program, and a prompt with eight generated tokens and their scores."""
    text = example("generate_text.py")
    weights = text.download_weights()
    model = text.Decoder(json.loads(Path(hf_hub_download(text.MODEL, "config.json")).read_text()), weights).build()
    program = text.compile_decoder(model, threads=1)
    tokenizer = text.Tokenizer.from_file(hf_hub_download(text.MODEL, "tokenizer.json"))
    prompt = tokenizer.encode("The capital of France is").ids
    tokens, scores = zip(*text.generate(program, prompt, 8), strict=True)
    assert "Paris" in tokenizer.decode(tokens)
    return text, weights, model, program, prompt, tokens, np.stack(scores)


def test_the_decoder_keeps_its_weights_narrow_and_its_cache_in_place(decoding):
    _, _, model, program, *_ = decoding
    assert list(program.donations) == list(model.inputs)[1:]
    assert not program.fallbacks
    assert program.weight_bytes < 540e6 / 3  # of the 135 million weights as f32


def test_the_decoder_scores_as_transformers_does_without_a_cache(decoding):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    text, weights, _, _, prompt, tokens, scores = decoding
    network = transformers.AutoModelForCausalLM.from_pretrained(text.MODEL, dtype=torch.float32)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if parameter.ndim == 2:
                levels, scales, zeros, _ = weights[name]
                blocks = levels.reshape(*scales.shape, -1).astype(np.float32) - zeros[..., None]
                parameter.copy_(torch.from_numpy(blocks * scales[..., None]).flatten(1))
        wanted = network(torch.tensor([[*prompt, *tokens[:-1]]])).logits[0, len(prompt) - 1 :].numpy()
    np.testing.assert_allclose(scores, wanted, rtol=0, atol=1e-3)


def test_the_decoder_scores_as_onnx_runtime_does_with_a_cache(decoding, tmp_path):
    _, _, model, _, prompt, tokens, scores = decoding
    model.save(tmp_path / "decoder.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(tmp_path / "decoder.onnx", options)
    caches = [np.empty((1, 3, 0, 64), np.float32)] * (len(model.inputs) - 1)
    for given, own in zip([prompt, tokens[:1], tokens[1:2]], scores, strict=False):
        wanted, *caches = session.run(None, dict(zip(model.inputs, [np.array([given]), *caches], strict=True)))
        np.testing.assert_allclose(own, wanted.ravel(), rtol=0, atol=1e-3)


@pytest.mark.filterwarnings("error::dimc.pytorch.FallbackWarning")
def test_fine_tuning_follows_eager_pytorch_in_two_programs(monkeypatch):
    torch = pytest.importorskip("torch")
    import dimc.pytorch

    planned, compile_model = [], dimc.Model.compile
    monkeypatch.setattr(dimc.Model, "compile", lambda *a, **options: planned.append(a) or compile_model(*a, **options))
    tuning = example("fine_tune.py")
    own, eager = tuning.Trainer(dimc.pytorch.backend), tuning.Trainer("eager")
    eager.compiled = eager.network
    losses, wanted = list(own.train(6)), list(eager.train(6))
    np.testing.assert_allclose(losses, wanted, rtol=1e-3)
    assert sum(losses[3:]) < sum(losses[:3])
    assert len(planned) == 2
    for mine, theirs in zip(own.network.parameters(), eager.network.parameters(), strict=True):
        torch.testing.assert_close(mine.grad, theirs.grad, rtol=1e-3, atol=1e-5)
