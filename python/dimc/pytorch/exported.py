"""A `torch.export.ExportedProgram` as a dimc model."""

import keyword
import re
import warnings
from contextlib import suppress
from dataclasses import astuple
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils._pytree import tree_flatten_with_path

import dimc

from .builder import DIM_WORDS, Builder
from .decompositions import decompositions
from .ops import LOWERINGS
from .sizes import SYMBOLIC, Symbols, expression
from .term import DTYPE_NAMES, Term
from .translate import constant, translate_module

RESERVED = DIM_WORDS | {"true", "false", "inf", "nan"}
MUTATIONS = (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION, OutputKind.USER_INPUT_MUTATION)


def graph_of(program: ExportedProgram) -> dimc.Graph:
    """Weights become constants. A buffer that the program writes to becomes an input with an update."""
    core = decomposed(program)
    builder = Builder(symbols_of(core, program))
    signature, stored = core.graph_signature, {**core.state_dict, **core.constants}
    written = {spec.target for spec in signature.output_specs if spec.kind in MUTATIONS}
    placeholders = list(zip(signature.input_specs, core.graph.find_nodes(op="placeholder"), strict=True))
    arguments = {}
    for spec, node in sorted(placeholders, key=lambda pair: pair[0].kind != InputKind.USER_INPUT):
        name = spec.target or node.name
        if spec.kind == InputKind.USER_INPUT or name in written:
            arguments[name] = user_input(builder, name, node.meta.get("val", getattr(spec.arg, "value", None)))
        elif isinstance(stored.get(name), torch.Tensor):
            arguments[name] = constant(builder, stored[name])
            builder.graph.name(name, arguments[name].value)
        else:
            raise dimc.Unsupported(f"the program's input {name} is no tensor")
    declare_guards(builder, program)
    in_order = [arguments[spec.target or node.name] for spec, node in placeholders]
    results = translate_module(builder, core.graph_module, in_order)
    names = iter(output_names(core))
    for spec, result in zip(signature.output_specs, results, strict=True):
        if spec.kind in MUTATIONS:
            builder.graph.update(arguments[spec.target or ""].value, result.value)
        elif spec.kind == OutputKind.USER_OUTPUT and (name := next(names)) and result is not None:
            builder.graph.output(name, result.value)
    builder.graph.set_origin(None)
    return builder.graph


def decomposed(program: ExportedProgram) -> ExportedProgram:
    table = {op: rule for op, rule in torch.export.default_decompositions().items() if not has_kernel_here(op)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # about PyTorch's own use of its pytrees
        return program.run_decompositions(table | decompositions())


def has_kernel_here(op: Any) -> bool:
    return op in LOWERINGS and not op.has_kernel_for_dispatch_key("CompositeImplicitAutograd")


def user_input(builder: Builder, name: str, traced: Any) -> Any:
    """A symbolic integer arrives as an i64 scalar. Any other number was fixed by the export, and is no input."""
    if isinstance(traced, SYMBOLIC):
        builder.sizes.define_number(traced, builder.input(torch.int64, (), name))
        return builder.sizes.number(traced)
    if not isinstance(traced, torch.Tensor):
        return traced
    if traced.dtype not in DTYPE_NAMES:
        raise dimc.Unsupported(f"the input {name} holds {traced.dtype}")
    term: Term = builder.input(traced.dtype, builder.sizes.shape(traced), name)
    return term


def input_sizes(program: ExportedProgram) -> list[Any]:
    tensors = (node.meta.get("val") for node in program.graph.find_nodes(op="placeholder"))
    sizes = (size for tensor in tensors if isinstance(tensor, torch.Tensor) for size in tensor.shape)
    return [size for size in sizes if isinstance(size, torch.SymInt)]


def symbols_of(core: ExportedProgram, original: ExportedProgram) -> Symbols:
    available = {symbol for size in input_sizes(core) for symbol in expression(size).free_symbols}
    ranges = {**core.range_constraints, **original.range_constraints}
    return Symbols(available, ranges, has_host=False, names=given_names(original))


def given_names(program: ExportedProgram) -> dict[sympy.Symbol, str]:
    """The names of the author's `Dim`s. A program from a file has lost them, and keeps PyTorch's, such as s77."""
    names = {}
    for size in input_sizes(program)[:1]:
        shapes = size.node.shape_env
        for symbol, sources in shapes.var_to_sources.items():
            for source in sources:
                name = shapes.source_name_to_debug_name.get(source.name, source.name)
                if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                    is_taken = keyword.iskeyword(name) or name in RESERVED
                    names[shapes.replace(symbol)] = name + "_" * is_taken
    return names


def declare_guards(builder: Builder, program: ExportedProgram) -> None:
    """What tracing took for granted of the sizes, such as the outcome of an `if` on one."""
    for size in input_sizes(program)[:1]:
        shapes = size.node.shape_env
        for guard in shapes.guards:
            claim = shapes.replace(guard.expr)
            if claim.free_symbols <= set(builder.sizes.symbols.available) and not excludes_only_0_or_1(claim):
                with suppress(dimc.Unsupported):  # on a float, which `accepts` cannot express
                    builder.graph.assume(builder.sizes.predicate(claim), "PyTorch traced the program for such sizes")


def excludes_only_0_or_1(claim: Any) -> bool:
    """Tracing asks this of many sizes, to choose strides. PyTorch runs an exported program at those sizes anyway."""
    return isinstance(claim, sympy.Ne) and claim.rhs in (0, 1)


def output_names(program: ExportedProgram) -> list[str]:
    """The keys and positions in the returned value, such as `logits` or `output.1`."""
    tree = program.call_spec.out_spec
    if tree is None:
        return [f"output.{i}" for i in range(len(program.graph_signature.user_outputs))]
    paths: list[Any] = [
        path for path, _ in tree_flatten_with_path(tree.unflatten([torch.empty(0)] * tree.num_leaves))[0]
    ]
    parts = [[str(astuple(key)[0]) for key in path] for path in paths]
    return [".".join(keys if keys and not keys[0].isdigit() else ["output", *keys]) for keys in parts]
