"""Reads the objects that a model's `setup` made, and sorts them into kinds."""

import re
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from enum import Enum, Flag, IntFlag
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from poolcheck.frontends.python.translator.enums import OPERATOR, check_enum
from poolcheck.frontends.python.translator.roles import collection_role
from poolcheck.frontends.python.translator.source import in_standard_library
from poolcheck.frontends.python.translator.values import (
    BoundMethod,
    Pack,
    Refusal,
    Static,
    Value,
    boolean,
    number,
)
from poolcheck.frontends.python.translator.values import pointer as pointer_to
from poolcheck.ir.ops import NULL, Const
from poolcheck.ir.types import LARGEST_INT, Kind, Ref, Scalar, Type
from poolcheck.language.containers import Deque, List, Set
from poolcheck.language.core import marked
from poolcheck.language.crowds import AnyNumber
from poolcheck.language.threads import Thread

CONTAINERS: dict[type, type] = {list: List, deque: Deque, set: Set}
MAX_OBJECTS = 2000


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name.strip("_")).lower()


def instance_attributes(thing: object) -> dict[str, Any]:
    slots = {
        name: getattr(thing, name)
        for cls in type(thing).__mro__
        for name, member in vars(cls).items()
        if isinstance(member, MemberDescriptorType) and hasattr(thing, name)
    }
    return slots | getattr(thing, "__dict__", {})


def is_record(cls: type) -> bool:
    """Whether the class is a NamedTuple that overrides none of a tuple's operators."""
    special = [
        name for name in vars(cls) if OPERATOR.fullmatch(name) or name in ("__bool__", "__len__")
    ]
    return cls.__bases__ == (tuple,) and hasattr(cls, "_fields") and not special


def is_object(thing: object) -> bool:
    """Whether the value becomes an object in the IR, rather than a number or a constant."""
    if type(thing) in CONTAINERS:
        return getattr(thing, "maxlen", None) is None
    if isinstance(thing, (type, Enum, ModuleType, BaseException, int, tuple, AnyNumber)):
        return False
    return not in_standard_library(type(thing))


def _objects_in(thing: object) -> Iterator[object]:
    if isinstance(thing, (tuple, frozenset)):
        for item in thing:
            yield from _objects_in(item)
    elif isinstance(thing, MethodType):
        yield from _objects_in(thing.__self__)
    elif is_object(thing):
        yield thing


def appearance(thing: object) -> str:
    """A sort key for a set's members that does not depend on their addresses."""
    plain = (it for it in instance_attributes(thing).values() if isinstance(it, (int, str, Enum)))
    return repr((type(thing).__name__, *plain, thing if isinstance(thing, (int, str)) else None))


def _outline(thing: object) -> Hashable:
    """The part of a value that is fixed during translation: its tuple structure, functions and
    classes. Objects can share a kind, and so their code, only if their attributes agree in this.
    """
    if isinstance(thing, tuple):
        return type(thing), *(item if isinstance(item, str) else _outline(item) for item in thing)
    if isinstance(thing, MethodType):
        return thing.__func__
    return thing if isinstance(thing, (FunctionType, type)) else None


class Heap:
    """The objects of the initial state, and the kinds of all objects, with their Python classes."""

    def __init__(self, model: object, threads: list[Thread]) -> None:
        self.kinds: list[Kind] = []
        self.classes: dict[Kind, type] = {}
        self.instances: dict[Kind, list[Any]] = {}
        self.enums: dict[Scalar, dict[int, Enum]] = {}
        self.flags: dict[Scalar, type[IntFlag]] = {}
        self._refs: dict[int, Ref] = {}
        self._kinds: dict[Hashable, Kind] = {}
        self._scalars: dict[type, Scalar] = {}
        self._labels: Counter[str] = Counter()
        self._adopt([(model, "model", "self")], [(each, "thread", "") for each in threads])
        self.root = self.ref(model)

    def ref(self, thing: object) -> Ref:
        return self._refs[id(thing)]

    def kind(self, key: Hashable, cls: type, name: str, parent: Kind | None = None) -> Kind:
        if key not in self._kinds:
            hidden = marked(cls, "primitive") and not issubclass(cls, Thread)
            kind = self._kinds[key] = Kind(len(self.kinds), name, parent=parent, primitive=hidden)
            kind.collection = collection_role(cls)
            self.kinds.append(kind)
            self.classes[kind] = cls
        return self._kinds[key]

    def lift(self, thing: object, name: str = "") -> Value:
        """Convert a Python value to the translator's `Value`."""
        if thing is None:
            return NULL
        if isinstance(thing, AnyNumber):
            raise Refusal(f"`{name}` is read, and is `any`", "Use it only in spawn_many.")
        if isinstance(thing, bool):
            return boolean(thing)
        if isinstance(thing, Enum) and not isinstance(thing, Flag):
            return self._member(thing)
        if type(thing) is int or isinstance(thing, IntFlag):
            if abs(thing) > LARGEST_INT:
                raise Refusal("this number is too large", "Keep numbers below 2**61 in magnitude.")
            return self._flags(thing) if isinstance(thing, IntFlag) else number(thing)
        if isinstance(thing, tuple) and (type(thing) is tuple or is_record(type(thing))):
            items = tuple(self.lift(item, name) for item in thing)
            return Pack(items, record=None if type(thing) is tuple else type(thing))
        if isinstance(thing, frozenset) and not thing:
            return Const(frozenset(), Type(is_set=True))
        if isinstance(thing, MethodType) and isinstance(thing.__func__, FunctionType):
            return BoundMethod(thing.__func__, self.lift(thing.__self__, name))
        if not is_object(thing):
            return Static(thing)
        if id(thing) not in self._refs:
            self._adopt([(thing, id(thing), name)])
        return pointer_to(self.ref(thing))

    def _flags(self, flags: IntFlag) -> Const:
        cls = type(flags)
        if cls not in self._scalars:
            check_enum(cls)
            self._scalars[cls] = Scalar(cls.__name__, flags=True)
            self.flags[self._scalars[cls]] = cls
        return Const(int(flags), Type(self._scalars[cls]))

    def _member(self, member: Enum) -> Const:
        cls = type(member)
        if cls not in self._scalars:
            check_enum(cls)
            numeric = issubclass(cls, int)
            members = {each.value if numeric else place: each for place, each in enumerate(cls)}
            names = {code: each.name for code, each in members.items()}
            self._scalars[cls] = Scalar(cls.__name__, names, numeric)
            self.enums[self._scalars[cls]] = members
        scalar = self._scalars[cls]
        for code, each in self.enums[scalar].items():
            if each is member:
                return Const(code, Type(scalar))
        raise Refusal(f"{member!r} is not declared in its Enum", "Name it in the class body.")

    def _adopt(self, *waves: list[tuple[object, Hashable, str]]) -> None:
        """Assign a kind and a slot to every object that is reachable from the given ones.

        Objects share a kind if they have the same class and are reached through the same fields.
        Each wave is a list of (object, path, name), and is finished before the next begins.
        """
        found: list[tuple[Ref, Ref | None]] = []
        queues: list[list[tuple[Any, Hashable, str, Ref | None]]] = [
            [(*row, None) for row in wave] for wave in (*waves, [])
        ]
        for pending in queues:
            for thing, path, name, holder in pending:
                if id(thing) in self._refs:
                    continue
                if len(self._refs) >= MAX_OBJECTS:
                    raise Refusal(
                        f"the model starts with more than {MAX_OBJECTS} objects",
                        "Check a smaller scenario: races show with two or three of each thing.",
                    )
                ref, parts = self._enter(thing, path, name)
                found.append((ref, holder))
                # A set's order varies between processes. Visit its members last, so that any other
                # reference to them decides their kind and slot.
                queue = queues[-1] if type(thing) is set else pending
                for part, value in parts:
                    queue += [(each, (ref.kind, part), part, ref) for each in _objects_in(value)]
        for ref, holder in found:
            ref.kind.holder = holder.kind if holder else None
            ref.kind.labels.append(self._label(ref, holder))

    def _enter(self, thing: Any, path: Hashable, name: str) -> tuple[Ref, list[tuple[str, Any]]]:
        cls = CONTAINERS.get(type(thing), type(thing))
        if type(thing) in CONTAINERS:
            items = sorted(thing, key=appearance) if type(thing) is set else thing
            parts, outline = [(name, item) for item in items], None
        else:
            parts = list(instance_attributes(thing).items())
            outline = tuple((part, _outline(value)) for part, value in parts)
        if isinstance(thing, Thread):
            path = (path, thing.daemon)
            name = getattr(thing._target, "__name__", "") or snake_case(cls.__name__)
        elif not marked(cls, "primitive") and name != "self":
            name = snake_case(cls.__name__)
        kind = self.kind((cls, path, outline), cls, name.strip("_"))
        peers = self.instances.setdefault(kind, [])
        self._refs[id(thing)] = ref = Ref(kind, len(peers))
        peers.append(thing)
        return ref, parts

    def _label(self, ref: Ref, holder: Ref | None) -> str:
        kind = ref.kind
        given = _given_name(self.instances[kind][ref.slot]) if not kind.is_root else None
        label = given or kind.name
        if given and ref.slot == 0:
            kind.name = re.sub(r"-\d+$", "", given)
        elif not given and kind.primitive and holder and not holder.kind.is_root:
            label = f"{holder.kind.labels[holder.slot]}.{label}"
        self._labels[label] += 1
        alike = sum(_given_name(peer) == given for peer in self.instances[kind])
        crowd = alike > 1 and "." not in label
        return f"{label}-{self._labels[label]}" if crowd or self._labels[label] > 1 else label


def _given_name(thing: object) -> str | None:
    name = instance_attributes(thing).get("name")
    return name if isinstance(name, str) else None
