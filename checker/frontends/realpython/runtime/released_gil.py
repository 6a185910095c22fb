"""Rules out a pass where a C call lets go of the GIL halfway, with no point at which to switch.

That only matters if another thread can use the same objects meanwhile. So each such call makes a
second access, of those objects alone, which becomes racy exactly then.
"""

from array import array
from io import RawIOBase
from typing import Any

from poolcheck.frontends.realpython.protocol import Label
from poolcheck.frontends.realpython.runtime import atomic, places
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, Place
from poolcheck.frontends.realpython.runtime.outcome import doubt_unless_alone
from poolcheck.frontends.realpython.runtime.places import Survey
from poolcheck.frontends.realpython.runtime.races import note


def may_matter(package: str, name: str, given: list[Any]) -> bool:
    return name in atomic.WORKS_IN_PIECES or (package != "builtins" and any(map(_is_buffer, given)))


def watch_call(site: Label, name: str, receiver: Any, given: list[Any], found: Survey) -> None:
    """`found` has all that the call touches. This comes before the call's own access."""
    # A buffer that C code holds cannot be resized.
    _watch(site, name, [places.place_of(it) for it in given if _is_buffer(it)], [])
    has_own_lock = name == "readline" and not issubclass(type(receiver), RawIOBase)
    if name in atomic.WORKS_IN_PIECES and places.FILES in found.writes and not has_own_lock:
        _watch(site, name, found.reads, [it for it in found.writes if it is not places.FILES])


def _is_buffer(thing: object) -> bool:
    return issubclass(type(thing), (bytearray, array))


def _watch(site: Label, name: str, reads: list[Place], writes: list[Place]) -> None:
    if reads or writes:
        note(~site, reads, writes, EXECUTION.me.moment)
        if ~site in EXECUTION.knowledge.racy:
            doubt_unless_alone(f"{name}() is given what no lock protects, and lets go of the GIL")
