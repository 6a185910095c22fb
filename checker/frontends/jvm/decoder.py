"""Turns bytecode into a `Body` (JVM specification, chapter 6)."""

from poolcheck.frontends.jvm import classfile
from poolcheck.frontends.jvm.body import Body, Handler, Item, Uninitialized, assemble
from poolcheck.frontends.jvm.bytecode import Code
from poolcheck.frontends.jvm.classes import Method
from poolcheck.frontends.jvm.classfile import ClassFile
from poolcheck.frontends.jvm.descriptors import OBJECT, descriptor_of, is_wide, split
from poolcheck.frontends.jvm.made_methods import call_site, nested_arrays
from poolcheck.frontends.jvm.messages import is_message
from poolcheck.language.jdk.numbers import Int, Long

_TYPES = "IJFDL"
_RELATIONS = ("eq", "ne", "lt", "ge", "gt", "le")
_LCMP, _WIDE = 148, 196
_SHUFFLES = (
    (1, ""),
    (2, ""),
    (1, "00"),
    (2, "101"),
    (3, "2012"),
    (2, "0101"),
    (3, "12012"),
    (4, "230123"),
    (2, "10"),
)
"""From `pop` to `swap`: how many slots each takes, and which of them it pushes."""


def _number(value: int, of: str = "I") -> Item:
    return "number", Long(value) if of == "J" else Int(value)


def _real(result: str, *operands: str) -> Item:
    return "unknown", "a float or a double", sum(1 + is_wide(it) for it in operands), result


def _plain_instructions() -> dict[int, list[Item]]:
    """What each instruction that has no operands becomes."""
    table: dict[int, list[Item]] = {0: [], 1: [("null",)], 190: [("length",)], 191: [("throw",)]}
    table |= {2 + n: [_number(n - 1)] for n in range(7)} | {
        9: [_number(0, "J")],
        10: [_number(1, "J")],
    }
    table |= {11 + n: [_real(of)] for n, of in enumerate("FFFDD")}
    for n, of in enumerate(_TYPES):
        table |= {26 + 4 * n + slot: [("load", slot, of)] for slot in range(4)}
        table |= {59 + 4 * n + slot: [("store", slot, of)] for slot in range(4)}
    for n, of in enumerate(f"{_TYPES}III"):
        table |= {46 + n: [("load_cell", of)], 79 + n: [("store_cell", of)]}
    table |= {
        87 + n: [("shuffle", count, [*map(int, it)])] for n, (count, it) in enumerate(_SHUFFLES)
    }
    for n, of in enumerate("IJFD"):
        for row, name in enumerate(("add", "sub", "mul", "quot", "rem")):
            table[96 + 4 * row + n] = [("arithmetic", name, of) if n < 2 else _real(of, of, of)]
        negation = [_number(-1, of), ("arithmetic", "mul", of)]
        table[116 + n] = negation if n < 2 else [_real(of, of)]
        for place, to in enumerate("IJFD".replace(of, "")):
            table[133 + 3 * n + place] = [
                ("convert", of, to) if {of, to} == {*"IJ"} else _real(to, of)
            ]
    for row, name in enumerate(("shl", "shr", "ushr", "and", "or", "xor")):
        table |= {120 + 2 * row + n: [("arithmetic", name, of)] for n, of in enumerate("IJ")}
    for opcode, spare in ((145, 24), (147, 16)):
        table[opcode] = [
            it for to in ("shl", "shr") for it in (_number(spare), ("arithmetic", to, "I"))
        ]
    table[146] = [_number(0xFFFF), ("arithmetic", "and", "I")]
    table |= {149 + n: [_real("I", of, of)] for n, of in enumerate("FFDD")}
    table |= {172 + n: [("return", of)] for n, of in enumerate(f"{_TYPES}V")}
    return table | {194: [("monitor", True)], 195: [("monitor", False)], _LCMP: []}


_PLAIN = _plain_instructions()


def decode(method: Method) -> Body:
    file = method.owner.file
    assert file and method.member
    code, decoded = Code(file, method.member.attributes["Code"]), dict[int, list[Item]]()
    previous = 0
    for span in code.instructions():
        decoded[span.start] = _instruction(method, file, code, span, previous == _LCMP)
        previous = code.bytes[span.start]
    _skip_message_arrays(decoded)
    handlers = [
        Handler(start, stop, target, file.class_at(caught) if caught else "")
        for start, stop, target, caught in code.handlers
    ]
    end = len(code.bytes)
    items: list[Item] = [("at", -1, code.line_at(0))]
    unlock: list[Item] = []
    if method.has(classfile.SYNCHRONIZED):
        is_static = method.has(classfile.STATIC)
        monitor = ("class_literal", method.owner.name) if is_static else ("load", 0, "L")
        items += [monitor, ("monitor", True)]
        unlock = [monitor, ("monitor", False)]
        handlers.append(Handler(0, end, end, ""))
    for offset, each in decoded.items():
        line = code.line_at(offset)
        items.append(("label", offset))
        if unlock and each and each[0][0] == "return":
            items += [("at", -2, line), *unlock]
        items += [("at", offset, line), *each]
    items += [("label", end), ("at", -2, code.line_at(end)), *unlock, *[("throw",)] * bool(unlock)]
    return assemble(items, handlers)


def constant(file: ClassFile, index: int) -> Item:
    tag, value, *_ = file.constants[index]
    if tag in (classfile.INTEGER, classfile.LONG):
        return _number(value, "J" if tag == classfile.LONG else "I")
    if tag in (classfile.FLOAT, classfile.DOUBLE):
        return _real("D" if tag == classfile.DOUBLE else "F")
    if tag in (classfile.STRING, classfile.CLASS):
        return "text" if tag == classfile.STRING else "class_literal", file.text_at(value)
    return "refuse", "a method handle or a dynamic constant"


def _instruction(
    method: Method, file: ClassFile, code: Code, span: range, follows_lcmp: bool
) -> list[Item]:
    opcode, rest = code.bytes[span.start], code.bytes[span.start + 1 : span.stop]
    if follows_lcmp and not 153 <= opcode <= 158:
        return [("refuse", "a comparison of longs that is no condition")]
    if opcode in _PLAIN:
        return _PLAIN[opcode]
    if opcode == _WIDE:
        opcode, rest = rest[0], rest[1:]
    signed, index = int.from_bytes(rest, signed=True), int.from_bytes(rest[:2])
    target = span.start + signed
    match opcode:
        case 16 | 17:
            return [_number(signed)]
        case 18 | 19 | 20:
            return [constant(file, index)]
        case _ if 21 <= opcode <= 25:
            return [("load", index, _TYPES[opcode - 21])]
        case _ if 54 <= opcode <= 58:
            return [("store", index, _TYPES[opcode - 54])]
        case 132:
            half = len(rest) // 2
            slot, amount = int.from_bytes(rest[:half]), int.from_bytes(rest[half:], signed=True)
            return [
                ("load", slot, "I"),
                _number(amount),
                ("arithmetic", "add", "I"),
                ("store", slot, "I"),
            ]
        case _ if 153 <= opcode <= 158:
            branch = ("branch", _RELATIONS[opcode - 153], "J" if follows_lcmp else "I", target)
            return [branch] if follows_lcmp else [_number(0), branch]
        case _ if 159 <= opcode <= 166:
            return [
                ("branch", _RELATIONS[(opcode - 159) % 6], "I" if opcode < 165 else "L", target)
            ]
        case 198 | 199:
            return [("null",), ("branch", _RELATIONS[opcode - 198], "L", target)]
        case 167 | 200:
            return [("goto", target)]
        case 170 | 171:
            return [("switch", *code.cases(span.start))]
        case 178 | 179 | 180 | 181:
            name = ("get_static", "put_static", "get_field", "put_field")[opcode - 178]
            return [(name, file.reference_at(index))]
        case 182 | 183 | 184 | 185:
            how = ("virtual", "special", "static", "virtual")[opcode - 182]
            return [("invoke", how, file.reference_at(index))]
        case 186:
            return call_site(method, file, index, code.line_at(span.start))
        case 187:
            return [("new", Uninitialized(file.class_at(index)))]
        case 188:
            return [("new_array", f"[{'ZCFDBSIJ'[index - 4]}")]
        case 189:
            return [("new_array", f"[{descriptor_of(file.class_at(index))}")]
        case 192 | 193:
            return [("cast" if opcode == 192 else "instance_of", file.class_at(index))]
        case 197:
            return nested_arrays(method, file.class_at(index), rest[2], code.line_at(span.start))
    return [("refuse", f"the bytecode instruction {opcode}")]


def _skip_message_arrays(decoded: dict[int, list[Item]]) -> None:
    """Leave out the array in which a call such as `String.format` gets its arguments."""
    offsets = [offset for offset, each in decoded.items() if each]
    lasts = [decoded[offset][-1] for offset in offsets]
    for place, (name, *arguments) in enumerate(lasts):
        if name != "invoke" or not is_message(call := arguments[1]):
            continue
        if split(call.descriptor)[0][-1:] != (f"[{OBJECT}",) or lasts[place - 1][0] not in (
            "store_cell",
            "new_array",
        ):
            continue
        first = next((n for n in reversed(range(place)) if lasts[n][0] == "new_array"), 0)
        stores = [n for n in range(first, place) if lasts[n][0] == "store_cell"]
        if first and lasts[first - 1] == _number(len(stores)):
            decoded[offsets[first]] = [("message_arguments", call, len(stores))]
            for index, store in enumerate(stores):
                decoded[offsets[store]] = [("message_argument", call, index)]
