"""Reads the objects that a model's `setup` made, and sorts them into kinds."""

import math
import re
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, IntFlag
from functools import partial
from itertools import count
from types import (
    BuiltinMethodType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
)
from typing import Any, ClassVar

from poolcheck.frontends.translator.enums import OPERATOR, check_enum
from poolcheck.frontends.translator.roles import collection_role
from poolcheck.frontends.translator.source import in_standard_library
from poolcheck.frontends.translator.stand_ins import CONTAINERS, converted
from poolcheck.frontends.translator.values import (
    BoundMethod,
    Pack,
    Refusal,
    Static,
    Value,
    boolean,
    describe,
    escaped,
    keywords_of,
    leaves,
    number,
    shape,
    template_of,
)
from poolcheck.frontends.translator.values import pointer as pointer_to
from poolcheck.ir.instants import INFINITY, SECOND
from poolcheck.ir.ops import NULL, Const, Var
from poolcheck.ir.types import FLOAT, LARGEST_INT, CollectionRole, Field, Kind, Ref, Scalar, Type
from poolcheck.language.core import marked
from poolcheck.language.crowds import AnyNumber
from poolcheck.language.intrinsics import Foreign, Keywords, Typed
from poolcheck.language.standard.functions import Variable
from poolcheck.language.standard.sets import Set, ValueSet
from poolcheck.language.threads import Thread

MAX_OBJECTS = 2000
GUEST_PREFIX = "."
"""Begins the attributes that hold a `Guest`'s fields, so that they clash with no Python name."""


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name.strip("_")).lower()


def label_of(cls: type) -> str:
    """What traces call an object of the class, when it has no better name."""
    return vars(cls).get("_label") or snake_case(cls.__name__)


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
        return True
    if isinstance(thing, BaseException):
        return has_own_constructor(type(thing))
    if isinstance(thing, (type, Enum, ModuleType, int, float, str, tuple, AnyNumber, Foreign)):
        return False
    return not in_standard_library(type(thing))


def has_own_constructor(exception: Any) -> bool:
    """If so its instances are objects. Otherwise they are only a class and some arguments."""
    return isinstance(exception.__init__, FunctionType) and not in_standard_library(
        exception.__init__
    )


def compares_by_identity(cls: Any) -> bool:
    return cls.__eq__ is object.__eq__


def _parts_of_value(thing: object) -> Sequence[object] | None:
    """None unless it is a value with parts, such as a tuple."""
    if isinstance(thing, partial):
        return thing.func, *thing.args, *thing.keywords.values()
    if isinstance(thing, MethodType):
        return (thing.__self__,)
    if isinstance(thing, BuiltinMethodType) and not isinstance(thing.__self__, ModuleType):
        return (thing.__self__,)
    return thing if isinstance(thing, tuple) else None


def items_of(container: Any) -> list[Any]:
    """A mapping's keys, or another container's items, in an order that is the same in every run."""
    return sorted(container, key=appearance) if type(container) is set else list(container)


def _to_fixed_point(value: float) -> Const:
    if math.isinf(value):
        return Const(INFINITY if value > 0 else -INFINITY, FLOAT)
    if math.isnan(value) or abs(value) * SECOND > INFINITY / 4:
        raise Refusal(f"the float {value} is out of range", "Use math.inf for no limit.")
    clocks = (time.monotonic(), time.time(), time.perf_counter())
    is_uneven = (10 < value < 1e9 and round(value, 6) != value) or value > 1.7e9
    if is_uneven and any(abs(value - it) < min(it / 2, 1e5) for it in clocks):
        raise Refusal(
            "the real clock was read, before the model's began",
            "Call time.monotonic() in setup, or later.",
        )
    units = round(value * SECOND)
    return Const(units if units or not value else int(math.copysign(1, value)), FLOAT)


@dataclass(frozen=True)
class Box:
    """What the objects of a kind wrap. See `boxes`."""

    FIELD: ClassVar = "_part"
    example: Value
    parts: list[Const | Field]
    """Where each leaf of the value is."""

    @property
    def sort(self) -> Hashable:
        """Equal for boxes whose contents can share a variable."""
        return shape(self.example), *(leaf.type.scalar for leaf in leaves(self.example))


def appearance(thing: object) -> str:
    """A sort key for a set's members that does not depend on their addresses."""
    plain = (it for it in instance_attributes(thing).values() if isinstance(it, (int, str, Enum)))
    own = thing if isinstance(thing, (int, float, str)) else None
    items = map(appearance, thing) if isinstance(thing, tuple) else ()
    return repr((type(thing).__name__, *plain, own, *items))


def _outline(thing: object) -> Hashable:
    """The part of a value that is fixed during translation: its tuple structure, functions and
    classes. Objects can share a kind, and so their code, only if their attributes agree in this.
    """
    if isinstance(thing, tuple):
        return type(thing), *(item if isinstance(item, str) else _outline(item) for item in thing)
    if isinstance(thing, MethodType):
        return thing.__func__
    if isinstance(thing, partial):
        return _outline(thing.func), _outline(thing.args), *thing.keywords
    return thing if isinstance(thing, (FunctionType, type)) else None


class Heap:
    """The objects of the initial state, and the kinds of all objects, with their Python classes."""

    def __init__(self, model: object, threads: list[Thread]) -> None:
        self.kinds: list[Kind] = []
        self.classes: dict[Kind, type] = {}
        self.instances: dict[Kind, list[Any]] = {}
        self.enums: dict[Scalar, dict[int, Enum]] = {}
        self.flags: dict[Scalar, type[IntFlag]] = {}
        self.boxes: dict[Kind, Box] = {}
        self._stand_ins: dict[int, tuple[object, Any]] = {}
        self._refs: dict[int, Ref] = {}
        self._kinds: dict[Hashable, Kind] = {}
        self._scalars: dict[type, Scalar] = {}
        self._labels: Counter[str] = Counter()
        self._adopt([(model, "model", "self")], [(each, "thread", "") for each in threads])
        self.root = self.ref(model)

    def ref(self, thing: object) -> Ref:
        return self._refs[id(thing)]

    def box_kind(self, key: Hashable, example: Value, fixed: list[Const | None]) -> Kind:
        """The kind of the boxes for such values. Leaves that are not `fixed` get a field."""
        if key not in self._kinds:
            is_scalar = isinstance(example, (Var, Const))
            kind = self.kind(key, Box, describe(example).removeprefix("a ").strip("`"))
            kind.primitive, numbers = True, count()
            parts = [it or Field(kind, Box.FIELD, part=next(numbers)) for it in fixed]
            places = (
                f"{{{it.part}}}" if isinstance(it, Field) else escaped(_in_words(it))
                for it in parts
            )
            kind.template = "{0}" if is_scalar and not fixed[0] else template_of(example, places)
            self.boxes[kind] = Box(example, parts)
        return self._kinds[key]

    def constant_box(self, value: Value) -> Const:
        """The one box for a value whose leaves are all constants."""
        given = [leaf for leaf in leaves(value) if isinstance(leaf, Const)]
        moving = [it for it in given if it.type.instant(it.value)]
        fixed = [None if leaf in moving else leaf for leaf in given]
        kind = self.box_kind((Box, "constant", shape(value), *given), value, fixed)
        if kind.dynamic:
            kind.labels.append(str(kind.template).format(*map(_in_words, moving)))
            fields = [part for part in self.boxes[kind].parts if isinstance(part, Field)]
            for field, leaf in zip(fields, moving, strict=True):
                field.type, field.initial[0, 0] = leaf.type, leaf.value
        return pointer_to(Ref(kind, 0))

    def shared_variable(self, key: object, name: str, value: object) -> Value:
        """The object that stands for a variable of a closure, or for a global one."""
        _, variable = self._stand_ins.setdefault(id(key), (key, Variable(value)))
        return self.lift(variable, name)

    def keep_values_in(self, kind: Kind) -> None:
        """Turn sets that could hold only plain objects into ones that can hold anything."""
        self.classes[kind], kind.collection = ValueSet, CollectionRole.VALUE_SET

    def _ours(self, thing: Any) -> Any:
        if id(thing) not in self._stand_ins and (made := converted(thing, self._ours)) is not thing:
            self._stand_ins[id(thing)] = thing, made
        return self._stand_ins.get(id(thing), (thing, thing))[1]

    def _objects_in(self, thing: object) -> Iterator[object]:
        if (parts := _parts_of_value(thing)) is not None:
            for part in parts:
                yield from self._objects_in(part)
        elif not isinstance(thing, (int, str, NoneType)) and is_object(ours := self._ours(thing)):
            yield ours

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
        if isinstance(thing, Typed):
            return Const(int(thing), thing.type)
        if isinstance(thing, Enum) and not isinstance(thing, Flag):
            return self._member(thing)
        if type(thing) is int or isinstance(thing, IntFlag):
            if abs(thing) > LARGEST_INT:
                raise Refusal("this number is too large", "Keep numbers below 2**61 in magnitude.")
            return self._flags(thing) if isinstance(thing, IntFlag) else number(thing)
        if type(thing) is float:
            return _to_fixed_point(thing)
        if isinstance(thing, Keywords):
            return keywords_of({key: self.lift(value, key) for key, value in thing})
        if isinstance(thing, range):
            return Pack(tuple(map(self.lift, (thing.start, thing.stop, thing.step))), "range")
        if isinstance(thing, partial):
            parts = (thing.func, thing.args, Keywords(thing.keywords.items()))
            return Pack(tuple(self.lift(part, name) for part in parts), "partial")
        if isinstance(thing, BaseException) and not is_object(thing):
            return Pack(tuple(self.lift(it, name) for it in thing.args), "exception", type(thing))
        if isinstance(thing, tuple) and (type(thing) is tuple or is_record(type(thing))):
            items = tuple(self.lift(item, name) for item in thing)
            return Pack(items, record=None if type(thing) is tuple else type(thing))
        if isinstance(thing, frozenset) and not thing:
            return Const(frozenset(), Type(is_set=True))
        if isinstance(thing, (MethodType, BuiltinMethodType)):
            owner = self._ours(thing.__self__)
            if owner is not thing.__self__ or type(owner) in CONTAINERS:
                receiver = self.lift(owner, name)
                method = getattr(self.classes[self.ref(owner).kind], thing.__name__, None)
                return (
                    BoundMethod(method, receiver)
                    if isinstance(method, FunctionType)
                    else Static(thing)
                )
        if isinstance(thing, MethodType) and isinstance(thing.__func__, FunctionType):
            return BoundMethod(thing.__func__, self.lift(thing.__self__, name))
        if not isinstance(thing, (str, type, FunctionType, ModuleType)):
            thing = self._ours(thing)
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
                    queue += [
                        (each, (ref.kind, part), part, ref) for each in self._objects_in(value)
                    ]
        for ref, holder in found:
            ref.kind.holder = holder.kind if holder else None
            ref.kind.labels.append(self._label(ref, holder))
            if holder and ref.kind.primitive:
                self._show_as_item(ref, holder)

    def _show_as_item(self, ref: Ref, holder: Ref) -> None:
        """A nameless object in a list or a dict is shown as in the source, such as `taken[1]`."""
        thing, within = (self.instances[it.kind][it.slot] for it in (ref, holder))
        if type(within) in CONTAINERS and not (_given_name(thing) or isinstance(thing, Thread)):
            items = within.items() if isinstance(within, dict) else enumerate(within)
            key = next((key for key, each in items if each is thing), None)
            if isinstance(key, (int, str)) and not isinstance(within, set):
                owner = holder.kind.shown_labels.get(holder.slot) or holder.kind.labels[holder.slot]
                ref.kind.shown_labels[ref.slot] = f"{owner}[{key!r}]"

    def _enter(self, thing: Any, path: Hashable, name: str) -> tuple[Ref, list[tuple[str, Any]]]:
        cls = CONTAINERS.get(type(thing), type(thing))
        if type(thing) in CONTAINERS:
            items = [*items_of(thing), *(thing.values() if isinstance(thing, dict) else ())]
            parts = [(name, item) for item in items]
            outline: Hashable = _outline(getattr(thing, "default_factory", None))
            if cls is Set and not all(
                is_object(it) and compares_by_identity(type(it)) for it in items
            ):
                cls = ValueSet
        else:
            # `outcome` sees the attributes, so they get the stand-ins too.
            for part, value in instance_attributes(thing).items():
                if in_standard_library(type(value)) and (ours := self._ours(value)) is not value:
                    object.__setattr__(thing, part, ours)
            parts = list(instance_attributes(thing).items())
            outline = tuple((part, _outline(value)) for part, value in parts)
        path = (path, thing.daemon) if isinstance(thing, Thread) else path
        if name.startswith(GUEST_PREFIX):
            name = name.removeprefix(GUEST_PREFIX)
        elif isinstance(thing, Thread):
            name = getattr(thing._target, "__name__", "").strip("<>") or label_of(cls)
        elif name != "self" and (not marked(cls, "primitive") or "_label" in vars(cls)):
            name = label_of(cls)
        kind = self.kind((cls, path, outline), cls, name.strip("_") or label_of(cls))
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


def _in_words(constant: Const) -> str:
    value, scalar = constant.value, constant.type.scalar
    if isinstance(value, Ref):
        return value.kind.labels[value.slot]
    return scalar.show(value) if scalar and isinstance(value, int) else str(value)
