"""dimc as a back end of `torch.compile`, and as a reader of exported programs.

    fast = torch.compile(network, backend="dimc", dynamic=True)

AOTAutograd hands over a forward and a backward graph of ATen ops (`autograd`). Each is cut into regions, which dimc
runs, and the single ops that it lacks (`schedule`). A region's ops are built in a `dimc.Graph` (`translate`), each by a
short function (`ops`). `assemble` joins the compiled regions and the other ops to one Python function.
"""

from .assemble import FallbackWarning
from .autograd import backend

__all__ = ["FallbackWarning", "backend"]
