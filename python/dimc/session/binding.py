"""ONNX Runtime's wrappers of tensors, for those in host memory."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import Error, Unsupported
from ..tensors import dtype_name, numpy_dtype
from .description import ELEMENT_TYPES, TYPE_NAMES

if TYPE_CHECKING:
    from .inference import InferenceSession


def _numpy_type(element_type: Any) -> np.dtype[Any]:
    """Of one of NumPy's types, or ONNX's number for one."""
    return numpy_dtype(ELEMENT_TYPES[element_type][1]) if isinstance(element_type, int) else np.dtype(element_type)


class OrtValue:
    """A NumPy array. One that is asked for on a device stays in host memory, and each run copies it there."""

    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(cls, array: np.ndarray, /, device_type: str = "cpu", device_id: int = 0) -> OrtValue:
        return cls(np.asarray(array, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        return cls(np.zeros(shape, _numpy_type(element_type)))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, array: np.ndarray, /, onnx_element_type: int) -> OrtValue:
        return cls(array.view(_numpy_type(onnx_element_type)))

    @classmethod
    def from_dlpack(cls, tensor: Any, /) -> OrtValue:
        return cls(np.from_dlpack(tensor))

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def numpy(self) -> np.ndarray:
        return self._array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return TYPE_NAMES[dtype_name(self._array.dtype)]

    def element_type(self) -> int:
        return next(number for number, (_, dtype) in ELEMENT_TYPES.items() if dtype == dtype_name(self._array.dtype))

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def has_value(self) -> bool:
        return True

    def update_inplace(self, array: Any) -> None:
        self._array[...] = array


def _at_address(device_type: str, element_type: Any, shape: Sequence[int], address: int) -> np.ndarray:
    if device_type != "cpu":
        raise Unsupported("a session binds addresses only in host memory; Model.compile takes tensors on a device")
    dtype = _numpy_type(element_type)
    if not math.prod(shape):
        return np.empty(shape, dtype)
    if not address:
        raise Error("a tensor is bound to the address 0")
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class IOBinding:
    """The tensors of the next `run_with_iobinding`. Outputs are computed in those that are bound for them."""

    def __init__(self, session: InferenceSession) -> None:
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, np.ndarray | None] = {}
        self._results: list[np.ndarray] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: np.ndarray) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Sequence[int], buffer_ptr: int
    ) -> None:
        self._inputs[name] = _at_address(device_type, element_type, shape, buffer_ptr)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue.numpy()

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        if buffer_ptr is not None and (element_type is None or shape is None):
            raise ValueError("an output that is bound to an address needs its element type and its shape")
        self._outputs[name] = (
            None if buffer_ptr is None else _at_address(device_type, element_type, shape or (), buffer_ptr)
        )

    def get_outputs(self) -> list[OrtValue]:
        return [OrtValue(array) for array in self._results]

    def copy_outputs_to_cpu(self) -> list[np.ndarray]:
        return [array.copy() for array in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """A run returns only when it has ended."""

    def synchronize_outputs(self) -> None:
        """A run returns only when it has ended."""
