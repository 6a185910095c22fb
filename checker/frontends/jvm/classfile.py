"""Reads and writes class files (JVM specification, chapter 4).

We do this ourselves because Python has no maintained library for it.
"""

import struct
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

UTF8, INTEGER, CLASS, FIELD, METHOD, INTERFACE_METHOD, NAME_AND_TYPE, HANDLE = (
    1, 3, 7, 9, 10, 11, 12, 15,
)  # fmt: skip
FLOAT, LONG, DOUBLE, STRING, METHOD_TYPE, DYNAMIC = 4, 5, 6, 8, 16, 17
PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL, SYNCHRONIZED, VOLATILE = (1 << bit for bit in range(7))
NATIVE, INTERFACE, ABSTRACT, SYNTHETIC = 0x100, 0x200, 0x400, 0x1000
MAGIC = bytes.fromhex("cafebabe")

_NUL = b"\xc0\x80"
_LAYOUTS = {3: "i", 4: "I", 5: "q", 6: "Q", 15: "BH"}
_LAYOUTS |= dict.fromkeys((7, 8, 16, 19, 20), "H") | dict.fromkeys((9, 10, 11, 12, 17, 18), "HH")


@cache
def _struct(layout: str) -> struct.Struct:
    return struct.Struct(f">{layout}")


class Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._place = data, 0

    def take(self, size: int) -> bytes:
        self._place += size
        return self._data[self._place - size : self._place]

    def read(self, layout: str) -> tuple[int, ...]:
        fields = _struct(layout)
        self._place += fields.size
        return fields.unpack_from(self._data, self._place - fields.size)

    def short(self) -> int:
        return self.read("H")[0]

    def table(self, layout: str) -> list[tuple[int, ...]]:
        return [self.read(layout) for _ in range(self.short())]


def pack_table(layout: str, rows: list[tuple[int, ...]]) -> bytes:
    return struct.pack(">H", len(rows)) + b"".join(struct.pack(f">{layout}", *it) for it in rows)


class Reference(NamedTuple):
    owner: str
    name: str
    descriptor: str


@dataclass
class Member:
    flags: int
    name: str
    descriptor: str
    attributes: dict[str, bytes]


class ClassFile:
    def __init__(self, data: bytes) -> None:
        reader = Reader(data)
        self._version = reader.take(8)
        self.constants: list[tuple[Any, ...]] = [()]
        count = reader.short()
        while len(self.constants) < count:
            [tag] = reader.read("B")
            content = (reader.take(reader.short()),) if tag == UTF8 else reader.read(_LAYOUTS[tag])
            self.constants += [(tag, *content), *[()] * (tag in (5, 6))]
        self.flags, self._this, self._parent = reader.read("HHH")
        self._interfaces = reader.table("H")
        self.fields, self.methods = self._members(reader), self._members(reader)
        self.attributes = self.read_attributes(reader)
        self.name = self.class_at(self._this)
        self.parent = self.class_at(self._parent) if self._parent else ""
        self.interfaces = [self.class_at(number) for [number] in self._interfaces]

    @cached_property
    def _numbers(self) -> dict[tuple[Any, ...], int]:
        return {constant: n for n, constant in enumerate(self.constants)}

    @cached_property
    def bootstraps(self) -> list[tuple[int, list[int]]]:
        """For each bootstrap method, the indexes of its handle and of its arguments."""
        reader = Reader(self.attributes["BootstrapMethods"])
        count = reader.short()
        return [(reader.short(), [it for [it] in reader.table("H")]) for _ in range(count)]

    @property
    def source_file(self) -> str:
        if "SourceFile" not in self.attributes:
            return f"{self.name.rpartition('/')[2].partition('$')[0]}.java"
        return self.text_at(int.from_bytes(self.attributes["SourceFile"]))

    def text_at(self, number: int) -> str:
        """As in Java, a character beyond 16 bits is a pair of surrogates."""
        data: bytes = self.constants[number][1]
        return data.replace(_NUL, b"\0").decode("utf-8", "surrogatepass")

    def class_at(self, number: int) -> str:
        return self.text_at(self.constants[number][1])

    def reference_at(self, number: int) -> Reference:
        _, owner, signature = self.constants[number]
        return Reference(self.class_at(owner), *map(self.text_at, self.constants[signature][1:]))

    def constant(self, *entry: Any) -> int:
        """The entry's index in the constant pool. The entry is added if it is new."""
        if entry not in self._numbers:
            self._numbers[entry] = len(self.constants)
            self.constants.append(entry)
        return self._numbers[entry]

    def text(self, text: str) -> int:
        return self.constant(UTF8, text.encode("utf-8", "surrogatepass").replace(b"\0", _NUL))

    def class_named(self, name: str) -> int:
        return self.constant(CLASS, self.text(name))

    def method(self, owner: str, name: str, descriptor: str) -> int:
        tag = INTERFACE_METHOD if owner == self.name and self.flags & INTERFACE else METHOD
        signature = self.constant(NAME_AND_TYPE, self.text(name), self.text(descriptor))
        return self.constant(tag, self.class_named(owner), signature)

    def read_attributes(self, reader: Reader) -> dict[str, bytes]:
        return {
            self.text_at(reader.short()): reader.take(*reader.read("I"))
            for _ in range(reader.short())
        }

    def pack_attributes(self, attributes: dict[str, bytes]) -> bytes:
        parts = (struct.pack(">HI", self.text(key), len(it)) + it for key, it in attributes.items())
        return struct.pack(">H", len(attributes)) + b"".join(parts)

    def to_bytes(self) -> bytes:
        body = struct.pack(">HHH", self.flags, self._this, self._parent)
        body += pack_table("H", self._interfaces)
        for members in (self.fields, self.methods):
            body += struct.pack(">H", len(members))
            for each in members:
                names = self.text(each.name), self.text(each.descriptor)
                body += struct.pack(">HHH", each.flags, *names)
                body += self.pack_attributes(each.attributes)
        body += self.pack_attributes(self.attributes)
        constants = b"".join(_pack_constant(*each) for each in self.constants if each)
        return self._version + struct.pack(">H", len(self.constants)) + constants + body

    def _members(self, reader: Reader) -> list[Member]:
        members = []
        for _ in range(reader.short()):
            flags, name, descriptor = reader.read("HHH")
            attributes = self.read_attributes(reader)
            members.append(Member(flags, self.text_at(name), self.text_at(descriptor), attributes))
        return members


def _pack_constant(tag: int, *content: Any) -> bytes:
    if tag == UTF8:
        return struct.pack(">BH", tag, len(content[0])) + bytes(content[0])
    return struct.pack(f">B{_LAYOUTS[tag]}", tag, *content)
