"""InferenceSession."""

from __future__ import annotations

import copy
import itertools
import json
import os
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import Cancelled, Error, OutOfMemory, Unsupported
from ..program import Program
from . import providers as known_providers
from .binding import IOBinding, OrtValue
from .description import ModelMetadata, NodeArg
from .options import RunOptions, SessionOptions
from .variants import Variants


class MissingInputs(Error, ValueError):
    """ONNX Runtime raises ValueError for this."""


def _rests_on_a_guess(error: Error) -> bool:
    """Whether the error may go away once all sizes are numbers."""
    return isinstance(error, Unsupported) or "assumed constraint" in error.message


class InferenceSession:
    """Runs an ONNX model as the class of this name in `onnxruntime` does. Any number of threads may call `run`."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **_ignored: Any,
    ) -> None:
        if not isinstance(path_or_bytes, (str, bytes, os.PathLike)):
            raise TypeError(f"a model is a path or bytes, not {type(path_or_bytes).__name__}")
        self._source = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)
        self._model_path = self._source if isinstance(self._source, str) else None
        self._model_bytes = self._source if isinstance(self._source, bytes) else None
        self._sess_options = sess_options or SessionOptions()
        self._profiles = self._sess_options.enable_profiling
        self._profiling_start = time.time_ns()
        self.set_providers(providers, provider_options)
        if self._sess_options.optimized_model_filepath:
            self._variants.save(self._sess_options.optimized_model_filepath)

    def set_providers(
        self, providers: Sequence[Any] | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """Compiles the model for the first available provider, or with a warning for the CPU if that fails."""
        chosen = known_providers.choose(providers, provider_options)
        try:
            self._start(chosen)
        except Unsupported as error:
            if known_providers.device_of(chosen) == "cpu":
                raise
            self._start({known_providers.CPU: {}})
            warnings.warn(f"the session runs on the CPU: {error}", stacklevel=3)

    def _start(self, chosen: dict[str, dict[str, str]]) -> None:
        options, seed = self._sess_options, known_providers.seed
        threads = options.intra_op_num_threads if options.use_per_session_threads else known_providers.shared_threads
        settings = {
            "threads": max(threads, 0),
            "device": known_providers.device_of(chosen),
            "seed": int.from_bytes(os.urandom(8), "little") if seed is None else seed,
            "profile": self._profiles,
        }
        variants = Variants(self._source, options, settings)
        program = variants.first()
        self._variants, self._providers, self._description = variants, chosen, variants.description
        self._input_names = [arg.name for arg in self._description.inputs]
        self._output_names = [arg.name for arg in self._description.outputs]
        # Private in ONNX Runtime, but programs read them.
        self._inputs_meta, self._outputs_meta = self.get_inputs(), self.get_outputs()
        self._model_meta = self.get_modelmeta()
        self._program = program
        self._keeps_memory = options.enable_cpu_mem_arena
        if program:
            self._complete_outputs(program)

    def _complete_outputs(self, program: Program) -> None:
        """Where the file leaves the size of an output open and without a name, a known number takes its place."""
        inferred = program.outputs
        for arg in self._description.outputs:
            known = [size if isinstance(size, int) else None for size in inferred[arg.name].shape]
            if not arg.has_rank:
                arg.sizes = known
            elif len(known) == len(arg.shape):
                arg.sizes = [own if size is None else size for size, own in zip(arg.shape, known, strict=True)]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        """The outputs of these names, or all of them for None, as NumPy arrays."""
        return self._run(output_names, input_feed, run_options, None)

    def _run(self, names: Any, feeds: Mapping[str, Any], options: RunOptions | None, into: Any) -> list[Any]:
        stop = None if options is None else options._stop
        program = self._program
        if program is None or len(feeds) != len(self._input_names):
            return self._run_variant(names, feeds, stop, into, None)
        try:
            return self._run_program(program, names, feeds, stop, into)
        except (Cancelled, OutOfMemory):
            raise
        except KeyError:
            self._check_names(names, feeds)
            refusal = None
        except Error as error:
            refusal = error
        return self._run_variant(names, feeds, stop, into, refusal)

    def _run_program(self, program: Program, names: Any, feeds: Mapping[str, Any], stop: Any, into: Any) -> list[Any]:
        out = into and [into.get(name) for name in program._output_names]
        results = program.run([feeds[name] for name in program._input_names], out, stop=stop)
        if not self._keeps_memory:
            program.trim()
        names = names or self._output_names
        if names == program._output_names:
            return results
        by_name = dict(zip(program._output_names, results, strict=True))
        return [by_name[name] for name in names]

    def _check_names(self, names: Sequence[str] | None, feeds: Mapping[str, Any]) -> None:
        if missing := [name for name in self._input_names if name not in feeds]:
            raise MissingInputs(f"the inputs {missing} are missing from the feed, which has {list(feeds)}") from None
        known = {*self._input_names, *(arg.name for arg in self._description.overridable)}
        for kind, given, names_of_kind in (("input", feeds, known), ("output", names or (), self._output_names)):
            if wrong := [name for name in given if name not in names_of_kind]:
                raise Error(f"the model has no {kind} {wrong[0]!r}; it has {sorted(names_of_kind)}") from None

    def _run_variant(
        self, names: Any, feeds: Mapping[str, Any], stop: Any, into: Any, refusal: Error | None
    ) -> list[Any]:
        """For feeds that the first program cannot take. See variants.py."""
        self._check_names(names, feeds)
        for exact in (False, True):
            if exact and refusal and not _rests_on_a_guess(refusal):
                break
            signature = self._variants.signature(feeds, exact)
            try:
                if signature:
                    return self._run_program(self._variants.program(signature), names, feeds, stop, into)
            except Error as error:
                refusal = error
        raise refusal or Error("the feeds do not have the shapes that the model declares")

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(outputs, user_data, message)`. "" stands for success."""

        def work() -> None:
            try:
                results, message = self.run(output_names, input_feed, run_options), ""
            except Exception as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self, output_names: Sequence[str] | None, input_dict_ort_values: Mapping[str, OrtValue], run_options: Any = None
    ) -> list[OrtValue]:
        feeds = {name: value.numpy() for name, value in input_dict_ort_values.items()}
        return [OrtValue(array) for array in self.run(output_names, feeds, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._outputs:
            raise Error("no output is bound")
        iobinding._results = self._run(list(iobinding._outputs), iobinding._inputs, run_options, iobinding._outputs)

    def get_inputs(self) -> list[NodeArg]:
        return list(self._description.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._description.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._description.overridable)

    def get_modelmeta(self) -> ModelMetadata:
        return self._description.metadata

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return copy.deepcopy(self._providers)

    def disable_fallback(self) -> None:
        """A run that fails is never repeated on another provider."""

    def enable_fallback(self) -> None:
        """A run that fails is never repeated on another provider."""

    def get_profiling_start_time_ns(self) -> int:
        return self._profiling_start

    def end_profiling(self) -> str:
        """Writes a trace with one event for all the runs of each kernel, and returns the file's name."""
        if not self._profiles:
            return ""
        kernels = [kernel for program in self._variants.programs() for kernel in program.kernel_times()]
        starts = itertools.accumulate((kernel.seconds for kernel in kernels), initial=0.0)
        events = [
            {"cat": "Node", "ph": "X", "pid": os.getpid(), "tid": 0, "name": kind, "args": {"op_name": sources}}
            | {"ts": round(1e6 * start), "dur": round(1e6 * seconds)}
            for (kind, sources, seconds), start in zip(kernels, starts, strict=False)
        ]
        path = f"{self._sess_options.profile_file_prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.json"
        with open(path, "w") as file:
            json.dump(events, file)
        return path
