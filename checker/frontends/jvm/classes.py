"""Loads classes, and gives each the Python class that its objects have."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from poolcheck.frontends.jvm import classfile
from poolcheck.frontends.jvm.body import Body
from poolcheck.frontends.jvm.classfile import ClassFile, Member
from poolcheck.frontends.jvm.classpath import ClassPath, SourceText, parsed
from poolcheck.frontends.jvm.descriptors import (
    OBJECT,
    STRING,
    class_in,
    descriptor_of,
    is_reference,
    signature,
    simple_name,
)
from poolcheck.frontends.translator.heap import GUEST_PREFIX
from poolcheck.ir.position import Position
from poolcheck.language.core import mark
from poolcheck.language.intrinsics import Foreign
from poolcheck.language.jdk.declarations import CLASSES, FUNCTIONS, StandIn, methods_of
from poolcheck.language.jdk.objects import (
    JavaArray,
    JavaObject,
    LooseKey,
    OwnEquality,
    Text,
    UnfitKey,
)

ROOT = "java/lang/Object"
_JDK = ("java/", "javax/", "jdk/", "sun/", "poolcheck/")


class Unsupported(Exception):
    """Something cannot be checked. That is an error only if a run gets there."""

    def __init__(self, cause: str, repair: str = "docs/java.md lists what can be checked.") -> None:
        self.cause, self.repair = cause, repair


@dataclass(eq=False)
class JavaField(Foreign):
    owner: JavaType
    name: str
    descriptor: str
    flags: int
    constant: int = 0
    """The index of its value in the constant pool, if it has one."""

    @cached_property
    def attribute(self) -> str:
        """Its name in Python, which differs from that of a field that it hides."""
        hidden = sum(self.name in each.fields for each in self.owner.lineage[1:])
        return GUEST_PREFIX + self.name + "'" * hidden

    def has(self, flag: int) -> bool:
        return bool(self.flags & flag)


@dataclass(eq=False)
class Method(Foreign):
    owner: JavaType
    name: str
    descriptor: str
    flags: int
    member: Member | None = None
    made: Body | None = None
    """The code of a method that is in no class file, such as a lambda's."""

    def has(self, flag: int) -> bool:
        return bool(self.flags & flag)

    @cached_property
    def body(self) -> Body:
        return self.made or self.owner.loader.decode(self)

    @cached_property
    def shown(self) -> str:
        if self.name.startswith("lambda$"):
            return f"a lambda in {self.name.split('$')[1]}"
        return self.owner.simple_name if self.name.startswith("<") else self.name

    def position(self, line: int) -> Position:
        file, lines = self.owner.source
        return Position(file, line, self.shown, "".join(lines[line - 1 : line]))

    def __str__(self) -> str:
        return f"{self.owner.simple_name}.{signature(self.name, self.descriptor)}"


class JavaType(Foreign):
    """A class, an interface or an array type."""

    def __init__(self, loader: Loader, name: str, parent: str, interfaces: list[str]) -> None:
        self.loader, self.name, self._parent, self._interfaces = loader, name, parent, interfaces
        self.simple_name = simple_name(descriptor_of(name))
        self.label = self.simple_name[:1].lower() + self.simple_name[1:]
        """What traces call its objects."""
        self.is_jdk = name.startswith(_JDK)
        self.file: ClassFile | None = None
        self.host = self
        """The class in whose source its code is."""
        self.stand_in: type[JavaObject] | None = None
        self.fields: dict[str, JavaField] = {}
        self.methods: dict[tuple[str, str], Method] = {}

    @cached_property
    def lineage(self) -> list[JavaType]:
        """Itself and its superclasses."""
        return [self, *(self.loader.named(self._parent).lineage if self._parent else ())]

    @cached_property
    def supertypes(self) -> dict[str, JavaType]:
        found = {each.name: each for each in self.lineage}
        for above in [*map(self.loader.named, self._interfaces), *self.lineage[1:2]]:
            found |= above.supertypes
        return found

    def is_a(self, name: str) -> bool:
        if (
            self.name[0] == name[0] == "["
            and is_reference(self.name[1:])
            and is_reference(name[1:])
        ):
            return self.loader.named(class_in(self.name[1:])).is_a(class_in(name[1:]))
        return name in self.supertypes

    @cached_property
    def source(self) -> SourceText:
        file = self.host.file
        return self.loader.path.source_of(file) if file else SourceText("", [])

    @cached_property
    def is_from_source(self) -> bool:
        return self.host.name in self.loader.path.compiled.classes

    @cached_property
    def stand_in_methods(self) -> dict[str, StandIn]:
        above = object if self.name == ROOT else JavaObject
        own = methods_of(self.stand_in, above=above) if self.stand_in else {}
        return own if self.is_from_source else own | FUNCTIONS.get(self.name, {})

    def field(self, name: str) -> JavaField:
        for each in self.supertypes.values():
            if name in each.fields:
                return each.fields[name]
        raise Unsupported(f"{self.simple_name} has no field {name}", "Check --classpath.")

    def instance_fields(self) -> Iterator[JavaField]:
        for each in self.lineage:
            if each.stand_in:
                return
            yield from (it for it in each.fields.values() if not it.has(classfile.STATIC))

    @cached_property
    def python_class(self) -> Any:
        bases: tuple[type, ...] = (self.stand_in or self.lineage[1].python_class,)
        if self._overrides("equals(Object)") and not issubclass(bases[0], OwnEquality):
            bases = (OwnEquality if self._overrides("hashCode()") else UnfitKey, *bases)
        if self._overrides("hashCode()") and not issubclass(bases[-1], (LooseKey, Text)):
            bases = bases if self._has_steady_hash() else (LooseKey, *bases)
        bases += (AssertionError,) if self.name == "java/lang/AssertionError" else ()
        own = (it for it in self.lineage if not it.is_jdk)
        has_own = any(("toString", f"(){STRING}") in it.methods for it in own)
        members = {"java_type": self, "_label": self.label, "has_own_to_string": has_own}
        cls = type(self.simple_name, bases, members)
        self._refuse_overriding()
        return mark(cls, "primitive") if self.stand_in else cls

    def _overrides(self, method: str) -> bool:
        below = (it for it in self.lineage if it.name not in (ROOT, "java/lang/Enum"))
        return any(signature(*key) == method for each in below for key in each.methods)

    def _has_steady_hash(self, within: tuple[JavaType, ...] = ()) -> bool:
        """Whether `hashCode` plainly depends only on final values that `equals` compares."""
        if self.is_jdk:
            return not (self.is_a("java/util/Collection") or self.is_a("java/util/Map"))
        hashed, compared = (
            next(it.methods[key] for it in self.lineage if key in it.methods).body.ops
            if any(key in it.methods for it in self.lineage if not it.is_jdk)
            else []
            for key in (("hashCode", "()I"), ("equals", f"({OBJECT})Z"))
        )
        if self.is_a("java/lang/Record") and any(op.name == "unknown" for op in hashed):
            fields = list(self.instance_fields())
        else:
            names = {op.arguments[0].name for op in hashed if op.name == "get_field"}
            called = [op.arguments[1].owner for op in hashed if op.name == "invoke"]
            if (
                not names <= {op.arguments[0].name for op in compared if op.name == "get_field"}
                or any(op.name == "get_static" for op in hashed)
                or not all(it.startswith(_JDK) or self._is_enum(it) for it in called)
            ):
                return False
            fields = [it for it in self.instance_fields() if it.name in names]
        within = (*within, self)
        return all(
            it.has(classfile.FINAL) and self._is_value(it.descriptor, within) for it in fields
        )

    def _is_value(self, descriptor: str, within: tuple[JavaType, ...]) -> bool:
        """False if its hash code may change. `within` has the classes that are being judged."""
        if descriptor[0] != "L":
            return descriptor[0] != "["
        of = self.loader.named(class_in(descriptor))
        if of in within or self._is_enum(of.name):
            return True
        is_final = of.file is not None and bool(of.file.flags & classfile.FINAL)
        # Any other can hold an object of a subclass, with a hash code of its own.
        return is_final and (not of._overrides("hashCode()") or of._has_steady_hash(within))

    def _is_enum(self, name: str) -> bool:
        return self.loader.named(name).is_a("java/lang/Enum")

    def _refuse_overriding(self) -> None:
        base = next(each for each in self.lineage if each.stand_in)
        if base.stand_in and not base.stand_in.may_be_overridden and not self.is_jdk:
            for key, method in self.methods.items():
                is_inherited = any(key in each.methods for each in base.supertypes.values())
                if is_inherited and method.name not in ("<init>", "<clinit>", "toString"):
                    raise Unsupported(f"{method} overrides a method of {base.simple_name}")


class Loader:
    def __init__(self, path: ClassPath, decode: Callable[[Method], Body]) -> None:
        self.path, self.decode = path, decode
        self._types: dict[str | type, JavaType] = {}

    def named(self, name: str) -> JavaType:
        """`name` is as in `java/lang/Thread$State` or `[I`."""
        if name not in self._types:
            self._types[name] = self._array(name) if name[0] == "[" else self._read(name)
        return self._types[name]

    def type_of(self, cls: type) -> JavaType:
        """The type of the objects of a Python class."""
        if isinstance(found := vars(cls).get("java_type"), JavaType):
            return found
        if not issubclass(cls, JavaObject):
            raise Unsupported(f"Java code is given a {cls.__name__}, which is no Java object")
        if cls not in self._types:
            parent, *interfaces = (it.replace(".", "/") for it in (cls.extends, *cls.implements))
            made = JavaType(self, f"poolcheck/{cls.__name__}", parent, interfaces)
            made.stand_in, made.python_class, self._types[cls] = cls, cls, made
        return self._types[cls]

    def _array(self, name: str) -> JavaType:
        made = JavaType(self, name, ROOT, ["java/lang/Cloneable", "java/io/Serializable"])
        made.stand_in, made.label, made.is_jdk = JavaArray, "array", True
        return made

    def _read(self, name: str) -> JavaType:
        own = self.path.own(name)
        if (data := own or self.path.of_jdk(name)) is None:
            cause = f"the class {name.replace('/', '.')} is not found"
            raise Unsupported(cause, "Name its jar or folder with --classpath.")
        file = parsed(data, f"{name}.class")
        made = JavaType(self, name, file.parent, file.interfaces)
        # A user's own version of one of the JDK's classes is what they want checked.
        stand_in: Any = None if own else CLASSES.get(name)
        made.file, made.stand_in = file, stand_in
        for it in file.fields:
            constant = int.from_bytes(it.attributes.get("ConstantValue", b""))
            made.fields[it.name] = JavaField(made, it.name, it.descriptor, it.flags, constant)
        for it in file.methods:
            made.methods[it.name, it.descriptor] = Method(
                made, it.name, it.descriptor, it.flags, it
            )
        return made
