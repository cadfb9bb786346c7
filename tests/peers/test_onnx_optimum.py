"""Optimum's merged decoders. One `If` holds a whole decoder for the prompt, and another for a cached token."""

import os
import subprocess
import sys

import numpy as np
import pytest
from onnx_peer import Peer, assert_same

pytestmark = pytest.mark.slow
GENERATOR = np.random.default_rng(0)
# The task, the width, and the heads of 64.
MODELS = {
    "openai/whisper-tiny": ("automatic-speech-recognition-with-past", 384, 6),
    "google-t5/t5-small": ("text2text-generation-with-past", 512, 8),
}


@pytest.fixture(scope="module")
def optimum(install):
    """The exporter needs an older `transformers` than the other tests have."""
    older = ["transformers==4.57.*", "huggingface_hub<1", "tokenizers==0.22.*"]
    for_downloads = ["requests", "urllib3", "charset-normalizer", "idna", "certifi"]
    return install("optimum", "optimum-onnx==0.1.*", *older, *for_downloads)


def merged_decoder(optimum, name, folder):
    script = (
        "import sys; from optimum.exporters.onnx import main_export; main_export(*sys.argv[1:], do_validation=False)"
    )
    environment = {**os.environ, "PYTHONPATH": str(optimum)}
    subprocess.run([sys.executable, "-c", script, name, folder, MODELS[name][0]], check=True, env=environment)
    return folder / "decoder_model_merged.onnx"


@pytest.mark.parametrize("name", MODELS)
def test_prompt_and_cached_token(dimc, optimum, name):
    """Callers give the first step a dummy cache of the length 0 or 1."""
    _, width, heads = MODELS[name]
    model = merged_decoder(optimum, name, dimc.folder)
    peer = Peer(model)
    names = [item.name for item in peer.session.get_inputs()]
    for batch, length, encoded, dummy in [(1, 4, 150, 0), (2, 2, 30, 1)]:
        offered = dict.fromkeys(names, np.zeros((batch, heads, dummy, 64), "f4"))
        offered["encoder_hidden_states"] = GENERATOR.standard_normal((batch, encoded, width), "f4")
        offered["encoder_attention_mask"] = np.ones((batch, encoded), "i8")
        for is_cached in (False, True):
            offered["input_ids"] = GENERATOR.integers(1, 1000, (batch, 1 if is_cached else length))
            offered["use_cache_branch"] = np.array([is_cached])
            inputs = {key: offered[key] for key in names}
            wanted = peer(inputs)
            assert_same(dimc.run(model, inputs), wanted, 1e-3)
            offered.update({key.replace("present", "past_key_values"): value for key, value in wanted.items()})
