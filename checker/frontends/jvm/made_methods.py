"""Writes the code that the JVM would make as it runs, for lambdas, records and switches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from poolcheck.frontends.jvm import classfile
from poolcheck.frontends.jvm.body import Item, Uninitialized, assemble
from poolcheck.frontends.jvm.classes import ROOT, JavaField, JavaType, Method
from poolcheck.frontends.jvm.classfile import FINAL, PUBLIC, STATIC, ClassFile, Reference
from poolcheck.frontends.jvm.descriptors import (
    BOX_CLASSES,
    OBJECT,
    PRIMITIVES,
    class_in,
    descriptor_of,
    is_reference,
    is_wide,
    split,
)
from poolcheck.language.jdk.numbers import Int

_INVOCATIONS = {5: "virtual", 6: "static", 7: "special", 8: "new", 9: "virtual"}
"""By the kind of a method handle."""
_ARGUMENT, _CONSTANT = "\x01", "\x02"
_ONLY_SERIALIZABLE = (0, 1)


def static_method(
    owner: JavaType, name: str, descriptor: str, items: Iterable[Item], line: int
) -> Method:
    return Method(owner, name, descriptor, STATIC, made=assemble(items, line=line))


def loads(parameters: Sequence[str], first: int = 0) -> list[Item]:
    slots = accumulate((1 + is_wide(it) for it in parameters), initial=first)
    return [("load", slot, of) for slot, of in zip(slots, parameters, strict=False)]


def call_site(within: Method, file: ClassFile, index: int, line: int) -> list[Item]:
    """What an `invokedynamic` instruction does."""
    _, bootstrap, signature = file.constants[index]
    name, descriptor = map(file.text_at, file.constants[signature][1:])
    handle, given = file.bootstraps[bootstrap]
    maker = file.reference_at(file.constants[handle][2])
    arguments = [file.constants[each] for each in given]

    def call(items: Iterable[Item]) -> list[Item]:
        return [("call", static_method(within.owner, within.name, descriptor, items, line))]

    match maker.owner.rpartition("/")[2], maker.name, name:
        case "LambdaMetafactory", _, _ if len(given) == 3 or not any(it[1] for it in arguments[4:]):
            erased, exact = (file.text_at(arguments[n][1]) for n in (0, 2))
            target = _INVOCATIONS[arguments[1][1]], file.reference_at(arguments[1][2])
            return [_lambda(within, Reference(exact, name, erased), descriptor, *target, line)]
        case "StringConcatFactory", "makeConcatWithConstants", _:
            recipe, *constants = (file.text_at(it[1]) for it in arguments)
            rest = iter(constants)
            pieces = [
                "".join(next(rest) if it == _CONSTANT else it for it in piece)
                for piece in recipe.split(_ARGUMENT)
            ]
            return [("concatenate", pieces, split(descriptor)[0])]
        case "ObjectMethods", _, "toString":
            fields = [file.reference_at(it[2]) for it in arguments[2:]]
            return call(_record_text(within.owner.simple_name, fields))
        case "ObjectMethods", _, "hashCode":
            return [("unknown", "a record's hash code", 1, "I")]
        case "ObjectMethods", _, "equals":
            fields = [file.reference_at(it[2]) for it in arguments[2:]]
            return call(_record_equals(within.owner.name, fields))
        case "SwitchBootstraps", "typeSwitch", _ if all(
            it[0] == classfile.CLASS for it in arguments
        ):
            return call(_type_switch([file.text_at(it[1]) for it in arguments]))
    return [("refuse", f"invokedynamic with {maker.name}")]


def nested_arrays(within: Method, cls: str, depth: int, line: int) -> list[Item]:
    """What `multianewarray` does."""
    if depth == 1:
        return [("new_array", cls)]
    array, index = depth, depth + 1
    items: list[Item] = [
        *(("load", 0, "I"), ("new_array", cls), ("store", array, "L")),
        *(("number", Int(0)), ("store", index, "I"), ("label", "next")),
        *(("load", index, "I"), ("load", 0, "I"), ("branch", "ge", "I", "done")),
        *(("load", array, "L"), ("load", index, "I"), *loads("I" * (depth - 1), 1)),
        *(*nested_arrays(within, cls[1:], depth - 1, line), ("store_cell", "L")),
        *(("load", index, "I"), ("number", Int(1)), ("arithmetic", "add", "I")),
        *(("store", index, "I"), ("goto", "next")),
        *(("label", "done"), ("load", array, "L"), ("return", "L")),
    ]
    return [
        ("call", static_method(within.owner, within.name, f"({'I' * depth}){cls}", items, line))
    ]


def _lambda(
    within: Method, method: Reference, factory: str, how: str, target: Reference, line: int
) -> Item:
    """`method` is the interface's. In place of its owner it has its descriptor before erasure."""
    captured, interface = split(factory)
    made = JavaType(within.owner.loader, f"{within.owner.name}$Lambda", ROOT, [class_in(interface)])
    made.host = within.owner.host
    made.label = "lambda" if target.name.startswith(("lambda$", "<")) else target.name
    fields = [JavaField(made, f"captured{n}", of, FINAL) for n, of in enumerate(captured, 1)]
    made.fields = {each.name: each for each in fields}

    constructor: list[Item] = []
    for field, load in zip(fields, loads(captured, 1), strict=True):
        constructor += [("load", 0, "L"), load, ("put_field", field)]
    constructor += [("load", 0, "L"), ("invoke", "special", Reference(ROOT, "<init>", "()V"))]
    body = assemble([*constructor, ("return", "V")], line=line)
    initializer = Method(made, "<init>", f"({''.join(captured)})V", PUBLIC, made=body)

    wanted, result = split(target.descriptor)
    owner = descriptor_of(target.owner)
    items: list[Item] = []
    if how == "new":
        items += [("new", Uninitialized(target.owner)), ("shuffle", 1, [0, 0])]
        result = owner
    elif how != "static":
        wanted = (owner, *wanted)
    items += [it for field in fields for it in (("load", 0, "L"), ("get_field", field))]
    erased, given = split(method.descriptor)
    exact, exact_result = split(method.owner)
    for load, of, to in zip(loads(erased, 1), exact, wanted[len(fields) :], strict=True):
        items += [load, *_adapted(OBJECT if is_reference(of) else of, of), *_adapted(of, to)]
    items.append(("invoke", "special" if how == "new" else how, target))
    items += [] if given == "V" else _adapted(result, exact_result)
    body = assemble([*items, ("return", given)], line=line)
    made.methods[method[1:]] = Method(made, *method[1:], PUBLIC, made=body)
    return ("create", initializer) if captured else ("singleton", made)


def _adapted(of: str, to: str) -> list[Item]:
    """The boxing, unboxing, widening or cast that makes one type of the other."""
    if of == to or (to == OBJECT and is_reference(of)):
        return []
    if is_reference(of) and is_reference(to):
        return [("cast", class_in(to))]
    if is_reference(to):
        box = BOX_CLASSES[of]
        return [("invoke", "static", Reference(box, "valueOf", f"({of})L{box};"))]
    if is_reference(of):
        plain = next((it for it, box in BOX_CLASSES.items() if box == class_in(of)), to)
        call = Reference(BOX_CLASSES[plain], f"{PRIMITIVES[plain]}Value", f"(){plain}")
        return [("cast", call.owner), ("invoke", "virtual", call), *_adapted(plain, to)]
    if to in "FD":
        return [("unknown", "a float or a double", 1 + is_wide(of), to)]
    return [("convert", "I", "J")] if to == "J" else []


def _record_text(name: str, fields: list[Reference]) -> Iterator[Item]:
    for field in fields:
        yield from (("load", 0, "L"), ("get_field", field))
    outline = f"{name}[{', '.join(f'{it.name}={_ARGUMENT}' for it in fields)}]"
    yield "concatenate", outline.split(_ARGUMENT), [it.descriptor for it in fields]
    yield "return", "L"


def _record_equals(cls: str, fields: list[Reference]) -> Iterator[Item]:
    yield from (
        ("load", 1, "L"),
        ("instance_of", cls),
        ("number", Int(0)),
        ("branch", "eq", "I", "no"),
    )
    for field in fields:
        yield from (
            ("load", 0, "L"),
            ("get_field", field),
            ("load", 1, "L"),
            ("cast", cls),
            ("get_field", field),
        )
        if is_reference(field.descriptor):
            yield "invoke", "static", Reference("java/util/Objects", "equals", f"({OBJECT * 2})Z")
            yield from (("number", Int(0)), ("branch", "eq", "I", "no"))
        else:
            yield "branch", "ne", "J" if is_wide(field.descriptor) else "I", "no"
    yield from (
        ("number", Int(1)),
        ("return", "I"),
        ("label", "no"),
        ("number", Int(0)),
        ("return", "I"),
    )


def _type_switch(classes: list[str]) -> Iterator[Item]:
    """Takes a value and the first case to try, and gives the index of the case that matches."""
    yield from (
        ("load", 0, "L"),
        ("null",),
        ("branch", "ne", "L", 0),
        ("number", Int(-1)),
        ("return", "I"),
    )
    for case, cls in enumerate(classes):
        yield from (
            ("label", case),
            ("load", 1, "I"),
            ("number", Int(case)),
            ("branch", "gt", "I", case + 1),
        )
        yield from (
            ("load", 0, "L"),
            ("instance_of", cls),
            ("number", Int(0)),
            ("branch", "eq", "I", case + 1),
        )
        yield from (("number", Int(case)), ("return", "I"))
    yield from (("label", len(classes)), ("number", Int(len(classes))), ("return", "I"))
