"""The fused kernels behind `scaled_dot_product_attention`, for the CPU and for CUDA.

Each comes with its backward op. PyTorch's own decomposition of the CPU's forward op returns the weights in place of
the log-sum-exp that the backward op reads, so it must not be used.
"""

import math
from typing import Any

from dimc import Unsupported

from ..term import Operand, Term, where
from .table import Call, aten, lowers


def refuse_dropout(p: Operand) -> None:
    """The backward op would have to draw the same numbers."""
    if not isinstance(p, int | float) or p != 0:
        raise Unsupported("it has dropout")


def attend(
    q: Term, k: Term, v: Term, mask: Term | None, causal: bool, scale: float | None, scores: str
) -> tuple[Term, Term]:
    options = {"causal": causal, "scores": scores} | ({} if scale is None else {"scale": scale})
    y, second = q.builder.apply("attention", q, k, v, mask, **options)
    return y, second


def forward(
    call: Call, q: Term, k: Term, v: Term, mask: Term | None, p: Operand, causal: bool, scale: float | None
) -> list[Term]:
    """The result, and the log-sum-exp of each query's scores, in the shape and with the padding of the kernel's."""
    refuse_dropout(p)
    y, _ = attend(q, k, v, mask, causal, scale, "masked")
    _, scores = attend(q.widened(), k, v, mask, causal, scale, "masked")
    total, shape = scores.op("log_sum_exp", axes=[3]), call.shape_of(1)
    total = where(total.eq(-math.inf), 0, total)
    return [y, total.op("pad", 0, low=[0, 0, 0], high=[0, 0, shape[2] - total.shape[2]]).reshape(shape)]


def backward(
    grad: Term, q: Term, k: Term, v: Term, y: Term, mask: Term | None, p: Operand, causal: bool, scale: float | None
) -> list[Term]:
    """The gradients of q, k, v and the scores. The weights P are computed again, and then dS = P (dP - sum(dy y))."""
    refuse_dropout(p)
    _, weights = attend(q, k, v, mask, causal, scale, "weights")

    def grouped(x: Term) -> Term:
        """The heads that share a key head become more rows."""
        batch, heads, rows, columns = x.shape
        return x.reshape([batch, k.shape[1], heads // k.shape[1] * rows, columns])

    centre = (grad.widened() * y).sum([3], keepdim=True)
    scores_grad = weights.widened() * ((grouped(grad) @ v.move(3, 2)).reshape(weights.shape).widened() - centre)
    factor = 1 / scores_grad.like(q.shape[3]).op("sqrt") if scale is None else scale
    product_grad = grouped((scores_grad * factor).to(q.dtype))
    return [
        (product_grad @ k).reshape(q.shape),
        product_grad.move(3, 2) @ grouped(q),
        grouped(weights).move(3, 2) @ grouped(grad),
        scores_grad,
    ]


@lowers(aten._scaled_dot_product_flash_attention_for_cpu)
def on_cpu(call: Call, q: Term, k: Term, v: Term, p: Operand, causal: bool, attn_mask: Any, scale: Any) -> list[Term]:
    return forward(call, q, k, v, attn_mask, p, causal, scale)


@lowers(aten._scaled_dot_product_flash_attention_for_cpu_backward)
def on_cpu_backward(call: Call, *arguments: Any, attn_mask: Term | None, scale: float | None) -> list[Term]:
    grad, q, k, v, y, _, p, causal = arguments
    return backward(grad, q, k, v, y, attn_mask, p, causal, scale)[:3]


def flash_mask(q: Term, k: Term, causal: bool) -> Term | None:
    """The other kernels pair the first query with the first key. FlashAttention pairs the last ones."""
    queries, keys = q.shape[2], k.shape[2]
    if not causal or q.builder.equal(queries, keys):
        return None
    return q.builder.iota(keys) <= q.builder.iota(queries).unsqueeze(1) + (keys - queries)


@lowers(aten._scaled_dot_product_flash_attention.default)
def flash(call: Call, *arguments: Any, scale: float | None) -> list[Term]:
    q, k, v, p, causal, _ = arguments
    mask = flash_mask(q, k, causal)
    return forward(call, q, k, v, mask, p, causal and mask is None, scale)


@lowers(aten._scaled_dot_product_flash_attention_backward)
def flash_backward(call: Call, *arguments: Any, scale: float | None) -> list[Term]:
    grad, q, k, v, y, *_, p, causal, _, _ = arguments
    mask = flash_mask(q, k, causal)
    return backward(grad, q, k, v, y, mask, p, causal and mask is None, scale)[:3]


@lowers(aten._scaled_dot_product_efficient_attention, aten._scaled_dot_product_cudnn_attention)
def with_bias(call: Call, *arguments: Any, scale: float | None) -> list[Term]:
    q, k, v, bias, wants_total, p, causal, *_ = arguments
    if not wants_total:
        refuse_dropout(p)
        return [attend(q, k, v, bias, causal, scale, "weights")[0]]
    return forward(call, q, k, v, bias, p, causal, scale)


@lowers(aten._scaled_dot_product_efficient_attention_backward)
def efficient_backward(call: Call, *arguments: Any, scale: float | None) -> list[Term]:
    grad, q, k, v, bias, y, *_, p, _, causal = arguments
    return backward(grad, q, k, v, y, bias, p, causal, scale)


@lowers(aten._scaled_dot_product_cudnn_attention_backward)
def cudnn_backward(call: Call, *arguments: Any, scale: float | None) -> list[Term]:
    grad, q, k, v, y, _, _, _, bias, *_, p, causal = arguments
    return backward(grad, q, k, v, y, bias, p, causal, scale)[:3]
