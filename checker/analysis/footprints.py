"""What each step reads and writes, and which of those accesses can race with which."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, assert_never

from poolcheck.analysis.held_locks import Holds, after_hold, locks_held
from poolcheck.analysis.updates import Update, updates_of
from poolcheck.ir import ops
from poolcheck.ir.program import SELF, Program, Routine, blocks_of
from poolcheck.ir.types import Datum, Field, Kind, Ref


class Access(NamedTuple):
    """One read or write of a field, with what is known of the object and of the locks held."""

    thread: Kind | None
    """The kind of thread that makes it; None for a property that is checked in every state."""
    field: Field
    write: bool
    target: Ref | None = None
    """The object, if it is always the same one."""
    way: Hashable = None
    """Identifies the chain of constant fields from the thread to the object, if that chain leads
    each thread of the kind to a different object. Two such threads then cannot conflict through it.
    """
    locks: frozenset[Ref] = frozenset()
    locking: bool = False
    update: Update | None = None
    """What it is part of, if it commutes with others of its sort."""


@dataclass(eq=False)
class Footprint:
    """Everything that one step can do, on any path through it."""

    thread: Kind
    step: ops.Step
    holds: Holds
    accesses: dict[Access, None] = field(default_factory=dict)
    following: list[ops.Step] = field(default_factory=list)
    starts: list[Kind] = field(default_factory=list)
    may_block: bool = False
    spurious: bool = False
    waits_for_lock: bool = False
    acquires: bool = False
    releases: bool = False
    may_exit: bool = False
    surveys: bool = False
    """It looks at the whole state, and so commutes with nothing."""


def overlap(first: Access, second: Access) -> bool:
    """Whether different threads can make the two accesses to one variable, with at least one of
    them writing. Locks are not considered.
    """
    if first.field is not second.field or not (first.write or second.write):
        return False
    if first.target and second.target and first.target != second.target:
        return False
    if first.thread is second.thread and first.thread:
        return len(first.thread.labels) != 1 and (first.way is None or first.way != second.way)
    return True


class Footprints:
    """The footprint of every step. `rivals` maps each access to those that it can race with."""

    def __init__(self, program: Program) -> None:
        self.steps: dict[ops.Step, Footprint] = {}
        for kind, routine in program.threads.items():
            held, ways, updates = locks_held(routine), _ways(kind, routine), updates_of(routine)
            for step in routine.steps:
                self.steps[step] = _footprint(kind, step, held, ways, updates)
        self.by_field: dict[Field, dict[Access, None]] = defaultdict(dict)
        for footprint in self.steps.values():
            for access in footprint.accesses:
                self.by_field[access.field][access] = None
        for goal in program.goals:
            if goal.routine and goal.moment == "state":
                for access in reads_of(goal.routine):
                    self.by_field[access.field][access] = None
        everything = [access for accesses in self.by_field.values() for access in accesses]
        # A lock gives no mutual exclusion if code other than its own methods writes its fields.
        # Collect the kinds of such locks, so that `_race` does not trust them.
        self._tampered = {
            access.field.kind
            for access in everything
            if access.write
            and not access.locking
            and any(o.locking for o in self.by_field[access.field])
        }
        self.rivals = {
            access: [other for other in self.by_field[access.field] if self._race(access, other)]
            for access in everything
        }

    def _race(self, first: Access, second: Access) -> bool:
        if not overlap(first, second):
            return False
        if first.locking and second.locking and first.field.kind not in self._tampered:
            return False
        return all(lock.kind in self._tampered for lock in first.locks & second.locks)

    def races(self, footprint: Footprint) -> bool:
        return footprint.surveys or any(self.rivals[access] for access in footprint.accesses)

    def trusted_locks(self, step: ops.Step) -> set[Ref]:
        """The locks that no other thread can hold while one is about to take this step."""
        held = (lock for lock, count in self.steps[step].holds.items() if count > 0)
        return {lock for lock in held if isinstance(lock, Ref) and lock.kind not in self._tampered}


def reads_of(invariant: Routine) -> list[Access]:
    loads = (op for op in invariant.instructions() if isinstance(op, ops.Load))
    return list({Access(None, op.field, False, _known(op.owner)): None for op in loads})


def only_object(operand: ops.Operand) -> Ref | None:
    """The object, if the operand can refer to no other."""
    kinds = operand.type.kinds
    is_alone = len(kinds) == 1 and len(kinds[0].labels) == 1
    return Ref(kinds[0], 0) if is_alone else _known(operand)


def _known(operand: ops.Operand) -> Ref | None:
    """The object, if the operand is a constant reference."""
    value = operand.value if isinstance(operand, ops.Const) else None
    return value if isinstance(value, Ref) else None


def _ways(kind: Kind, routine: Routine) -> dict[int, Hashable]:
    """The registers that hold a different object in each thread of the kind.

    Each is mapped to its `Access.way`.
    """
    ways: dict[int, Hashable] = {SELF: kind}
    objects: dict[int, list[Datum]] = {SELF: [Ref(kind, n) for n in range(len(kind.labels))]}
    for op in routine.prologue:
        [source] = ops.operands(op)
        if not isinstance(source, ops.Var) or source.number not in ways:
            continue
        if isinstance(op, ops.Relative):
            ways[op.dest.number] = op.kind
        elif isinstance(op, ops.Load) and not kind.dynamic:
            owners = [each for each in objects[source.number] if isinstance(each, Ref)]
            found = [op.field.initial[owner.slot, 0] for owner in owners]
            if len(set(found)) == len(kind.labels):
                ways[op.dest.number] = (ways[source.number], op.field)
                objects[op.dest.number] = found
    return ways


def _footprint(
    kind: Kind,
    step: ops.Step,
    held: dict[ops.Block, Holds],
    ways: dict[int, Hashable],
    updates: dict[int, Update],
) -> Footprint:
    footprint = Footprint(kind, step, held[step.target])
    for block in blocks_of(step):
        holds = held[block]
        for op in block.instructions:
            match op:
                case ops.Load() | ops.Store():
                    is_private = op.tidying or (isinstance(op, ops.Store) and op.constructing)
                    if op.field.mutable and not is_private:
                        access = _access(kind, op, holds, ways)
                        footprint.accesses[access._replace(update=updates.get(id(op)))] = None
                case ops.Compute() | ops.Copy() | ops.Relative() | ops.IsKind() | ops.Choose():
                    pass  # These touch only registers.
                case (
                    ops.Cover() | ops.CallNote() | ops.ResultNote() | ops.RaiseNote() | ops.Remark()
                ):
                    pass
                case ops.New() | ops.Hit():
                    pass  # No thread can tell which slot an object gets, or that a goal was hit.
                case ops.Idle() | ops.NextInstant() | ops.Shift():
                    footprint.surveys = True
                case ops.Hold():
                    holds = after_hold(holds, op)
                    footprint.acquires |= op.change in ("take", "resume")
                    footprint.releases |= op.change in ("drop", "suspend")
                case ops.Start():
                    footprint.starts += op.thread.type.kinds
                case ops.Spurious():
                    footprint.may_block = footprint.spurious = True
                case _:
                    assert_never(op)
        match end := block.end:
            case ops.Blocked():
                footprint.may_block = True
                footprint.waits_for_lock |= end.on_lock
            case ops.Step():
                footprint.following.append(end)
            case ops.Exit():
                footprint.may_exit = True
            case ops.Branch() | ops.Jump() | ops.Repeat() | ops.Fault():
                pass
            case _:
                assert_never(end)
    return footprint


def _access(
    thread: Kind, op: ops.Load | ops.Store, holds: Holds, ways: dict[int, Hashable]
) -> Access:
    way = ways.get(op.owner.number) if isinstance(op.owner, ops.Var) else None
    locks = frozenset(lock for lock, count in holds.items() if count > 0 and isinstance(lock, Ref))
    write = isinstance(op, ops.Store)
    return Access(thread, op.field, write, _known(op.owner), way, locks, op.locking)
