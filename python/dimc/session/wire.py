"""Protocol Buffers' wire format, without a schema. Nothing is copied until it is asked for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..errors import Error

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for shift, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * shift
        if byte < 128:
            return value - (value >> 63 << 64), at + shift + 1
    raise Error("the model is no ONNX file, or is cut short")


def split_fields(data: memoryview) -> Iterator[tuple[int, Any, memoryview]]:
    """The number, the value and all the bytes of each field of a message."""
    at = 0
    while at < len(data):
        start = at
        tag, at = _varint(data, at)
        if tag & 7 == VARINT:
            value, at = _varint(data, at)
            yield tag >> 3, value, data[start:at]
            continue
        size, at = _varint(data, at) if tag & 7 == BYTES else ({FIXED64: 8, FIXED32: 4}.get(tag & 7, -1), at)
        if not 0 <= size <= len(data) - at:
            raise Error("the model is no ONNX file, or is cut short")
        at += size
        yield tag >> 3, data[at - size : at], data[start:at]


class Message:
    """Parts of a message that stand twice are merged, and of a plain field the last counts."""

    def __init__(self, *parts: Any) -> None:
        self.fields: defaultdict[int, list[Any]] = defaultdict(list)
        for part in parts:
            for number, value, _ in split_fields(part) if isinstance(part, memoryview) else ():
                self.fields[number].append(value)

    def has(self, number: int) -> bool:
        return bool(self.fields[number])

    def integer(self, number: int, default: int = 0) -> int:
        return next((value for value in reversed(self.fields[number]) if isinstance(value, int)), default)

    def text(self, number: int) -> str:
        texts = (value for value in reversed(self.fields[number]) if isinstance(value, memoryview))
        return str(next(texts, b""), "utf-8", "replace")

    def message(self, number: int) -> Message:
        return Message(*self.fields[number])

    def messages(self, number: int) -> list[Message]:
        return [Message(part) for part in self.fields[number]]


def encoded(number: int, value: int | bytes) -> bytes:
    numbers = [number << 3, value] if isinstance(value, int) else [number << 3 | BYTES, len(value)]
    head = bytearray()
    for rest in numbers:
        while rest >= 128:
            head.append(rest & 127 | 128)
            rest >>= 7
        head.append(rest)
    return bytes(head) + (b"" if isinstance(value, int) else value)
