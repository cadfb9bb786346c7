"""Holds the package to tests/compat/v2: the calls that programs can make, and what they have pickled.

Run as a script, it lists the calls in the form of python.txt. That leaves out the constructors that only dimc calls.
"""

import dataclasses
import enum
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest

import dimc

CORPUS = Path(__file__).parents[1] / "compat" / "v2"


def call_lines(name, function):
    """One line for the required parameters, and one for each other: `grad(wrt)`, `grad: of=None at 1`."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name}({', '.join(required)})"
    for position, p in enumerate(parameters):
        if p.kind == p.VAR_POSITIONAL:
            yield f"{name}: *{p.name}"
        elif p.default is not p.empty:
            yield f"{name}: {p.name}={p.default!r}" + ("" if p.kind == p.KEYWORD_ONLY else f" at {position}")


def class_lines(name, kind):
    yield f"{name} is {kind.__base__.__name__}" if issubclass(kind, Exception) else name
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{key} = {member.value}" for key, member in kind.__members__.items())
        return
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
    for key in vars(kind):
        member = getattr(kind, key)
        if not key.startswith("_") or key in ("__init__", "__call__"):
            is_call = inspect.isfunction(member) or inspect.ismethod(member)
            yield from call_lines(f"{name}.{key}", member) if is_call else [f"{name}.{key}"]


def surface():
    lines = set()
    for key in dimc.__all__:
        name, thing = f"dimc.{key}", getattr(dimc, key)
        if inspect.isclass(thing):
            lines.update(class_lines(name, thing))
        elif callable(thing):
            lines.update(call_lines(name, thing))
    lines.update(call_lines("dimc.load.options", dimc.loading.load_options))
    return lines


def test_no_call_is_lost():
    assert set((CORPUS / "python.txt").read_text().splitlines()) - surface() == set()


def test_old_pickles_open():
    model, input_type, half, is_even = pickle.loads((CORPUS / "objects.pickle").read_bytes())
    assert model.compile()(np.ones((1, 32), np.float32))["y"].tolist() == [[-16, 90, -136]]
    assert input_type == ("f32", (dimc.dim("N"), 32)) and half.evaluate({"N": 7}) == 4
    assert dimc.prove("N != 3", assume=is_even)
    with pytest.raises(dimc.Error, match="N <= 4"):
        model.compile()(np.ones((5, 32), np.float32))


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
