"""The hooks for calls. Python code is called as it is; C code is wrapped, so that its accesses
are made once its arguments have been evaluated. `atomic` says what each C function touches."""

import os
import stat
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter, itemgetter, methodcaller
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from poolcheck.frontends.realpython.protocol import Label
from poolcheck.frontends.realpython.rewriting.compiling import HOOKS, is_users
from poolcheck.frontends.realpython.runtime import (
    atomic,
    c_finalizers,
    footprints,
    kinds,
    native,
    released_gil,
    variables,
)
from poolcheck.frontends.realpython.runtime.execution import (
    EXECUTION,
    address,
    module_of,
    program_frames,
)
from poolcheck.frontends.realpython.runtime.footprints import NO_RECEIVER
from poolcheck.frontends.realpython.runtime.iteration import in_some_order, look
from poolcheck.frontends.realpython.runtime.kinds import SCALARS, kind_of, kind_of_class
from poolcheck.frontends.realpython.runtime.library import LIBRARIES
from poolcheck.frontends.realpython.runtime.lifetimes import LIFETIMES
from poolcheck.frontends.realpython.runtime.outcome import doubt_unless_alone, give_up, where
from poolcheck.frontends.realpython.runtime.places import ITEMS, Survey
from poolcheck.frontends.realpython.runtime.variables import WATCHED

Handler = Callable[..., Any]
"""Takes the site, the C function, and the function's own arguments."""

SPECIAL: dict[str, Handler] = {}
"""By "module.name" or "class.name": the C functions that get a handler of their own."""

_BUILT_IN = (BuiltinFunctionType, MethodWrapperType)
"""With their subclasses: a C method that is told its defining class has a type of its own."""
_UNBOUND = (MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType)
_ONLY_READ = ("len", "any", "all", "truth", "not_", "copy", "__len__")
_STANDARD = sys.stdlib_module_names


def method(owner: Any, name: str, site: Label) -> Any:
    if name in WATCHED or kinds.is_proxy(owner):
        variables.read(owner, name, site + 3)
    callee = getattr(owner, name)
    return call(callee, site) if EXECUTION.active else callee


def call(callee: Any, site: Label) -> Any:
    if not EXECUTION.active:
        return callee
    cls = type(callee)
    if cls is MethodType:
        function = callee.__func__
        if type(function) is FunctionType:
            constants = function.__code__.co_consts
            return callee if constants and constants[-1] is HOOKS else _unhooked(callee, site)
        return partial(call(function, site), callee.__self__)
    if cls is FunctionType:
        constants = callee.__code__.co_consts
        return callee if constants and constants[-1] is HOOKS else _unhooked(callee, site)
    if issubclass(cls, _BUILT_IN):
        return _built_in(callee, site)
    if cls in _UNBOUND if type(cls) is type else False:
        special = SPECIAL.get(f"{callee.__objclass__.__name__}.{callee.__name__}")
        return partial(special or _call_unbound, site, callee)
    return _class(callee, site) if issubclass(cls, type) else _object(callee, site)


def hashed(source: Any, site: Label) -> Any:
    """For `{*source}`, where a member's `__hash__` may run in the middle of the walk."""
    return call(set, site)(source) if EXECUTION.shared else source


def _unhooked(callee: Any, site: Label) -> Any:
    """Python code with no hooks in it: ours, audited, or a reason not to pass."""
    function = getattr(callee, "__func__", callee)
    module = function.__globals__.get("__name__", "")
    if module.startswith("poolcheck."):
        real = vars(function).get("guards")  # Our wrapper of a C function counts as that function.
        return partial(call_native, site, callee, real.__module__, NO_RECEIVER) if real else callee
    if function.__qualname__ == "ABCMeta.register" and EXECUTION.shared:
        if is_users(next(program_frames()).f_code.co_filename):
            doubt_unless_alone("a virtual subclass is registered")
    is_audited = module in atomic.UNREWRITTEN or module.partition(".")[0] == "encodings"
    if EXECUTION.shared and not is_audited:
        name = f"{module}.{function.__qualname__}"
        EXECUTION.note("doubts", f"{name} ran without poolcheck's hooks{where()}")
    return callee


def _built_in(callee: Any, site: Label) -> Any:
    receiver, name = callee.__self__, callee.__name__
    if receiver is None or type(receiver) is ModuleType:
        module = getattr(receiver, "__name__", None) or callee.__module__ or "builtins"
        receiver, owner = NO_RECEIVER, module
    else:
        cls = receiver if kind_of(receiver) == kinds.CLASS else type(receiver)
        base = _defining(cls, name)
        module, owner = base.__module__, base.__name__
    if special := SPECIAL.get(f"{owner}.{name}"):
        return partial(special, site, callee)
    if name in atomic.TOUCHES_NOTHING or module in atomic.UNWATCHED_MODULES:
        is_plain = module.partition(".")[0] in _STANDARD
        if is_plain and name != "__new__" and name not in atomic.INTERPRETER_SETTINGS:
            return callee
    return partial(call_native, site, callee, module, receiver)


_DEFINING: dict[tuple[int, str], type] = {}


def _defining(cls: type, name: str) -> type:
    """The C class whose method of this name the class has inherited."""
    if (found := _DEFINING.get(key := (address(cls), name))) is None:
        _DEFINING[key] = type  # A metaclass's `__getattribute__` may lead back here.
        kind_of_class(cls)
        natives = [base for base in cls.__mro__ if name in vars(base) and kinds.is_native(base)]
        found = _DEFINING[key] = natives[0] if natives else type
    return found


def _class(cls: type, site: Label) -> Any:
    if special := SPECIAL.get(f"{cls.__module__}.{cls.__name__}") if kinds.is_native(cls) else None:
        return partial(special, site, cls)
    initializer = _defining_any(cls, "__init__")
    if not kinds.is_native(initializer) or issubclass(cls, (BaseException, type)):
        return cls
    if kinds.is_native(cls):
        module = cls.__module__
        is_standard = module.partition(".")[0] in _STANDARD
        if is_standard and cls is not object and cls.__name__ in atomic.TOUCHES_NOTHING:
            return cls
    elif kind_of_class(cls) == kinds.PLAIN and not kinds.is_native(_defining_any(cls, "__new__")):
        return cls
    return partial(_construct, site, cls, initializer)


def _defining_any(cls: type, name: str) -> type:
    return next(base for base in cls.__mro__ if name in vars(base))


def _construct(
    site: Label, cls: type, initializer: type, /, *arguments: Any, **keywords: Any
) -> Any:
    """For a class with no `__init__` in Python, whose objects no hook has seen being born."""
    module = (cls if kinds.is_native(cls) else initializer).__module__
    made = call_native(site, cls, module, NO_RECEIVER, *arguments, **keywords)
    if type(made) is cls and (cls is object or kind_of(made) == kinds.PLAIN):
        LIFETIMES.born(made)
    elif cls is memoryview and EXECUTION.shared and type(made.obj) is bytearray:
        c_finalizers.note_view(made)
    return made


def _object(callee: Any, site: Label) -> Any:
    cls = type(callee)
    base = next((each for each in cls.__mro__ if "__call__" in vars(each)), None)
    if base is None or not kinds.is_native(base):
        return callee
    if base is partial:
        inner = call(callee.func, site)
        return callee if inner is callee.func else partial(inner, *callee.args, **callee.keywords)
    if base in (weakref.ref, weakref.CallableProxyType):
        if EXECUTION.shared:
            LIFETIMES.dereferencing(callee, site)
        return callee
    if base is staticmethod or base.__module__ in ("types", "typing"):
        return callee
    if base in (attrgetter, itemgetter, methodcaller):
        return partial(call_getter, site, callee)
    if base.__name__ == "_lru_cache_wrapper":
        # The standard library's caches are of pure functions, so a race on one changes nothing.
        if str(getattr(callee, "__module__", "")).partition(".")[0] in _STANDARD:
            return callee
    return partial(call_native, site, callee, base.__module__, callee)


def call_getter(site: Label, getter: Any, /, subject: Any) -> Any:
    if type(getter) is methodcaller:
        reduced: Any = getter.__reduce__()
        made_by, (name, *arguments) = reduced[:2]
        if type(made_by) is partial:  # It has keywords.
            return method(subject, made_by.args[0], site)(name, *arguments, **made_by.keywords)
        return method(subject, name, site)(*arguments)
    if type(getter) is itemgetter:
        return getter(look(subject, site, title="reads an item of"))
    values = []
    for path in getter.__reduce__()[1]:
        value = subject
        for name in path.split("."):
            value = getattr(variables.read(value, name, site), name)
        values.append(value)
    return values[0] if len(values) == 1 else tuple(values)


def _call_unbound(site: Label, descriptor: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if not arguments or type(descriptor) is ClassMethodDescriptorType:
        return descriptor(*arguments, **keywords)
    if not issubclass(type(arguments[0]), descriptor.__objclass__):
        return descriptor(*arguments, **keywords)  # For its TypeError.
    bound = descriptor.__get__(arguments[0], type(arguments[0]))
    module = descriptor.__objclass__.__module__
    return call_native(site, bound, module, arguments[0], *arguments[1:], **keywords)


def call_native(
    site: Label, function: Any, module: str, receiver: Any, /, *arguments: Any, **keywords: Any
) -> Any:
    name = getattr(function, "__name__", "") if receiver is not function else "__call__"
    package = module.partition(".")[0]
    is_standard = package in _STANDARD
    if is_standard and name in atomic.CALLS_AN_ARGUMENT:
        arguments, keywords = _with_hooked_callbacks(name, site, arguments, keywords)
    execution = EXECUTION
    if not execution.shared or not execution.active:
        return function(*_in_order(name, site, arguments), **keywords)
    _check_control(package, name, arguments)
    if package == "posix":
        _refuse_blocking(name, arguments)
    given = [each for each in (*arguments, *keywords.values()) if type(each) not in SCALARS]
    if is_standard and not given and type(receiver) in SCALARS:
        return native.run(site, _NOTHING, function, arguments, keywords)
    find = footprints.of_standard_call if is_standard else footprints.of_extension_call
    subject = receiver if receiver is not NO_RECEIVER else given[0] if given else None
    title = f".{name}()" if receiver is not NO_RECEIVER else f"{name}()"
    survey = partial(find, package, name, receiver, given)
    if released_gil.may_matter(package, name, given):
        released_gil.watch_call(site, name, receiver, given, survey())
    found = native.touch(site, survey, title, subject)
    if found.writes and kind_of(receiver) == kinds.FILE:
        c_finalizers.note_call(receiver, name)
    if found.writes and not _is_bookkeeping(receiver):
        execution.me.effects += 1
    if is_standard:
        arguments = _in_order(name, site, arguments)
        if name in atomic.LOOKS_INTO_ITEMS and receiver is NO_RECEIVER:
            arguments = _with_watched_items(name, site, arguments)
        elif name in atomic.RELEASES_THE_GIL_BETWEEN_ITEMS and arguments:
            arguments = *arguments[:-1], _switching_between(arguments[-1])
    else:
        execution.note("extensions", package)
    return native.run(site, found, function, arguments, keywords)


_NOTHING = Survey()


def _check_control(package: str, name: str, arguments: tuple[Any, ...]) -> None:
    what = atomic.CANNOT_BE_CONTROLLED.get(package)
    if what and name not in atomic.INTERPRETER_SETTINGS:
        give_up(f"{what} ({package.lstrip('_')}.{name}) cannot be controlled")
    least = atomic.CHANGES_A_SETTING.get(name)
    if least is not None and len([it for it in arguments if it is not None]) >= least:
        # These two change nothing that the program could have relied on.
        if module_of(next(program_frames())) not in ("_strptime", "csv"):
            doubt_unless_alone(f"{name}() is called")


def _switching_between(items: Any) -> Iterator[Any]:
    for item in items:
        native.called_back()
        yield item


def _is_bookkeeping(receiver: Any) -> bool:
    """A condition adds a waiter to its queue and removes it again, which changes nothing."""
    if type(receiver) is not deque:
        return False
    frame = next(program_frames())
    return LIBRARIES.is_primitive(frame) and frame.f_code.co_name == "wait"


def _refuse_blocking(name: str, arguments: tuple[Any, ...]) -> None:
    blocks = name in atomic.BLOCKING_IN_OS
    if name in ("read", "readv", "write", "writev") and arguments and type(arguments[0]) is int:
        mode = os.fstat(arguments[0]).st_mode
        blocks = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
    if blocks:
        give_up(f"a blocking C call (os.{name}) cannot be controlled")


def _in_order(name: str, site: Label, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if name not in atomic.DEPENDS_ON_ORDER:
        return arguments
    if name in ("list", "tuple", "deque", "extend", "join", "fromkeys"):
        # These take all the members in one step, so no other thread may change the set meanwhile.
        return tuple(in_some_order(each, site, at_once=True) or each for each in arguments)
    return tuple(in_some_order(each, site) or each for each in arguments)


def _with_watched_items(name: str, site: Label, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """What Python code yields to a C function could not be surveyed before the call."""
    if not arguments or (len(arguments) > 1 and name != "sum"):
        return arguments
    source = arguments[0]
    if kind_of(source) not in (kinds.GENERATOR, kinds.PLAIN):
        return arguments
    return map(partial(look, site=site + 2, depth=ITEMS, title="reads"), source), *arguments[1:]


def _with_hooked_callbacks(
    name: str, site: Label, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """C code that C code calls would get past the hooks."""

    def hooked(function: Any) -> Any:
        if function is id and name in ("sorted", "sort", "min", "max"):
            return LIFETIMES.order_of
        is_pure = getattr(function, "__name__", "") in _ONLY_READ or (type(function) is type)
        return call(function, site + 1) if callable(function) and not is_pure else function

    if "key" in keywords:
        keywords = keywords | {"key": hooked(keywords["key"])}
    elif arguments and (name not in ("iter", "min", "max", "sorted") or len(arguments) == 2):
        place = int(name in ("accumulate", "groupby"))
        if name not in ("min", "max", "defaultdict") and len(arguments) > place:
            arguments = (*arguments[:place], hooked(arguments[place]), *arguments[place + 1 :])
    return arguments, keywords
