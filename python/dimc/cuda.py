"""Tensors and streams on a CUDA device."""

from __future__ import annotations

import ctypes
import math
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from .errors import OutOfMemory
from .tensors import DTYPES, byte_count

if TYPE_CHECKING:
    from ._ports import Compiled

DLPACK_CUDA = 2
LEGACY_STREAM = 1  # the default stream, as both CUDA and DLPack name it
PER_THREAD_STREAM = 2  # another stream in each thread


@cache
def load_toolkit() -> None:
    """pip puts NVRTC and cuBLAS outside the loader's path. Once they are loaded, dimc finds them by name."""
    package = find_spec("nvidia")
    for folder in (package and package.submodule_search_locations) or ():
        for name in "libnvrtc", "libcublas":
            for library in Path(folder).glob(f"*/lib/{name}.so.*"):
                ctypes.CDLL(str(library))


def current_stream(device: int) -> Any:
    """The stream that the caller is working on, by the framework that has started CUDA."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        return torch.cuda.current_stream(device)
    return cupy.cuda.get_current_stream(device) if cupy else LEGACY_STREAM


def stream_address(stream: Any) -> int:
    """Of an integer, or of a stream of PyTorch, CuPy or cuda-python."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    return int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))) or LEGACY_STREAM


class DeviceTensor:
    """An output in a CUDA device's memory. `torch.from_dlpack` and `cupy.from_dlpack` take it without a copy, and so
    does another call of a program."""

    def __init__(self, program: Compiled, dtype: str, shape: tuple[int, ...]) -> None:
        self.dtype, self.shape, self._program = dtype, shape, program
        self._address = _core.device_block_new(program.handle, byte_count(dtype, math.prod(shape)))
        if self._address is None:
            raise OutOfMemory(f"the device has no room for a tensor of shape {shape}")

    def __del__(self) -> None:
        if getattr(self, "_address", None) and self._program.handle:
            _core.device_block_free(self._program.handle, self._address)

    def __reduce__(self) -> Any:
        raise TypeError("a DeviceTensor cannot be copied or pickled; take it with from_dlpack first")

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._program.cuda_device

    def __dlpack__(
        self, *, stream: object = None, max_version: object = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        """The call that made it has waited for the device, so any stream may read it."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceTensor cannot copy itself")
        return _core.cuda_capsule(self, self._address, self._program.cuda_device, DTYPES.index(self.dtype), self.shape)

    def __repr__(self) -> str:
        return f"<dimc.DeviceTensor {self.dtype}{list(self.shape)} on cuda:{self._program.cuda_device}>"
