"""Parameters that inference packs once, and again when they change."""

import ctypes
import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

import dimc

SAMPLED_BYTES = 16
LARGEST_COMPARED_WHOLE = 16 << 10  # in bytes
CALLS_PER_PACKING = 16  # a weight that changes more often than this costs more to pack than packing saves


class Stamp:
    """Tells whether a tensor still holds what it did.

    Each op that writes to a tensor raises its version, unless it writes through `.data` or NumPy. For those cases its
    bytes are compared. Of a large tensor these are only a few from all over it, which show an update of the whole, but
    not one of single elements.
    """

    def __init__(self, tensor: torch.Tensor) -> None:
        self._memory = tensor.untyped_storage()  # so that its address is not given to another tensor
        self._address, self._version = tensor.data_ptr(), tensor._version
        size: Any = min(tensor.nbytes, self._memory.nbytes() - tensor.storage_offset() * tensor.itemsize)
        whole = memoryview((ctypes.c_char * size).from_address(self._address)).cast("B")
        self._sample = whole if size <= LARGEST_COMPARED_WHOLE else whole[:: size // SAMPLED_BYTES | 1]
        self._bytes = self._sample.tobytes()

    def matches(self, tensor: torch.Tensor) -> bool:
        return (
            tensor.data_ptr() == self._address
            and tensor._version == self._version
            and self._sample.tobytes() == self._bytes
        )


def lend(device: str, size: int) -> tuple[int, torch.UntypedStorage]:
    """From PyTorch's pool for the current stream, so that all graphs and eager ops share one memory."""
    memory = torch.UntypedStorage(size, device=device)
    return memory.data_ptr(), memory


@dataclass
class Packing:
    program: dimc.Program
    stamps: dict[int, Stamp]  # of the packed inputs, by position
    passed: list[int]  # the positions of the others


class Weights:
    """Gives the program for a call's inputs. It is made in the first call, which brings the weights."""

    def __init__(self, model: dimc.Model, device: str, candidates: Mapping[int, Sequence[int]]) -> None:
        """`candidates` has the positions of the inputs to pack, each with the order of its axes in the model."""
        self._model, self._device, self._candidates = model, device, dict(candidates)
        self._threads = torch.get_num_threads()
        self._packing: Packing | None = None
        self._calls = self._changes = 0
        self._lock = threading.Lock()

    def packing_for(self, inputs: Sequence[torch.Tensor]) -> Packing:
        self._calls += 1
        packing = self._packing
        if packing and all(stamp.matches(inputs[i]) for i, stamp in packing.stamps.items()):
            return packing
        with self._lock:
            if packing and self._changes_too_often():
                self._give_up([i for i, stamp in packing.stamps.items() if not stamp.matches(inputs[i])])
            self._give_up([i for i in self._candidates if inputs[i].is_inference()])  # these have no version
            self._packing = packing = self._pack(inputs)
        return packing

    def _changes_too_often(self) -> bool:
        self._changes += 1
        return self._changes > 2 + self._calls // CALLS_PER_PACKING

    def _give_up(self, positions: Sequence[int]) -> None:
        for i in positions:
            self._candidates.pop(i, None)

    def _pack(self, inputs: Sequence[torch.Tensor]) -> Packing:
        """A new program, since another thread may still run the old one. It goes when a weight does."""
        names = list(self._model.inputs)
        stamps = {i: Stamp(inputs[i]) for i in self._candidates}
        weights = {names[i]: inputs[i].detach().permute(list(order)) for i, order in self._candidates.items()}
        program = self._model.compile(self._threads, self._device, weights=weights, lend=partial(lend, self._device))
        if stamps:
            self._watch: Any = weakref.ref(inputs[min(stamps)], self._forget)
        return Packing(program, stamps, [i for i in range(len(names)) if i not in stamps])

    def _forget(self, _: object) -> None:
        self._packing = None
