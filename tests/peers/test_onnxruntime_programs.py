"""Real programs give the same answers with dimc in place of ONNX Runtime."""

import importlib.util
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PROGRAMS = {"rapidocr": "rapidocr_onnxruntime", "magika": "magika", "ddddocr": "ddddocr", "silero_vad": "silero_vad"}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_only_the_import_changes(name, tmp_path):
    assert importlib.util.find_spec(PROGRAMS[name]), "tests/peers/requirements-full.txt is not installed"
    results = []
    for runtime in ("dimc", "onnxruntime"):
        script, result = Path(__file__).with_name("onnxruntime_programs.py"), tmp_path / runtime
        subprocess.run([sys.executable, script, name, runtime, result], check=True, timeout=600)
        results.append(pickle.loads(result.read_bytes()))
    (words, numbers), (their_words, their_numbers) = results
    assert words == their_words and np.ptp(their_numbers) > 0
    np.testing.assert_allclose(numbers, their_numbers, atol=1e-3)
