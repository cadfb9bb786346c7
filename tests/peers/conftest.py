"""What all comparisons share: the `dimc` fixture, and `--quick`, which leaves out the tests marked `slow`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes long or needs PyTorch, so it is not in `make peers-quick`")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


class Dimc:
    """The command, with a folder for its files."""

    def __init__(self, folder):
        self.binary = os.environ.get("DIMC", ROOT / "build" / "dimc")
        self.folder = folder
        self.runs = 0

    def call(self, *arguments):
        """Gives the finished process. Only a crash fails the test."""
        done = subprocess.run([self.binary, *map(str, arguments)], capture_output=True, text=True, errors="replace")
        assert 0 <= done.returncode <= 3, done.stderr
        return done

    def output(self, *arguments):
        done = self.call(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def shapes(self, model, *flags):
        return json.loads(self.output("shapes", model, "--format", "json", *flags))

    def input_flags(self, inputs):
        flags = []
        for index, (name, array) in enumerate(inputs.items()):
            path = self.folder / f"input{index}.npy"
            np.save(path, array)
            flags += ["-i", f"{name}={path}"]
        return flags

    def run(self, model, inputs, *flags):
        """Takes and gives arrays by name."""
        self.runs += 1
        results = self.folder / f"run{self.runs}"
        self.output("run", model, *self.input_flags(inputs), "-o", results, *flags)
        return {unquote(path.stem): np.load(path) for path in results.glob("*.npy")}


@pytest.fixture
def dimc(tmp_path):
    return Dimc(tmp_path)


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Puts packages into a new folder without their dependencies, which would change those of the environment."""

    def into_folder(*packages):
        folder = tmp_path_factory.mktemp("packages")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*pip, *packages], check=True)
        return folder

    return into_folder
