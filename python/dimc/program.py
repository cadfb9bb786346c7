"""Running a model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from . import _core
from ._context import Context, Owned
from .errors import Error, exception_for
from .tensors import TensorType, convert, numpy_dtype

if TYPE_CHECKING:
    from .model import Model

ENGINES = ("fused", "reference")


class _Compiled(Owned):
    """A dimc_program, with what the extension's Runner calls back."""

    inputs: list[TensorType]

    def convert(self, index: int, data: Any) -> Any:
        return convert(data, self.inputs[index].dtype)

    def fail(self, status: int, text: str) -> NoReturn:
        raise exception_for(status, text)


class Program:
    """A model that is planned for all sizes. Any number of threads may call it at once."""

    def __init__(
        self,
        model: Model,
        *,
        threads: int | None = None,
        device: str | None = None,
        engine: str = "fused",
        seed: int = 0,
        timeout: float | None = None,
    ) -> None:
        self.inputs = model.inputs
        self.outputs = model.outputs | {name: value.type for name, value in model.updates.items()}
        handle = model._facts.call(_core.program_new, {"engine": ENGINES.index(engine), "device": device})
        self._compiled = _Compiled(model._facts.context, handle, _core.program_free)
        self._compiled.inputs = list(self.inputs.values())
        dtypes = tuple(numpy_dtype(output.dtype) for output in self.outputs.values())
        options = {"threads": threads, "seed": seed, "timeout": timeout}
        self._runner = _core.Runner(self._compiled, handle, len(self.inputs), dtypes, options)

    def run(self, inputs: list[Any]) -> list[Any]:
        """The outputs in order, for the inputs in order."""
        return self._runner.run(list(inputs))

    def __call__(self, /, *by_position: Any, **by_name: Any) -> dict[str, np.ndarray]:
        inputs = [
            *by_position,
            *(by_name.pop(name) for name in list(self.inputs)[len(by_position) :] if name in by_name),
        ]
        if by_name or len(inputs) != len(self.inputs):
            raise Error(f"the inputs are {', '.join(self.inputs)}")
        return dict(zip(self.outputs, self._runner.run(inputs), strict=True))

    def plan(self) -> str:
        """The kernels, as `dimc plan` prints them."""
        return self._compiled.context.call(_core.print_plan, self._compiled.handle)


def devices() -> str:
    """The devices that `compile` can name, and why a kind is missing, as `dimc devices` prints them."""
    context = Context()
    return context.call(_core.print_devices, context.handle)
