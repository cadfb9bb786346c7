"""Ops, decompositions and passes that are written in Python. They hold for the whole process."""

from __future__ import annotations

import inspect
import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from . import _context, _core, attributes
from ._context import Context
from .dims import Facts, empty_facts
from .errors import Error
from .graph import Graph
from .model import Model, from_files
from .tensors import DTYPES, TensorType, as_array, convert, unpack
from .values import Node, Value

Results = Value | Sequence[Value]
Rewrite = Callable[[Graph, Node, tuple[Value | None, ...]], Results | None]
Function = TypeVar("Function", bound=Callable[..., Any])

_KINDS = {
    "int": attributes.INT,
    "Dim": attributes.DIM,
    "Size": attributes.DIM,
    "float": attributes.FLOAT,
    "bool": attributes.BOOL,
    "str": attributes.STRING,
    "dtype": attributes.DTYPE,
    "list[int]": attributes.INTS,
    "list[Dim]": attributes.DIMS,
    "list[Size]": attributes.DIMS,
    "list[float]": attributes.FLOATS,
    "Model": attributes.FUNCTION,
}


class _RuleGraph(Graph):
    """The graph that a rule builds in. What the rule builds may be thrown away, so nothing else may point to it."""

    def _check_open(self) -> None:
        pass

    def _build(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if function in (_core.input, _core.input_scalar, _core.output, _core.update, _core.name):
            raise Error("a rule cannot add inputs, outputs, updates or names")
        return super()._build(function, *arguments)


@contextmanager
def _lent(owner: weakref.ref[Context], handle: int, kind: type[Model]) -> Iterator[Any]:
    """A graph that the library lends to a callback. An `Error` goes back to it, and so gets the place of the op."""
    context = owner()
    assert context is not None  # it is making the call
    facts = Facts(context, handle)
    busy = len(context.busy)
    try:
        context.busy.append(handle)
        yield kind._of(facts)
    except Error as error:
        _core.context_fail(context.handle, error.status, error.message)
    finally:
        facts.is_alive = False
        del context.busy[busy:]


def _give(graph: Graph, results: Any) -> None:
    for result in [results] if isinstance(results, Value) else results:
        graph._facts.call(_core.give, graph._own(result))


def _give_types(graph: Graph, types: Any) -> None:
    for dtype, shape in [types] if isinstance(types, TensorType) else types:
        graph._facts.call(_core.give_type, graph._type(dtype, shape))


def _operands(graph: Graph, handles: tuple[int | None, ...]) -> tuple[Value | None, ...]:
    return tuple(None if handle is None else Value(graph, handle) for handle in handles)


def _rule_callback(context: Context, rule: Callable[..., Any] | None, give: Callable[[Graph, Any], None]) -> Any:
    owner = weakref.ref(context)

    def callback(handle: int, node: int, operands: tuple[int | None, ...]) -> None:
        with _lent(owner, handle, _RuleGraph) as graph:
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


def _kernel_callback(kernel: Callable[..., Any] | None) -> Any:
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

    callbacks = _rule_callback(context, shape, _give_types), None, _kernel_callback(kernel)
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
        with _lent(weakref.ref(context), handle, _RuleGraph) as graph:
            results = rule(graph, Node(graph, node), _operands(graph, operands))
            _give(graph, () if results is None else results)

    return callback


def after_pass(context: Context, after: Callable[[str, Model, float], object]) -> Callable[..., None]:
    def callback(name: str, handle: int, seconds: float) -> None:
        with _lent(weakref.ref(context), handle, Model) as model:
            after(name, model._copy(), seconds)

    return callback


def _define(definition: Callable[[Context], None]) -> None:
    """Tries it on a new context, so that a mistake shows here and spoils no model."""
    trial = Context()
    trial.call(definition, trial)
    _context.definitions.append(definition)


def _attribute_kind(parameter: inspect.Parameter) -> int | None:
    annotation = parameter.annotation
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    for prefix in ("dimc.", "dims.", "model.", "numpy.", "np."):
        text = text.replace(prefix, "")
    return _KINDS.get(text.replace("int | Dim", "Size"))


def _encode_parameter(facts: Facts, parameter: inspect.Parameter) -> tuple[str, int, Any]:
    kind = _attribute_kind(parameter)
    if parameter.default is parameter.empty:
        if kind is None:
            raise TypeError(
                f"the attribute '{parameter.name}' needs a default, or one of the types {', '.join(_KINDS)}"
            )
        return parameter.name, kind, None
    name, default = parameter.name, parameter.default
    if kind == attributes.DIM:
        return name, kind, facts.dim_handle(default)
    if kind == attributes.DIMS:
        return name, kind, [facts.dim_handle(size) for size in default]
    if kind in (attributes.FLOAT, attributes.FLOATS, attributes.STRING):
        return name, kind, default
    return attributes.encode(facts, name, default)


def _operand_text(parameter: inspect.Parameter) -> str:
    mark = "..." if parameter.kind == parameter.VAR_POSITIONAL else "" if parameter.default is parameter.empty else "?"
    return parameter.name + mark


def define_op(
    name: str,
    decompose: Callable[..., Results] | None = None,
    *,
    shape: Callable[..., TensorType | Sequence[TensorType]] | None = None,
    kernel: Callable[..., Any] | None = None,
    results: Sequence[str] | None = None,
) -> None:
    """Adds an op, which `Graph.apply` and `.ir` text can then use.

    Both rules are called as `rule(graph, *operands, **attributes)`, and the op's operands and attributes are read off
    that signature: attributes are keyword-only. `decompose` returns values. `shape` returns types, and is needed only
    for an op without a decomposition. `results` names them, if there are several.

    With `kernel(*arrays, **attributes)`, a program keeps the op whole and calls that for its array or tuple of arrays.
    """
    rule = decompose or shape
    if rule is None:
        raise TypeError(f"{name} needs a shape rule or a decomposition")
    parameters = list(inspect.signature(rule).parameters.values())[1:]
    attrs = sorted((p for p in parameters if p.kind == p.KEYWORD_ONLY), key=lambda p: p.default is not p.empty)
    fields = {
        "name": name,
        "operands": ", ".join(_operand_text(p) for p in parameters if p.kind < p.KEYWORD_ONLY),
        "results": results and ", ".join(results),
        "summary": (inspect.getdoc(rule) or "").partition("\n")[0],
        "required_attr_count": sum(p.default is p.empty for p in attrs),
    }

    def definition(context: Context) -> None:
        facts = empty_facts(context)
        rules = _rule_callback(context, shape, _give_types), _rule_callback(context, decompose, _give)
        callbacks = *rules, _kernel_callback(kernel)
        context.kept.append(callbacks)
        context.call(_core.register_op, context.handle, callbacks, [_encode_parameter(facts, p) for p in attrs], fields)

    _define(definition)


def op(decompose: Function) -> Function:
    """A decorator for `define_op`, with the function's name.

    >>> @op
    ... def squash(graph, x, *, limit=1.0):
    ...     return limit * graph.op.tanh(x / limit)
    """
    define_op(decompose.__name__, decompose)
    return decompose


def replace_rule(op: str, decompose: Callable[..., Results]) -> None:
    """Gives a composite another decomposition, which is called as in `define_op`."""

    def definition(context: Context) -> None:
        context.kept.append(callback := _rule_callback(context, decompose, _give))
        context.call(_core.replace_rule, context.handle, op, callback)

    _define(definition)


def define_pass(name: str, function: Callable[[Model], Model]) -> None:
    """Adds a pass that `Model.transform` can name."""

    def definition(context: Context) -> None:
        owner = weakref.ref(context)

        def callback(handle: int) -> int | None:
            with _lent(owner, handle, Model) as model:
                result = function(model)
                if not isinstance(result, Model):
                    raise TypeError(f"the pass '{name}' returned {type(result).__name__}, not a model")
                if result._facts.context is not owner():
                    result = from_files(result._files(), context=owner())
                return result._facts.call(_core.graph_new_rewritten, None)  # a copy, which the library takes over
            return None

        context.kept.append(callback)
        context.call(_core.register_pass, context.handle, name, callback)

    _define(definition)


def has_op(name: str) -> bool:
    """Whether an op of that name exists."""
    context = Context()
    return bool(context.call(_core.has_op, context.handle, name))


def ops(name: str | None = None) -> str:
    """The reference of one op, or the list of all, as `dimc ops` prints it."""
    context = Context()
    return context.call(_core.print_ops, context.handle, name, 0)
