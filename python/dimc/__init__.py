"""A compiler for tensor graphs with symbolic shapes.

>>> model = dimc.load("unet.onnx", dim={"batch": 1})
>>> model.accepts
[height >= 4, height % 4 == 0, width >= 4, width % 4 == 0]
>>> mask = model.compile(threads=2)(image)["mask"]
"""

from . import _core, capi, session
from .cuda import DeviceTensor
from .dims import Dim, Predicate, Proof, broadcast, dim, maximum, minimum, prove, select, simplify, symbols
from .errors import Cancelled, Error, OutOfMemory, Unsupported
from .graph import Graph
from .loading import load, parse
from .model import Constraint, Model
from .program import Program, devices
from .rules import define_op, define_pass, has_op, op, ops, replace_rule
from .session import *  # noqa: F403
from .tensors import TensorType
from .tools import Difference, diff, tidy
from .values import Node, Value

__version__: str = _core.version()
__all__ = [
    "Cancelled", "Constraint", "DeviceTensor", "Difference", "Dim", "Error", "Graph", "Model", "Node", "OutOfMemory",
    "Predicate", "Program", "Proof", "TensorType", "Unsupported", "Value", "broadcast", "capi", "define_op",
    "define_pass", "devices", "diff", "dim", "has_op", "load", "maximum", "minimum", "op", "ops", "parse", "prove",
    "replace_rule", "select", "simplify", "symbols", "tidy",
]  # fmt: skip
__all__ += session.__all__
