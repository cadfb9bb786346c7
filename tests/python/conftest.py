import subprocess
import sys

import pytest

import dimc

PAIRS = """func @main(%x: f32[N, W], %gain: f32[]) where W % 2 == 0 {
  %split = reshape(%x) {shape = [N, W // 2, 2]}
  %sums = sum(%split) {axes = [2]}
  %y = mul(%sums, %gain)
  return %y
}"""


@pytest.fixture
def pairs():
    """y is the sum of each two neighbours in a row, times the gain."""
    return dimc.parse(PAIRS)


@pytest.fixture
def python():
    """Runs a script in an interpreter of its own, and returns what it prints. A crash or a hang fails the test."""

    def run(script):
        header = f"import dimc, numpy as np\nPAIRS = {PAIRS!r}\n"
        done = subprocess.run([sys.executable, "-c", header + script], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


def pytest_addoption(parser):
    parser.addoption("--wheel", action="store_true", help="the package was installed from the self-contained wheel")
