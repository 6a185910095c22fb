"""Writes LLVM functions as text, which is many times faster than building them as objects."""

from collections.abc import Sequence

from poolcheck.engines.native.abi import NONE
from poolcheck.engines.native.layout import Codec


class ConstantTables:
    """The arrays of constants that a module's code looks things up in."""

    def __init__(self) -> None:
        self._names: dict[tuple[int, ...], str] = {}

    def name(self, row: Sequence[int]) -> str:
        return self._names.setdefault(tuple(row), f"@table{len(self._names)}")

    def lines(self) -> list[str]:
        return [
            f"{name} = private constant [{len(row)} x i64] "
            f"[{', '.join(f'i64 {item}' for item in row)}]"
            for row, name in self._names.items()
        ]


class Function:
    """The text of one LLVM function. Values are i64, except pointers and the i1 from `test`."""

    def __init__(self, header: str) -> None:
        self.lines = [f"define {header} nounwind {{", "entry:"]
        self._names = 0

    def text(self) -> str:
        return "\n".join([*self.lines, "}"])

    def fresh(self) -> str:
        self._names += 1
        return f"t{self._names}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def label(self, name: str) -> None:
        self.lines.append(f"{name}:")

    def goto(self, label: str) -> None:
        self.do(f"br label %{label}")

    def branch(self, condition: str, yes: str, no: str) -> None:
        self.do(f"br i1 {condition}, label %{yes}, label %{no}")

    def leave_if(self, condition: str, label: str) -> None:
        onward = self.fresh()
        self.branch(condition, label, onward)
        self.label(onward)

    def apply(self, operator: str, left: str | int, right: str | int) -> str:
        if right == 0 and operator in ("add", "sub", "or", "shl", "lshr"):
            return str(left)
        return self.let(f"{operator} i64 {left}, {right}")

    def test(self, relation: str, left: str | int, right: str | int) -> str:
        return self.let(f"icmp {relation} i64 {left}, {right}")

    def select(self, condition: str, yes: str | int, no: str | int) -> str:
        return self.let(f"select i1 {condition}, i64 {yes}, i64 {no}")

    def at(self, base: str, index: str | int) -> str:
        return base if index == 0 else self.let(f"getelementptr i64, ptr {base}, i64 {index}")

    def load(self, pointer: str) -> str:
        return self.let(f"load i64, ptr {pointer}")

    def store(self, value: str | int, pointer: str) -> None:
        self.do(f"store i64 {value}, ptr {pointer}")

    def update(self, pointer: str, operator: str, value: str | int) -> str:
        result = self.apply(operator, self.load(pointer), value)
        self.store(result, pointer)
        return result

    def copy_of(self, words: str, count: int) -> str:
        """A pointer to a copy on the stack."""
        copy = self.let(f"alloca i64, i64 {count}")
        for word in range(count):
            self.store(self.load(self.at(words, word)), self.at(copy, word))
        return copy

    def setting(self, column: int) -> str:
        return self.at("%frame", column)

    def bits(self, word: str, shift: str | int, mask: int) -> str:
        return self.apply("and", self.apply("lshr", word, shift), mask)

    def read(self, state: str, offset: str | int, mask: int) -> str:
        pointer, shift = self._locate(state, offset)
        return self.bits(self.load(pointer), shift, mask)

    def write(self, state: str, offset: str | int, mask: int, code: str | int) -> None:
        pointer, shift = self._locate(state, offset)
        others = self.apply("xor", self.apply("shl", mask, shift), -1)
        kept = self.apply("and", self.load(pointer), others)
        self.store(self.apply("or", kept, self.apply("shl", code, shift)), pointer)

    def decode(self, codec: Codec, code: str) -> str:
        if codec.is_set:
            return self.apply("shl", code, codec.low)
        value = self.apply("add", code, codec.low - codec.optional)
        return self.select(self.test("eq", code, 0), NONE, value) if codec.optional else value

    def encode(self, codec: Codec, value: str, *, may_be_none: bool = True) -> str:
        if codec.is_set:
            return self.apply("lshr", value, codec.low)
        code = self.apply("sub", value, codec.low - codec.optional)
        if codec.optional and may_be_none:
            return self.select(self.test("eq", value, NONE), 0, code)
        return code

    def out_of_range(self, codec: Codec, value: str) -> str:
        beyond = self.test("ugt", self.apply("sub", value, codec.low), codec.mask - codec.optional)
        if not codec.optional:
            return beyond
        return self.let(f"and i1 {beyond}, {self.test('ne', value, NONE)}")

    def _locate(self, state: str, offset: str | int) -> tuple[str, str | int]:
        if isinstance(offset, int):
            return self.at(state, offset // 64), offset % 64
        return self.at(state, self.apply("lshr", offset, 6)), self.apply("and", offset, 63)
