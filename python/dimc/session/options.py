"""The settings of a session and of a run. Those that mean nothing to dimc are kept and have no effect."""

from __future__ import annotations

from enum import IntEnum
from typing import Any


class GraphOptimizationLevel(IntEnum):
    """dimc always optimises."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """dimc always runs one kernel at a time."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """dimc has one order."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class OrtAllocatorType(IntEnum):
    """dimc has one allocator."""

    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    """dimc has one allocator."""

    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


class OrtMemoryInfo:
    """For `create_and_register_allocator`, which has no effect."""

    def __init__(self, *settings: Any) -> None:
        self.settings = settings


class OrtArenaCfg(OrtMemoryInfo):
    """For `create_and_register_allocator`, which has no effect."""


class SessionOptions:
    """`intra_op_num_threads`, `enable_cpu_mem_arena`, `optimized_model_filepath`, profiling, and the overrides of sizes
    and weights take effect."""

    def __init__(self) -> None:
        self.intra_op_num_threads = 0
        self.inter_op_num_threads = 0
        self.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
        self.execution_mode = ExecutionMode.ORT_SEQUENTIAL
        self.execution_order = ExecutionOrder.DEFAULT
        self.enable_cpu_mem_arena = True
        self.enable_mem_pattern = True
        self.enable_mem_reuse = True
        self.enable_profiling = False
        self.profile_file_prefix = "onnxruntime_profile_"
        self.optimized_model_filepath = ""
        self.use_deterministic_compute = False
        self.use_per_session_threads = True
        self.logid = ""
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self._entries: dict[str, str] = {}
        self._sizes_by_name: dict[str, int] = {}
        self._sizes_by_denotation: dict[str, int] = {}
        self._initializers: dict[str, Any] = {}

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"the options have no entry '{key}'")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes_by_name[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._sizes_by_denotation[denotation.lower()] = size

    def add_initializer(self, name: str, value: Any) -> None:
        self._initializers[name] = value

    def add_external_initializers(self, names: list[str], values: list[Any]) -> None:
        self._initializers.update(zip(names, values, strict=True))

    def register_custom_ops_library(self, path: str) -> None:
        """dimc cannot use such a library. A model that needs one of its ops is refused, with the op's name."""


class RunOptions:
    """Setting `terminate` from another thread ends the runs that have these options."""

    def __init__(self) -> None:
        self.logid = ""
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.only_execute_path_to_fetches = False
        self.training_mode = False
        self._entries: dict[str, str] = {}
        self._stop = bytearray(1)

    @property
    def terminate(self) -> bool:
        return bool(self._stop[0])

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._stop[0] = bool(value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"the options have no entry '{key}'")
        return self._entries[key]
