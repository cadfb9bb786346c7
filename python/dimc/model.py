"""A typed graph, and all that can be asked of it or made from it."""

from __future__ import annotations

import html
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._context import Context, listed
from .dims import CONSTRAINT_KINDS, Claim, Facts, OwnFacts, Predicate, Proof, Size, SizeLike, empty_facts
from .program import Program
from .tensors import TensorType
from .values import Node, Value

if TYPE_CHECKING:
    from ._callbacks import Rewrite

FORMATS = {"text": 0, "json": 2, "dot": 3, "html": 4, "summary": 6}
Names = str | Iterable[str]


def name_list(names: Names | None) -> list[str] | None:
    """One name, or several."""
    return None if names is None else [names] if isinstance(names, str) else list(names)


def _joined(names: Names | None) -> str | None:
    return None if names is None else ",".join(name_list(names) or ())


@dataclass(frozen=True)
class Constraint:
    """A condition on sizes, and where it comes from. What is not known is None."""

    predicate: Predicate
    kind: str  # "declared", "required", "assumed" or "given"
    reason: str | None
    op: str | None
    value: str | None
    node: str | None
    file: str | None
    line: int | None


class FunctionFacts(Facts):
    """Those of a node's function, which lasts with the node's graph."""

    def __init__(self, parent: Facts, graph: int) -> None:
        super().__init__(parent.context, graph)
        self._parent = parent

    @property
    def graph(self) -> int:
        return self._parent.graph and self._graph


class Model:
    """A graph with symbolic shapes, from `load`, `parse` or a `Graph`. No method changes it.

    `str()` gives its `.ir`. It pickles, and shows its report in a notebook.
    """

    _facts: Facts

    def __init__(self) -> None:
        raise TypeError("a Model comes from dimc.load, dimc.parse or dimc.Graph")

    @classmethod
    def _of(cls, facts: Facts) -> Any:
        model = cls.__new__(cls)
        model._facts = facts
        return model

    def _derive(self, function: Callable[..., int], *arguments: Any) -> Model:
        context = self._facts.context

        def work_on(graph: int) -> int:
            context.busy.append(graph)
            return function(graph, *arguments)

        return Model._of(OwnFacts(context, self._facts.call(work_on)))

    def _function(self, handle: int) -> Model:
        return Model._of(FunctionFacts(self._facts, handle))

    def _list(self, function: Callable[[int, int], Any]) -> list[Any]:
        return self._facts.call(lambda graph: list(listed(function, graph)))

    def _copy(self) -> Model:
        return self._derive(_core.graph_new_rewritten, None)

    @property
    def input_values(self) -> dict[str, Value]:
        """The value of each input."""
        values = [Value(self, handle) for handle in self._list(_core.graph_input)]
        return {value.name or "": value for value in values}

    @property
    def output_values(self) -> dict[str, Value]:
        """The value of each output."""
        return {name: Value(self, handle) for name, handle in self._list(_core.graph_output)}

    @property
    def updates(self) -> dict[str, Value]:
        """The new value of each input that the model updates."""
        return {name: Value(self, handle) for name, handle in self._list(_core.graph_update)}

    @property
    def inputs(self) -> dict[str, TensorType]:
        """The type of each input, in order."""
        return {name: value.type for name, value in self.input_values.items()}

    @property
    def outputs(self) -> dict[str, TensorType]:
        """The type of each output, in order."""
        return {name: value.type for name, value in self.output_values.items()}

    @property
    def nodes(self) -> list[Node]:
        """The inputs, then the nodes that the model needs, each after its operands."""
        return [Node(self, handle) for handle in self._facts.call(_core.graph_nodes) or ()]

    @property
    def constraints(self) -> list[Constraint]:
        """All conditions on sizes, as the ops raised them."""
        return [
            Constraint(
                Predicate(self._facts.call(_core.pred_text, pred)),
                CONSTRAINT_KINDS[kind],
                why,
                op,
                value,
                node,
                file,
                line or None,
            )
            for pred, kind, why, op, value, node, file, line in self._list(_core.graph_constraint)
        ]

    @property
    def notes(self) -> list[str]:
        """What its load had to say, such as each constant that `dynamic` changed."""
        return self._list(_core.graph_note)

    @property
    def accepts(self) -> list[Predicate]:
        """The sizes of the inputs that it accepts: the constraints in their solved form."""
        return [Predicate(text) for text in self.dump()["accepts"]]

    def prove(self, claim: Claim) -> Proof:
        """Whether the claim holds at every size that meets the constraints."""
        return self._asked().prove(claim)

    def simplify(self, size: SizeLike) -> Size:
        """The simplest form found that is equal wherever the constraints hold."""
        return self._asked().simplify(size)

    def _asked(self) -> Facts:
        """Reading a dim may declare symbols and constrain divisors, so questions go to a graph of their own."""
        facts = empty_facts(self._facts.context)
        for pred, kind, *_ in self._list(_core.graph_constraint):
            facts.call(_core.constrain, pred, kind, None)
        return facts

    def report(self, format: str = "text", why: str | None = None) -> str:
        """What `dimc shapes` prints: "summary", the whole "text", "json", "dot" or "html".

        `why` names a value, a node or a symbol to explain.
        """
        if format not in FORMATS:
            raise ValueError(f"the format is one of {', '.join(FORMATS)}, not {format!r}")
        return self._facts.call(_core.print_shapes, FORMATS[format], why)

    def dump(self) -> dict[str, Any]:
        """The report of `dimc shapes --format json`."""
        return json.loads(self.report("json"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes ONNX where the path ends in ".onnx", else `.ir` with the large constants in a file beside it."""
        self._facts.call(_core.graph_save, os.fsencode(path))

    def fingerprint(self) -> int:
        """A cache key over the interface, ops, constants and constraints. It is no cryptographic hash."""
        return self._facts.call(_core.graph_hash) % 2**64

    def compile(self, threads: int | None = None, device: str | None = None, **options: Any) -> Program:
        """Plans it once for all sizes. See `Program` for the options."""
        return Program(self, threads=threads, device=device, **options)

    def transform(
        self,
        passes: Names | None = None,
        *,
        keep: Names | None = None,
        only: Names | None = None,
        after: Callable[[str, Model, float], object] | None = None,
    ) -> Model:
        """The model after passes, as `dimc compile` writes it: by default, only primitives and `keep` are left.

        `only` decomposes just those ops. `after(name, model, seconds)` sees the result of each pass.
        """
        from ._callbacks import after_pass

        options = {"passes": _joined(passes), "keep": _joined(keep), "only": _joined(only)}
        return self._derive(_core.graph_new_compiled, after and after_pass(self._facts.context, after), options)

    def rewrite(self, rule: Rewrite) -> Model:
        """Calls `rule(graph, node, operands)` for each node. It returns the results in `graph`, or None for a copy."""
        from ._callbacks import rewrite_callback

        return self._derive(_core.graph_new_rewritten, rewrite_callback(self._facts.context, rule))

    def specialise(self, sizes: Mapping[str, int] | None = None, /, **more: int) -> Model:
        """The model with sizes in place of input symbols."""
        return self._derive(_core.graph_new_specialised, [(str(k), v) for k, v in {**(sizes or {}), **more}.items()])

    def grad(self, wrt: Names, of: Names | None = None, with_outputs: bool = False) -> Model:
        """The function that takes the inputs and then Y_grad for each output in `of`, by default the first.

        It returns X_grad for each input or named constant in `wrt`, after the model's outputs if `with_outputs` is set.
        """
        options = {"wrt": name_list(wrt), "of_many": name_list(of), "with_outputs": with_outputs}
        return self._derive(_core.graph_new_gradient, options)

    def __str__(self) -> str:
        return self._facts.call(_core.print_graph, False)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(f"{k}: {v}" for k, v in ports.items()) for ports in (self.inputs, self.outputs))
        return f"<dimc.{type(self).__name__} ({inputs}) -> ({outputs})>"

    def _repr_html_(self) -> str:
        """The page has styles and a script of its own, so it goes into a frame."""
        page = html.escape(self.report("html"))
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe title="dimc shapes" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _files(self) -> dict[str, bytes]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "model.ir"))
            return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    def __reduce__(self) -> tuple[Any, ...]:
        return from_files, (self._files(),)


def read(function: Callable[..., int], source: bytes, options: dict[str, Any], context: Context | None = None) -> Model:
    context = context or Context()
    return Model._of(OwnFacts(context, context.call(function, context.handle, source, options)))


def from_files(files: dict[str, bytes], options: dict[str, Any] | None = None, context: Context | None = None) -> Model:
    """The reverse of `Model._files`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return read(_core.graph_new_from_file, os.fsencode(Path(folder, "model.ir")), options or {}, context)
