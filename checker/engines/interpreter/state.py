"""A state, in plain Python values."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from poolcheck.ir.ops import Step
from poolcheck.ir.program import Program
from poolcheck.ir.types import Datum, Field, Ref, Type, refs_in, renamed

Location: TypeAlias = tuple[Ref, Field, int]
"""One variable on the heap: an object, a field, and an array index (0 if it is no array)."""


class Standing(NamedTuple):
    """Where a thread is paused: its next step, and its live registers as (number, value)."""

    step: Step
    registers: tuple[tuple[int, Datum], ...] = ()


@dataclass
class State:
    heap: dict[Location, Datum]
    """The values of the fields in `Program.stored`. A location that holds None has no entry."""
    threads: dict[Ref, Standing]
    """The threads that have started and not ended."""
    families: set[Ref]
    """The dynamic objects that exist. A family is listed once, under its outermost object."""

    @classmethod
    def initial(cls, program: Program) -> State:
        heap: dict[Location, Datum] = {
            (Ref(field.kind, slot), field, index): value
            for field in program.stored
            for (slot, index), value in field.initial.items()
            if value is not None
        }
        threads = {ref: Standing(program.threads[ref.kind].steps[0]) for ref in program.running}
        return cls(heap, threads, set())

    def copy(self) -> State:
        return State(dict(self.heap), dict(self.threads), set(self.families))

    def key(self) -> Hashable:
        """A hashable value that is equal for two states exactly if the states are equal."""
        return (
            frozenset(self.heap.items()),
            frozenset(self.threads.items()),
            frozenset(self.families),
        )

    def renamed(self, names: Mapping[Ref, Ref]) -> State:
        return State(
            {
                (names.get(owner, owner), field, index): renamed(value, names)
                for (owner, field, index), value in self.heap.items()
            },
            {
                names.get(thread, thread): Standing(
                    step, tuple((number, renamed(value, names)) for number, value in registers)
                )
                for thread, (step, registers) in self.threads.items()
            },
            {names.get(first, first) for first in self.families},
        )

    def instants(self, program: Program, *, in_fields: bool) -> list[int]:
        found = [field.type.instant(value) for (_, field, _), value in self.heap.items()]
        for thread, (_, registers) in () if in_fields else self.threads.items():
            types = program.threads[thread.kind].registers
            found += [types[number].instant(value) for number, value in registers]
        return [instant for instant in found if instant]

    def shift(self, program: Program, low: int, high: int, amount: int) -> None:
        def moved(value: Datum, of: Type) -> Datum:
            for dial in of.scalar.dials if of.scalar else ():
                if isinstance(value, int) and low <= (dial.instant(value) or 0) <= high:
                    return value + dial.length(amount)
            return value

        self.heap = {place: moved(value, place[1].type) for place, value in self.heap.items()}
        for thread, (step, registers) in self.threads.items():
            types = program.threads[thread.kind].registers
            shifted = tuple((number, moved(value, types[number])) for number, value in registers)
            self.threads[thread] = Standing(step, shifted)

    def collected(self) -> State:
        """The state after garbage collection: without the objects that nothing can reach."""
        if not self.families:
            return self
        held = [(owner, value) for (owner, _, _), value in self.heap.items()]
        held += [(it, value) for it, at in self.threads.items() for _, value in at.registers]
        alive = {family_of(thread) for thread in self.threads}

        def is_alive(ref: Ref) -> bool:
            return not ref.kind.dynamic or family_of(ref) in alive

        while True:
            reached = {
                family_of(it) for owner, value in held if is_alive(owner) for it in refs_in(value)
            }
            if reached <= alive:
                break
            alive |= reached
        heap = {location: value for location, value in self.heap.items() if is_alive(location[0])}
        return State(heap, self.threads, self.families & alive)


def family_of(ref: Ref) -> Ref:
    return Ref(ref.kind.family, ref.slot)
