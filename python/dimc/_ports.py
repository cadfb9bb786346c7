"""What the extension's runners call back: a program's interface, and the making of its tensors."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import _core, cuda
from ._context import Context, Owned, listed
from .dims import Facts, empty_facts
from .errors import Error, exception_for
from .tensors import DTYPES, TensorType, byte_count, convert, is_dlpack


def _scalar_tensor(name: str, type: TensorType, value: int) -> np.ndarray:
    """The empty tensor that carries an integer to an input of `Graph.scalar`."""
    if len(type.shape) == 2 and value < 0:
        raise Error(f"the input '{name}' cannot be negative, but is {value}")
    return np.empty([0, max(value, 0), max(-value, 0)][: len(type.shape)], bool)


class Compiled(Owned):
    """A dimc_program, and the methods that the extension's runners call."""

    def __init__(self, context: Context, handle: int, weights: dict[str, Any]) -> None:
        super().__init__(context, handle, _core.program_free)
        self.weights = weights  # which the program borrows
        facts = empty_facts(context)
        self.inputs, self.outputs = self._ports(facts, _core.program_input), self._ports(facts, _core.program_output)
        self.device: str = _core.program_device(handle)
        self.checks_late = bool(_core.program_checks_late(handle))
        self.cuda_device = int(self.device[5:]) if self.device.startswith("cuda:") else -1

    def _ports(self, facts: Facts, function: Any) -> list[tuple[str, TensorType]]:
        ports = listed(function, self.handle)
        return [(name, TensorType(DTYPES[dtype], tuple(map(facts.size, dims)))) for name, (dtype, dims) in ports]

    def fail(self, text: str, parts: tuple[Any, ...]) -> NoReturn:
        raise exception_for(text, parts)

    def miscounted(self, what: str, wanted: int, given: int) -> NoReturn:
        names = ", ".join(name for name, _ in getattr(self, what))
        raise Error(f"the program has {wanted} {what} ({names}), not {given}")


class Ports:
    """Converts and allocates the tensors of the runs on one stream."""

    def __init__(self, compiled: Compiled, stream: Any = None, on_device: bool = False, lend: Any = None) -> None:
        self.compiled, self.stream, self.on_device = compiled, stream, on_device  # the stream must stay alive
        self.fail, self.miscounted = compiled.fail, compiled.miscounted
        self.lend, self.borrowed_bytes = lend, 0
        self._borrowed: dict[int, tuple[Any, int]] = {}  # by address, each with its size

    def borrow(self, size: int) -> int:
        address, owner = self.lend(size)
        self._borrowed[address] = owner, size
        self.borrowed_bytes += size
        return address

    def give_back(self, address: int) -> None:
        _, size = self._borrowed.pop(address)
        self.borrowed_bytes -= size

    def convert(self, port: int, data: Any) -> Any:
        inputs = self.compiled.inputs
        stream = None if self.stream is None else cuda.stream_address(self.stream)
        if port >= len(inputs):
            return self._convert_output(self.compiled.outputs[port - len(inputs)][0], data, stream)
        name, type = inputs[port]
        if isinstance(data, (int, np.integer)) and type.dtype == "bool" and list(type.shape[:1]) == [0]:
            return _scalar_tensor(name, type, int(data))
        try:
            return convert(data, type.dtype, stream)
        except Error as error:
            raise Error(f"the input '{name}': {error}") from None
        except (TypeError, ValueError) as error:
            raise TypeError(f"the input '{name}' is no tensor of {type}: {error}") from None

    def _convert_output(self, name: str, data: Any, stream: int | None) -> Any:
        if isinstance(data, Packed):
            return data
        if not is_dlpack(data):
            raise TypeError(f"the output '{name}' needs a DLPack tensor, or an array of its type in native byte order")
        return convert(data, None, stream, is_written=True)

    def allocate(self, index: int, shape: tuple[int, ...]) -> Any:
        dtype = self.compiled.outputs[index][1].dtype
        if self.on_device:
            return cuda.DeviceTensor(self.compiled, dtype, shape)
        return Packed(np.empty(byte_count(dtype, int(np.prod(shape))), np.uint8), DTYPES.index(dtype), shape)


class Packed(NamedTuple):
    """An output of 4-bit elements, as the extension fills it."""

    data: np.ndarray
    dtype: int
    shape: tuple[int, ...]
