"""What an ONNX file says of itself: its metadata, and its inputs and outputs in its own spelling.

A session must repeat these to the letter, which a compiled graph cannot. They are a few fields of the file, so this
reads them from the wire format, and skips the nodes and the weights without touching them.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from .wire import Message, encoded, split_fields

# The numbers of fields, from onnx.proto.
MODEL_IR_VERSION, MODEL_PRODUCER, MODEL_DOMAIN, MODEL_VERSION = 1, 2, 4, 5
MODEL_DOC, MODEL_GRAPH, MODEL_PROPS = 6, 7, 14
GRAPH_NAME, GRAPH_INITIALIZER, GRAPH_DOC, GRAPH_INPUT, GRAPH_OUTPUT, GRAPH_SPARSE = 2, 5, 10, 11, 12, 15
TENSOR_TYPE, TENSOR_NAME = 2, 8
TYPE_TENSOR, TYPE_SEQUENCE, TYPE_MAP, TYPE_OPTIONAL = 1, 4, 5, 9

# ONNX's number of an element type: ONNX Runtime's name, and dimc's.
ELEMENT_TYPES = {
    1: ("float", "f32"),
    2: ("uint8", "u8"),
    3: ("int8", "i8"),
    4: ("uint16", "u16"),
    5: ("int16", "i16"),
    6: ("int32", "i32"),
    7: ("int64", "i64"),
    9: ("bool", "bool"),
    10: ("float16", "f16"),
    11: ("double", "f64"),
    12: ("uint32", "u32"),
    13: ("uint64", "u64"),
    16: ("bfloat16", "bf16"),
    21: ("uint4", "u4"),
    22: ("int4", "i4"),
}
TYPE_NAMES = {dtype: f"tensor({name})" for name, dtype in ELEMENT_TYPES.values()}


@dataclass(eq=False)
class NodeArg:
    """An input or an output."""

    name: str
    type: str
    sizes: list[Any]
    dtype: str | None = None  # dimc's
    has_rank: bool = True
    denotations: list[str] = field(default_factory=list)

    @property
    def shape(self) -> list[Any]:
        """A new list, which programs often write to. A size is an int, the file's name for it, or None."""
        return list(self.sizes)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.sizes})"


@dataclass
class ModelMetadata:
    """The file's own account of the model."""

    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 2**63 - 1  # which ONNX Runtime gives where there is none
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


@dataclass
class Description:
    metadata: ModelMetadata
    inputs: list[NodeArg]
    outputs: list[NodeArg]
    overridable: list[NodeArg]  # the inputs that have an initializer as their default


def _type_name(type: Message, depth: int = 0) -> str:
    for number, name in ((TYPE_SEQUENCE, "seq"), (TYPE_OPTIONAL, "optional")):
        if type.has(number) and depth < 8:
            return f"{name}({_type_name(type.message(number).message(1), depth + 1)})"
    return f"tensor({ELEMENT_TYPES.get(type.message(TYPE_TENSOR).integer(1), ('undefined',))[0]})"


def _node_arg(info: Message) -> NodeArg:
    type = info.message(2)
    tensor = type.message(TYPE_TENSOR)
    dims = tensor.message(2).messages(1)
    shape = [dim.integer(1) if dim.integer(1, -1) >= 0 else dim.text(2) or None for dim in dims]
    dtype = ELEMENT_TYPES.get(tensor.integer(1), (None, None))[1]
    return NodeArg(info.text(1), _type_name(type), shape, dtype, tensor.has(2), [dim.text(3).lower() for dim in dims])


def describe(data: memoryview) -> Description:
    """Reads a serialised ModelProto."""
    model = Message(data)
    graph = model.message(MODEL_GRAPH)
    metadata = ModelMetadata(
        model.text(MODEL_PRODUCER),
        graph.text(GRAPH_NAME),
        graph.text(GRAPH_DOC),
        model.text(MODEL_DOMAIN),
        model.text(MODEL_DOC),
        model.integer(MODEL_VERSION, ModelMetadata.version),
        {entry.text(1): entry.text(2) for entry in model.messages(MODEL_PROPS)},
    )
    tensors = graph.messages(GRAPH_INITIALIZER) + [sparse.message(1) for sparse in graph.messages(GRAPH_SPARSE)]
    initialized = {tensor.text(TENSOR_NAME) for tensor in tensors}
    inputs, outputs = ([_node_arg(info) for info in graph.messages(number)] for number in (GRAPH_INPUT, GRAPH_OUTPUT))
    can_override = model.integer(MODEL_IR_VERSION) >= 4  # before that, every initializer had to be listed as an input
    overridable = [arg for arg in inputs if can_override and arg.name in initialized]
    return Description(metadata, [arg for arg in inputs if arg.name not in initialized], outputs, overridable)


def with_initializers_as_inputs(data: memoryview, names: Collection[str]) -> bytes:
    """The model in which these initializers are inputs without a default, of any shape."""
    kept, parts, inputs = [], [], []
    for number, graph, whole in split_fields(data):
        if number != MODEL_GRAPH:
            kept.append(whole)
            continue
        for inner, value, part in split_fields(graph):
            name_field = {GRAPH_INITIALIZER: TENSOR_NAME, GRAPH_INPUT: 1}.get(inner)
            if name_field is None or (message := Message(value)).text(name_field) not in names:
                parts.append(part)
            elif inner == GRAPH_INITIALIZER:
                type = encoded(TYPE_TENSOR, encoded(1, message.integer(TENSOR_TYPE)))
                inputs.append(encoded(GRAPH_INPUT, encoded(1, message.text(name_field).encode()) + encoded(2, type)))
    return b"".join([*kept, encoded(MODEL_GRAPH, b"".join([*parts, *inputs]))])
