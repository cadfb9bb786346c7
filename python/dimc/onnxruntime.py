"""`from dimc import onnxruntime` gives the stand-in alone, with a `__version__` that programs can compare."""

from . import capi as capi
from .session import *  # noqa: F403
from .session.providers import get_version_string

__version__ = get_version_string()
