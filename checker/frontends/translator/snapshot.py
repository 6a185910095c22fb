"""Lets ordinary Python, such as a model's `outcome` method, look at a state of the search.

The state's values are put into the objects that `setup` made, and taken out again afterwards.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import MethodType
from typing import Any

from poolcheck.engines.interpreter.state import State
from poolcheck.frontends.translator.facts import Attribute, Facts
from poolcheck.frontends.translator.heap import instance_attributes
from poolcheck.frontends.translator.stand_ins import BUILT_IN
from poolcheck.frontends.translator.values import BoundMethod, Pack, Static, Value
from poolcheck.ir.instants import INFINITY, SECOND
from poolcheck.ir.ops import Const
from poolcheck.ir.program import Program
from poolcheck.ir.types import BOOLEAN, Datum, Field, FieldRole, Kind, Ref, Type
from poolcheck.language.intrinsics import Typed


@contextmanager
def showing(program: Program, facts: Facts, state: State) -> Iterator[None]:
    with ExitStack() as undo:
        view = _View(program, facts, state)
        for kind in {field.kind: None for field in program.stored}:
            for slot, thing in enumerate(facts.heap.instances.get(kind, ())):
                undo.callback(_restorer(thing))
                view.fill(Ref(kind, slot), thing)
        yield


def _restorer(thing: Any) -> Callable[[], None]:
    if not instance_attributes(thing) and hasattr(thing, "clear"):
        return partial(_refill, thing, list(thing.items() if isinstance(thing, dict) else thing))
    attributes = instance_attributes(thing)

    def restore() -> None:
        getattr(thing, "__dict__", {}).clear()
        for name, value in attributes.items():
            object.__setattr__(thing, name, value)

    return restore


def _refill(container: Any, items: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in items:
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(items)


def _assembled(example: Value, leaves: Iterator[Any]) -> Any:
    if isinstance(example, Pack):
        items = [_assembled(item, leaves) for item in example.items]
        if example.tag == "text":
            return "".join(f"{a}{b}" for a, b in zip(example.record, [*items, ""], strict=True))
        if example.tag == "keywords":
            return dict(zip(example.record, items, strict=True))
        if example.tag == "closure":
            return example.record.function
        return example.record(*items) if example.record else tuple(items)
    if isinstance(example, BoundMethod):
        return MethodType(example.function, _assembled(example.receiver, leaves))
    return example.value if isinstance(example, Static) else next(leaves)


class _View:
    def __init__(self, program: Program, facts: Facts, state: State) -> None:
        self.facts = facts
        self.stored = set(program.stored)
        self.state = state
        self.made: dict[Ref, object] = {}

    def fill(self, ref: Ref, thing: Any) -> None:
        """Give the Python object the values that `ref` has in the state."""
        attributes = self.facts.attributes[ref.kind]
        by_role = {field.role: each for each in attributes.values() for field in each.fields}
        if FieldRole.MEMBERS in by_role:
            _refill(thing, list(self._attribute(ref, by_role[FieldRole.MEMBERS])))
        elif FieldRole.ITEMS in by_role and FieldRole.LENGTH in by_role:
            length = self._attribute(ref, by_role[FieldRole.LENGTH])
            items = self._cells(ref, by_role[FieldRole.ITEMS], length)
            if isinstance(thing, dict):
                has_values = FieldRole.VALUES in by_role and length
                values = (
                    self._cells(ref, by_role[FieldRole.VALUES], length)
                    if has_values
                    else thing.values()
                )
                items = list(zip(items, values, strict=False))
            _refill(thing, items)
        elif not ref.kind.collection:
            for name, attribute in attributes.items():
                changes = any(field in self.stored for field in attribute.fields)
                is_probe = any(field.role is FieldRole.PROBE for field in attribute.fields)
                if (changes or ref.kind.dynamic) and not is_probe:
                    object.__setattr__(thing, name, self._attribute(ref, attribute))

    def _cells(self, ref: Ref, array: Attribute, length: int) -> list[Any]:
        [cells] = array.fields
        return [self._python(self._value(ref, cells, index), cells.type) for index in range(length)]

    def _value(self, ref: Ref, field: Field, index: int = 0) -> Datum:
        if field in self.stored:
            return self.state.heap.get((ref, field, index))
        return field.initial.get((ref.slot, index))

    def _attribute(self, ref: Ref, attribute: Attribute) -> Any:
        pairs = zip(attribute.fields, attribute.fixed, strict=True)
        return _assembled(attribute.example, iter([self._leaf(ref, *pair) for pair in pairs]))

    def _leaf(self, ref: Ref, field: Field, fixed: Const | Kind | None) -> Any:
        if field in self.stored:
            return self._python(self.state.heap.get((ref, field, 0)), field.type)
        if isinstance(fixed, Kind):
            return self._object(Ref(fixed, ref.slot))
        value = fixed.value if isinstance(fixed, Const) else field.initial.get((ref.slot, 0))
        return self._python(value, field.type)

    def _python(self, value: Datum, of: Type) -> Any:
        if isinstance(value, Ref):
            return self._object(value)
        if isinstance(value, frozenset):
            return [self._object(member) for member in value]
        if value is not None and of.scalar in self.facts.heap.enums:
            return self.facts.heap.enums[of.scalar][value]
        if value is not None and of.scalar in self.facts.heap.flags:
            return self.facts.heap.flags[of.scalar](value)
        if value is not None and of.scalar in Typed.classes:
            return Typed.classes[of.scalar](value)
        if value is not None and of.timed:
            return math.copysign(math.inf, value) if abs(value) == INFINITY else value / SECOND
        return bool(value) if value is not None and of.scalar is BOOLEAN else value

    def _object(self, ref: Ref) -> object:
        if box := self.facts.heap.boxes.get(ref.kind):
            values = (
                it.value if isinstance(it, Const) else self._value(ref, it) for it in box.parts
            )
            types = (part.type for part in box.parts)
            return _assembled(box.example, map(self._python, values, types))
        if not ref.kind.dynamic:
            return self.facts.heap.instances[ref.kind][ref.slot]
        if ref not in self.made:
            cls: Any = self.facts.heap.classes[ref.kind]
            built_in = BUILT_IN.get(cls)
            made: Any = (
                (list if built_in is tuple else built_in)() if built_in else cls.__new__(cls)
            )
            self.made[ref] = made
            self.fill(ref, made)
            self.made[ref] = tuple(made) if built_in is tuple else made
        return self.made[ref]
