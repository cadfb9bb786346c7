"""Backward ops from dimc's own derivatives."""

from collections.abc import Callable, Sequence

from .term import Term


def pullback(forward: Callable[..., Term], operands: Sequence[Term], grad: Term) -> list[Term]:
    """The gradient of each operand, where `grad` is that of `forward(*operands)`."""
    builder = grad.builder
    function = builder.function("forward")
    parameters = [function.parameter(operand) for operand in operands]
    function.set_results([forward(*parameters).to(grad.dtype)])
    symbols = builder.share_symbols([function], operands)
    backward = function.graph.grad([parameter.value.name or "" for parameter in parameters])
    return builder.apply("call", *operands, *symbols, grad, body=backward)
