"""Published speech models, unedited: they branch on data, have recurrent layers, and compute their own lengths."""

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from onnx import helper
from onnx_peer import Peer, assert_same

pytestmark = pytest.mark.slow
GENERATOR = np.random.default_rng(0)


def test_silero_vad(dimc, install):
    model = install("silero-vad") / "silero_vad" / "data" / "silero_vad.onnx"
    peer = Peer(model)
    for batch, samples, rate in [(1, 576, 16000), (3, 288, 8000), (2, 1536, 16000)]:
        state = np.zeros((2, batch, 128), "f4")
        for _ in range(2):
            sound = GENERATOR.standard_normal((batch, samples), "f4") / 10
            inputs = {"input": sound, "state": state, "sr": np.array(rate)}
            wanted = peer(inputs)
            assert_same(dimc.run(model, inputs), wanted)
            state = wanted["stateN"]


def test_piper(dimc):
    """The first and the last scale are those of its random noise."""
    model = hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    peer = Peer(model)
    for lengths in ([11], [60], [20, 17]):
        phonemes = GENERATOR.integers(1, 100, (len(lengths), lengths[0]))
        inputs = {"input": phonemes, "input_lengths": np.array(lengths), "scales": np.array([0, 1, 0], "f4")}
        assert_same(dimc.run(model, inputs), peer(inputs), 1e-3)
    noisy = dimc.run(model, {**inputs, "scales": np.array([0.667, 1, 0.8], "f4")})["output"]
    assert 0.01 < np.abs(noisy).max() <= 1


def run_in_pieces(dimc, path, inputs, ops):
    """Cuts the model after each of these ops. Each piece starts from ONNX Runtime's values."""
    model = onnx.load(path)
    graph = model.graph
    cuts = [name for node in graph.node if node.op_type in ops for name in node.output if name]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in cuts)
    wanted = Peer(dimc.write("whole.onnx", model.SerializeToString()), optimised=False)(inputs)
    for node in graph.node:
        node.input[:] = [f"{name}.given" if name in wanted else name for name in node.input]
    given = {f"{name}.given": wanted[name] for name in cuts}
    for name, array in given.items():
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        )
    return dimc.run(dimc.write("pieces.onnx", model.SerializeToString()), {**inputs, **given}), wanted


def relative_error(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    return np.linalg.norm(got.astype("f8") - wanted) / max(np.linalg.norm(wanted.astype("f8")), 1e-6)


SENTENCES = [[0, 50, 83, 54, 156, 57, 135, 0], [0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 4, 0]]
ROUNDING = {"DynamicQuantizeLinear", "DynamicQuantizeLSTM", "Round"}


@pytest.mark.parametrize("sentence", SENTENCES, ids=len)
@pytest.mark.parametrize("name", ["model", "model_quantized"])
def test_kokoro(dimc, name, sentence):
    """Its waveform is chaotic, also between ONNX Runtime's own levels of optimisation: it takes the sine of thousands
    of radians, and the phase of a spectrum that is only rounding noise. Rounded activations even move its durations."""
    model = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", f"onnx/{name}.onnx")
    style = np.random.default_rng(0).standard_normal((1, 256), "f4") / 30
    inputs = {"input_ids": np.array([sentence]), "style": style, "speed": np.ones(1, "f4")}
    whole = dimc.run(model, inputs)["waveform"]
    got, wanted = run_in_pieces(dimc, model, inputs, {"Resize", "STFT", *(ROUNDING if name != "model" else [])})
    errors = {key: relative_error(got[key], want) for key, want in wanted.items()}
    assert max(errors.values()) < (1e-4 if name == "model" else 1e-2), max(errors, key=errors.get)
    assert np.isfinite(whole).all()
    assert whole.size == pytest.approx(wanted["waveform"].size, rel=0 if name == "model" else 0.1)
