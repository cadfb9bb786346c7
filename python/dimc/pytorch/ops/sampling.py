"""Reading an image between its pixels. PyTorch itself decomposes upsampling without antialiasing into indexing."""

from collections.abc import Sequence
from functools import partial

from dimc import Unsupported

from ..gradient import pullback
from ..term import Size, Term
from .table import Call, aten, lowers

MODES = ("linear", "nearest", "cubic")
OUTSIDE = ("zeros", "edge", "reflect")


def sample(x: Term, grid: Term, mode: int, outside: int, align_corners: bool) -> Term:
    return x.op("grid_sample", grid, mode=MODES[mode], outside=OUTSIDE[outside], align_corners=align_corners)


@lowers(aten.grid_sampler_2d, aten.grid_sampler_3d)
def grid_sampler(call: Call, x: Term, grid: Term, mode: int, outside: int, align_corners: bool) -> Term:
    return sample(x, grid, mode, outside, align_corners)


@lowers(aten.grid_sampler_2d_backward, aten.grid_sampler_3d_backward)
def grid_sampler_backward(
    call: Call, grad: Term, x: Term, grid: Term, mode: int, outside: int, align_corners: bool, wanted: Sequence[bool]
) -> list[Term]:
    return pullback(lambda x, grid: sample(x, grid, mode, outside, align_corners), [x, grid], grad)


def filtered(mode: str, x: Term, sizes: Sequence[Size], align_corners: bool, scales: Sequence[float | None]) -> Term:
    if align_corners or any(scale is not None for scale in scales):
        raise Unsupported("antialiasing has align_corners or a scale factor")
    return x.op("resize", axes=[2, 3], sizes=sizes, mode=mode, antialias=True, exclude_outside=True, cubic_a=-0.5)


def antialiased(mode: str, call: Call, x: Term, sizes: Sequence[Size], align: bool, *scales: float | None) -> Term:
    if not x.dtype.is_floating_point:
        raise Unsupported("the image holds integers")
    return filtered(mode, x, sizes, align, scales)


def antialiased_backward(
    mode: str, call: Call, grad: Term, sizes: Sequence[Size], shape: Sequence[Size], align: bool, *scales: float | None
) -> Term:
    image = call.builder.full(shape, 0, grad.dtype)
    return pullback(lambda x: filtered(mode, x, sizes, align, scales), [image], grad)[0]


for mode in ("linear", "cubic"):
    lowers(getattr(aten, f"_upsample_bi{mode}2d_aa").default)(partial(antialiased, mode))
    lowers(getattr(aten, f"_upsample_bi{mode}2d_aa_backward").default)(partial(antialiased_backward, mode))
