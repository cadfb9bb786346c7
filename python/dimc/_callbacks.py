"""Python's functions as the callbacks that the library calls: rules, kernels, and what sees a pass."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import _core, attributes
from ._context import Context
from .dims import Facts
from .errors import Error
from .graph import Graph
from .model import Model
from .tensors import DTYPES, TensorType, as_array, convert, unpack
from .values import Node, Value

Results = Value | Sequence[Value]
Rewrite = Callable[[Graph, Node, tuple[Value | None, ...]], Results | None]


class _RuleGraph(Graph):
    """The graph that a rule builds in. What the rule builds may be thrown away, so nothing else may point to it."""

    def _check_open(self) -> None:
        pass

    def _build(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if function in (_core.input, _core.input_scalar, _core.output, _core.update, _core.name):
            raise Error("a rule cannot add inputs, outputs, updates or names")
        return super()._build(function, *arguments)


@contextmanager
def lent(owner: weakref.ref[Context], handle: int, kind: type[Model]) -> Iterator[Any]:
    """A graph that the library lends to a callback. An `Error` goes back to it, and so gets the place of the op."""
    context = owner()
    assert context is not None  # it is making the call
    facts = Facts(context, handle)
    busy = len(context.busy)
    try:
        context.busy.append(handle)
        yield kind._of(facts)
    except Error as error:
        _core.context_fail(context.handle, error._status, error.message)
    finally:
        facts.is_alive = False
        del context.busy[busy:]


def give_results(graph: Graph, results: Any) -> None:
    for result in [results] if isinstance(results, Value) else results:
        graph._facts.call(_core.give, graph._own(result))


def give_types(graph: Graph, types: Any) -> None:
    for dtype, shape in [types] if isinstance(types, TensorType) else types:
        graph._facts.call(_core.give_type, graph._type(dtype, shape))


def _operands(graph: Graph, handles: tuple[int | None, ...]) -> tuple[Value | None, ...]:
    return tuple(None if handle is None else Value(graph, handle) for handle in handles)


def rule_callback(context: Context, rule: Callable[..., Any] | None, give: Callable[[Graph, Any], None]) -> Any:
    owner = weakref.ref(context)

    def callback(handle: int, node: int, operands: tuple[int | None, ...]) -> None:
        with lent(owner, handle, _RuleGraph) as graph:
            assert rule is not None
            results = rule(graph, *_operands(graph, operands), **Node(graph, node).attrs)
            if results is None:
                raise TypeError(f"the rule {rule.__name__} returned nothing")
            give(graph, results)

    return rule and callback


def _result_bytes(result: Any, dtype: str, shape: tuple[int, ...]) -> bytes:
    array = as_array(result, dtype)
    if array.shape != shape:
        raise Error(f"a kernel returned the shape {array.shape}, but its result has {shape}")
    converted = convert(array, dtype)
    return (converted if isinstance(converted, np.ndarray) else converted[0]).tobytes()


def kernel_callback(kernel: Callable[..., Any] | None) -> Any:
    def callback(operands: list[Any], types: list[Any], attrs: list[Any]) -> tuple[bytes, ...]:
        assert kernel is not None
        arrays = [operand and unpack(operand[2], DTYPES[operand[0]], operand[1]) for operand in operands]
        results = kernel(*arrays, **{name: DTYPES[x] if kind == attributes.DTYPE else x for name, kind, x in attrs})
        results = results if isinstance(results, tuple) else (results,)
        if len(results) != len(types):
            raise Error(f"a kernel returned {len(results)} results, but its op has {len(types)}")
        return tuple(
            _result_bytes(y, DTYPES[dtype], shape) for y, (dtype, shape, _) in zip(results, types, strict=True)
        )

    return kernel and callback


_step_numbers = itertools.count()


def define_step(context: Context, kernel: Callable[..., Any], operand_count: int, types: list[Any]) -> str:
    """An op for one use in one context. Returns its name."""

    def shape(_graph: Graph, *_operands: Value) -> list[Any]:
        return types

    callbacks = rule_callback(context, shape, give_types), None, kernel_callback(kernel)
    fields = {
        "name": f"python_step_{next(_step_numbers)}",
        "operands": "x..." if operand_count else "",
        "results": "y...",
    }
    context.kept.append(callbacks)
    context.call(_core.register_op, context.handle, callbacks, [], fields)
    return fields["name"]


def rewrite_callback(context: Context, rule: Rewrite) -> Callable[..., None]:
    def callback(handle: int, node: int, operands: tuple[int | None, ...]) -> None:
        with lent(weakref.ref(context), handle, _RuleGraph) as graph:
            results = rule(graph, Node(graph, node), _operands(graph, operands))
            give_results(graph, () if results is None else results)

    return callback


def after_pass(context: Context, after: Callable[[str, Model, float], object]) -> Callable[..., None]:
    def callback(name: str, handle: int, seconds: float) -> None:
        with lent(weakref.ref(context), handle, Model) as model:
            after(name, model._copy(), seconds)

    return callback
