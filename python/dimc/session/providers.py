"""ONNX Runtime's execution providers as dimc's devices, and the other functions of its module."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from .. import _core

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
seed: int | None = None
shared_threads = 0


@cache
def _has_cuda_driver() -> bool:
    """It does not start CUDA, after which a process could no longer fork."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def get_all_providers() -> list[str]:
    """The providers that dimc has a device for."""
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    """Those whose driver this machine has."""
    return [CUDA, CPU] if _has_cuda_driver() else [CPU]


def get_device() -> str:
    """Gives "GPU" where there is a CUDA driver, and else "CPU"."""
    return "GPU" if _has_cuda_driver() else "CPU"


def choose(providers: Sequence[Any] | None, options: Sequence[Mapping[str, Any]] | None) -> dict[str, dict[str, str]]:
    """The available ones among those asked for, in order and with their options. The CPU is always among them."""
    if isinstance(providers, str):
        providers = [providers]
    if options and len(options) != len(providers or ()):
        raise ValueError("providers and provider_options must have the same length")
    chosen: dict[str, dict[str, str]] = {}
    for index, provider in enumerate(providers or ()):
        name, settings = (provider, options[index] if options else {}) if isinstance(provider, str) else provider
        if name in get_available_providers():
            chosen.setdefault(name, {str(key): str(value) for key, value in (settings or {}).items()})
        else:
            warnings.warn(f"the provider {name} is not available; dimc has {get_available_providers()}", stacklevel=4)
    chosen.setdefault(CPU, {})
    return chosen


def device_of(chosen: Mapping[str, Mapping[str, str]]) -> str:
    return f"cuda:{chosen[CUDA].get('device_id', 0)}" if next(iter(chosen)) == CUDA else "cpu"


def set_seed(value: int) -> None:
    """The seed of the random ops in later sessions. Without one, each session draws other numbers."""
    global seed
    seed = value


def get_version_string() -> str:
    """The release of ONNX Runtime that a session follows. Programs compare it with the one that they need."""
    return "1.32.0"


def get_build_info() -> str:
    """dimc's name and version."""
    return f"dimc {_core.version()}"


def set_default_logger_severity(level: int) -> None:
    """dimc has no log."""


def set_default_logger_verbosity(level: int) -> None:
    """dimc has no log."""


def disable_telemetry_events() -> None:
    """dimc sends nothing."""


def enable_telemetry_events() -> None:
    """dimc sends nothing."""


def create_and_register_allocator(memory_info: Any, arena_config: Any) -> None:
    """Each session has its own working memory."""


def set_global_thread_pool_sizes(intra_op_num_threads: int = 0, inter_op_num_threads: int = 0) -> None:
    """The threads of later sessions whose options turn `use_per_session_threads` off."""
    global shared_threads
    shared_threads = intra_op_num_threads


def preload_dlls(*libraries: Any, **options: Any) -> None:
    """dimc loads a device's libraries when it opens the device."""
