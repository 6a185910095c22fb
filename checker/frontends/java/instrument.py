"""Rewrites each bytecode instruction that can touch shared state into a call of `Hook.at`.

It rewrites more than it must. Only at run time, when the objects are known, can `Hook.java` decide
which instructions are operations to compare with the model.
"""

from dataclasses import replace
from typing import NamedTuple

from poolcheck.errors import UsageError
from poolcheck.frontends.jvm import bytecode
from poolcheck.frontends.jvm.bytecode import Code, forwarding_code
from poolcheck.frontends.jvm.classfile import (
    HANDLE,
    INTERFACE,
    PRIVATE,
    STATIC,
    SYNCHRONIZED,
    SYNTHETIC,
    ClassFile,
    Member,
    Reference,
)
from poolcheck.frontends.jvm.descriptors import OBJECT, types_in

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
    **dict.fromkeys(bytecode.ARRAY_LOADS, "load"),
    **dict.fromkeys(bytecode.ARRAY_STORES, "store"),
}
_SHARING = (
    "java/util/",
    "java/lang/Thread",
    "java/lang/Iterable",
    "java/lang/StringBu",
    "java/nio/ByteBuffer",
    "jdk/internal/vm/",
)
_NOT_SHARING = (
    "java/util/function/",
    "java/util/Objects",
    "java/util/logging/",
    "java/util/stream/",
)
_STATIC_SHARING = ("java/lang/Thread", "java/util/concurrent/locks/LockSupport")
_ALSO = {
    ("java/lang/System", "arraycopy"),
    ("java/lang/System", "exit"),
    ("java/lang/Runtime", "exit"),
    ("java/lang/Runtime", "halt"),
}
_CONTAINERS = tuple(f"Ljava/util/{it};" for it in ("Collection", "List", "Set", "Map"))
_UNSEEN = ("java/lang/invoke/VarHandle", "sun/misc/Unsafe", "jdk/internal/misc/Unsafe")
_ROOT = "java/lang/Object"
_REFERENCE_TO_STATIC = 6
_REFLECTION = ("java/lang/reflect/Field", "java/lang/reflect/Method")


class Site(NamedTuple):
    kind: str
    target: Reference
    within: str
    method: str
    file: str
    line: int


def instrument(classes: dict[str, ClassFile]) -> list[Site]:
    """Rewrite the classes in place.

    Returns the sites, whose indexes the new code passes to Java.
    """
    sites: list[Site] = []
    finder = _Finder(classes)
    for owner in classes.values():
        finder.refuse_method_references(owner)
        # Remove finalizers: the garbage collector would run them on pools left from earlier runs.
        owner.methods = [it for it in owner.methods if it.name + it.descriptor != "finalize()V"]
        for method in list(owner.methods):
            if "Code" in method.attributes and method.name != "<clinit>":
                _instrument_method(owner, method, finder, sites)
    return sites


def _instrument_method(
    owner: ClassFile, method: Member, finder: "_Finder", sites: list[Site]
) -> None:
    code, calls, kept = Code(owner, method.attributes["Code"]), {}, set()
    file = owner.source_file

    def forward(kind: str, target: Reference, place: int, types: list[str]) -> bytes:
        sites.append(Site(kind, target, owner.name, method.name, file, code.line_at(place)))
        return forwarding_code(owner, len(sites) - 1, types[:-1], types[-1])

    for span in code.instructions():
        if not (kind := _KINDS.get(code.bytes[span.start])):
            continue
        target = _target(owner, kind, code.bytes[span.start : span.stop])
        if target.owner in _UNSEEN or (
            target.owner in _REFLECTION
            and target.name in ("set", "setInt", "setLong", "setBoolean", "invoke")
        ):
            place = f"{file}:{code.line_at(span.start)}"
            raise _unseen(place, target, "a volatile field or an atomic")
        if _copies(target):
            # The hook cannot call a constructor on the code's behalf. So the call stays, and the
            # hook only receives the collection that is about to be copied.
            kind, types = "copy", [OBJECT, OBJECT]
            kept.add(span.start)
        elif finder.is_site(kind, target):
            types = [OBJECT] * ("static" not in kind) + _operand_types(kind, target)
        else:
            continue
        name, descriptor = f"poolcheck${len(sites)}", f"({''.join(types[:-1])}){types[-1]}"
        attributes = {"Code": forward(kind, target, span.start, types)}
        owner.methods.append(Member(PRIVATE | STATIC | SYNTHETIC, name, descriptor, attributes))
        calls[span.start] = owner.method(owner.name, name, descriptor)
    method.attributes["Code"] = code.with_calls(calls, kept)
    if method.flags & SYNCHRONIZED:
        method.flags &= ~SYNCHRONIZED
        body = replace(method, flags=method.flags & STATIC | PRIVATE, name=f"{method.name}$locked")
        owner.methods.append(body)
        target, static = Reference(owner.name, body.name, body.descriptor), method.flags & STATIC
        types = [OBJECT] * (not static) + types_in(method.descriptor)
        kind = "static synchronized" if static else "synchronized"
        method.attributes = {"Code": forward(kind, target, 0, types)}


def _target(owner: ClassFile, kind: str, instruction: bytes) -> Reference:
    if len(instruction) > 1:
        return owner.reference_at(int.from_bytes(instruction[1:3]))
    descriptor = "()V"
    if kind == "load":
        descriptor = f"(I){bytecode.ELEMENTS[bytecode.ARRAY_LOADS.index(instruction[0])]}"
    elif kind == "store":
        descriptor = f"(I{bytecode.ELEMENTS[bytecode.ARRAY_STORES.index(instruction[0])]})V"
    return Reference(_ROOT, kind, descriptor)


def _copies(target: Reference) -> bool:
    if target.name != "<init>" or not target.owner.startswith("java/util/"):
        return False
    return target.descriptor.removesuffix(")V").endswith(_CONTAINERS)


def _operand_types(kind: str, target: Reference) -> list[str]:
    return types_in(target.descriptor) + ["V"] * kind.endswith("write")


class _Finder:
    def __init__(self, classes: dict[str, ClassFile]) -> None:
        self._classes = classes

    def is_site(self, kind: str, target: Reference) -> bool:
        if kind.endswith(("read", "write")):
            holder = self._classes.get(target.owner)
            return holder is not None and holder.parent != "java/lang/Record"
        if not kind.endswith("call") or target.name in ("wait", "notify", "notifyAll"):
            return True
        owner = self._declarer(target)
        if owner in self._classes or target.name in ("<init>", "run", "currentThread"):
            return False
        # A call through one of the class's own interfaces may still end up in the JDK's code.
        declared = self._classes.get(target.owner)
        if target[:2] in _ALSO or (declared and declared.flags & INTERFACE):
            return True
        shares = owner.startswith(_SHARING) and not owner.startswith(_NOT_SHARING)
        if kind == "static call" and owner not in _STATIC_SHARING:
            parameters = types_in(target.descriptor)[:-1]
            return shares and any(it[0] == "[" or it in _CONTAINERS for it in parameters)
        return shares

    def refuse_method_references(self, owner: ClassFile) -> None:
        for constant in owner.constants:
            if constant and constant[0] == HANDLE and constant[1] > 4:
                target = owner.reference_at(constant[2])
                kind = "static call" if constant[1] == _REFERENCE_TO_STATIC else "call"
                is_own = target.owner in self._classes and self._declarer(target) == _ROOT
                if self.is_site(kind, target) and not is_own:
                    raise _unseen(owner.name.replace("/", "."), target, "a lambda that calls it")

    def _declarer(self, target: Reference) -> str:
        """The instrumented class that implements the method, or else the first uninstrumented
        superclass.
        """
        name = target.owner
        while name in self._classes:
            bodies = (it for it in self._classes[name].methods if "Code" in it.attributes)
            if any((it.name, it.descriptor) == target[1:] for it in bodies):
                break
            name = self._classes[name].parent
        return name


def _unseen(place: str, target: Reference, instead: str) -> UsageError:
    name = f"{target.owner.rpartition('/')[2]}::{target.name}"
    return UsageError(f"{place}: this use of {name} cannot be paused\n  Use {instead}.")
