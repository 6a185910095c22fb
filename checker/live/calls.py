"""The hook for calls. Code that is not controlled runs as one step, on all that it is given."""

import builtins
import functools
import gc
import importlib.util
import random
import sys
import weakref
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

from poolcheck.live import accesses, guards
from poolcheck.live.kinds import (
    CONTAINER,
    CONTROLLED,
    FOREIGN,
    PLAIN,
    SCALARS,
    is_stateless,
    kind_of,
    note_sources,
    sources_of,
)
from poolcheck.live.knowledge import COLLECTS, KNOWN, SITES, WATCHED, Site
from poolcheck.live.uses import touch
from poolcheck.live.world import Abandoned, W

_LOOKING = {
    "get", "keys", "values", "items", "copy", "count", "index", "issubset", "issuperset",
    "isdisjoint", "union", "intersection", "difference", "symmetric_difference", "most_common",
    "getvalue", "__len__", "__contains__", "__iter__", "__getitem__", "__eq__",
}  # fmt: skip
_STORING = {"append", "appendleft", "add", "insert", "setdefault", "get", "pop", "__setitem__"}
"""These methods do not look into their arguments."""
_PURE_MODULES = {
    "builtins", "math", "json", "copy", "itertools", "statistics", "dataclasses", "pprint",
    "functools", "_functools", "collections", "textwrap", "traceback", "warnings", "weakref",
}  # fmt: skip
_SHALLOW = {
    "len", "list", "tuple", "set", "frozenset", "dict", "bool", "iter", "next", "enumerate", "zip",
    "reversed", "map", "filter", "deque",
}  # fmt: skip
_OUTSIDE = {"os", "posix", "posixpath", "genericpath", "io", "_io", "pathlib", "shutil", "tempfile"}
_DIRECT = {
    id(it)
    for it in (super, isinstance, issubclass, type, range, callable, locals, dir, sys._getframe,
               sys.exc_info, weakref.ref)
}  # fmt: skip
"""They look at no state, or at their caller's frame."""
_BY_NAME: dict[int, bool] = {id(getattr): False, id(hasattr): False, id(setattr): True}
_BY_NAME |= {id(it): True for it in (delattr, object.__setattr__, object.__delattr__)}
_PLAIN_NEW: object = object.__new__
UNSEEN = KNOWN.site("a call from a stand-in", "")


def call(callee: Any, number: int = UNSEEN.number) -> Any:
    """Gives what to call. Its arguments are yet to be evaluated."""
    cls = type(callee)
    if cls is MethodType or cls is FunctionType:
        if callee.__module__ in CONTROLLED:
            return callee
    elif cls is weakref.ref or id(callee) in _DIRECT:
        return callee
    elif isinstance(callee, type):
        if callee.__module__ in CONTROLLED and kind_of(callee) == PLAIN:
            if cls is type and callee.__new__ is _PLAIN_NEW:
                W.me.makes[callee] = W.me.moment
            return callee
    elif cls.__module__ in CONTROLLED and kind_of(cls) == PLAIN:
        return callee
    if W.over:
        raise Abandoned
    return _SPECIAL.get(id(callee), _foreign)(callee, SITES[number])


def _foreign(callee: Any, site: Site) -> Any:
    return functools.partial(_invoke, callee, site)


def _invoke(callee: Any, site: Site, /, *arguments: Any, **keywords: Any) -> Any:
    if type(callee) is functools.partial:
        inner = call(callee.func, site.number)
        return inner(*callee.args, *arguments, **{**callee.keywords, **keywords})
    written, read, deep = _footprint(
        callee, site, [*arguments, *keywords.values()] if keywords else arguments
    )
    if not (written or read):
        return callee(*arguments, **keywords)
    touch(site, written, read, deep)
    steps = W.count
    result = callee(*arguments, **keywords)
    if W.count != steps:  # It called back into controlled code, and went on after a switch.
        touch(site, written, read, deep)
    if kind_of(type(result)) == FOREIGN and not sources_of(result):
        lazy = hasattr(result, "__next__") or type(result).__name__.endswith(
            ("keys", "values", "items")
        )
        if lazy:
            note_sources(result, [it for it in (*written, *read) if it is not result])
    return result


def _footprint(callee: Any, site: Site, arguments: Any) -> tuple[list[Any], list[Any], bool]:
    """What the call may change, what it may look at, and whether it looks inside that."""
    name = getattr(callee, "__name__", "")
    receiver = getattr(callee, "__self__", None)
    if (
        not isinstance(callee, (type, FunctionType, MethodType, BuiltinFunctionType))
        and receiver is None
    ):
        unbound = hasattr(callee, "__objclass__") and arguments
        receiver, arguments = (arguments[0], arguments[1:]) if unbound else (callee, arguments)
    kind = kind_of(type(receiver))
    written, read, pure = list[Any](), list[Any](), True
    if kind == CONTAINER:
        (read if name in _LOOKING and name != "__getitem__" else written).append(receiver)
        if name in _STORING:
            return written, read, False
    else:
        owner = callee if receiver is None or isinstance(receiver, ModuleType) else receiver
        module = getattr(owner, "__module__", None) or type(owner).__module__
        guards.before_call(callee, module, name, receiver, arguments)
        package = module.partition(".")[0]
        pure = isinstance(callee, type) or package in _PURE_MODULES or is_stateless(module)
        if kind == FOREIGN:
            written.append(receiver)
        if package in _OUTSIDE and kind != FOREIGN:
            written.append(_OUTSIDE)
        elif package not in sys.stdlib_module_names and module not in CONTROLLED:
            written.append(sys.modules.get(package))  # For whatever state it keeps to itself.
    for each in arguments:
        if type(each) in SCALARS or (type(each) is GeneratorType and site.verb.endswith("…")):
            continue
        if type(each) is BuiltinFunctionType and kind_of(type(each.__self__)) >= CONTAINER:
            written.append(each.__self__)
        elif (found := kind_of(type(each))) >= CONTAINER:
            changes = hasattr(each, "__next__") if pure else True
            (written if changes else read).append(each)
        elif name not in _SHALLOW and (found or hasattr(each, "__dataclass_fields__")):
            read.append(each)
    return written, read, bool(read) and kind != CONTAINER and name not in _SHALLOW


def _by_name(callee: Any, site: Site) -> Any:
    def access(owner: Any, name: str, /, *rest: Any) -> Any:
        if isinstance(name, str):
            named = KNOWN.site(f"{site.key} {name}", site.module, name).number
            if name == "__dict__":
                accesses.opened(owner)
            elif _BY_NAME[id(callee)]:
                accesses.write(owner, named)
            elif WATCHED[named]:
                accesses.read(owner, named)
        return callee(owner, name, *rest)

    return access


def _namespace(callee: Any, site: Site) -> Any:
    frame = sys._getframe(2)

    def look(*owner: Any) -> Any:
        if owner:
            return vars(accesses.opened(*owner))
        if callee is globals:
            accesses.opened(W.modules[site.module])
        return frame.f_globals if callee is globals else frame.f_locals

    return look


def _runs_text(callee: Any, site: Site) -> Any:
    guards.doubt(f"code that {callee.__name__}() runs is not controlled")
    return callee


def _collects(callee: Any, site: Site) -> Any:
    KNOWN.learn(KNOWN.features, COLLECTS)
    return callee


def _imports(callee: Any, site: Site) -> Any:
    def import_module(name: str, package: str | None = None) -> Any:
        absolute = importlib.util.resolve_name(name, package)
        return W.modules[site.module].__builtins__["__import__"](absolute, {}, {}, ["__name__"])

    return import_module


def _seeds(callee: Any, site: Site) -> Any:
    def seed(value: Any = None, **rest: Any) -> None:
        W.scratch["seeded"] = value is not None
        _invoke(callee, site, value or 0, **rest)

    return seed


_SPECIAL: dict[int, Callable[[Any, Site], Any]] = {
    **dict.fromkeys(_BY_NAME, _by_name),
    **dict.fromkeys((id(vars), id(globals)), _namespace),
    **dict.fromkeys((id(builtins.eval), id(builtins.exec)), _runs_text),
    id(gc.collect): _collects,
    id(importlib.import_module): _imports,
    id(random.seed): _seeds,
}
