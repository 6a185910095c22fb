"""The hooks for attributes, globals and closure cells. Each runs just before its access."""

import sys
from functools import partial
from os import stat_result
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, TypeVar
from weakref import CallableProxyType, ProxyType

from poolcheck.frontends.realpython.protocol import Label
from poolcheck.frontends.realpython.rewriting.compiling import is_users
from poolcheck.frontends.realpython.runtime import kinds, places
from poolcheck.frontends.realpython.runtime.atomic import SPECIAL_METHODS
from poolcheck.frontends.realpython.runtime.execution import (
    EXECUTION,
    address,
    module_of,
    program_frames,
)
from poolcheck.frontends.realpython.runtime.lifetimes import LIFETIMES
from poolcheck.frontends.realpython.runtime.outcome import doubt_unless_alone, give_up
from poolcheck.frontends.realpython.runtime.places import place_of
from poolcheck.frontends.realpython.runtime.scheduler import access

T = TypeVar("T")

WATCHED: set[str] = set()
"""`Knowledge.watched`, bound once for speed. It is empty before the snapshot."""


_TIME_STAMPS = [f"st_{which}time{unit}" for which in "amc" for unit in ("", "_ns")]
_GENERATOR_STATE = ("gi_running", "gi_suspended", "gi_frame", "gi_yieldfrom")
_PARTS_OF_A_FUNCTION = ("__code__", "__defaults__", "__kwdefaults__", "cell_contents")
_INITIALIZERS = ("__init__", "__new__", "__setstate__", "__copy__", "__deepcopy__")
_NOTICEABLE_SECONDS = 0.01


def begin_execution() -> None:
    WATCHED.update(
        EXECUTION.knowledge.watched, _TIME_STAMPS, _GENERATOR_STATE, ["modules", "f_locals"]
    )
    EXECUTION.knowledge.watched = WATCHED


def read(owner: T, name: str, site: Label) -> T:
    if type(owner) is ProxyType or type(owner) is CallableProxyType:
        _use_proxy(owner, site)
    if name not in WATCHED or not EXECUTION.active:
        return owner
    if name == "f_locals":
        _doubt_if_foreign(owner)
    if found := places.variables_read(owner, name):
        if type(owner) is stat_result:
            _refuse_time_stamp(owner)
        elif name == "modules" and owner is sys and site >= 0:
            _doubt_if_modules_are_loading()
        access(site, found, ())
        if EXECUTION.observer:
            EXECUTION.observer.variable(found[0], owner, name, writes=False)
    return owner


def _use_proxy(proxy: object, site: Label) -> None:
    if EXECUTION.shared and EXECUTION.active:
        LIFETIMES.dereferencing(proxy, site)


def _doubt_if_foreign(frame: object) -> None:
    """Local variables have no hooks, since only their own thread normally sees them."""
    own = [*program_frames()]
    if type(frame) is FrameType and frame not in own and is_users(own[0].f_code.co_filename):
        doubt_unless_alone("another frame's f_locals is read")


def _refuse_time_stamp(status: Any) -> None:
    """Of a file that the program has written, once the virtual clock is ahead of the real one."""
    execution, me = EXECUTION, EXECUTION.me
    is_copying = module_of(next(program_frames())) in ("shutil", "linecache")
    is_ahead = me.clock + me.seen_skew > _NOTICEABLE_SECONDS
    if is_ahead and status.st_mtime > execution.epoch and not is_copying:
        give_up("a new file's time stamp does not follow the virtual clock")


def _doubt_if_modules_are_loading() -> None:
    """`sys.modules` shows a module that is half run, which an `import` would have waited for."""
    if EXECUTION.knowledge.late and is_users(next(program_frames()).f_code.co_filename):
        doubt_unless_alone("sys.modules is used, and modules are imported")


def write(owner: T, name: str, site: Label) -> T:
    execution = EXECUTION
    execution.me.effects += 1
    if kinds.is_proxy(owner):
        _use_proxy(owner, site)
    if execution.shared and execution.active and (place := places.variable(owner, name)):
        if name not in WATCHED or kinds.kind_of(owner) == kinds.CLASS:
            places.watch(name, owner)
        if places.ALIASES and _is_aliased(owner, name):
            doubt_unless_alone(f"{name}, which has a second name, is changed")
        elif name == "value" and issubclass(type(owner), StopIteration):
            doubt_unless_alone("the value of a StopIteration is changed")
        if name[:2] == "__" or name == "cell_contents":
            _doubt_if_behaviour_changes(owner, name)
        # Setting an attribute of a C object may change any of its state.
        is_native = kinds.kind_of(owner) >= kinds.FILE or name == "default_factory"
        # The class may have a property of that name, which then takes the value.
        is_on_class = name in execution.knowledge.on_classes
        reads = places.variables_read(owner, name)[1:] if is_on_class else ()
        access(site, reads, (place, place_of(owner)) if is_native else (place,))
        if execution.observer:
            execution.observer.variable(place, owner, name, writes=True)
    return owner


def _doubt_if_behaviour_changes(owner: Any, name: str) -> None:
    """The interpreter looks up classes, special methods and a function's parts with no hook."""
    is_class = kinds.kind_of(owner) == kinds.CLASS
    is_named = is_class and name in ("__name__", "__qualname__", "__module__") and _is_in_use(owner)
    if is_named or name in _PARTS_OF_A_FUNCTION:  # Libraries set those of new ones.
        matters = is_users(next(program_frames()).f_code.co_filename)
    else:
        matters = name == "__class__" or (
            is_class and name in SPECIAL_METHODS and _is_in_use(owner)
        )
    if matters:
        doubt_unless_alone(f"{name} is changed")


def _is_aliased(owner: object, name: str) -> bool:
    pairs = (pair for pair in places.ALIASES.items() if name in pair)
    return any(
        getattr(type(owner), alias, 0) is getattr(type(owner), slot, 1) for alias, slot in pairs
    )


def _is_in_use(cls: type) -> bool:
    """Not if it is still being made, or is a mock's own class, which is filled in on demand."""
    if module_of(next(program_frames())) in ("enum", "dataclasses"):
        return False
    is_importing = any(it.f_code.co_name == "_load_unlocked" for it in program_frames())
    return cls.__module__ != "unittest.mock" and kinds.is_classified(cls) and not is_importing


def raised(error: T, site: Label) -> T:
    """Raising an exception that already exists changes it."""
    if issubclass(type(error), BaseException):
        for number, name in enumerate(("__traceback__", "__context__", "__cause__")):
            write(error, name, site + number)
    return error


def open_dict(owner: T) -> T:
    if EXECUTION.active:
        places.note_namespace(owner)
    return owner


def exposed(owner: T, name: str) -> T:
    """The program is getting a dictionary that calls of this function or `partial` use."""
    is_callable = issubclass(type(owner), (FunctionType, partial))
    if is_callable and is_users(sys._getframe(1).f_code.co_filename):
        if type(found := getattr(owner, name, None)) is dict:
            places.READ_BY_C[address(found)] = found
    return owner


def replace_dict(owner: T) -> T:
    """Objects of this class may share one dictionary, so their attributes belong to that."""
    if EXECUTION.shared and EXECUTION.active and kinds.fields_of(owner):
        if next(program_frames()).f_code.co_name not in _INITIALIZERS:
            doubt_unless_alone("__dict__ is changed")
    if kinds.kind_of(owner) == kinds.PLAIN:
        kinds.KINDS[address(type(owner))] = kinds.SHARES_DICT
    return owner


OWN_LOCALS: set[CodeType] = set()
"""Code that `exec` or `eval` has been given with local variables apart from its globals."""


def _access_locals(frame: FrameType, site: Label, *, writes: bool) -> None:
    if frame.f_code in OWN_LOCALS and EXECUTION.shared and EXECUTION.active:
        found = places.Survey()
        found.write(frame.f_locals) if writes else found.read([frame.f_locals], places.SURFACE)
        access(site + 2, found.reads, found.writes)


def read_global(name: str, site: Label) -> None:
    if OWN_LOCALS:
        _access_locals(sys._getframe(1), site, writes=False)
    if name in WATCHED:
        frame = sys._getframe(1)
        if name not in read(frame.f_globals, name, site):
            read(frame.f_builtins, name, site + 1)


def write_global(value: T, name: str, site: Label) -> T:
    if EXECUTION.shared:
        write(sys._getframe(1).f_globals, name, site)
        _access_locals(sys._getframe(1), site, writes=True)
    else:
        EXECUTION.me.effects += 1
    return value


def locals_of(frame: FrameType) -> Any:
    """What `locals()` gives there. From Python 3.13, a function's `f_locals` writes through."""
    found = frame.f_locals
    return dict(found) if type(found).__name__ == "FrameLocalsProxy" else found


class _GlobalTarget:
    __slots__ = ("_frame", "_is_declared", "_site")

    def __init__(self, frame: FrameType, is_declared: bool, site: Label) -> None:
        self._frame, self._is_declared, self._site = frame, is_declared, site

    def __setitem__(self, name: str, value: object) -> None:
        namespace = write(self._frame.f_globals, name, self._site)
        _access_locals(self._frame, self._site, writes=True)
        # Code under `exec` may keep its top-level names apart from its globals.
        (namespace if self._is_declared else self._frame.f_locals)[name] = value


def global_target(is_declared: bool, site: Label) -> _GlobalTarget:
    """Assigning an item of the result assigns the caller's global."""
    return _GlobalTarget(sys._getframe(1), is_declared, site)


def _access_cells(closure: Any, site: Label, *, writes: bool) -> None:
    if EXECUTION.shared and EXECUTION.active:
        for name, cell in zip(closure.__code__.co_freevars, closure.__closure__, strict=True):
            place = place_of(cell)
            access(site, () if writes else (place,), (place,) if writes else ())
            if EXECUTION.observer:
                EXECUTION.observer.variable(place, cell, name, writes=writes)


def read_cell(closure: Any, site: Label) -> None:
    """`closure` is a function whose only purpose is to give access to the variable's cell."""
    if EXECUTION.shared:
        _access_cells(closure, site, writes=False)


def write_cell(value: T, closure: Any, site: Label) -> T:
    EXECUTION.me.effects += 1
    _access_cells(closure, site, writes=True)
    return value


def cell_target(closure: Any, site: Label) -> CellType:
    cell: CellType = write_cell(closure.__closure__[0], closure, site)
    return cell


def new_cells(closure: Any) -> None:
    if EXECUTION.shared:
        for cell in closure.__closure__:
            places.forget(cell)


def bind_cells(value: T, closure: Any, site: Label) -> T:
    """For a comprehension's variables, whose cells are new if they are still empty."""
    for cell in closure.__closure__ if EXECUTION.shared else ():
        try:
            cell.cell_contents  # noqa: B018
        except ValueError:
            places.forget(cell)
    return write_cell(value, closure, site)
