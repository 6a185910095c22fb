"""Sends each instruction that can touch shared state through `poolcheck.Hook`.

It errs on the side of too many: the hook sees the objects, and decides which are operations.
"""

from dataclasses import replace
from typing import NamedTuple

from poolcheck.errors import UsageError
from poolcheck.jvm import bytecode
from poolcheck.jvm.bytecode import OBJECT, Code, forwarding_code, types_in
from poolcheck.jvm.classfile import (
    HANDLE,
    PRIVATE,
    STATIC,
    SYNCHRONIZED,
    SYNTHETIC,
    ClassFile,
    Member,
    Reference,
)

_KINDS = {
    bytecode.GETSTATIC: "static read",
    bytecode.PUTSTATIC: "static write",
    bytecode.GETFIELD: "read",
    bytecode.PUTFIELD: "write",
    bytecode.INVOKEVIRTUAL: "call",
    bytecode.INVOKEINTERFACE: "call",
    bytecode.INVOKESPECIAL: "super call",
    bytecode.INVOKESTATIC: "static call",
    bytecode.MONITORENTER: "enter",
    bytecode.MONITOREXIT: "exit",
}
_SHARING = ("java/util/", "java/lang/Thread", "java/lang/Iterable", "jdk/internal/vm/")
_NOT_SHARING = (
    "java/util/function/",
    "java/util/Objects",
    "java/util/logging/",
    "java/util/stream/",
)
_STATIC_SHARING = ("java/lang/Thread", "java/util/concurrent/locks/LockSupport")
_UNSEEN = ("java/lang/invoke/VarHandle", "sun/misc/Unsafe", "jdk/internal/misc/Unsafe")


class Site(NamedTuple):
    kind: str
    target: Reference
    within: str
    method: str
    file: str
    line: int


def instrument(classes: dict[str, ClassFile]) -> list[Site]:
    """Changes the classes in place."""
    sites: list[Site] = []
    finder = _Finder(classes)
    for owner in classes.values():
        finder.refuse_method_references(owner)
        for method in list(owner.methods):
            if "Code" in method.attributes and method.name != "<clinit>":
                _instrument_method(owner, method, finder, sites)
    return sites


def _instrument_method(
    owner: ClassFile, method: Member, finder: "_Finder", sites: list[Site]
) -> None:
    code, calls = Code(owner, method.attributes["Code"]), {}
    file = owner.text_at(int.from_bytes(owner.attributes["SourceFile"]))

    def forward(kind: str, target: Reference, place: int, types: list[str]) -> bytes:
        sites.append(Site(kind, target, owner.name, method.name, file, code.line_at(place)))
        return forwarding_code(owner, len(sites) - 1, types[:-1], types[-1])

    for span in code.instructions():
        if kind := _KINDS.get(code.bytes[span.start]):
            target = Reference("java/lang/Object", kind, "()V")
            if len(span) > 1:
                target = owner.reference_at(int.from_bytes(code.bytes[span.start + 1 :][:2]))
            if target.owner in _UNSEEN:
                raise _unseen(f"{file}:{code.line_at(span.start)}", target, "a volatile or atomic")
            # While a constructor runs, no other thread can see the object.
            if finder.is_site(kind, target) and (method.name, target.owner) != (
                "<init>",
                owner.name,
            ):
                types = [OBJECT] * ("static" not in kind) + _operand_types(kind, target)
                name, descriptor = f"poolcheck${len(sites)}", f"({''.join(types[:-1])}){types[-1]}"
                attributes = {"Code": forward(kind, target, span.start, types)}
                owner.methods.append(
                    Member(PRIVATE | STATIC | SYNTHETIC, name, descriptor, attributes)
                )
                calls[span.start] = owner.method(owner.name, name, descriptor)
    method.attributes["Code"] = code.with_calls(calls)
    if method.flags & SYNCHRONIZED:
        method.flags &= ~SYNCHRONIZED
        body = replace(method, flags=method.flags & STATIC | PRIVATE, name=f"{method.name}$locked")
        owner.methods.append(body)
        target, static = Reference(owner.name, body.name, body.descriptor), method.flags & STATIC
        types = [OBJECT] * (not static) + types_in(method.descriptor)
        kind = "static synchronized" if static else "synchronized"
        method.attributes = {"Code": forward(kind, target, 0, types)}


def _operand_types(kind: str, target: Reference) -> list[str]:
    return types_in(target.descriptor) + ["V"] * kind.endswith("write")


class _Finder:
    def __init__(self, classes: dict[str, ClassFile]) -> None:
        self._classes = classes

    def is_site(self, kind: str, target: Reference) -> bool:
        if kind.endswith(("read", "write")):
            return target.owner in self._classes
        if kind in ("enter", "exit") or target.name in ("wait", "notify", "notifyAll"):
            return True
        owner = self._declarer(target)
        if owner in self._classes or target.name in ("<init>", "run", "currentThread"):
            return False
        if kind == "static call":
            return owner in _STATIC_SHARING
        return owner.startswith(_SHARING) and not owner.startswith(_NOT_SHARING)

    def refuse_method_references(self, owner: ClassFile) -> None:
        for constant in owner.constants:
            if constant and constant[0] == HANDLE and constant[1] > 4:
                target = owner.reference_at(constant[2])
                if self.is_site("call", target):
                    raise _unseen(owner.name.replace("/", "."), target, "a lambda that calls it")

    def _declarer(self, target: Reference) -> str:
        """The class that has the method or, if it is not one of ours, the first one above them."""
        name = target.owner
        while name in self._classes:
            if any((it.name, it.descriptor) == target[1:] for it in self._classes[name].methods):
                break
            name = self._classes[name].parent
        return name


def _unseen(place: str, target: Reference, instead: str) -> UsageError:
    name = f"{target.owner.rpartition('/')[2]}::{target.name}"
    return UsageError(f"{place}: this use of {name} cannot be paused\n  Use {instead}.")
