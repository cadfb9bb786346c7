"""Runs a dimc program on PyTorch's CUDA tensors and on its stream, through dimc.h."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import Tensor

DL_CUDA, LEGACY_STREAM = 2, 1
DL_TYPES = {torch.int64: (0, 64), torch.float16: (2, 16), torch.float32: (2, 32), torch.bfloat16: (4, 16)}


class DLTensor(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int),
        ("device_id", c_int),
        ("ndim", c_int),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class ProgramOptions(Structure):
    _fields_ = [("size", c_size_t), ("engine", c_int), ("skip_passes", c_bool), ("device", c_char_p)]


class ExecutionOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("memory_and_threads", c_void_p * 6),
        ("threads", c_int),
        ("profile", c_bool),
        ("stream", c_void_p),
        ("device_outputs", c_bool),
    ]


class Handle(c_void_p):
    """Unlike its base, ctypes does not turn it into an int, which it would then pass as 32 bits."""


def load_library(build: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str((build / "libdimc.so").resolve()))
    for name in ("context_new", "graph_new_from_file", "program_new", "execution_new"):
        getattr(library, f"dimc_{name}").restype = Handle
    library.dimc_context_error.restype = library.dimc_execution_error.restype = c_char_p
    library.dimc_execution_output.restype = POINTER(DLTensor)
    return library


def describe(x: Tensor) -> DLTensor:
    shape, strides = ((c_int64 * x.ndim)(*numbers) for numbers in (x.shape, x.stride()))
    return DLTensor(x.data_ptr(), DL_CUDA, x.device.index, x.ndim, *DL_TYPES[x.dtype], 1, shape, strides, 0)


def view(output: DLTensor) -> Tensor:
    dtype = next(dtype for dtype, code in DL_TYPES.items() if code == (output.code, output.bits))
    shape = torch.Size(output.shape[: output.ndim])
    memory = {"shape": (shape.numel() * dtype.itemsize,), "typestr": "|u1", "data": (output.data, False), "version": 2}
    return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=memory), device="cuda").view(dtype).view(shape)


class Program:
    """A model, compiled for the first CUDA device and bound to some inputs."""

    def __init__(self, library: ctypes.CDLL, model: Path, inputs: Sequence[Tensor]) -> None:
        self.library, self.tensors = library, inputs
        self.inputs = (DLTensor * len(inputs))(*map(describe, inputs))
        self.count = c_size_t(len(inputs))
        self.context = library.dimc_context_new(None)
        graph = library.dimc_graph_new_from_file(self.context, bytes(model), None)
        planning = ProgramOptions(ctypes.sizeof(ProgramOptions), device=b"cuda")
        self.program = library.dimc_program_new(graph, ctypes.byref(planning))
        if not self.program:
            raise RuntimeError(library.dimc_context_error(self.context).decode())
        stream = torch.cuda.current_stream().cuda_stream or LEGACY_STREAM
        running = ExecutionOptions(ctypes.sizeof(ExecutionOptions), stream=stream, device_outputs=True)
        self.execution = library.dimc_execution_new(self.program, ctypes.byref(running))

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.library.dimc_execution_error(self.execution).decode())

    def run(self) -> None:
        self.check(self.library.dimc_execution_run(self.execution, self.inputs, self.count))

    def results(self) -> list[Tensor]:
        self.run()
        self.check(self.library.dimc_execution_wait(self.execution))
        outputs: list[Tensor] = []
        while output := self.library.dimc_execution_output(self.execution, c_size_t(len(outputs))):
            outputs.append(view(output.contents).clone())
        return outputs

    def close(self) -> None:
        self.library.dimc_execution_free(self.execution)
        self.library.dimc_context_free(self.context)
