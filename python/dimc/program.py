"""Running a model."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core, cuda
from ._context import Context
from ._ports import Compiled, Packed, Ports
from .errors import Error
from .tensors import DTYPES, FOUR_BIT, TensorType, convert, numpy_dtype, unpack

if TYPE_CHECKING:
    from .model import Model

ENGINES = ("fused", "reference")
MOST_KEPT_BYTES = 1 << 20  # of lent memory. A call that needs less is too short to borrow it anew each time.
Allocate = Callable[[int, tuple[int, ...]], Any]


class KernelTime(NamedTuple):
    """The time of one kernel over all runs so far, and the source ops behind it."""

    kind: str
    sources: str
    seconds: float


@cache
def _pool(threads: int) -> int:
    """All programs with one number of threads share them, for the life of the process."""
    pool = _core.pool_new(min(threads, 2**16))
    if pool is None:
        raise MemoryError("dimc cannot make a thread pool")
    return pool


# A pool that another thread was using stays busy in the child, and so lends no thread.
os.register_at_fork(after_in_child=_pool.cache_clear)


class Program:
    """A model that is planned once for all sizes, from `Model.compile`. Any number of threads may call it at once.

    - `threads`: how many a run may use; by default one a processor. Programs share them.
    - `device`: "cpu", "opencl" or "cuda", with ":N" for another than the first.
    - `weights`: {input: tensor}. They are packed once, are no inputs of the program, and are borrowed. See `rebind`.
    - `donate`: the inputs whose memory `run` may be given for an output too. See `donations`.
    - `seed`: of the random ops. Each call draws new numbers.
    - `timeout`: the seconds after which a call raises `Cancelled`.
    - `engine`: "reference" runs one primitive at a time in plain loops.
    - `profile`: times each kernel, for `kernel_times`.
    - `lend`: for CUDA, `lend(size)` gives working memory from a framework's pool, as (address, object). It must be for
      the stream of the call. Past 1 MB in all, a call drops the objects as it returns, with its work still queued.
    """

    def __init__(
        self,
        model: Model,
        *,
        threads: int | None = None,
        device: str | None = None,
        weights: Mapping[str, Any] | None = None,
        donate: str | Iterable[str] = (),
        seed: int = 0,
        timeout: float | None = None,
        engine: str = "fused",
        profile: bool = False,
        lend: Callable[[int], tuple[int, Any]] | None = None,
    ) -> None:
        if engine not in ENGINES:
            raise ValueError(f"the engine is one of {', '.join(ENGINES)}, not {engine!r}")
        if operator.index(threads or 0) < 0 or not (timeout is None or timeout > 0):
            raise ValueError("threads cannot be negative, and a timeout must be above 0")
        if str(device).startswith("cuda"):
            cuda.load_toolkit()
        self._options = {"pool": _pool(threads or 0), "seed": seed % 2**64, "timeout": timeout, "profile": profile}
        self._lend = lend
        self._weight_types = {name: type.dtype for name, type in model.inputs.items()} if weights else {}
        borrowed = self._converted(weights or {})
        options = {
            "engine": ENGINES.index(engine),
            "device": None if device is None else str(device),
            "weights": list(borrowed.items()),
            "donated": [donate] if isinstance(donate, str) else list(donate),
        }
        self._start(Compiled(model._facts.context, model._facts.call(_core.program_new, options), borrowed))

    def _converted(self, weights: Mapping[str, Any]) -> dict[str, Any]:
        return {name: convert(tensor, self._weight_types.get(name)) for name, tensor in weights.items()}

    def _new_runner(self, ports: Ports) -> Any:
        dtypes = [type.dtype for _, type in ports.compiled.outputs]
        arrays = tuple(None if ports.on_device or dtype in FOUR_BIT else numpy_dtype(dtype) for dtype in dtypes)
        stream = None if ports.stream is None else cuda.stream_address(ports.stream)
        options = self._options | {"stream": stream, "device_outputs": ports.on_device}
        return _core.Runner(ports, ports.compiled.handle, arrays, options, ports.lend is not None)

    def _start(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self._input_names = [name for name, _ in compiled.inputs]
        self._output_names = [name for name, _ in compiled.outputs]
        self._has_four_bits = any(type.dtype in FOUR_BIT for _, type in compiled.outputs)
        self._runner = self._new_runner(Ports(compiled))
        self._on_streams: dict[tuple[int, bool], tuple[Any, Ports]] = {}
        self._is_plain = compiled.cuda_device < 0 and not self._has_four_bits

    @property
    def inputs(self) -> dict[str, TensorType]:
        """The type of each input, in order."""
        return dict(self._compiled.inputs)

    @property
    def outputs(self) -> dict[str, TensorType]:
        """The type of each output, in order. The updates follow, under their inputs' names."""
        return dict(self._compiled.outputs)

    @property
    def device(self) -> str:
        """Its device in full, such as "cpu" or "cuda:0"."""
        return self._compiled.device

    @property
    def donations(self) -> dict[str, str]:
        """{input: output} for each donated input that is written in place, if `run` gets one memory for both."""
        found = ((name, _core.program_donation(self._compiled.handle, i)) for i, name in enumerate(self._input_names))
        return {name: self._output_names[output] for name, output in found if output is not None}

    @property
    def weight_bytes(self) -> int:
        """The memory that its constants take, as they are held."""
        return _core.program_weight_bytes(self._compiled.handle)

    @property
    def fallbacks(self) -> list[str]:
        """For each kernel that runs on the reference engine, which is slow, the reason."""
        handle = self._compiled.handle
        reasons = (_core.program_kernel_fallback(handle, i) for i in range(_core.program_kernel_count(handle)))
        return [reason for reason in reasons if reason]

    def _in_order(self, by_position: Sequence[Any], by_name: Mapping[str, Any]) -> Sequence[Any]:
        if len(by_position) == 1 and isinstance(first := by_position[0], Mapping):
            by_position, by_name = (), {**first, **by_name}
        rest = self._input_names[len(by_position) :]
        if len(by_name) == len(rest) and all(name in by_name for name in rest):
            return (*by_position, *(by_name[name] for name in rest))
        for name in by_name:
            if name not in rest:
                problem = "is given twice" if name in self._input_names else "does not exist"
                raise Error(f"the input '{name}' {problem}; the inputs are {', '.join(self._input_names)}")
        raise Error(f"the input '{next(name for name in rest if name not in by_name)}' is missing")

    def __call__(self, /, *by_position: Any, **by_name: Any) -> dict[str, Any]:
        """Runs it on inputs by position, by name, or in one dict, and returns new arrays by name.

        An input is a NumPy array or a DLPack tensor of any strides, or Python's numbers, which get the input's type.
        """
        inputs = self._in_order(by_position, by_name)
        try:
            return dict(zip(self._output_names, self.run(inputs), strict=True))
        except Error as error:
            raise self._explained(error, inputs) from None

    def _viewable(self, inputs: Sequence[Any]) -> list[Any]:
        ports = Ports(self._compiled)
        return [ports.convert(index, tensor) for index, tensor in enumerate(inputs)]

    def _explained(self, error: Error, inputs: Sequence[Any]) -> Error:
        """The command says more of a refused size than a run can, such as the nearest ones that are accepted."""
        compiled = self._compiled
        if len(inputs) == len(self._input_names) and not compiled.context.is_torn:
            try:
                compiled.context.call(_core.program_accepts, compiled.handle, self._viewable(inputs), True)
            except Error as better:
                return better
        return error

    def run(
        self,
        inputs: Sequence[Any],
        out: Sequence[Any] | None = None,
        *,
        allocate: Allocate | None = None,
        seed: int | None = None,
        stream: Any = None,
        stop: bytearray | None = None,
        check: bool = False,
    ) -> list[Any]:
        """The call with the least overhead: the outputs in order, for the inputs in order.

        - `out` has a tensor of any strides, or None, for each output. It may overlap an input.
        - `allocate(index, shape)` makes the tensors that `out` lacks, in place of `numpy.empty`.
        - `seed` makes the random ops start over.
        - `stream` is the CUDA stream to work on; by default PyTorch's or CuPy's current one.
        - `stop` is a `bytearray(1)`. Another thread that sets its byte ends the run with `Cancelled`.
        - `check` waits for a CUDA device if the program has something that it could find wrong, such as an index.
        """
        if self._is_plain:
            return self._runner.run(inputs, out, allocate, seed, stop)
        if self._compiled.cuda_device < 0:
            results = self._runner.run(inputs, out, allocate, seed, stop)
        else:
            results = self._run_on_cuda(inputs, out, allocate, seed, stream, stop, check)
        return [unpack(y.data, DTYPES[y.dtype], y.shape) if isinstance(y, Packed) else y for y in results]

    def _run_on_cuda(
        self, inputs: Any, out: Any, allocate: Any, seed: Any, stream: Any, stop: Any, check: bool
    ) -> list[Any]:
        """The outputs are where `out` is, or else where the inputs are. With a stream, they are on the device."""
        given = [y for y in out or () if y is not None]
        on_device = _any_on_cuda(given) if given else stream is not None or _any_on_cuda(inputs)
        if stream is None and not on_device and not _any_on_cuda(inputs):
            return self._runner.run(inputs, out, allocate, seed, stop)
        stream = cuda.current_stream(self._compiled.cuda_device) if stream is None else stream
        key = cuda.stream_address(stream), on_device
        on_streams = self._on_streams
        if key not in on_streams:
            ports = Ports(self._compiled, stream, on_device, self._lend)
            on_streams[key] = self._new_runner(ports), ports
        runner, ports = on_streams[key]
        makes_tensors = allocate is None and len(given) < len(self._output_names)
        waits = makes_tensors or (bool(check) and self._compiled.checks_late)
        waits |= key[0] == cuda.PER_THREAD_STREAM  # the next thread to get this execution would not queue behind us
        try:
            return runner.run(inputs, out, allocate, seed, stop, waits)
        finally:
            if ports.borrowed_bytes > MOST_KEPT_BYTES:
                runner.trim()

    def _runners(self) -> list[Any]:
        return [self._runner, *(runner for runner, _ in list(self._on_streams.values()))]

    def wait(self) -> None:
        """Waits for the runs into the caller's tensors on a device, and raises what they found, such as a bad index."""
        for runner in self._runners():
            runner.wait_for_runs()

    def trim(self) -> None:
        """Gives back the working memory, which otherwise stays as large as the largest call has needed."""
        for runner in self._runners():
            runner.trim()

    def accepts(self, /, *by_position: Any, **by_name: Any) -> bool:
        """Whether the inputs' types and shapes meet all that can be checked without running."""
        inputs, compiled = self._in_order(by_position, by_name), self._compiled
        if len(inputs) != len(self._input_names):
            return False
        return _core.program_accepts(compiled.handle, self._viewable(inputs), False)

    def rebind(self, weights: Mapping[str, Any] | None = None) -> None:
        """Packs the weights again: after they were written, or with other tensors for some of them.

        Calls that are under way end with the old ones.
        """
        old, borrowed = self._compiled, self._converted(weights or {})
        with old.context.locked():
            old = self._compiled
            merged = old.weights | borrowed
            handle = old.context.call(_core.program_new_rebound, old.handle, list(merged.items()))
            self._start(Compiled(old.context, handle, merged))

    def kernel_times(self) -> list[KernelTime]:
        """The time of each kernel over all runs so far. It needs `profile=True`."""
        if not self._options["profile"]:
            raise Error("the program was compiled without profile=True")
        count = _core.program_kernel_count(self._compiled.handle)
        times = [KernelTime(*row) for runner in self._runners() for row in runner.profile()]
        return [time._replace(seconds=sum(t.seconds for t in times[i::count])) for i, time in enumerate(times[:count])]

    def plan(self) -> str:
        """The kernels, as `dimc plan` prints them."""
        compiled = self._compiled
        return compiled.context.call(_core.print_plan, compiled.handle)

    def __repr__(self) -> str:
        return f"<dimc.Program ({', '.join(self._input_names)}) -> ({', '.join(self._output_names)}) on {self.device}>"

    def __reduce__(self) -> Any:
        raise TypeError("a Program cannot be pickled or copied; pickle its Model, and compile that")


def _any_on_cuda(tensors: Sequence[Any]) -> bool:
    return _core.any_on_cuda(tensors) or any(
        tensor.__dlpack_device__()[0] == cuda.DLPACK_CUDA for tensor in tensors if hasattr(tensor, "__dlpack_device__")
    )


def devices() -> str:
    """The devices that `compile` can name, and why a kind is missing, as `dimc devices` prints them."""
    context = Context()
    return context.call(_core.print_devices, context.handle)
