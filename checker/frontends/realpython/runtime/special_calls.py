"""Handlers for the C functions that reach attributes by name, weak references or the collector."""

import gc
import sys
import weakref
from functools import partial
from operator import attrgetter, itemgetter, methodcaller
from types import BuiltinMethodType, MemberDescriptorType, MethodWrapperType, SimpleNamespace
from typing import Any

from poolcheck.frontends.realpython.protocol import Label
from poolcheck.frontends.realpython.runtime import kinds, places, variables
from poolcheck.frontends.realpython.runtime.atomic import SEES_ALL_THREADS, SPECIAL_METHODS
from poolcheck.frontends.realpython.runtime.calls import (
    SPECIAL,
    call,
    call_getter,
    call_native,
    method,
)
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, module_of, program_frames
from poolcheck.frontends.realpython.runtime.footprints import NO_RECEIVER
from poolcheck.frontends.realpython.runtime.iteration import in_some_order, look
from poolcheck.frontends.realpython.runtime.lifetimes import LIFETIMES, WEAK_CONTAINERS
from poolcheck.frontends.realpython.runtime.outcome import doubt_unless_alone

_PROPERTIES: Label = -20
_SPECIAL_METHODS: Label = -23


def _owner_and_name(function: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """`super().__setattr__` is bound to its object, and `object.__setattr__` is not."""
    given = (function.__self__, *arguments) if type(function) is MethodWrapperType else arguments
    return given[:2] if len(given) > 1 and type(given[1]) is str else ()


def _get_attribute(site: Label, function: Any, /, *arguments: Any) -> Any:
    if found := _owner_and_name(function, arguments):
        owner, name = found
        if name == "__dict__":
            places.note_namespace(owner)
        variables.read(owner, name, site)
    return function(*arguments)


def _set_attribute(site: Label, function: Any, /, *arguments: Any) -> Any:
    if found := _owner_and_name(function, arguments):
        owner, name = found
        variables.replace_dict(owner) if name == "__dict__" else variables.write(owner, name, site)
    return function(*arguments)


def _with_traceback(site: Label, function: Any, /, *arguments: Any) -> Any:
    variables.write(getattr(function, "__self__", None) or arguments[0], "__traceback__", site)
    return function(*arguments)


def _vars(site: Label, function: Any, /, *arguments: Any) -> Any:
    if not arguments:
        return variables.locals_of(sys._getframe(1))
    places.note_namespace(arguments[0])
    return function(*arguments)


def _take_state(site: Label, function: Any, /, *arguments: Any) -> Any:
    """The state that copying and pickling get can be the object's own `__dict__`."""
    if not isinstance(function, BuiltinMethodType):
        function, arguments = function.__get__(arguments[0]), arguments[1:]
    places.note_namespace(owner := function.__self__)
    return call_native(site, function, "builtins", owner, *arguments)


def _dir(site: Label, function: Any, /, *arguments: Any) -> Any:
    if not arguments:
        return sorted(sys._getframe(1).f_locals)
    return function(look(arguments[0], site, places.ATTRIBUTES, "lists"), *arguments[1:])


class _InPieces:
    """A file to which `print` writes. Any of its writes may release the GIL."""

    def __init__(self, file: Any, site: Label) -> None:
        self._file, self._site = file, site

    def __getattr__(self, name: str) -> Any:
        return method(self._file, name, self._site)


def _print(site: Label, function: Any, /, *arguments: Any, file: Any = None, **more: Any) -> Any:
    file = variables.read(sys, "stdout", site + 1).stdout if file is None else file
    variables.read(file, "write", site + 1)
    if EXECUTION.shared and kinds.kind_of(file) == kinds.FILE and not places.is_ignored(file):
        file = _InPieces(file, site + 2)
    return call_native(site, function, "builtins", NO_RECEIVER, *arguments, file=file, **more)


def _warn(
    site: Label,
    function: Any,
    /,
    message: Any,
    category: Any = None,
    stacklevel: int = 1,
    *more: Any,
    **keywords: Any,
) -> None:
    if warnings := sys.modules.get("warnings"):
        look(variables.read(warnings, "filters", site).filters, site + 1, title="reads")
    function(message, category, max(stacklevel, 1) + 1, *more, **keywords)


def _watch_getter(member: Any) -> Any:
    """A property whose getter is written in C would read its object with no hook."""
    if type(member) is property and type(member.fget) in (attrgetter, itemgetter, methodcaller):
        getter = partial(call_getter, _PROPERTIES, member.fget)
        property.__init__(member, getter, member.fset, member.fdel, member.__doc__)
    return member


def watch_members(cls: type) -> None:
    """The interpreter would use these with no hook."""
    for name, member in [*vars(cls).items()]:
        _watch_getter(member)
        if issubclass(type(member), (BuiltinMethodType, MethodWrapperType)):
            if name in SPECIAL_METHODS and kinds.kind_of(member.__self__) >= kinds.CONTAINER:
                type.__setattr__(cls, name, staticmethod(partial(_call_hooked, member)))
        elif type(member) is MemberDescriptorType and member.__name__ != name:
            places.ALIASES[name] = member.__name__


def _call_hooked(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return call(function, _SPECIAL_METHODS)(*arguments, **keywords)


def _property(site: Label, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return _watch_getter(function(*arguments, **keywords))


def _sees_all_threads(site: Label, function: Any, /, *arguments: Any) -> Any:
    if EXECUTION.shared:
        doubt_unless_alone(f"{function.__qualname__}() is called")
    return function(*arguments)


def _dereference(site: Label, function: Any, /, *arguments: Any) -> Any:
    """For a subclass of `weakref.ref` that calls its base, as `WeakMethod` does."""
    if EXECUTION.shared:
        LIFETIMES.dereferencing(arguments[0] if arguments else function.__self__, site)
    return function(*arguments)


def _pop_from_set(site: Label, function: Any, /, *arguments: Any) -> Any:
    members = arguments[0] if arguments else function.__self__
    if isinstance(members, set) and (
        order := in_some_order(look(members, site), site + 1, at_once=True)
    ):
        # The choice is a step, so another thread may have changed the set since.
        chosen = next(order)
        if call_native(site, _take, "builtins", members, members, chosen):
            return chosen
    return call_native(site, set.pop.__get__(members), "builtins", members)


def _take(members: set[Any], member: object) -> bool:
    size = set.__len__(members)
    set.discard(members, member)
    return set.__len__(members) < size


def _make_reference(site: Label, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if function is weakref.ref and len(arguments) == 2 and callable(arguments[1]):
        arguments = arguments[0], call(arguments[1], site)  # It may be C code.
    reference = function(*arguments, **keywords)
    given = arguments[1:] if function.__name__ == "__new__" else arguments
    if given:
        # A weak container's callback only removes an entry. `weakref.finalize` runs anything.
        callback = given[1] if len(given) > 1 else None
        frame = next(program_frames())
        tidies = module_of(frame) in WEAK_CONTAINERS and "finalize" not in frame.f_code.co_qualname
        LIFETIMES.referenced(
            reference, given[0], has_finalizer=bool(callback is not None and not tidies)
        )
    return reference


def _new_object(site: Label, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    made = call_native(site, function, "builtins", NO_RECEIVER, *arguments, **keywords)
    if kinds.kind_of(made) == kinds.PLAIN:
        LIFETIMES.born(made)
    return made


def _collect(site: Label, function: Any, /, generation: int = 2) -> int:
    gc.unfreeze()
    return LIFETIMES.collect(site)


_COLLECTOR = SimpleNamespace(is_enabled=True)
"""As the program has set it. The real one stays off, and is run by choice."""


def _switch_collector(site: Label, function: Any, /) -> Any:
    if function.__name__ == "isenabled":
        return variables.read(_COLLECTOR, "is_enabled", site).is_enabled
    variables.write(_COLLECTOR, "is_enabled", site).is_enabled = function.__name__ == "enable"
    return None if EXECUTION.shared else function()


def install() -> None:
    for name in ("builtins.getattr", "builtins.hasattr"):
        SPECIAL[name] = _get_attribute
    for name in ("builtins.setattr", "builtins.delattr"):
        SPECIAL[name] = _set_attribute
    for owner in ("object", "type", "module", "SimpleNamespace", "BaseException", "dict", "list"):
        SPECIAL[f"{owner}.__getattribute__"] = _get_attribute
        SPECIAL[f"{owner}.__setattr__"] = SPECIAL[f"{owner}.__delattr__"] = _set_attribute
    for name in ("weakref.ReferenceType", "ReferenceType.__new__", "_weakref.proxy"):
        SPECIAL[name] = _make_reference
    SPECIAL["object.__new__"] = _new_object
    SPECIAL["builtins.vars"] = _vars
    for name in ("__getstate__", "__reduce__", "__reduce_ex__"):
        SPECIAL[f"object.{name}"] = _take_state
    SPECIAL.update({"builtins.dir": _dir, "builtins.print": _print, "_warnings.warn": _warn})
    SPECIAL.update({"builtins.property": _property, "ReferenceType.__call__": _dereference})
    SPECIAL.update(dict.fromkeys(SEES_ALL_THREADS, _sees_all_threads))
    SPECIAL["BaseException.with_traceback"] = _with_traceback
    SPECIAL["set.pop"] = _pop_from_set
    SPECIAL["gc.collect"] = _collect
    SPECIAL["gc.enable"] = SPECIAL["gc.disable"] = SPECIAL["gc.isenabled"] = _switch_collector
