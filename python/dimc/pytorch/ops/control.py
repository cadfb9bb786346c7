"""Branches, loops and checks that data decide."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from dimc import Unsupported

from ..builder import Builder
from ..term import Term
from .table import Call, aten, lowers


def tensors_among(arguments: Sequence[Any]) -> list[Term]:
    return [argument for argument in arguments if isinstance(argument, Term)]


def inside(function: Builder, arguments: Sequence[Any]) -> list[Any]:
    """The arguments as a function sees them. Sizes are the same there, since it shares its caller's symbols."""
    return [function.parameter(argument) if isinstance(argument, Term) else argument for argument in arguments]


@lowers(torch.ops.higher_order.cond)
def cond(call: Call, condition: Any, then: GraphModule, otherwise: GraphModule, operands: Sequence[Any]) -> list[Term]:
    builder = call.builder
    branches = {name: builder.function(name) for name in ("then", "else")}
    for function, module in zip(branches.values(), (then, otherwise), strict=True):
        function.set_results(call.translate(function, module, inside(function, operands)))
    passed = [*tensors_among(operands), *builder.share_symbols(list(branches.values()), tensors_among(operands))]
    chosen = builder.term(condition, torch.bool).reshape([])
    return builder.apply("if", chosen, *passed, **{name: function.graph for name, function in branches.items()})


@lowers(torch.ops.higher_order.while_loop)
def while_loop(
    call: Call, test: GraphModule, step: GraphModule, state: Sequence[Any], rest: Sequence[Any]
) -> list[Term]:
    """dimc's loop carries its condition, so the test is made once ahead of the loop, and then after each step."""
    if not all(isinstance(value, Term) for value in state):
        raise Unsupported("it carries a number")
    builder = call.builder
    running = call.translate(builder, test, [*state, *rest])[0].reshape([])
    body = builder.function("body")
    body.input(torch.bool, [body.graph.fresh_symbol(), 0])  # its size counts the trips
    _, *carried = inside(body, [running, *state])
    others = inside(body, rest)
    carried = call.translate(body, step, [*carried, *others])
    body.set_results([call.translate(body, test, [*carried, *others])[0].reshape([]), *carried])
    operands = [running, *state, *tensors_among(rest), *builder.share_symbols([body], [*state, *tensors_among(rest)])]
    return builder.apply("loop", *operands, body=body.graph, carried=len(state) + 1, conditional=True)[1:]


@lowers(torch.ops.higher_order.invoke_subgraph)
def invoke_subgraph(call: Call, module: GraphModule, identifier: str, *operands: Any) -> list[Term]:
    return call.translate(call.builder, module, operands)


@lowers(aten._local_scalar_dense, aten.item)
def item(call: Call, x: Term) -> Term:
    return x.reshape([])


@lowers(aten._assert_scalar)
def assert_scalar(call: Call, condition: Any, message: str) -> list[Term]:
    call.builder.graph.require(condition, message)
    return []


@lowers(aten._assert_tensor_metadata, aten.sym_constrain_range_for_size)
def checked_while_tracing(call: Call, *_: Any, **__: Any) -> list[Term]:
    return []


@lowers(aten._assert_async)
def assert_async(call: Call, condition: Term, message: str = "assertion is false") -> list[Term]:
    call.builder.forbid(~condition.to(torch.bool), message)
    return []
