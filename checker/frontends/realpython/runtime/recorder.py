"""Writes down what one execution does, for a trace. `search.writeup` decides what to show."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from itertools import pairwise
from traceback import walk_stack
from types import CellType, FrameType
from typing import Any

from poolcheck.frontends.realpython.protocol import EXPIRES_EARLY, PROCEEDS, Kind
from poolcheck.frontends.realpython.runtime import kinds
from poolcheck.frontends.realpython.runtime.execution import (
    EXECUTION,
    Ending,
    Place,
    ProgramThread,
    address,
    program_frames,
)
from poolcheck.frontends.realpython.runtime.library import LIBRARIES
from poolcheck.frontends.realpython.runtime.naming import UNSET, Naming, locals_of

Position = tuple[str, int, str]


def _unobserved(method: Callable[..., Any]) -> Callable[..., Any]:
    """Looking at the program's objects must not count as the program's doing."""

    @wraps(method)
    def quietly(*arguments: Any, **keywords: Any) -> Any:
        was_active, EXECUTION.active = EXECUTION.active, False
        try:
            return method(*arguments, **keywords)
        finally:
            EXECUTION.active = was_active

    return quietly


class Recorder:
    def __init__(self) -> None:
        self._naming = Naming(lambda: getattr(sys.modules.get("threading"), "_active", {}))
        self._entries: list[dict[str, Any]] = []
        self._places: dict[Place, int] = {}
        self._holds: dict[ProgramThread, Counter[tuple[int, str]]] = defaultdict(Counter)
        self._unsettled: Callable[[], None] | None = None
        """Fills in the last entry's new value, once the write that it announced has happened."""
        self._open_calls: dict[ProgramThread, tuple[int, dict[str, Any]]] = {}
        self._preempts = False
        self._start: dict[str, str] = {}
        self._environment = {*os.environ.items()}

    @_unobserved
    def stepped(self, thread: ProgramThread, *, preempts: bool) -> None:
        self._preempts |= preempts
        pending = thread.pending
        if pending and pending.kind >= Kind.WAIT and thread.way != PROCEEDS:
            others = (it for it in EXECUTION.threads if it is not thread)
            held = [self._naming.of(it) for it in others if it.is_ready]
            if pending.kind == Kind.WAIT or held:
                action = f"{'times out' if pending.kind == Kind.WAIT else 'wakes'} after "
                action += f"{round(pending.timeout, 4):,g} s"
                action += f"; {' and '.join(held)} stood still meanwhile" if held else ""
                early = bool(held) or thread.way == EXPIRES_EARLY
                frames = program_frames(
                    thread.fiber.gr_frame if thread is not EXECUTION.me else None
                )
                self._add(action, frames, thread, shown=True, early=early)

    @_unobserved
    def leaving(self) -> None:
        self._settle()

    @_unobserved
    def variable(self, place: Place, owner: Any, name: str, *, writes: bool) -> None:
        self._settle()
        if self._within_primitive([] if writes else [place], [place] if writes else []):
            if writes and name in _COUNTS_OF_PRIMITIVES:
                self._note_count(place, owner, name)
            return
        is_bare = type(owner) is CellType or kinds.kind_of(owner) == kinds.CONTAINER
        title = name if is_bare else f"{self._naming.of(owner)}.{name}"
        old, number = _peek(owner, name), self._number(place)
        value = self._naming.value(old)
        self._start.setdefault(title, value)
        if not writes:
            self._add(f"reads {title} = {value}", reads={number: value}, direct=True)
            return
        entry = self._add("", direct=True)
        kept = [owner]  # Only until the next hook.

        def settle() -> None:
            new = self._naming.value(_peek(kept.pop(), name))
            action = f"deletes {title}" if new == "unset" else f"sets {title}: {value} -> {new}"
            entry.update(action=action, writes={number: new}, changes={title: new})

        self._unsettled = settle

    def _note_count(self, place: Place, owner: Any, name: str) -> None:
        entry, kept = self._open_calls.get(EXECUTION.me, (0, {}))[1], [owner]
        title = f"{self._naming.of(owner, by_holder=True)}.{name.lstrip('_')}"

        def settle() -> None:
            new = self._naming.value(_peek(kept.pop(), name))
            entry["writes"][self._number(place)] = new
            entry.update(changes={title: new}, count=self._number(place))

        if self._entries and entry is self._entries[-1]:
            self._start.setdefault(title, self._naming.value(_peek(owner, name)))
            self._unsettled = settle

    @_unobserved
    def objects(self, reads: Sequence[Place], writes: Sequence[Place], call: str, on: Any) -> None:
        self._settle()
        if not (reads or writes) or self._within_primitive(reads, writes):
            return
        title = "" if on is None else self._naming.of(on, by_holder=True)
        is_container = kinds.kind_of(on) == kinds.CONTAINER
        value = self._naming.value(on) if is_container else ""
        if call.endswith("()"):
            action = f"{title}{call}" if call[0] == "." else f"{call[:-1]}{title})"
        else:
            action = f"{call} {title or 'a built-in call'}"
        if is_container:
            self._start.setdefault(title, value)
        said = f"{action} = {value}" if is_container and not writes and call[-1] != ")" else action
        entry = self._add(said, reads=dict.fromkeys(map(self._number, reads), value))
        entry["writes"] = dict.fromkeys(map(self._number, writes), f"changed {len(self._entries)}")
        if writes and is_container:
            kept = [on]

            def settle() -> None:
                new = self._naming.value(kept.pop())
                entry["writes"] = dict.fromkeys(entry["writes"], new)
                entry.update(action=f"{action}: {value} -> {new}", changes={title: new})

            self._unsettled = settle

    @_unobserved
    def primitive(self, action: str, subject: Any, gate: Place | None, holds: int = 0) -> None:
        self._settle()
        me, touched = EXECUTION.me, [gate] if gate else []
        if me.starter:
            return
        call = _outermost_primitive()
        is_manager = call is not None and _is_with_on_condition(call)
        if call and action == "starts":
            self._naming.name_after(subject, locals_of(call).get("self"))
        elif call and not is_manager:
            self._within_primitive([], touched)
            for held in self._holds[me]:  # A condition lets go of its lock while it waits.
                if gate and held[0] == self._number(gate):
                    self._holds[me][held] += holds
            return
        subject = locals_of(call)["self"] if call and is_manager else subject
        title = "" if subject is None else self._naming.of(subject, by_holder=True)
        lock = (self._number(gate) if gate else -1, title)
        self._holds[me][lock] += max(holds, 0)
        text = f"{title}.{action}" if action.endswith(")") else f"{action} {title}".strip()
        entry = self._add(
            text, shown=gate is None, notable=subject is None and "sleeps" not in text
        )
        entry["gates"] = [self._number(each) for each in touched]
        if action.endswith(")"):
            entry["writes"] = dict.fromkeys(entry["gates"], f"changed {len(self._entries)}")
        if holds < 0:
            entry["released"] = [title]
            for holder in self._holds.values():
                holder.pop(lock, None)

    def _within_primitive(self, reads: Sequence[Place], writes: Sequence[Place]) -> bool:
        """All that happens inside a call of `threading` or `queue` is one entry, for that call."""
        me = EXECUTION.me
        if me.starter:
            return True
        if (frame := _outermost_primitive()) is None:
            self._open_calls.pop(me, None)
            return False
        receiver = locals_of(frame).get("self")
        name = frame.f_code.co_name
        if receiver is None or name in _UNSHOWN or _is_with_on_condition(frame):
            return True
        key = hash((address(frame), frame.f_back and frame.f_back.f_lasti, address(receiver), name))
        known, entry = self._open_calls.get(me, (0, {}))
        # A loop's next call can have a frame at the same address, so mark those that have been
        # seen.
        known, frame.f_trace_lines = (0 if frame.f_trace_lines else known), False
        if known != key or entry is not self._entries[-1]:
            title, given = self._naming.of(receiver, by_holder=True), locals_of(frame)
            item = (
                self._naming.value(given["item"])
                if name.startswith("put") and "item" in given
                else ""
            )
            call = (
                f"joins {title}"
                if name == "join" and "_bootstrap" in dir(receiver)
                else f"{title}.{name}({item})"
            )
            entry = self._add(f"goes on in {title}.{name}()" if known == key else call)
            self._open_calls[me] = key, entry
        entry["gates"] += map(self._number, (*reads, *writes))
        entry["reads"] |= dict.fromkeys(map(self._number, reads), "")
        changed = [self._number(it) for it in writes if type(it) is Place]
        entry["writes"] |= dict.fromkeys(changed, f"changed {len(self._entries)}")
        return True

    def _add(
        self, action: str, frames: Any = None, thread: ProgramThread | None = None, **more: Any
    ) -> dict[str, Any]:
        thread = thread or EXECUTION.me
        entry = {
            "thread": self._naming.of(thread),
            "action": action,
            "stack": _stack(frames or program_frames()),
            "locks": [*+self._holds[thread]],
            "preempts": self._preempts,
            "reads": {},
            "writes": {},
            "gates": [],
            **more,
        }
        self._entries.append(entry)
        self._preempts = False
        return entry

    def _settle(self) -> None:
        settle, self._unsettled = self._unsettled, None
        if settle:
            settle()

    def _number(self, place: Place) -> int:
        return self._places.setdefault(place, len(self._places))

    @_unobserved
    def recording(self, ending: Ending) -> dict[str, Any]:
        self._settle()
        naming = self._naming
        failure = [_position(*it) for it in reversed(ending.calls)]
        frame = ending.calls[-1][0] if ending.calls else None
        threads = {}
        for thread in EXECUTION.threads:
            is_current = thread is EXECUTION.me
            frames = list(program_frames(None if is_current else thread.fiber.gr_frame))
            pending = thread.pending
            polls = pending is not None and pending.futile
            threads[naming.of(thread)] = {
                "id": thread.id,
                "state": "finished"
                if thread.ended.is_open and not pending
                else "can go on"
                if thread.is_ready or not pending
                else "polls"
                if polls
                else "waits",
                "is_current": is_current,
                "daemon": thread.daemon,
                "stack": _stack(frames),
                "locks": [title for _, title in +self._holds[thread]],
                "held": dict(list(+self._holds[thread])),
                "gate": self._places.get(pending.gate) if pending and pending.gate else None,
            }
        environ = getattr(sys.modules.get("os"), "environ", {})
        return {
            "entries": self._entries,
            "start": self._start,
            "threads": threads,
            "failure": failure,
            "passed_on": failure[len(failure) - _calls_of_one_thread(ending.calls) :],
            "values": self._values_at(frame) if frame else {},
            "environment": [*self._environment, *environ.items()],
        }

    def _values_at(self, frame: FrameType) -> dict[str, str]:
        """The variables of a failing frame, and one level of their attributes, by expression."""
        variables = frame.f_globals | locals_of(frame)
        code = frame.f_code
        found = {}
        for name in (*code.co_varnames, *code.co_names, *code.co_freevars, *code.co_cellvars):
            if name in variables:
                value = variables[name]
                if kinds.kind_of(value) not in (kinds.MODULE, kinds.CLASS) and not callable(value):
                    found[name] = self._naming.value(value)
                for field, part in kinds.fields_of(value).items():
                    if field in code.co_names and not callable(part):
                        found[f"{name}.{field}"] = self._naming.value(part)
        return found


_COUNTS_OF_PRIMITIVES = ("unfinished_tasks", "_value")
"""Those of a Queue and a Semaphore."""
_UNSHOWN = ("__init__", "start", "_bootstrap", "_bootstrap_inner", "run")


def _is_with_on_condition(frame: FrameType) -> bool:
    """A trace shows that as locking and unlocking."""
    return frame.f_code.co_qualname in ("Condition.__enter__", "Condition.__exit__")


def _outermost_primitive() -> FrameType | None:
    """The call that the program has made into `threading` or `queue`, if it is inside one."""
    found = None
    for frame in program_frames():
        if not LIBRARIES.is_primitive(frame) or (
            found and frame.f_code.co_name in ("run", "_shutdown")
        ):
            break
        found = frame
    return found


def _calls_of_one_thread(calls: Sequence[tuple[FrameType, int]]) -> int:
    """How many there are before the traceback goes on in the thread that first raised."""
    for count, ((outer, _), (inner, _)) in enumerate(pairwise(calls), 1):
        if inner.f_back and all(it is not outer for it, _ in walk_stack(inner)):
            return count
    return len(calls)


def _stack(frames: Iterable[FrameType]) -> list[Position]:
    """The lines outside `threading` and `queue`, from the innermost."""
    return [_position(it, it.f_lineno) for it in frames if not LIBRARIES.is_primitive(it)]


def _position(frame: FrameType, line: int | None) -> Position:
    return frame.f_code.co_filename, line or 0, frame.f_code.co_name


def _peek(owner: Any, name: str) -> object:
    if type(owner) is CellType:
        try:
            return owner.cell_contents
        except ValueError:
            return UNSET
    kind = kinds.kind_of(owner)
    if kind == kinds.CONTAINER and type(owner) is dict:
        return owner.get(name, UNSET)
    lineage = owner.__mro__ if kind == kinds.CLASS else type(owner).__mro__
    spaces = [kinds.fields_of(owner), *map(vars, lineage)]
    return next((space[name] for space in spaces if name in space), UNSET)
