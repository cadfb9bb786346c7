"""Where programs that were written for `onnxruntime` look for its exceptions."""

from . import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
