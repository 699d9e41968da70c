"""Writes FlatBuffers, front to back. A table is a dict from the numbers of its fields."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class Number:
    code: str  # as the struct module has it
    value: float


@dataclass
class Numbers:
    code: str
    values: Sequence[float]


Table = dict[int, "Field"]
Field = Number | Numbers | str | Table | list[Table]


def _point(out: bytearray, place: int, target: Field) -> None:
    struct.pack_into("<I", out, place, _write(out, target) - place)


def _write(out: bytearray, item: Field) -> int:
    if isinstance(item, str):
        item = Numbers("B", item.encode())
    if isinstance(item, Numbers):
        out += bytes((12 - len(out)) % 16)
        start = len(out)
        out += struct.pack(f"<I{len(item.values)}{item.code}x", len(item.values), *item.values)
        return start
    out += bytes(-len(out) % 4)
    if isinstance(item, list):
        start = len(out)
        out += struct.pack("<I", len(item)) + bytes(4 * len(item))
        for index, table in enumerate(item):
            _point(out, start + 4 + 4 * index, table)
        return start
    assert isinstance(item, dict)
    slots = (max(item, default=0) + 2) // 2 * 2
    places = {field: 4 + 4 * index for index, field in enumerate(item)}
    out += struct.pack(
        f"<{2 + slots}H",
        4 + 2 * slots,
        4 + 4 * len(item),
        *(places.get(i, 0) for i in range(slots)),
    )
    start = len(out)
    out += struct.pack("<i", 4 + 2 * slots) + bytes(4 * len(item))
    for field, value in item.items():
        if isinstance(value, Number):
            struct.pack_into("<" + value.code, out, start + places[field], value.value)
        else:
            _point(out, start + places[field], value)
    return start


def encode(root: Table, identifier: bytes) -> bytes:
    out = bytearray(bytes(4) + identifier)
    _point(out, 0, root)
    return bytes(out)
