"""Which ops PyTorch decomposes before dimc sees them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from torch._decomp import core_aten_decompositions, get_decompositions

from .ops import LOWERINGS
from .ops.table import aten

# Beyond core ATen's table. Each of these comes apart into ops that dimc has.
MORE = """
_addmm_activation _fused_dropout as_strided_copy batch_norm_backward cauchy dist exponential geometric log_normal
narrow_copy native_batch_norm rrelu_with_noise_functional rrelu_with_noise_backward tril_indices triu_indices
unbind_copy upsample_bicubic2d upsample_bilinear2d upsample_trilinear3d
""".split()


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    """An op that has a lowering stays whole."""
    table = {**core_aten_decompositions(), **get_decompositions([getattr(aten, name) for name in MORE])}
    return {op: rule for op, rule in table.items() if op not in LOWERINGS}
