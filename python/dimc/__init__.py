"""A compiler for tensor graphs with symbolic shapes.

>>> model = dimc.load("unet.onnx", dim={"batch": 1})
>>> model.accepts
[height >= 4, height % 4 == 0, width >= 4, width % 4 == 0]
>>> mask = model.compile(threads=2)(image)["mask"]
"""

import sys
from typing import TYPE_CHECKING

from . import _core, capi, onnxruntime, session
from .cuda import DeviceTensor
from .dims import Dim, Predicate, Proof, broadcast, dim, maximum, minimum, prove, select, simplify, symbols
from .errors import Cancelled, Error, OutOfMemory, Unsupported
from .graph import Graph
from .loading import load, parse
from .model import Constraint, Model
from .program import KernelTime, Program, devices
from .rules import define_op, define_pass, has_op, op, ops, replace_rule
from .session import *  # noqa: F403
from .tensors import TensorType
from .tools import Difference, diff, tidy
from .values import Node, Value

__all__ = [
    "Cancelled", "Constraint", "DeviceTensor", "Difference", "Dim", "Error", "Graph", "KernelTime", "Model", "Node",
    "OutOfMemory", "Predicate", "Program", "Proof", "TensorType", "Unsupported", "Value", "broadcast", "capi",
    "define_op", "define_pass", "devices", "diff", "dim", "has_op", "load", "maximum", "minimum", "op", "ops", "parse",
    "prove", "replace_rule", "select", "simplify", "symbols", "tidy",
]  # fmt: skip
__all__ += session.__all__


def _late_attribute(name: str) -> str:
    """`__version__` is dimc's own, unless this module stands in `sys.modules` as "onnxruntime"."""
    if name != "__version__":
        raise AttributeError(f"module 'dimc' has no attribute {name!r}")
    return onnxruntime.__version__ if sys.modules.get("onnxruntime") is sys.modules[__name__] else _core.version()


if TYPE_CHECKING:  # a checker that saw `__getattr__` would accept every misspelt name
    __version__: str
else:
    __getattr__ = _late_attribute
