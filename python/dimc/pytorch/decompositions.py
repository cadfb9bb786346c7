"""Which ops PyTorch decomposes before dimc sees them."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from .ops import LOWERINGS
from .ops.table import aten, is_functional_kernel

# Beyond core ATen's table. Each of these comes apart into ops that dimc has.
MORE = """
_addmm_activation _fused_dropout as_strided_copy batch_norm_backward cauchy dist exponential geometric log_normal
narrow_copy native_batch_norm rrelu_with_noise_functional rrelu_with_noise_backward tril_indices triu_indices
unbind_copy upsample_bicubic2d upsample_bilinear2d upsample_trilinear3d
""".split()


# `_foreach_add` and its relatives, of which PyTorch's optimisers are made on a GPU.
FOR_EACH = (
    "abs add addcdiv addcmul clamp_max clamp_min div exp lerp log mul neg norm pow reciprocal sign sqrt sub".split()
)

OTHER_NAMES = {"maximum": "clamp_min", "minimum": "clamp_max"}


def vector_norm(x: torch.Tensor, order: float = 2, dtype: torch.dtype | None = None) -> Any:
    return torch.linalg.vector_norm(x, order, dtype=dtype)


def for_each(name: str, *arguments: Any, **options: Any) -> list[torch.Tensor]:
    """One op for each item of the lists. Any other argument serves all items."""
    count = len(next(argument for argument in arguments if isinstance(argument, list | tuple)))
    columns = [each if isinstance(each, list | tuple) else [each] * count for each in arguments]
    if name in ("addcdiv", "addcmul") and len(columns) == 4:
        return [getattr(torch, name)(*row, value=value) for *row, value in zip(*columns, strict=True)]
    op = vector_norm if name == "norm" else getattr(torch, name)
    return [op(*row, **options) for row in zip(*columns, strict=True)]


def for_each_table() -> Iterator[tuple[Any, Callable[..., Any]]]:
    for name in (*FOR_EACH, *OTHER_NAMES):
        packet = getattr(aten, f"_foreach_{name}")
        for overload in packet.overloads():
            op = getattr(packet, overload)
            if is_functional_kernel(op) and not (name.startswith("addc") and overload == "Tensor"):
                yield op, partial(for_each, OTHER_NAMES.get(name, name))


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """An op that has a lowering stays whole."""
    more = get_decompositions([getattr(aten, name) for name in MORE])
    table = {**core_aten_decompositions(), **more, **dict(for_each_table())}
    return {op: rule for op, rule in table.items() if op not in LOWERINGS}
