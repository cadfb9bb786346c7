"""Runs a compiled region on PyTorch's tensors, into tensors that PyTorch allocates."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial
from typing import Any

import sympy
import torch
from torch.utils._sympy.printers import PythonPrinter
from torch.utils.dlpack import to_dlpack

import dimc

from .region import Port, RegionModel
from .sizes import expression
from .term import inverse
from .weights import Weights


class RunError(RuntimeError, dimc.Error):
    """The data is wrong for an op, as in an integer division by 0."""


class OutOfRange(RunError, IndexError):
    """PyTorch raises an IndexError for some ops, and a RuntimeError for others."""


class DeviceFull(torch.OutOfMemoryError, dimc.OutOfMemory):
    """Programs that search for a batch size catch PyTorch's error, and look for "CUDA out of memory." in its text."""


def as_pytorch_error(error: dimc.Error) -> Exception:
    text = str(error).replace(f"index {torch.iinfo(torch.int64).min}", "a negative index")
    return OutOfRange(text) if "out of range" in text else RunError(text)


def evaluator(symbols: Sequence[sympy.Symbol], sources: Any) -> Callable[..., Any]:
    """The Python function of the symbols that computes an expression, or nested lists of them."""

    def code(source: Any) -> str:
        if isinstance(source, list):
            return f"[{', '.join(map(code, source))}]"
        return "None" if source is None else str(PythonPrinter().doprint(source))

    scope: dict[str, Any] = {"math": math, "torch": torch, "__name__": __name__}
    exec(f"def evaluate({', '.join(map(str, symbols))}): return {code(sources)}", scope)
    return scope["evaluate"]  # type: ignore[no-any-return]


def free_symbols(sources: Any) -> list[sympy.Symbol]:
    found = set().union(*(leaf.free_symbols for leaf in torch.utils._pytree.tree_leaves(sources) if leaf is not None))
    return sorted(found, key=str)


def draw_seed(device: torch.device) -> int:
    """From the device's default generator, so that `torch.manual_seed` repeats a run."""
    if device.type == "cpu":
        return int(torch.empty((), dtype=torch.int64, device="cpu").random_())
    generator = torch.cuda.default_generators[device.index]
    offset = generator.get_offset()
    generator.set_offset(offset + 4)  # its smallest step
    return hash((generator.initial_seed(), offset)) % 2**63


def in_memory_order(tensor: torch.Tensor, order: list[int] | None) -> Any:
    return to_dlpack(tensor.permute(order) if order else tensor)


def reordering(port: Port) -> list[int] | None:
    return None if port.order == sorted(port.order) else port.order


def layout_of(traced: torch.Tensor, available: Collection[sympy.Symbol]) -> Any:
    """The expressions of the sizes and the strides, or None if they depend on data."""
    layout = [[expression(number) for number in numbers] for numbers in (traced.shape, traced.stride())]
    return layout if all(symbol in available for symbol in free_symbols(layout)) else None


class Launcher:
    def __init__(self, region: RegionModel, fixed: Collection[torch.fx.Node]) -> None:
        """`fixed` has the inputs that are worth packing."""
        model = region.finish()
        self._device, self._is_random = region.device, region.builder.is_random
        self._takes_indices = region.builder.takes_indices
        self._outputs = [(port.traced.dtype, port.traced.device, reordering(port)) for port in region.outputs]
        self._computed = [i for i, port in enumerate(region.outputs) if port.traced.device == region.device]

        floats = {name: source for source, name in region.symbols.floats.items()}
        layouts = [layout_of(port.traced, region.symbols.available) for port in region.outputs]
        sources = [layouts, list(region.carriers.values()), list(floats.values())]
        self.symbols = free_symbols(sources)
        self._evaluate = evaluator(self.symbols, sources)
        self._for_sizes = lru_cache(64)(self._prepare)

        arguments = {name: i for i, name in enumerate([*region.inputs, *region.carriers, *floats])}
        ports = [region.inputs.get(name) for name in model.inputs]
        self._arguments = [arguments[name] for name in model.inputs]
        self._orders = [reordering(port) if port else None for port in ports]
        candidates = {i: port.order for i, port in enumerate(ports) if port and port.node in fixed}
        self._weights = Weights(model, str(region.device), candidates)

    def _prepare(self, *symbols: float) -> tuple[list[Any], list[torch.Tensor]]:
        """The layouts of the outputs, and the inputs that hold nothing but numbers."""
        layouts, sizes, floats = self._evaluate(*symbols)
        carriers = [torch.empty((size, 0), dtype=torch.bool, device=self._device) for size in sizes]
        return layouts, carriers + [torch.tensor(number, dtype=torch.float64, device="cpu") for number in floats]

    def run(self, symbols: Sequence[float], *tensors: torch.Tensor) -> list[Any]:
        """The outputs, from the values of `self.symbols` and the tensors of the region's inputs."""
        seed = draw_seed(self._device) if self._is_random else None  # once, so that a checkpoint can repeat the call
        try:
            return self._run(symbols, tensors, seed)
        except dimc.OutOfMemory:
            if self._device.type == "cpu":
                raise
        torch.cuda.empty_cache()  # constants, kernels and cuBLAS take memory that is not PyTorch's
        try:
            return self._run(symbols, tensors, seed)
        except dimc.OutOfMemory as error:
            raise DeviceFull(f"CUDA out of memory. {error}") from None

    def _run(self, symbols: Sequence[float], tensors: Sequence[torch.Tensor], seed: int | None) -> list[Any]:
        layouts, numbers = self._for_sizes(*symbols)
        arguments = [*tensors, *numbers]
        inputs = [arguments[i] for i in self._arguments]
        results: list[Any] = [
            layout and torch.empty_strided(*layout, dtype=dtype, device=device)
            for layout, (dtype, device, _) in zip(layouts, self._outputs, strict=True)
        ]
        packing = self._weights.packing_for(inputs)
        try:
            packing.program.run(
                [in_memory_order(inputs[i], self._orders[i]) for i in packing.passed],
                out=[layouts[i] and in_memory_order(results[i], self._outputs[i][2]) for i in self._computed],
                allocate=partial(self._allocate, results),
                seed=seed,
                stream=None if self._device.type == "cpu" else torch.cuda.current_stream(self._device),
                check=self._takes_indices,
            )
        except (dimc.OutOfMemory, dimc.Cancelled):
            raise
        except dimc.Error as error:
            raise as_pytorch_error(error) from None
        return results

    def _allocate(self, results: list[Any], index: int, shape: Sequence[int]) -> Any:
        """An output whose size depends on data."""
        i = self._computed[index]
        dtype, device, order = self._outputs[i]
        memory = torch.empty(shape, dtype=dtype, device=device)
        results[i] = memory.permute(inverse(order)).detach() if order else memory
        return to_dlpack(memory)
