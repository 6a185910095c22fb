"""Creating objects while the model runs."""

import dataclasses
import inspect
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import takewhile
from types import FunctionType

from poolcheck.frontends.translator.annotations import check_type, class_annotations
from poolcheck.frontends.translator.attributes import call_method
from poolcheck.frontends.translator.builder import PUBLISHED, Builder, Construction
from poolcheck.frontends.translator.facts import MISSING, class_member
from poolcheck.frontends.translator.heap import label_of
from poolcheck.frontends.translator.publication import publish
from poolcheck.frontends.translator.stand_ins import BUILT_IN
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    BoundMethod,
    Pack,
    Refusal,
    Static,
    Value,
    shape,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import Unusable
from poolcheck.ir.ops import Const, Var
from poolcheck.ir.types import reference
from poolcheck.language import standard
from poolcheck.language.standard.functions import SimpleNamespace
from poolcheck.language.threads import Thread

signature = lru_cache(maxsize=512)(inspect.signature)


def construct(
    b: Builder, cls: type, arguments: list[Value], keywords: dict[str, Value], *, label: str = ""
) -> Var:
    if UNKNOWN in (*arguments, *keywords.values()) and cls in BUILT_IN:
        raise Refusal
    if isinstance(class_member(cls, "__new__"), staticmethod) or issubclass(cls, (int, float, str)):
        raise Refusal(
            f"{cls.__name__} cannot be created in a running model",
            "Use a class with a plain __init__, or a @dataclass.",
        )
    name = Static(label) if label else keywords.get("name")
    building = _allocate(b, cls, [*arguments, *keywords.values()], name)
    target = building.target
    # A thread's constructor may assign these on some paths only. Start them at the class's
    # defaults, so that they have a value on every path.
    for flag in ("daemon", "keeps_early_interrupt") if issubclass(cls, Thread) else ():
        if isinstance(default := class_member(cls, flag), bool):
            b.variables[building.number, flag] = b.heap.lift(default)
    with constructing(b, building):
        initializer = class_member(cls, "__init__")
        if cls is SimpleNamespace:
            b.variables |= {(building.number, key): value for key, value in keywords.items()}
        elif not isinstance(initializer, FunctionType):
            if arguments or keywords:
                raise Refusal(f"{cls.__name__}() takes no arguments", "Give it an __init__.")
        elif initializer.__code__.co_filename.startswith("<"):
            _fill_record(b, building, cls, arguments, keywords)
        else:
            b.call(BoundMethod(initializer, target), *arguments, **keywords)
    return target


def allocate(
    b: Builder, cls: type, key: tuple[Hashable, ...], label: str, *, is_part: bool = True
) -> Construction:
    """Emit the creation of an object. Those with equal keys share a kind.

    An object that a constructor creates becomes a part of the outer object and shares its slot. One
    that is created in a loop gets a slot of its own, since there can be several.
    """
    whole = _whole(b) if is_part else None
    if whole:
        key += (whole.kind, *(frame.site for frame in b.frames[whole.depth :]))
    kind = b.heap.kind((cls, b.observer, *key), cls, label, whole.kind if whole else None)
    b.facts.made_by[kind] = b.observer
    target = b.register(reference(kind))
    b.emit(ops.Relative(target, whole.target, kind) if whole else ops.New(target, kind))
    return Construction(next(b.numbers), kind, target, len(b.frames), b.loops)


@contextmanager
def constructing(b: Builder, building: Construction) -> Iterator[None]:
    """Translate the object's constructor in the `with` block."""
    fresh = b.fresh if b.unpublished else set()
    fresh.add(building.target.number)
    with b.setting(constructions=[*b.constructions, building], fresh=fresh):
        yield
        is_published = b.variables.get((building.number, PUBLISHED))
        if isinstance(is_published, Unusable):
            raise Refusal(
                "on some paths only, other threads can see an object before its "
                "constructor returns",
                "Store it, or start its thread, after the constructor call.",
            )
        if is_published is None:
            publish(b, building)


def _whole(b: Builder) -> Construction | None:
    return next((it for it in b.unpublished[-1:] if it.loops == b.loops), None)


def make_record(b: Builder, cls: type, arguments: list[Value], keywords: dict[str, Value]) -> Pack:
    given, items = _fields_given(b, cls, arguments, keywords), []
    for name, parameter in signature(cls).parameters.items():
        items.append(given[name] if name in given else b.heap.lift(parameter.default))
    return Pack(tuple(items), record=cls)


def _fields_given(
    b: Builder, cls: type, arguments: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    try:
        given = signature(cls).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise Refusal(f"{cls.__name__}(): {error}", "Pass what its fields ask for.") from None
    for name, value in given.items():
        check_type(b.heap, value, class_annotations(cls).get(name, object), f"`{name}`")
    return given


def _allocate(b: Builder, cls: type, arguments: list[Value], name: Value | None) -> Construction:
    key: tuple[Hashable, ...] = (b.site, *map(shape, arguments))
    if b.frame.function.__module__.startswith(standard.__name__):
        # Each use of `sorted` or the like makes lists of its own kind.
        key += tuple(frame.site for frame in takewhile(lambda it: it.hidden, reversed(b.frames)))
    elif not _whole(b) and b.frame.hidden and isinstance(b.frame.receiver, (Var, Const)):
        key += b.frame.receiver.type.kinds
    label = label_of(BUILT_IN.get(cls, cls))
    if isinstance(name, Static) and isinstance(name.value, str):
        label = name.value
    elif issubclass(cls, Thread) and cls.__name__ == "Thread":
        methods = (it.function.__name__ for it in arguments[:2] if isinstance(it, BoundMethod))
        label = next(methods, label)
    return allocate(b, cls, key, label)


def _fill_record(
    b: Builder,
    building: Construction,
    cls: type,
    arguments: list[Value],
    keywords: dict[str, Value],
) -> None:
    given = _fields_given(b, cls, arguments, keywords)
    for each in dataclasses.fields(cls):
        if each.name in given:
            value = given[each.name]
        elif each.default_factory is not dataclasses.MISSING:
            with b.setting(site=(b.site, each.name)):
                value = b.call(b.heap.lift(each.default_factory))
        elif each.default is not dataclasses.MISSING:
            value = b.heap.lift(each.default)
        else:
            continue
        b.variables[building.number, each.name] = value
    if class_member(cls, "__post_init__") is not MISSING:
        call_method(b, building.target, "__post_init__")
