"""Lists what a model's code can see besides its own objects: globals, class attributes and so on.

These values affect the translation, and `setup` or the machine can change them. So they are
compared before a translation is reused, or work is shared between machines.
"""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from poolcheck.frontends.translator.heap import appearance, instance_attributes, is_object
from poolcheck.frontends.translator.source import in_standard_library

_LOCATION = ("__file__", "__name__")
"""Globals that are ignored, because they differ between copies of the same file.

Values that were computed from them are still listed.
"""


def reachable(roots: Iterable[object]) -> list[Any]:
    """Every value that is reachable from the roots, in a fixed order.

    Within a module, it follows only the names that some reachable function mentions.
    """
    found, seen = list(roots), set()
    names: dict[str, None] = {}
    modules: list[ModuleType] = []
    taken: set[tuple[int, str]] = set()
    for place, value in enumerate(found):
        if id(value) not in seen and not is_plain(value):
            seen.add(id(value))
            found += _parts(value, names)
            modules += [value] if isinstance(value, ModuleType) else []
        if place == len(found) - 1:
            wanted = [(it, name) for it in modules for name in names if name in vars(it)]
            found += [vars(it)[name] for it, name in wanted if (id(it), name) not in taken]
            taken.update((id(it), name) for it, name in wanted)
    return found


def is_plain(value: object) -> bool:
    return value is None or isinstance(value, (int, float, str, Enum))


def _parts(value: Any, names: dict[str, None]) -> list[Any]:
    if isinstance(value, (list, tuple, deque)):
        return [len(value), *value]
    if isinstance(value, dict):
        return [len(value), *value, *value.values()]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, (set, frozenset)):
        return [len(value), *sorted(value, key=appearance)]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, (staticmethod, classmethod)):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, ModuleType) or _is_fixed(value if callable(value) else type(value)):
        return list(instance_attributes(value).values()) if is_object(value) else []
    if isinstance(value, type):
        members = (it for name, it in vars(value).items() if callable(it) or name[:2] != "__")
        return [*value.__bases__, *members]
    if isinstance(value, FunctionType):
        return _used_by(value, names)
    return [type(value), *instance_attributes(value).values()]


def _is_fixed(code: object) -> bool:
    return in_standard_library(code) or str(code.__module__).startswith("poolcheck.language")


def _used_by(function: FunctionType, names: dict[str, None]) -> list[Any]:
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, type(code))]
    used = [name for code in codes for name in code.co_names if name not in _LOCATION]
    names.update(dict.fromkeys(used))
    cells = []
    for cell in function.__closure__ or ():
        # A closure cell that has not been assigned yet raises ValueError.
        with suppress(ValueError):
            cells.append(cell.cell_contents)
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [*(function.__globals__.get(name) for name in used), *cells, *defaults]
