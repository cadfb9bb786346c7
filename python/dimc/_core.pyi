# The functions of dimc.h, without their prefix. Handles are ints. See python/extension/.
from typing import Any

def __getattr__(name: str) -> Any: ...
