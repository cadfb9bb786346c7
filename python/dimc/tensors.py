"""Element types, tensor types, and the conversion of what users pass to what the extension can view."""

from __future__ import annotations

import importlib.util
import itertools
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from . import _core
from .dims import Size
from .errors import Error

DTYPES: tuple[str, ...] = tuple(itertools.takewhile(bool, map(_core.dtype_name, itertools.count())))
FOUR_BIT = {"i4": (-8, 7), "u4": (0, 15)}
_NUMPY_NAMES = {
    **{
        f"{short}{bits}": f"{long}{bits}"
        for short, long in (("i", "int"), ("u", "uint"))
        for bits in (4, 8, 16, 32, 64)
    },
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "bool": "bool",
}
_BY_NUMPY_NAME = {long: short for short, long in _NUMPY_NAMES.items()} | {"void16": "bf16"}


class TensorType(NamedTuple):
    """An element type, such as "f32", and a shape of ints and dims."""

    dtype: str
    shape: tuple[Size, ...]

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


def dtype_name(dtype: Any) -> str:
    """dimc's name for one of its own element types, or one of NumPy's. Here "i8" has 8 bits, not 8 bytes."""
    if isinstance(dtype, str) and dtype in DTYPES:
        return dtype
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    if name not in _BY_NUMPY_NAME:
        raise Error(f"dimc has no element type {name}; it has {', '.join(DTYPES)}")
    return _BY_NUMPY_NAME[name]


@cache
def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """NumPy has no bf16, so that is ml_dtypes' if it is installed, and else two raw bytes. 4 bits widen to 8."""
    if dtype == "bf16":
        has_ml_dtypes = importlib.util.find_spec("ml_dtypes")
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16 if has_ml_dtypes else "V2")
    return np.dtype(_NUMPY_NAMES[dtype[0] + "8" if dtype in FOUR_BIT else dtype])


def byte_count(dtype: str, elements: int) -> int:
    return (elements + 1) // 2 if dtype in FOUR_BIT else elements * numpy_dtype(dtype).itemsize


def _round_to_bf16(array: np.ndarray) -> np.ndarray:
    single = array.astype(np.float32)
    bits = single.view(np.uint32).astype(np.uint64)
    rounded = np.where(np.isnan(single), 0x7FC0, (bits + 0x7FFF + (bits >> np.uint64(16)) % 2) // 0x10000)
    return rounded.astype(np.uint16).view(numpy_dtype("bf16"))


def as_array(data: Any, dtype: str) -> np.ndarray:
    """Numbers as an array of that type. Floats are rounded, and an integer type must hold each number exactly."""
    given = np.asarray(data)
    wanted = numpy_dtype(dtype)
    if given.dtype.kind == "V" and given.itemsize == 2 and dtype == "bf16":
        return given
    if given.dtype.kind not in "biuf" and given.dtype.name not in _BY_NUMPY_NAME:
        raise TypeError(f"expected numbers that fit {dtype}, not {type(data).__name__} of {given.dtype}")
    if dtype == "u64" and given.dtype.kind == "f" and not isinstance(data, (np.ndarray, np.generic)):
        exact = np.array(data, object)  # NumPy makes floats of a list with integers on both sides of 2**63
        if all(isinstance(number, int) and 0 <= number < 2**64 for number in exact.flat):
            return exact.astype(wanted)
    with np.errstate(all="ignore"):
        array = _round_to_bf16(given) if dtype == "bf16" else given.astype(wanted, copy=False)
    if wanted.kind in "biu":
        low, high = FOUR_BIT.get(dtype, (None, None))
        if not np.array_equal(array, given) or (low is not None and not np.array_equal(array.clip(low, high), array)):
            raise Error(f"{dtype} cannot hold {data if given.ndim == 0 else 'all of these numbers'}")
    return array


def _pack(array: np.ndarray, dtype: str) -> tuple[np.ndarray, int, tuple[int, ...]]:
    halves = np.zeros(array.size + array.size % 2, np.uint8)
    halves[: array.size] = array.reshape(-1).view(np.uint8) & 15
    return halves[::2] | halves[1::2] << 4, DTYPES.index(dtype), array.shape


def unpack(data: Any, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """The array of elements that lie as the library holds them."""
    if dtype not in FOUR_BIT:
        return np.frombuffer(data, numpy_dtype(dtype)).reshape(shape)
    packed = np.frombuffer(data, numpy_dtype(dtype))
    return (np.stack([packed << 4, packed], axis=-1) >> 4).reshape(-1)[: math.prod(shape)].reshape(shape)


def is_dlpack(data: object) -> bool:
    return type(data).__name__ == "PyCapsule" or (hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray))


def _capsule(tensor: Any, stream: int | None, is_written: bool) -> Any:
    if getattr(tensor, "requires_grad", False):
        tensor = tensor.detach()
    if hasattr(tensor, "is_neg") and tensor.is_neg():  # DLPack cannot show PyTorch's lazy negation
        if is_written:
            raise ValueError("an output cannot be written to a lazily negated tensor")
        tensor = tensor.resolve_neg()
    on_cuda = stream is not None and tensor.__dlpack_device__()[0] == 2
    options = {"stream": stream} if on_cuda else {}
    try:
        return tensor.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # a producer from before DLPack 1.0
        return tensor.__dlpack__(**options)


def convert(data: Any, dtype: str | None, stream: int | None = None, is_written: bool = False) -> Any:
    """What the extension can view. Arrays and DLPack tensors keep their type, and other numbers get `dtype`."""
    if is_dlpack(data):
        return _capsule(data, stream, is_written) if hasattr(data, "__dlpack__") else data
    if dtype in FOUR_BIT:
        return _pack(as_array(data, dtype), dtype)
    if dtype and not isinstance(data, np.ndarray) and (isinstance(data, np.generic) or not hasattr(data, "__array__")):
        data = as_array(data, dtype)
    array = np.asarray(data)
    own = dtype_name(array.dtype)
    if own in FOUR_BIT:
        return _pack(as_array(array, own), own)
    if array.dtype.isnative and not any(stride % array.itemsize for stride in array.strides):
        return array
    return array.astype(array.dtype.newbyteorder("="))
