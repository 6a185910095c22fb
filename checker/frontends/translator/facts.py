"""What is known about the whole program, and which routines relied on it.

Translation is optimistic: a field is taken to be constant, and to hold only what has been seen in
it, until some code shows otherwise. Each routine that relied on the old fact is then translated
again. Facts only grow, so this ends, and the last translations agree with each other.
"""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from types import FunctionType, MemberDescriptorType
from typing import Any, Literal, NoReturn

from poolcheck.frontends.timing import Timing
from poolcheck.frontends.translator.annotations import ghost_fields
from poolcheck.frontends.translator.forms import Form, Mixed, common_types
from poolcheck.frontends.translator.guest import Guest
from poolcheck.frontends.translator.heap import Heap, instance_attributes, items_of
from poolcheck.frontends.translator.roles import CELLS, field_role
from poolcheck.frontends.translator.source import Source, find_source, source_of
from poolcheck.frontends.translator.time_facts import TimeFacts
from poolcheck.frontends.translator.values import (
    Pack,
    Refusal,
    Retranslate,
    Value,
    is_data,
    leaves,
    shape,
    with_leaves,
)
from poolcheck.ir.builder import Unusable
from poolcheck.ir.instants import SECOND
from poolcheck.ir.ops import NULL, Const, Var
from poolcheck.ir.types import FLOAT, INT, MAX_SIZE, Field, FieldRole, Kind, Ref, Type
from poolcheck.language.core import marked
from poolcheck.language.model import Model, own_modules
from poolcheck.language.properties import Property

MISSING: Any = object()
_CONSTRUCTORS = ("__init__", "__post_init__", "setup")


@dataclass(eq=False)
class Attribute:
    """A Python attribute of one kind of object. It has an IR field for each leaf of its value."""

    kind: Kind
    name: str
    example: Value
    """One value that it can hold. All its values have the same `shape`."""
    fields: list[Field]
    fixed: list[Const | Kind | None]
    """For each field, what a read can be replaced by: a constant, or the kind of the owner's part
    that it always refers to. None if the field has to be loaded.
    """
    ghost: bool = False
    never_zero: bool = False
    default: Value | None = None
    """What a new object starts with if its constructor assigns nothing."""
    values: list[Value] = field(default_factory=list)
    """For objects of the initial state: each one's value, by slot. Empty if time changes them."""

    @property
    def any_value(self) -> Value:
        """Stands for all that it is known to hold."""
        return with_leaves(self.example, (Var(-1, each.type) for each in self.fields))


@dataclass(frozen=True)
class Watch:
    """A request by a property to instrument a function: to count its calls, to record that a branch
    was taken, or to run a check before or after it.
    """

    role: Literal["in flight", "finished", "taken", "taken here", "before", "after"]
    function: FunctionType
    kind: Kind | None = None
    code: str = ""
    outcome: bool = True
    check: Property | None = None

    @property
    def field_name(self) -> str:
        name = self.function.__name__ if self.kind else self.function.__qualname__
        branch = f"`{self.code}`{'' if self.outcome else ' false'} in " if self.code else ""
        return f"{branch}{name} {self.role}"


def is_size(value: object) -> bool:
    return type(value) is int and 0 < value <= MAX_SIZE


def has_instant(value: Value) -> bool:
    constants = (leaf for leaf in leaves(value) if isinstance(leaf, Const))
    return any(leaf.type.instant(leaf.value) for leaf in constants)


def class_member(cls: type, name: str) -> Any:
    for base in cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


@lru_cache(maxsize=4096)
def names_of(function: FunctionType, cls: type) -> frozenset[str]:
    """The names under which a class or its bases hold the function."""
    return frozenset(
        name
        for base in cls.__mro__
        for name, member in vars(base).items()
        if getattr(member, "__func__", member) is function
    )


class Facts:
    def __init__(
        self,
        heap: Heap,
        *,
        keep_ghosts: bool,
        open_sizes: bool,
        unwinds: bool,
        rewrite: Callable[[Source], Source],
        timing: Timing,
        checked: Collection[str],
    ) -> None:
        self.guest: Guest | None = getattr(heap.instances[heap.root.kind][0], "_guest", None)
        self.own_modules = own_modules(heap.classes[heap.root.kind])
        self.checked = checked
        """The names of the properties."""
        self.time = TimeFacts(timing, heap, self, self.start)
        self.time.tick = self.guest.tick if self.guest else 1
        self.forms: dict[Hashable, Form] = defaultdict(lambda: Form.PLAIN)
        """By (function, name) for a variable, and by (kind, name) for an attribute."""
        self.nested: dict[Hashable, Any] = {}
        """The `NestedFunction` for each syntax node that defines one."""
        self.made_by: dict[Kind, str] = {}
        """For each dynamic kind, the `Builder.observer` that creates it."""
        self._collected: dict[Hashable, dict[Hashable, None]] = defaultdict(dict)
        self._open_sizes = open_sizes
        self._rewrite = rewrite
        self.sources: dict[FunctionType, Source] = {}
        self.heap = heap
        self.keep_ghosts = keep_ghosts
        self.unwinds = unwinds
        """Whether to translate the exception handling that follows the misuse of a primitive.

        If not, a misuse ends in a Fault; see `ops.Fault.needs_unwinding`.
        """
        self.attributes: dict[Kind, dict[str, Attribute]] = defaultdict(dict)
        self.started: dict[Kind, None] = {}
        self.changed_lists: set[Kind] = set()
        self.routine: Hashable = None
        self.stale: dict[Hashable, None] = {}
        self._readers: dict[Hashable, dict[Hashable, None]] = defaultdict(dict)
        self._watches: dict[str, dict[Watch, None]] = defaultdict(dict)
        self._read_ghosts: set[str] = set()
        self._ghost_names: set[str] = set()
        self._kinds_scanned = 0

    def source(self, function: FunctionType) -> Source:
        if function not in self.sources:
            self.sources[function] = self._rewrite(source_of(function))
        return self.sources[function]

    def rely(self, fact: Hashable) -> None:
        """Record that the routine being translated depends on this fact."""
        self._readers[fact][self.routine] = None

    def revise(self, fact: Hashable) -> None:
        """Record that the fact has changed, so that the routines which relied on it are redone."""
        self.stale.update(self._readers.pop(fact, {}))

    def collect(self, topic: Hashable, item: Hashable = True) -> None:
        if item not in self._collected[topic]:
            self._collected[topic][item] = None
            self.revise(("collected", topic))

    def collected(self, topic: Hashable) -> list[Hashable]:
        self.rely(("collected", topic))
        return list(self._collected[topic])

    def start_again(self) -> NoReturn:
        self.stale[self.routine] = None
        raise Retranslate

    def reform(self, owner: Kind | FunctionType, name: str, mixed: Unusable) -> NoReturn:
        """Let a variable or an attribute hold values that its present form cannot."""
        if not isinstance(mixed, Mixed) or self.forms[owner, name] is Form.BOXED:
            raise Refusal(mixed.cause and f"`{name}` {mixed.cause}", mixed.repair)
        self.forms[owner, name] = Form(max(mixed.form, self.forms[owner, name] + 1))
        if isinstance(owner, Kind):
            self.attributes[owner].pop(name, None)
            self.revise((owner, name))
        self.start_again()

    def keep_values_in(self, kind: Kind) -> NoReturn:
        self.heap.keep_values_in(kind)
        for name in self.attributes.pop(kind, ()):
            self.revise((kind, name))
        self.revise((kind, "attributes"))
        self.start_again()

    def begin(self, routine: Hashable) -> None:
        self.routine = routine
        for readers in self._readers.values():
            readers.pop(routine, None)

    def start(self, kind: Kind) -> None:
        if kind not in self.started:
            self.started[kind] = self.stale[kind] = None

    def change_list(self, kind: Kind) -> None:
        if kind not in self.changed_lists:
            self.changed_lists.add(kind)
            self.revise((kind, "changes"))

    def watch(self, watch: Watch, group: str = "") -> None:
        if watch not in self._watches[group]:
            self._watches[group][watch] = None
            self.revise(("watch", group))

    def watches(self, group: str = "") -> list[Watch]:
        self.rely(("watch", group))
        return list(self._watches[group])

    def is_ghost(self, name: str) -> bool:
        """Whether any class declares a ghost field of this name.

        It has to go by name: in `a.b = value`, Python evaluates the value before `a`, and the value
        of a ghost assignment is translated differently.
        """
        for kind in self.heap.kinds[self._kinds_scanned :]:
            for fresh in ghost_fields(self.heap.classes[kind]) - self._ghost_names:
                self._ghost_names.add(fresh)
                self.revise(("ghost", fresh))
        self._kinds_scanned = len(self.heap.kinds)
        self.rely(("ghost", name))
        return name in self._ghost_names

    def read_ghost(self, name: str) -> None:
        if name not in self._read_ghosts:
            self._read_ghosts.add(name)
            self.revise(("ghost", name))

    def ghost_matters(self, name: str) -> bool:
        # Ghost code can read the clock and compare times, which changes what the clock does.
        return self.keep_ghosts or name in self._read_ghosts or self.time.is_needed()

    @property
    def forgot_ghosts(self) -> bool:
        return not all(map(self.ghost_matters, self._ghost_names))

    def attribute(self, kind: Kind, name: str, default: Value | None = None) -> Attribute | None:
        """The attribute, or None if such objects have none of that name."""
        self.rely((kind, name))
        if name not in self.attributes[kind]:
            if kind.dynamic:
                self._discover_default(kind, name, default)
            else:
                self._discover_initial(kind, name, default)
        return self.attributes[kind].get(name)

    def cells(self, kind: Kind, name: str) -> Field:
        """`name` is CELLS or VALUE_CELLS."""
        self.rely((kind, name))
        if name not in self.attributes[kind]:
            role = FieldRole.ITEMS if name == CELLS else FieldRole.VALUES
            cells = Field(kind, name, mutable=True, array=True, role=role)
            found = {
                (slot, index): self._lift(item, kind, kind.name)
                for slot, thing in enumerate(self.heap.instances.get(kind, ()))
                for index, item in enumerate(items_of(thing) if name == CELLS else thing.values())
            }
            items = [
                it if isinstance(it, Const) else self.heap.constant_box(it) for it in found.values()
            ]
            for place, item in zip(found, self._in_one_form(kind, name, [*items]), strict=True):
                assert isinstance(item, Const)
                self.widen(cells, item.type)
                cells.initial[place] = item.value
            self.attributes[kind][name] = Attribute(kind, name, NULL, [cells], [None])
        return self.attributes[kind][name].fields[0]

    def _lift(self, thing: object, owner: Kind, name: str) -> Value:
        value = self.heap.lift(thing, name)
        if not owner.is_clock and not (owner.is_root and name in vars(Model)):
            self.time.note_numbers(value)
        return value

    def _in_one_form(self, kind: Kind, name: str, constants: list[Value]) -> list[Value]:
        while True:
            form = self.forms[kind, name]
            values = [self._constant_in(form, each) for each in constants]
            if not values or not isinstance(mixed := common_types(values), Mixed):
                return values
            self.forms[kind, name] = Form(max(mixed.form, form + 1))

    def _constant_in(self, form: Form, value: Value) -> Value:
        is_scalar = isinstance(value, Const) and value.type.scalar
        if form is Form.BOXED and (is_scalar or not isinstance(value, Const)):
            return self.heap.constant_box(value)
        if form is Form.FLOAT and isinstance(value, Const) and isinstance(value.value, int):
            if value.type.numeric and not value.type.timed:
                return Const(value.value * SECOND, FLOAT)
        return value

    def widen(self, target: Field, extra: Type) -> None:
        if (wider := target.type.join(extra)) is None:
            mixed = common_types([Var(-1, target.type), Var(-1, extra)])
            assert isinstance(mixed, Unusable)
            self.reform(
                target.kind, target.name, mixed if target.part is None else Mixed("is mixed")
            )
        if wider != target.type:
            target.type = wider
            self.revise((target.kind, target.name))

    def make_mutable(self, attribute: Attribute) -> None:
        if not is_data(attribute.example):
            self.reform(attribute.kind, attribute.name, Mixed("is assigned again"))
        if not all(each.mutable for each in attribute.fields):
            for each in attribute.fields:
                each.mutable = True
            attribute.fixed = [None] * len(attribute.fields)
            self.revise((attribute.kind, attribute.name))

    def declare(self, kind: Kind, name: str, value: Value) -> Attribute:
        """Add an attribute with the shape of `value`.

        The caller then gives its fields their types.
        """
        role = field_role(kind, self.heap.classes[kind], name)
        parts = [None] if shape(value) is None else range(len(leaves(value)))
        fields = [Field(kind, name, role=role, part=part) for part in parts]
        named = getattr(value.record, "_fields", ()) if isinstance(value, Pack) else ()
        for each, part_name in zip(
            fields, named if len(named) == len(fields) else (), strict=False
        ):
            each.part_name = part_name
        attribute = Attribute(kind, name, value, fields, [None] * len(fields))
        attribute.ghost = name in ghost_fields(self.heap.classes[kind])
        for each in attribute.fields:
            each.ghost = attribute.ghost
        self.attributes[kind][name] = attribute
        self.revise((kind, "attributes"))
        return attribute

    def settle_mutability(self, attribute: Attribute) -> None:
        """Make a numeric attribute mutable if any method assigns it, even one that this scenario
        never calls. Reading it is then a step in every scenario.
        """
        example = attribute.example
        if not (isinstance(example, Const) and example.type.scalar):
            return
        for cls in self.heap.classes[attribute.kind].__mro__:
            for name, method in vars(cls).items():
                if not isinstance(method, FunctionType) or name in _CONSTRUCTORS:
                    continue
                if attribute.name in method.__code__.co_names and not marked(method, "primitive"):
                    source = find_source(method)
                    if source and attribute.name in source.assigned_attributes:
                        self.make_mutable(attribute)
                        return

    def _discover_default(self, kind: Kind, name: str, default: Value | None) -> None:
        if default is None:
            member = class_member(self.heap.classes[kind], name)
            if member is MISSING or isinstance(member, MemberDescriptorType):
                return
            default = self._lift(member, kind, name)
        default = self._constant_in(self.forms[kind, name], default)
        attribute = self.declare(kind, name, default)
        attribute.default = default
        for place, leaf in enumerate(leaves(default)):
            assert isinstance(leaf, Const)
            attribute.fields[place].type = leaf.type
            attribute.fixed[place] = leaf
        self.settle_mutability(attribute)

    def _discover_initial(self, kind: Kind, name: str, default: Value | None) -> None:
        found = [default or self._initial(thing, kind, name) for thing in self.heap.instances[kind]]
        values = [value for value in found if value is not None]
        if len(values) < len(found):
            return
        values = self._in_one_form(kind, name, values)
        attribute = self.declare(kind, name, values[0])
        attribute.values = values
        for place, column in enumerate(zip(*map(leaves, values), strict=True)):
            for slot, leaf in enumerate(column):
                self.widen(attribute.fields[place], leaf.type)
                attribute.fields[place].initial[slot, 0] = leaf.value
            attribute.fixed[place] = column[0] if len(set(column)) == 1 else None
        if any(has_instant(value) for value in values):
            attribute.values, attribute.fixed = [], [None] * len(attribute.fields)
        sizes = [is_size(instance_attributes(it).get(name)) for it in self.heap.instances[kind]]
        if self._open_sizes and any(sizes):
            if self.forms[kind, name] is not Form.PLAIN:
                raise Refusal("a size is not kept as a plain number")
            attribute.fields[0].is_size, attribute.fixed = True, [None]
            attribute.never_zero = all(sizes)
        self.settle_mutability(attribute)
        self.rely((kind, name))

    def _initial(self, thing: Any, kind: Kind, name: str) -> Value | None:
        cls = self.heap.classes[kind]
        if kind.collection:
            role = field_role(kind, cls, name)
            if role is FieldRole.MEMBERS:
                refs = [self.heap.lift(each) for each in thing]
                members = frozenset(it.value for it in refs if isinstance(it, Const))
                objects = frozenset(it for it in members if isinstance(it, Ref))
                kinds = tuple(sorted({it.kind for it in objects}, key=lambda it: it.number))
                return Const(objects, Type(kinds=kinds, is_set=True))
            if role is FieldRole.LENGTH:
                return Const(len(thing), INT)
            value = getattr(thing, name, inspect.getattr_static(cls, name, MISSING))
            is_ours = name in ("maxlen", "default_factory", "_walkers")
            return self.heap.lift(value, name) if is_ours and value is not MISSING else None
        value = instance_attributes(thing).get(name, inspect.getattr_static(cls, name, MISSING))
        if value is MISSING or isinstance(value, MemberDescriptorType):
            return None
        return self._lift(value, kind, name)
