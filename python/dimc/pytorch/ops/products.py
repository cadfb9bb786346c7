"""Matrix products, convolutions and distances."""

from collections.abc import Sequence
from typing import Any

import torch

from ..gradient import pullback
from ..term import Operand, Size, Term, where
from .pointwise import times
from .reductions import p_norm
from .table import Call, aten, lowers, per_axis


@lowers(aten.mm.default, aten.bmm.default, aten.mv, aten.dot, aten._int_mm)
def matmul(call: Call, a: Term, b: Term) -> Term:
    return a.to(call.dtype) @ b.to(call.dtype)


def accumulate(addend: Term, product: Term, beta: Operand, alpha: Operand) -> Term:
    """With a beta of 0 the addend is not read, so NaN in it does not spread."""
    y = times(product.widened(), alpha)
    return y if isinstance(beta, int | float) and beta == 0 else y + times(addend.widened(), beta)


@lowers(aten.addmm.default, aten.addmv, aten.baddbmm.default)
def addmm(call: Call, addend: Term, a: Term, b: Term, beta: Operand, alpha: Operand) -> Term:
    return accumulate(addend, a @ b, beta, alpha)


@lowers(aten.addbmm)
def addbmm(call: Call, addend: Term, a: Term, b: Term, beta: Operand, alpha: Operand) -> Term:
    return accumulate(addend, a.move(0, 1).flatten(1, 3) @ b.flatten(0, 2), beta, alpha)


@lowers(aten._trilinear)
def trilinear(call: Call, *arguments: Term | Sequence[int] | int) -> Term:
    """The product of three tensors, each of which lacks some of the axes, summed over some."""
    terms = [argument for argument in arguments if isinstance(argument, Term)]
    lists = [argument for argument in arguments if isinstance(argument, Sequence)]
    rank = terms[0].rank + len(lists[0])
    *inputs, output = ("".join(chr(97 + i) for i in range(rank) if i not in {a % rank for a in out}) for out in lists)
    return terms[0].op("einsum", *terms[1:], equation=f"{','.join(inputs)}->{output}")


def convolve(
    x: Term,
    weight: Term,
    bias: Term | None,
    stride: Sequence[Size],
    padding: Sequence[Size],
    dilation: Sequence[Size],
    transposed: bool,
    output_padding: Sequence[Size],
    groups: int,
) -> Term:
    axes = weight.rank - 2
    margin = per_axis(padding, axes)
    window = {"strides": per_axis(stride, axes), "dilations": per_axis(dilation, axes), "low": margin, "high": margin}
    if transposed:
        window["output_padding"] = per_axis(output_padding, axes)
    return x.op("conv_transpose" if transposed else "convolution", weight, bias, groups=groups, **window)


@lowers(aten.convolution)
def convolution(call: Call, x: Term, weight: Term, bias: Term | None, *options: Any) -> Term:
    return convolve(x, weight, bias, *options)


@lowers(aten.convolution_backward)
def convolution_backward(
    call: Call, grad: Term, x: Term, weight: Term, bias_shape: Sequence[Size] | None, *options: Any
) -> list[Term]:
    """The last option says which of the three gradients are wanted. Nothing reads the others, so they vanish."""
    gradients = pullback(lambda x, weight: convolve(x, weight, None, *options[:-1]), [x, weight], grad)
    return [*gradients, grad.widened().sum([0, *range(2, grad.rank)])]


def distances(a: Term, b: Term, p: float) -> Term:
    """Between each row of a and each row of b."""
    differences = a.widened().unsqueeze(a.rank - 1) - b.widened().unsqueeze(b.rank - 2)
    return p_norm(differences, p, [differences.rank - 1])


def pair_distances(x: Term, p: float) -> Term:
    """Between the rows i < j, in the order of i and then of j."""
    count, table = x.shape[0], distances(x, x, p)
    i, j = table.positions(0), table.positions(1)
    pairs = count * (count - 1) // 2
    place = where(i < j, (i * (2 * count - 3 - i)).op("div", 2) + j - 1, pairs)
    sources = x.builder.full([pairs + 1], 0, torch.int64).scatter([place], i * count + j)
    return table.flatten().gather([sources.slice(0, 0, pairs)])


@lowers(aten._cdist_forward)
def cdist(call: Call, a: Term, b: Term, p: float, compute_mode: int | None) -> Term:
    return distances(a, b, p)


@lowers(aten._cdist_backward)
def cdist_backward(call: Call, grad: Term, a: Term, b: Term, p: float, result: Term) -> Term:
    return pullback(lambda a, b: distances(a, b, p), [a.expand(call.shape), b], grad)[0]


@lowers(aten._pdist_forward)
def pdist(call: Call, x: Term, p: float) -> Term:
    return pair_distances(x, p)


@lowers(aten._pdist_backward)
def pdist_backward(call: Call, grad: Term, x: Term, p: float, result: Term) -> Term:
    return pullback(lambda x: pair_distances(x, p), [x], grad)[0]
