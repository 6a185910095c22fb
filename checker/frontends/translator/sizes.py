"""Lets scenarios that differ only in their sizes share one translation.

A size is a field to which `setup` gave an int from 1 to MAX_SIZE. With `open_sizes`, the translated
code loads sizes from the state instead of treating them as constants, and assumes only that they
are not 0.
"""

from collections.abc import Hashable
from enum import Enum
from types import FunctionType, MethodType
from typing import Any

from poolcheck.frontends.translator.facts import Facts, is_size
from poolcheck.frontends.translator.heap import (
    Heap,
    instance_attributes,
    is_object,
)
from poolcheck.frontends.translator.stand_ins import CONTAINERS


def outline_of(heap: Heap) -> Hashable:
    """A key that is equal for two heaps only if they differ in nothing but their sizes."""

    def of_value(value: object) -> Hashable:
        if isinstance(value, tuple):
            return type(value), *map(of_value, value)
        if isinstance(value, MethodType):
            return value.__func__, of_value(value.__self__)
        if is_object(value):
            return heap.ref(value).order
        known = value is None or isinstance(value, (int, float, str, Enum, type, FunctionType))
        return (type(value), value) if known else object()

    def of_object(thing: Any) -> Hashable:
        if type(thing) in CONTAINERS:
            items = thing.items() if isinstance(thing, dict) else thing
            return getattr(thing, "maxlen", None), *map(of_value, items)
        fields = instance_attributes(thing).items()
        return tuple((name, "size" if is_size(it) else of_value(it)) for name, it in fields)

    return tuple(
        (heap.classes[kind], *map(of_object, things)) for kind, things in heap.instances.items()
    )


def resize(facts: Facts, other: Heap) -> None:
    """Give a translation the sizes of another heap with the same outline."""
    for kind, things in other.instances.items():
        for name, attribute in facts.attributes[facts.heap.kinds[kind.number]].items():
            for slot, thing in enumerate(things):
                if is_size(size := instance_attributes(thing).get(name)):
                    attribute.fields[0].initial[slot, 0] = size
