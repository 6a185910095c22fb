"""Names and values for a trace. None of the program's own code is run for them."""

import weakref
from collections import Counter, deque
from collections.abc import Callable
from types import FrameType, FunctionType, ModuleType
from typing import Any

from poolcheck.frontends.realpython.protocol import VALUE_BEGINS, VALUE_ENDS
from poolcheck.frontends.realpython.rewriting.compiling import is_users
from poolcheck.frontends.realpython.runtime import kinds
from poolcheck.frontends.realpython.runtime.execution import (
    EXECUTION,
    ProgramThread,
    address,
    program_frames,
)
from poolcheck.frontends.realpython.runtime.kinds import SCALARS, fields_of
from poolcheck.frontends.realpython.runtime.library import LIBRARIES

UNSET = object()
_MOST_ITEMS, _MOST_CHARACTERS, _MOST_FRAMES = 6, 4000, 6


def locals_of(frame: FrameType) -> dict[str, Any]:
    variables = frame.f_locals
    copy = dict(variables)
    if type(variables) is dict and frame.f_code.co_flags & 1:
        variables.clear()  # Before Python 3.13 a function's frame keeps this copy, and its objects.
    return copy


def as_value(text: str) -> str:
    """Marks text that came from the program. The search hides secrets in it, and shortens it."""
    plain = text[:_MOST_CHARACTERS].replace(VALUE_BEGINS, "").replace(VALUE_ENDS, "")
    return f"{VALUE_BEGINS}{plain}{VALUE_ENDS}"


class Naming:
    def __init__(self, active_threads: Callable[[], dict[int, Any]]) -> None:
        self._active_threads = active_threads
        self._known: dict[int, tuple[Callable[[], Any], str]] = {}
        self._counts: Counter[str] = Counter()

    def of(self, thing: object, *, by_holder: bool = False) -> str:
        """`by_holder` is for locks and containers, which are best known by where they are kept."""
        known = self._known.get(address(thing))
        if known is None or _is_stale(known[0], thing):
            known = self._known[address(thing)] = _getter(thing), self._new_name(thing, by_holder)
        return known[1]

    def name_after(self, thread: ProgramThread, managed: object) -> None:
        """`managed` is the `threading.Thread` that it runs."""
        self._known[address(thread)] = _getter(thread), self.of(managed)

    def _new_name(self, thing: Any, by_holder: bool) -> str:
        cls = type(thing)
        if cls is ProgramThread:
            if managed := self._active_threads().get(thing.ident):
                return self.of(managed)
            name = "Dummy" if thing.id != EXECUTION.threads[0].id else "MainThread"
        elif issubclass(cls, (type, ModuleType, FunctionType)):
            return str(thing.__name__)
        elif any(
            base.__name__ == "Thread" and base.__module__ == "threading" for base in cls.__mro__
        ):
            name = as_value(str(fields_of(thing).get("_name", "Thread")).partition(" (")[0])
        elif not (name := self._holder(thing) if by_holder else self._variable(thing)):
            base = cls.__name__.lstrip("_")
            self._counts[f"{base}-"] += 1
            return f"{base}-{self._counts[f'{base}-']}"
        self._counts[name] += 1
        return name if self._counts[name] == 1 else f"{name}#{self._counts[name]}"

    def _variable(self, thing: object) -> str:
        """A variable of the user's own that holds it, in the main thread."""
        main = EXECUTION.threads[0]
        frames = program_frames(main.fiber.gr_frame if EXECUTION.me is not main else None)
        for frame in reversed([it for it in frames if is_users(it.f_code.co_filename)]):
            names = (name for name, value in locals_of(frame).items() if value is thing)
            if found := next((it for it in names if it != "self" and len(it) > 1), ""):
                return found
        return ""

    def _holder(self, thing: object) -> str:
        frames = [it for it in program_frames() if not LIBRARIES.is_primitive(it)]
        for frame in frames[:_MOST_FRAMES]:
            variables = locals_of(frame)
            for name, value in (*frame.f_globals.items(), *variables.items()):
                if value is thing and name != "self" and name.isidentifier():
                    if frame.f_globals.get(name) is thing or is_users(frame.f_code.co_filename):
                        return name
            named = (frame.f_globals.get(name) for name in frame.f_code.co_names)
            for owner in (*variables.values(), *named):
                if kinds.kind_of(owner) in (kinds.PLAIN, kinds.SHARES_DICT):
                    for name, value in fields_of(owner).items():
                        if value is thing:
                            return f"{self.of(owner)}.{name}"
        return ""

    def value(self, value: Any, depth: int = 0) -> str:
        cls = type(value)
        if value is UNSET:
            return "unset"
        if cls in SCALARS:
            is_huge = cls is int and value.bit_length() > 128
            return "a huge number" if is_huge else as_value(repr(value))
        if any(base.__name__ == "Enum" for base in cls.__mro__):
            return str(fields_of(value).get("_name_"))
        base: Any = next(
            (it for it in (dict, list, tuple, set, deque) if issubclass(cls, it)), None
        )
        if base is None:
            return self.of(value)
        items = list(dict.items(value) if base is dict else base.__iter__(value))
        shown = [
            ": ".join(self.value(part, depth + 1) for part in (it if base is dict else [it]))
            for it in items[: _MOST_ITEMS if depth < 2 else 0]
        ]
        shown = sorted(shown) if base is set else shown
        text = ", ".join(shown + ["..."] * (len(items) > len(shown)))
        text += "," * (base is tuple and len(items) == 1)
        return (
            f"({text})" if base is tuple else f"{{{text}}}" if base in (set, dict) else f"[{text}]"
        )


def _getter(thing: object) -> Callable[[], Any]:
    """It keeps nothing alive. Without a weak reference, the type has to do."""
    cls = type(thing)
    return weakref.ref(thing) if cls.__weakrefoffset__ else lambda: cls


def _is_stale(getter: Callable[[], Any], thing: object) -> bool:
    known = getter()
    return known is not thing and known is not type(thing)
