"""Checks values against the type annotations that a model gives."""

import ast
import inspect
import sys
import typing
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache
from types import FunctionType, NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

from poolcheck.frontends.translator.heap import Heap
from poolcheck.frontends.translator.source import find_source, in_standard_library
from poolcheck.frontends.translator.stand_ins import BUILT_IN, CONTAINERS
from poolcheck.frontends.translator.values import (
    Mismatch,
    Pack,
    Static,
    Value,
    describe,
)
from poolcheck.ir.ops import Const, Var
from poolcheck.ir.types import BOOLEAN, NONE
from poolcheck.language.core import GHOST, marked


def resolve(annotation: object, namespace: Mapping[str, Any]) -> object:
    """The annotation as an object, or Any if it uses a name that only type checkers see."""
    try:
        return eval(annotation, dict(namespace)) if isinstance(annotation, str) else annotation
    except Exception:
        return Any


def written_annotations(owner: type | FunctionType) -> dict[str, object]:
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(owner, format=annotationlib.Format.STRING)
    return dict(inspect.get_annotations(owner))


@lru_cache(maxsize=512)
def class_annotations(cls: type) -> dict[str, object]:
    return {
        name: resolve(annotation, getattr(sys.modules.get(base.__module__), "__dict__", {}))
        for base in reversed(cls.__mro__)
        for name, annotation in written_annotations(base).items()
    }


@lru_cache(maxsize=2048)
def function_annotations(function: FunctionType) -> dict[str, object]:
    written = written_annotations(function)
    return {name: resolve(each, function.__globals__) for name, each in written.items()}


@lru_cache(maxsize=512)
def ghost_fields(cls: type) -> frozenset[str]:
    annotations = class_annotations(cls).items()
    return frozenset(name for name, each in annotations if GHOST in get_args(each)[1:])


def _classes(annotation: object) -> list[type] | None:
    """The classes that the annotation admits, or None if it cannot be checked."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return _classes(get_args(annotation)[0])
    if origin in (UnionType, typing.Union):
        options = [_classes(each) for each in get_args(annotation)]
        return None if None in options else [cls for each in options for cls in each or ()]
    cls = NoneType if annotation is None else origin or annotation
    if not isinstance(cls, type) or getattr(cls, "_is_protocol", False):
        return None
    if in_standard_library(cls) and cls not in (int, bool, str, NoneType, *CONTAINERS):
        return None
    return [cls]


def _possible_classes(heap: Heap, value: Value) -> list[type]:
    if isinstance(value, Static):
        return [str] if isinstance(value.value, str) else []
    if isinstance(value, Pack) and isinstance(value.record, type):
        return [value.record]
    if not isinstance(value, (Var, Const)) or value.type.is_set:
        return []
    scalar = value.type.scalar
    if scalar in heap.enums:
        member: Enum = next(iter(heap.enums[scalar].values()))
        return [type(member)]
    if scalar in heap.flags:
        return [heap.flags[scalar]]
    if (scalar and (scalar.flags or scalar.dials)) or any(it.template for it in value.type.kinds):
        return []
    if scalar:
        return [bool if scalar is BOOLEAN else int]
    return [BUILT_IN.get(cls := heap.classes[kind], cls) for kind in value.type.kinds]


def check_type(
    heap: Heap, value: Value, annotation: object, what: str, *, literal: bool = False
) -> None:
    """Refuse a value that can never be of the annotated type.

    None is refused only if it is written out in the source, which `literal` says. A value that
    merely turns out to be None may be something else in another scenario.
    """
    expected = _classes(annotation)
    if expected is None:
        return
    actual = _possible_classes(heap, value)
    if literal and isinstance(value, Const) and value.type == NONE:
        actual = [NoneType]
    if actual and not any(issubclass(cls, tuple(expected)) for cls in actual):
        names = " | ".join("None" if cls is NoneType else cls.__name__ for cls in expected)
        raise Mismatch(
            f"type error: {what} is declared as {names}, but gets {describe(value)}",
            "Correct the value or the annotation.",
        )


def excludes_none(owner: type, name: str) -> bool:
    """Whether the owner declares the queue in this field to be of a type without None.

    The name may have lost its leading underscores.
    """
    declared = [it for key, it in class_annotations(owner).items() if key.strip("_") == name]
    for base in owner.__mro__:
        for method in vars(base).values() if not in_standard_library(base) else ():
            source = find_source(method) if isinstance(method, FunctionType) else None
            for node in ast.walk(source.tree) if source else ():
                if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Attribute):
                    if node.target.attr.strip("_") == name:
                        declared.append(resolve(ast.unparse(node.annotation), method.__globals__))
    classes = [_classes(each) for annotation in declared for each in get_args(annotation)]
    is_of_queue = all(marked(get_origin(annotation), "primitive") for annotation in declared)
    return is_of_queue and any(it and not {NoneType, object} & set(it) for it in classes)
