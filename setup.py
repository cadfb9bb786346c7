"""Has `make` build the Python package's extension and the command. pyproject.toml describes the package."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.dist import Distribution

BUILD = Path(os.environ.get("DIMC_BUILD", "build"))


def require_packages() -> None:
    """Who installs from a git URL has no clone for `make setup`, so the message has the whole command."""
    missing = subprocess.check_output(["sh", "tools/packages.sh", "missing", "build"], text=True).split()
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append(f"python{sysconfig.get_python_version()}-dev")
    if missing:
        sys.exit(f"error: dimc needs more to be built\nhelp: on Debian, run: sudo apt-get install {' '.join(missing)}")


def make(name: str, destination: Path) -> None:
    require_packages()
    jobs = f"--jobs={len(os.sched_getaffinity(0))}"
    command = ["make", "--silent", jobs, f"BUILD={BUILD}", f"PYTHON={sys.executable}", str(BUILD / name)]
    if subprocess.run(command, env={"CFLAGS": "-O2"} | os.environ).returncode:
        sys.exit("error: dimc cannot be built; the lines above say why")
    destination.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["install", "--strip", BUILD / name, destination], check=True)


class BuildExtension(build_ext):
    def build_extension(self, extension: Extension) -> None:
        make("_core.abi3.so", Path(self.get_ext_fullpath(extension.name)))


class BuildCommand(Distribution().get_command_class("build_scripts")):  # type: ignore[misc]
    def run(self) -> None:
        make("dimc", Path(self.build_dir, "dimc"))

    def get_source_files(self) -> list[str]:
        return []


setup(
    version=re.findall(r"^VERSION := (.*)", Path("Makefile").read_text(), re.MULTILINE)[0],
    ext_modules=[Extension("dimc._core", [], py_limited_api=True)],
    scripts=["dimc"],
    cmdclass={"build_ext": BuildExtension, "build_scripts": BuildCommand},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
