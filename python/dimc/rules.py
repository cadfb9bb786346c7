"""Ops, decompositions and passes that are written in Python. They hold for the whole process."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from . import _context, _core, attributes
from ._callbacks import Results, give_results, give_types, kernel_callback, lent, rule_callback
from ._context import Context
from .dims import Facts, empty_facts
from .model import Model, from_files
from .tensors import TensorType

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
        rules = rule_callback(context, shape, give_types), rule_callback(context, decompose, give_results)
        callbacks = *rules, kernel_callback(kernel)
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
        context.kept.append(callback := rule_callback(context, decompose, give_results))
        context.call(_core.replace_rule, context.handle, op, callback)

    _define(definition)


def define_pass(name: str, function: Callable[[Model], Model]) -> None:
    """Adds a pass that `Model.transform` can name."""

    def definition(context: Context) -> None:
        owner = weakref.ref(context)

        def callback(handle: int) -> int | None:
            with lent(owner, handle, Model) as model:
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
