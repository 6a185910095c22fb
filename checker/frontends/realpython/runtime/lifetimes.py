"""Watches the objects whose death a program can notice: through `__del__` or a weak reference.

Dropping a reference has no hook. So a death is attributed to the step in which it happens, and
that step is made to conflict with every use of a weak reference that races with it, and with any
step of another thread in which the same object has been seen to die. Such a death is also made a
step of its own.

Cycles are freed by the garbage collector, which can run at any allocation. It is switched off,
and run by choice where a finalizer can do harm: under a lock, and while a container is walked.
"""

import gc
import os
import weakref
from collections import Counter
from functools import partial
from os import fork
from typing import Any

from poolcheck.frontends.realpython.protocol import FINISHED, POINTLESS, Label
from poolcheck.frontends.realpython.rewriting.compiling import is_users
from poolcheck.frontends.realpython.runtime import kinds, places
from poolcheck.frontends.realpython.runtime.execution import (
    BARRIERS,
    COLLECTS,
    EXECUTION,
    Ending,
    Pending,
    Place,
    address,
    module_of,
    program_frames,
)
from poolcheck.frontends.realpython.runtime.outcome import end, where
from poolcheck.frontends.realpython.runtime.races import note
from poolcheck.frontends.realpython.runtime.scheduler import access, choose, step, step_key
from poolcheck.frontends.realpython.runtime.snapshot import ensure_snapshot

WEAK_CONTAINERS = ("weakref", "_weakrefset")
_PROBES_AT_ONE_PLACE, _MOST_PROBES = 4, 400
_DIES: Label = -3
_HAS_GARBAGE = 87

Birth = tuple[str, int]
"""The thread that made an object, and how many it had made before."""


class _Life(Place):
    __slots__ = ("has_finalizer", "key", "reference")

    def __init__(self, key: str) -> None:
        super().__init__()
        self.key, self.has_finalizer = key, False
        self.reference: Any = None


class Lifetimes:
    def __init__(self) -> None:
        self._births: dict[int, tuple[Birth, object]] = {}
        self._lives: dict[int, _Life] = {}
        """By the address of the object."""
        self._referents: dict[int, _Life] = {}
        """By the address of one of the program's weak references."""
        self._finalizable = self._finalized = 0
        """How many objects with a finalizer are alive, and how many have died."""
        self._probes: Counter[Label] = Counter()
        self._looks: dict[object, int] = {}
        """Where in its code each call last used a weak reference to each object."""
        self._on_finalizer: Any = None
        self._collecting = False

    # Birth

    def born(self, thing: object) -> None:
        """At the start of each `__init__`, which may run more than once for an object."""
        if not EXECUTION.active:
            return
        cls, key = type(thing), address(thing)
        if not cls.__weakrefoffset__:
            places.forget(thing)
        elif key in self._births:
            return
        self.register(thing)

    def register(self, thing: object) -> None:
        cls, key, me = type(thing), address(thing), EXECUTION.me
        me.made += 1
        is_weak = cls.__weakrefoffset__
        reference = weakref.ref(thing, partial(self._births.pop, key)) if is_weak else None
        self._births[key] = (me.id, me.made), reference
        if kinds.has_finalizer(cls):
            self._watch(thing, has_finalizer=True)

    def order_of(self, thing: Any) -> tuple[Any, ...]:
        """A key to sort objects by in place of their addresses, which differ from run to run."""
        if type(thing) is tuple:
            return "tuple", *map(self.order_of, thing)
        if isinstance(thing, weakref.ref):
            thing = weakref.ref.__call__(thing)
        if birth := self._births.get(address(thing)):
            return "born", *birth[0]
        if type(thing) in kinds.SCALARS:
            return "value", repr(thing)
        # An object from before the snapshot has the same address in every execution.
        return "other", "", address(thing)

    # Weak references

    def referenced(self, reference: object, thing: object, *, has_finalizer: bool) -> None:
        if kinds.kind_of(thing) not in (kinds.CLASS, kinds.MODULE, kinds.VALUE):
            if life := self._watch(thing, has_finalizer=has_finalizer):
                self._referents[address(reference)] = life
                return
        self._referents.pop(address(reference), None)

    def dereferencing(self, reference: object, site: Label) -> None:
        if life := self._referents.get(address(reference)):
            if site in EXECUTION.knowledge.racy:
                access(site, (EXECUTION.lifetimes,), ())
            note(site, (life,), (), EXECUTION.me.moment)
            if life.written_at & EXECUTION.me.unordered:
                EXECUTION.learn("mortal", life.key)
            if self._is_second_look(life) and _is_garbage(reference):
                what = "a weak reference is used again when the garbage collector could clear it"
                EXECUTION.note("doubts", f"{what}{where()}")

    def _is_second_look(self, life: _Life) -> bool:
        """Whether the running call of the user's own has looked at it on an earlier occasion."""
        callers = (it for it in program_frames() if module_of(it) not in WEAK_CONTAINERS)
        if (frame := next(callers, None)) is None or not is_users(frame.f_code.co_filename):
            return False
        call = EXECUTION.me.id, address(frame), address(frame.f_code)
        earlier = self._looks.get((life.key, call), frame.f_lasti)
        self._looks[life.key, call] = frame.f_lasti
        return earlier < frame.f_lasti

    def _watch(self, thing: object, *, has_finalizer: bool) -> _Life | None:
        if not type(thing).__weakrefoffset__:
            return None
        if (life := self._lives.get(key := address(thing))) is None:
            me = EXECUTION.me
            me.made += 1
            birth = self._births.get(key, [(me.id, me.made)])[0]
            life = self._lives[key] = _Life(f"{birth}")
            life.reference = weakref.ref(thing, partial(self._died, key))
        if EXECUTION.knowledge.mortal:
            self._switch_before_deaths(type(thing))
        if has_finalizer and not life.has_finalizer:
            life.has_finalizer = True
            self._finalizable += 1
            gc.disable()  # From here on, collections are tried by choice.
        return life

    def begin_execution(self) -> None:
        for life in [*self._lives.values()] if EXECUTION.knowledge.mortal else ():
            self._switch_before_deaths(type(life.reference()))

    def _switch_before_deaths(self, cls: Any) -> None:
        """Through `__del__`, the only code that runs before an object's weak references die."""
        original = getattr(cls, "__del__", None)
        if kinds.is_native(cls) or hasattr(original, "switches"):
            return

        def finalize(thing: object) -> None:
            execution, me = EXECUTION, EXECUTION.me
            is_watched = execution.active and address(thing) in self._lives and not self._collecting
            if is_watched and step_key(me, me.step_label) in execution.knowledge.mortal:
                step(Pending(_DIES, writes=(execution.lifetimes,)))
                if execution.observer:
                    execution.observer.primitive("lets go of", thing, None)
            if original:
                original(thing)

        vars(finalize)["switches"] = True
        kinds.has_finalizer(cls)  # It remembers the answer from before the change.
        type.__setattr__(cls, "__del__", finalize)

    def _died(self, key: int, reference: object) -> None:
        life, execution = self._lives.pop(key), EXECUTION
        if life.has_finalizer:
            self._finalizable -= 1
            self._finalized += 1
            if self._on_finalizer:
                self._on_finalizer()
        if execution.shared and execution.active:
            me = execution.me
            killer = step_key(me, me.step_label)
            execution.deaths.append((life.key, killer))
            if any(moments & me.unordered for moments in life.readers.values()):
                execution.learn("mortal", killer)
            life.key = killer
            note(_DIES, (), (life,), me.moment)

    # The garbage collector

    def freeze(self) -> None:
        """After an import: what exists now lives on, so no collection need look at it again."""
        if not self._finalizable:
            gc.freeze()

    def offer_collection(self, label: Label) -> None:
        """The collector may run here. It matters only if it would run a finalizer."""
        execution = EXECUTION
        if not self._finalizable or self._collecting or not execution.active:
            return
        if not execution.shared and self._has_garbage(label):
            ensure_snapshot()
        if execution.shared and COLLECTS in execution.knowledge.features:
            if not execution.me.starter and choose(label, 2):
                before = self._finalized
                self.collect(label)
                if self._finalized == before:
                    end(Ending(POINTLESS))

    def collect(self, label: Label) -> int:
        """What is garbage depends on what every other thread has done."""
        execution = EXECUTION
        if execution.shared:
            execution.learn("features", BARRIERS)
            step(Pending(label, writes=(execution.everything,)))
        if execution.observer:
            execution.observer.primitive("runs the garbage collector", None, None)
        self._collecting = True
        try:
            return gc.collect()
        finally:
            self._collecting = False

    def _has_garbage(self, label: Label) -> bool:
        """Before the snapshot, a throwaway process finds out."""
        self._probes[label] += 1
        if self._probes[label] > _PROBES_AT_ONE_PLACE or self._probes.total() > _MOST_PROBES:
            return False
        if not (child := fork()):
            EXECUTION.active, self._on_finalizer = False, partial(os._exit, _HAS_GARBAGE)
            gc.collect()
            os._exit(0)
        found = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == _HAS_GARBAGE
        if found:
            EXECUTION.news.update((("features", COLLECTS), ("features", BARRIERS)))
        return found

    def look_for_garbage(self) -> None:
        """At the end of an execution. Garbage stays garbage, so all of it is still here."""
        if self._finalizable and COLLECTS not in EXECUTION.knowledge.features:

            def found() -> None:
                EXECUTION.learn("features", COLLECTS)
                EXECUTION.learn("features", BARRIERS)
                end(Ending(FINISHED))

            EXECUTION.active, self._on_finalizer = False, found
            gc.collect()


def _is_garbage(reference: Any) -> bool:
    """Whether only a cycle keeps its object alive. A throwaway process finds out."""
    if not isinstance(reference, weakref.ref):
        return False
    if not (child := fork()):
        EXECUTION.active = False
        if (thing := weakref.ref.__call__(reference)) is not None:
            # Callbacks of weak references run before any finalizer, and the newest first.
            watcher = weakref.ref(thing, lambda _: os._exit(_HAS_GARBAGE))
            del thing
            gc.collect()
            del watcher
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == _HAS_GARBAGE


LIFETIMES = Lifetimes()
