"""Replaces instructions in a method's code, and writes the small methods that replace them."""

import struct
from bisect import bisect_left
from collections.abc import Collection, Iterator

from poolcheck.frontends.jvm.classfile import INTEGER, ClassFile, Reader, pack_table
from poolcheck.frontends.jvm.descriptors import BOX_CLASSES, OBJECT, PRIMITIVES, is_wide

GETSTATIC, PUTSTATIC, GETFIELD, PUTFIELD = range(178, 182)
INVOKEVIRTUAL, INVOKESPECIAL, INVOKESTATIC, INVOKEINTERFACE = range(182, 186)
MONITORENTER, MONITOREXIT = 194, 195
ARRAY_LOADS, ARRAY_STORES = range(46, 54), range(79, 87)
ELEMENTS = ("I", "J", "F", "D", OBJECT, "B", "C", "S")
"""The element type of each array instruction, in the order of their opcodes."""

_BIPUSH, _LDC_W, _ILOAD, _AASTORE, _POP, _DUP, _IINC = 16, 19, 21, 83, 87, 89, 132
_TABLESWITCH, _LOOKUPSWITCH, _IRETURN, _RETURN = 170, 171, 172, 177
_ANEWARRAY, _CHECKCAST, _WIDE = 189, 192, 196
_JUMPS = dict.fromkeys((*range(153, 169), 198, 199), ">h") | dict.fromkeys((200, 201), ">i")
_LENGTHS = (
    dict.fromkeys((16, 18, *range(21, 26), *range(54, 59), 169, 188), 2)
    | dict.fromkeys((17, 19, 20, _IINC, *_JUMPS, *range(178, 185), 187, 189, 192, 193), 3)
    | {197: 4}
    | dict.fromkeys((185, 186, 200, 201), 5)
)


class Code:
    def __init__(self, owner: ClassFile, attribute: bytes) -> None:
        reader, self._owner = Reader(attribute), owner
        self._stack, self._locals = reader.read("HH")
        self.bytes = reader.take(*reader.read("I"))
        self.handlers = reader.table("HHHH")
        tables = owner.read_attributes(reader)
        self._lines = sorted(Reader(tables.get("LineNumberTable", bytes(2))).table("HH"))
        self._variables = tables.get("LocalVariableTable", bytes(2))

    def line_at(self, position: int) -> int:
        place = bisect_left(self._lines, (position + 1,))
        return self._lines[place - 1][1] if place else 0

    def variables_at(self, position: int) -> dict[int, str]:
        """The names of the local variables by slot, if the class was compiled with them."""
        return {
            slot: self._owner.text_at(name)
            for start, length, name, _, slot in Reader(self._variables).table("HHHHH")
            if start <= position < start + length
        }

    def cases(self, position: int) -> tuple[dict[int, int], int]:
        """For the switch at `position`: where it goes for each key, and for any other."""

        def word(place: int) -> int:
            return int.from_bytes(self.bytes[place : place + 4], signed=True)

        default, *places = self._switch(position)[0]
        is_table = self.bytes[position] == _TABLESWITCH
        keys = (word(default + 4) + n if is_table else word(it - 4) for n, it in enumerate(places))
        targets = (position + word(place) for place in places)
        return dict(zip(keys, targets, strict=True)), position + word(default)

    def instructions(self) -> Iterator[range]:
        position = 0
        while position < len(self.bytes):
            opcode = self.bytes[position]
            end = position + _LENGTHS.get(opcode, 1)
            if opcode == _WIDE:
                end = position + (6 if self.bytes[position + 1] == _IINC else 4)
            elif opcode in (_TABLESWITCH, _LOOKUPSWITCH):
                end = self._switch(position)[1]
            yield range(position, end)
            position = end

    def with_calls(self, calls: dict[int, int], kept: Collection[int]) -> bytes:
        """The `Code` attribute, with a static call in place of the instruction at each key of
        `calls`.

        The values of `calls` are constant pool indexes. At the positions in `kept`, the instruction
        stays, after the call.
        """
        return self.edited({place: invoke_static(it) for place, it in calls.items()}, kept)

    def edited(self, inserted: dict[int, bytes], kept: Collection[int]) -> bytes:
        """As `with_calls`, for any code that needs at most two more slots of the stack.

        Code always grows by a multiple of four bytes, so that switch tables stay aligned. Stack
        maps are dropped, so the class must not be verified.
        """
        spans = list(self.instructions())
        grown = [
            span.start
            for span in spans
            if span.start in inserted
            for _ in range(0, len(inserted[span.start]) - len(span) * (span.start not in kept), 4)
        ]

        def moved(position: int) -> int:
            return position + 4 * bisect_left(grown, position)

        code = bytearray()
        for span in spans:
            start, part = span.start, bytearray(self.bytes[span.start : span.stop])
            jumps = [(start + 1, _JUMPS[part[0]])] if part[0] in _JUMPS else []
            if part[0] in (_TABLESWITCH, _LOOKUPSWITCH):
                jumps = [(position, ">i") for position in self._switch(start)[0]]
            for position, layout in jumps:
                [offset] = struct.unpack_from(layout, self.bytes, position)
                struct.pack_into(
                    layout, part, position - start, moved(start + offset) - moved(start)
                )
            if start in inserted:
                call = inserted[start] + bytes(part) * (start in kept)
                part = bytearray(call.ljust(moved(span.stop) - moved(start), b"\0"))
            code += part
        handlers = [(*map(moved, row[:3]), row[3]) for row in self.handlers]
        lines = pack_table("HH", [(moved(start), line) for start, line in self._lines])
        rest = pack_table("HHHH", handlers) + self._owner.pack_attributes(
            {"LineNumberTable": lines}
        )
        return struct.pack(">HHI", self._stack + 2, self._locals, len(code)) + code + rest

    def _switch(self, position: int) -> tuple[list[int], int]:
        """For the switch at `position`: where its jump offsets are, and where it ends."""
        default = position + 4 & ~3
        first, second = struct.unpack_from(">ii", self.bytes + bytes(4), default + 4)
        if self.bytes[position] == _TABLESWITCH:
            end = default + 12 + 4 * (second - first + 1)
            return [default, *range(default + 12, end, 4)], end
        end = default + 8 + 8 * first
        return [default, *range(default + 12, end, 8)], end


def invoke_static(constant: int) -> bytes:
    return struct.pack(">BH", INVOKESTATIC, constant)


def delegating_code(before: bytes, method: int, types: list[str], *, is_static: bool) -> bytes:
    """The code of a method that runs `before`, and then passes its arguments to another."""
    code, slot = before, 0
    for each in [OBJECT] * (not is_static) + types[:-1]:
        code, slot = code + bytes([_ILOAD + _variant(each), slot]), slot + 1 + is_wide(each)
    code += struct.pack(">BH", INVOKESTATIC if is_static else INVOKESPECIAL, method)
    code += bytes([_RETURN if types[-1] == "V" else _IRETURN + _variant(types[-1])])
    return struct.pack(">HHI", slot + 2, slot, len(code)) + code + bytes(4)


def forwarding_code(owner: ClassFile, site: int, parameters: list[str], result: str) -> bytes:
    """The code of `return (Result) Hook.at(new Object[] {parameters...}, site)`."""

    def with_constant(opcode: int, constant: int) -> bytes:
        return struct.pack(">BH", opcode, constant)

    code = bytes([_BIPUSH, len(parameters)])
    code += with_constant(_ANEWARRAY, owner.class_named("java/lang/Object"))
    slot = 0
    for position, each in enumerate(parameters):
        code += bytes([_DUP, _BIPUSH, position, _ILOAD + _variant(each), slot])
        if each in PRIMITIVES:
            box = BOX_CLASSES[each]
            code += with_constant(INVOKESTATIC, owner.method(box, "valueOf", f"({each})L{box};"))
        code += bytes([_AASTORE])
        slot += 2 if each in ("J", "D") else 1
    code += with_constant(_LDC_W, owner.constant(INTEGER, site))
    code += with_constant(
        INVOKESTATIC, owner.method("poolcheck/Hook", "at", f"([{OBJECT}I){OBJECT}")
    )
    if result in PRIMITIVES:
        box, name = BOX_CLASSES[result], f"{PRIMITIVES[result]}Value"
        code += with_constant(_CHECKCAST, owner.class_named(box))
        code += with_constant(INVOKEVIRTUAL, owner.method(box, name, f"(){result}"))
    elif result != "V":
        code += with_constant(
            _CHECKCAST, owner.class_named(result[1:-1] if result[0] == "L" else result)
        )
    code += bytes([_POP, _RETURN] if result == "V" else [_IRETURN + _variant(result)])
    return struct.pack(">HHI", 5, slot, len(code)) + code + bytes(4)


def _variant(of: str) -> int:
    """What to add to the opcode `iload` or `ireturn` to get the one for this type."""
    return {"J": 1, "F": 2, "D": 3}.get(of, 0 if of in PRIMITIVES else 4)
