"""Decides where each variable lies in a record.

Record 0 has all objects of the initial state. Each object that is made at run time has a record of
its own, shared with the parts that its constructor makes.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from poolcheck.analysis.excuses import shares_of
from poolcheck.analysis.footprints import Footprints
from poolcheck.engines.proof.values import CALLS, EMPTY, KIND_MASK, NONE, Obstacle, Record
from poolcheck.ir import ops
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program
from poolcheck.ir.types import Field, FieldRole, Kind, Ref, Type


@dataclass
class Shape:
    """The records of one family. The lists are of indexes, by what the variable holds."""

    blank: Record
    fields: dict[int, Field] = field(default_factory=dict)
    scalars: list[int] = field(default_factory=list)
    refs: list[int] = field(default_factory=list)
    arrays: list[int] = field(default_factory=list)
    """Of references. An array is a tuple, with no None at its end."""
    sets: list[int] = field(default_factory=list)
    threads: list[int] = field(default_factory=list)
    """Each holds the number of the thread's next step and its live registers, or else ()."""


class Stand(NamedTuple):
    """A step, with the places in a waiting thread's tuple by what they hold."""

    step: ops.Step
    kind: Kind
    refs: list[int]
    sets: list[int]
    scalars: list[int]


def can_be_dynamic(of: Type) -> bool:
    return any(kind.dynamic for kind in of.kinds)


class Shapes:
    def __init__(self, program: Program, footprints: Footprints) -> None:
        if len(program.kinds) > KIND_MASK:
            raise Obstacle(None, f"the model has over {KIND_MASK:,} kinds of object")
        self.program, self._footprints = program, footprints
        probes = [it for it in program.stored if it.role is FieldRole.PROBE]
        self._shares = {
            counter: shares
            for counter in probes
            if len(counter.kind.labels) == 1
            and (shares := shares_of(program, footprints, (Ref(counter.kind, 0), counter)))
        }
        self.counters = {counter: CALLS + n for n, counter in enumerate(self._shares)}
        """Each thread keeps its own share of these, so that they cannot grow with the callers."""
        zeros = [0] * (1 + len(self.counters))
        families = (it.number for it in program.kinds if it.dynamic and it.family is it)
        self.of = {number: Shape([number, *zeros]) for number in (0, *families)}
        """By the number of the family's kind, or by 0 for the initial state's objects."""
        self.places: dict[tuple[Field | Kind, int | None], int] = {}
        """By a field or a kind of thread, and the slot if the object is of the initial state."""
        for each in program.stored:
            if each not in self.counters:
                self._add_field(each)
        self.stands: list[Stand] = []
        for kind, routine in program.threads.items():
            for slot in self._slots(kind):
                shape = self.of[self.family_of(kind)]
                shape.threads.append(self._add(kind, slot, shape, ()))
            for step in routine.steps:
                self._add_stand(step, kind, [routine.registers[n] for n in routine.live[step]])
        self.numbers = {stand.step: number for number, stand in enumerate(self.stands)}

    def family_of(self, kind: Kind) -> int:
        return kind.family.number if kind.dynamic else 0

    def place(self, of: Field | Kind, owner: Ref) -> int:
        return self.places[of, None if owner.kind.dynamic else owner.slot]

    def line_that_writes(self, written: Field) -> Position | None:
        """Preferably one in a thread that is started at run time."""
        steps = sorted(self._footprints.steps.values(), key=lambda it: not it.thread.dynamic)
        writers = (it for it in steps if any(a.write and a.field is written for a in it.accesses))
        return next((it.step.position for it in writers), None)

    def growth_of(self, growing: Field) -> tuple[Position | None, str]:
        """Where and what it is, for a variable that takes ever more values."""
        kind = growing.kind
        while kind.holder and kind.holder.primitive:
            kind = kind.holder
        name = kind.name if kind.primitive else growing.name
        return self.line_that_writes(growing), f"`{name}` grows with the number of threads"

    def shares_at(self, step: ops.Step) -> list[tuple[int, int]]:
        """Each counter's index, and the calls that a thread at this step has in flight."""
        return [(index, self._shares[it][step.target]) for it, index in self.counters.items()]

    def _slots(self, kind: Kind) -> list[int | None]:
        return [None] if kind.dynamic else [*range(len(kind.labels))]

    def _add(self, key: Field | Kind, slot: int | None, shape: Shape, blank: Any) -> int:
        index = self.places[key, slot] = len(shape.blank)
        shape.blank.append(blank)
        return index

    def _add_field(self, stored: Field) -> None:
        of, shape = stored.type, self.of[self.family_of(stored.kind)]
        if of.is_set and can_be_dynamic(of):
            self._refuse_parts(of, self.line_that_writes(stored))
            if stored.kind.dynamic:
                cause = "a set belongs to an object that is made at run time"
                raise Obstacle(self.line_that_writes(stored), cause)
        for slot in self._slots(stored.kind):
            blank = () if stored.array else EMPTY if of.is_set else NONE
            index = self._add(stored, slot, shape, blank)
            shape.fields[index] = stored
            if can_be_dynamic(of):
                sorts = shape.arrays if stored.array else shape.sets if of.is_set else shape.refs
                sorts.append(index)
            elif of.scalar:
                shape.scalars.append(index)

    def _add_stand(self, step: ops.Step, kind: Kind, held: list[Type]) -> None:
        stand = Stand(step, kind, [], [], [])
        for place, of in enumerate(held, 1):
            if of.is_set:
                self._refuse_parts(of, step.position)
            if can_be_dynamic(of):
                (stand.sets if of.is_set else stand.refs).append(place)
            elif of.scalar:
                stand.scalars.append(place)
        self.stands.append(stand)

    def _refuse_parts(self, members: Type, position: Position | None) -> None:
        if any(kind.parent for kind in members.kinds):
            raise Obstacle(position, "a set holds an object that another's constructor has made")
