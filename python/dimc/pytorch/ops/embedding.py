"""Rows of a table, alone or reduced in bags."""

import torch

from dimc import Unsupported

from ..term import Size, Term, where
from .indexing import scatter_reduce, without_wrapping
from .table import Call, aten, lowers

SUM, MEAN, MAX = range(3)


@lowers(aten.embedding)
def embedding(call: Call, table: Term, index: Term, padding: Size, scale_by_frequency: bool, sparse: bool) -> Term:
    return table.op("gather", without_wrapping(index), axis=0)


def bag_of_each(index: Term, offsets: Term) -> Term:
    """For each index the number of its bag: how many offsets it has reached, less one."""
    count = index.shape[0]
    starts = index.builder.full([count + 1], 0, torch.int64).scatter([without_wrapping(offsets)], index.like(1), "add")
    return starts.slice(0, 0, count).op("cumsum", axis=0) - 1


@lowers(aten._embedding_bag, aten._embedding_bag_forward_only)
def embedding_bag(
    call: Call,
    table: Term,
    index: Term,
    offsets: Term,
    scale_by_frequency: bool,
    mode: int,
    sparse: bool,
    weights: Term | None,
    include_last_offset: bool,
    padding: int,
) -> list[Term | None]:
    """Also gives what the backward op reads: the bag of each index, the bags' sizes, and the rows of the maxima."""
    builder, index = call.builder, index.to(torch.int64)
    (bags, width), rows = call.shape, embedding(call, table, index, padding, False, False).widened()
    rows = rows if weights is None else rows * weights.unsqueeze(1)
    bag = bag_of_each(index, offsets)
    target = where(index.eq(padding), bags, bag)  # a spare bag takes the padding, and all past the last offset
    sizes = builder.full([bags + 1], 0, torch.int64).scatter([target], index.like(1), "add")
    zeros = builder.full([bags + 1, width], 0, rows.dtype)
    winners = None
    if mode == MAX:
        spread = target.unsqueeze(1).expand(rows.shape)
        y = scatter_reduce(call, zeros, 0, spread, rows, "amax", include_self=False)
        firsts = where(rows.eq(y.gather([target])), rows.positions(0), index.shape[0])
        first = builder.full(zeros.shape, index.shape[0], torch.int64).scatter([target], firsts, "min")
        winners = index.op("pad", 0, low=[0], high=[1]).gather([first.slice(0, 0, bags)])
    else:
        y = zeros.scatter([target], rows, "add")
        y = y / sizes.op("maximum", 1).unsqueeze(1) if mode == MEAN else y
    has_bags, count = builder.equal(call.shape_of(1)[0], index.shape[0]), call.shape_of(2)[0]
    return [y.slice(0, 0, bags), bag if has_bags else None, sizes.slice(0, 0, count), winners]


@lowers(aten._embedding_bag_backward)
def embedding_bag_backward(
    call: Call,
    grad: Term,
    index: Term,
    offsets: Term,
    bag_or_nothing: Term,
    sizes: Term,
    winners: Term,
    table_rows: Size,
    scale_by_frequency: bool,
    mode: int,
    sparse: bool,
    weights: Term | None,
    padding: int,
) -> Term:
    if scale_by_frequency:
        raise Unsupported("scale_grad_by_freq is set")
    grad, index = grad.widened(), index.to(torch.int64)
    zeros, bags = call.builder.full(call.shape, 0, grad.dtype), grad.shape[0]
    sizes = sizes.slice(0, 0, bags).unsqueeze(1)
    if mode == MAX:
        return zeros.op("scatter_elements", winners, where(sizes > 0, grad, 0), axis=0, reduction="add")
    grad = grad / sizes.op("maximum", 1) if mode == MEAN else grad
    rows = rows_of_bags(grad, index, offsets, padding)
    return zeros.scatter([index], rows if weights is None else rows * weights.unsqueeze(1), "add")


def rows_of_bags(grad: Term, index: Term, offsets: Term, padding: int) -> Term:
    """For each index the gradient of its bag, or zeros."""
    target = where(index.eq(padding), grad.shape[0], bag_of_each(index, offsets))
    return grad.op("pad", 0, low=[0, 0], high=[1, 0]).gather([target])


@lowers(aten._embedding_bag_per_sample_weights_backward)
def embedding_bag_weights_backward(
    call: Call, grad: Term, table: Term, index: Term, offsets: Term, bag_or_nothing: Term, mode: int, padding: int
) -> Term:
    index = index.to(torch.int64)
    return (rows_of_bags(grad.widened(), index, offsets, padding) * table.gather([index])).sum([1])
