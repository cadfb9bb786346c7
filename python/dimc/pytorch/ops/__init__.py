"""The table of ATen ops. Importing a module here enters its lowerings."""

from . import (
    attention,
    control,
    creation,
    embedding,
    indexing,
    max_pooling,
    movement,
    norms,
    ordering,
    pointwise,
    pooling,
    products,
    random,
    reductions,
    sampling,
    special,
    views,
)
from .table import LOWERINGS, Call

__all__ = [
    "LOWERINGS",
    "Call",
    "attention",
    "control",
    "creation",
    "embedding",
    "indexing",
    "max_pooling",
    "movement",
    "norms",
    "ordering",
    "pointwise",
    "pooling",
    "products",
    "random",
    "reductions",
    "sampling",
    "special",
    "views",
]
