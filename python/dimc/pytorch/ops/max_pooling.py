"""Max poolings with their indices, which count within one channel's image, and their backward ops.

A small window is unrolled: each of its taps is a strided slice of the image, so that all of them fuse into one formula.
"""

import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import torch

from ..term import Term, concat, product, where
from .pooling import Sizes, batched, window_of
from .table import Call, aten, lowers, per_axis

MOST_UNROLLED_TAPS = 16


class Slide(NamedTuple):
    """How the window moves along one axis."""

    taps: int
    stride: int
    low: int


def unrolled(window: dict[str, Any]) -> list[Slide] | None:
    """None for a window that is large or dilated."""
    slides = [Slide(*each) for each in zip(window["window"], window["strides"], window["low"], strict=True)]
    is_small = math.prod(slide.taps for slide in slides) <= MOST_UNROLLED_TAPS
    return slides if is_small and set(window["dilations"]) == {1} else None


def pad_image(x: Term, fill: float, low: Sizes, high: Sizes) -> Term:
    untouched = [0] * (x.rank - len(low))
    return x.op("pad", fill, low=[*untouched, *low], high=[*untouched, *high])


def first_maxima(x: Term, y: Term, slides: list[Slide]) -> Term:
    """The index of the first tap that holds the maximum y. A tap in the padding moves to the image's edge."""
    first = x.rank - len(slides)
    spans = [(count - 1) * slide.stride + 1 for count, slide in zip(y.shape[first:], slides, strict=True)]
    sizes = zip(spans, slides, x.shape[first:], strict=True)
    high = [x.builder.maximum(span + slide.taps - 1 - slide.low - size, 0) for span, slide, size in sizes]
    padded = pad_image(x, -math.inf, [slide.low for slide in slides], high)
    winner = x.like(0)
    for number, tap in reversed(list(enumerate(itertools.product(*(range(slide.taps) for slide in slides))))):
        seen = padded
        for axis, (start, span, slide) in enumerate(zip(tap, spans, slides, strict=True), first):
            seen = seen.slice(axis, start, start + span, slide.stride)
        winner = where(seen.eq(y) | seen.is_nan(), number, winner)
    index: Any = 0
    for axis, slide in enumerate(slides, first):
        later_taps = math.prod(each.taps for each in slides[axis - first + 1 :])
        step = (winner / later_taps).op("floor")
        winner = winner - step * later_taps
        coordinate = step.to(torch.int64) + (y.positions(axis) * slide.stride - slide.low)
        index = coordinate.op("maximum", 0) + index * x.shape[axis]
    return index


def max_pool(
    axes: int, call: Call, x: Term, kernel: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes, ceil_mode: bool
) -> list[Term]:
    window = window_of(axes, kernel, stride, padding) | {"dilations": per_axis(dilation, axes), "ceil_mode": ceil_mode}
    y = batched(axes, x, lambda x: x.op("max_pool", **window))
    if x.dtype.is_floating_point and (slides := unrolled(window)):
        return [y, first_maxima(x.widened(), y.widened(), slides)]
    indices = batched(axes, x, lambda x: x.op("max_pool_indices", **window))
    return [y, indices.op("rem", product(x.shape[-axes:]))]


def scatter_to_maxima(axes: int, call: Call, grad: Term, x: Term, indices: Term) -> Term:
    first = x.rank - axes
    images = call.builder.full([*x.shape[:first], product(x.shape[first:])], 0, grad.widened().dtype)
    updates = grad.widened().flatten(first)
    return images.op("scatter_elements", indices.flatten(first), updates, axis=first, reduction="add").reshape(x.shape)


def collect_from_windows(grad: Term, indices: Term, image: Sizes, slides: list[Slide]) -> Term:
    """Each element sums the gradients of the windows that chose it, for grad[N, C, ...].

    Position p of the padded axis is `block * stride + phase`. Tap t of window w reads it where t % stride is the phase,
    and w = block - t // stride. So all positions of one phase read the same shifted slices of the gradient.
    """
    along = list(zip(image, slides, grad.shape[2:], strict=True))
    blocks = [(size + slide.low + slide.stride - 1) // slide.stride for size, slide, _ in along]
    reach = [(slide.taps - 1) // slide.stride for slide in slides]
    high = [grad.builder.maximum(count - windows, 0) for count, (_, _, windows) in zip(blocks, along, strict=True)]
    grad, indices = (pad_image(each, 0, reach, high).move(1, -1) for each in (grad, indices))

    def of_phase(phase: tuple[int, ...]) -> Term:
        total = grad.builder.full([grad.shape[0], *blocks, grad.shape[-1]], 0, grad.dtype)
        own: Any = 0
        for axis, (offset, (size, slide, _)) in enumerate(zip(phase, along, strict=True), 1):
            own = total.positions(axis) * slide.stride + (offset - slide.low) + own * size
        for tap in itertools.product(*(range(p, s.taps, s.stride) for p, s in zip(phase, slides, strict=True))):
            seen = [grad, indices]
            for axis, (t, slide, most, count) in enumerate(zip(tap, slides, reach, blocks, strict=True), 1):
                start = most - t // slide.stride
                seen = [each.slice(axis, start, start + count) for each in seen]
            total = total + where(seen[1].eq(own), seen[0], 0)
        return total

    def interleaved(phase: tuple[int, ...]) -> Term:
        """The phases that start so, with a new axis after each later one of the blocks."""
        if len(phase) == len(slides):
            y = of_phase(phase)
            return y.reshape([y.shape[0], *(size for count in blocks for size in (count, 1)), y.shape[-1]])
        return concat([interleaved((*phase, p)) for p in range(slides[len(phase)].stride)], 2 + 2 * len(phase))

    y = interleaved(())
    for axis, (size, slide, _) in enumerate(along, 1):
        y = y.flatten(axis, axis + 2).slice(axis, slide.low, slide.low + size)
    return y.move(-1, 1)


def max_pool_backward(axes: int, call: Call, grad: Term, x: Term, *options: Any) -> Term:
    kernel, stride, padding, dilation, _, indices = options
    slides = unrolled(window_of(axes, kernel, stride, padding) | {"dilations": dilation})
    if not slides or math.prod(slide.stride for slide in slides) > MOST_UNROLLED_TAPS:
        return scatter_to_maxima(axes, call, grad, x, indices)
    indices = indices if indices.rank == axes + 2 else indices.unsqueeze(0)
    return batched(axes, grad.widened(), lambda grad: collect_from_windows(grad, indices, x.shape[-axes:], slides))


def adaptive_max_pool(axes: int, call: Call, x: Term, bins: Sizes) -> list[Term]:
    """One axis after another, from the last, so the index is that of the first maximum in row-major order."""
    builder, image = call.builder, x.shape[-axes:]
    indices = builder.iota(product(image)).reshape(image).expand(x.shape)
    for axis in reversed(range(x.rank - axes, x.rank)):
        size, count = x.shape[axis], call.shape[axis]
        scaled = builder.iota(count).unsqueeze(1) * size
        start, last = scaled.op("div", count), (scaled + (size - 1)).op("div", count)
        taps = (start + builder.iota((size + count - 1) // count + 1)).op("minimum", last)
        seen, places = x.op("gather", taps, axis=axis), indices.op("gather", taps, axis=axis)
        wins = seen.eq(seen.reduce("reduce_max", [axis + 1], keepdim=True)) | seen.is_nan()
        x = seen.reduce("reduce_max", [axis + 1])
        indices = where(wins, places, torch.iinfo(torch.int64).max).reduce("reduce_min", [axis + 1])
    return [x, indices]


for axes in (2, 3):
    lowers(getattr(aten, f"max_pool{axes}d_with_indices"))(partial(max_pool, axes))
    lowers(getattr(aten, f"max_pool{axes}d_with_indices_backward"))(partial(max_pool_backward, axes))
    lowers(getattr(aten, f"adaptive_max_pool{axes}d"))(partial(adaptive_max_pool, axes))
    lowers(getattr(aten, f"adaptive_max_pool{axes}d_backward"))(partial(scatter_to_maxima, axes))
