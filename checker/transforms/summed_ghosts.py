"""Keeps one ghost counter in place of several that are only ever read as their sum.

If a property asks for `runs + rejections`, a task that ran and a task that was rejected are in the
same state. Every sum keeps its value, and nothing else can see the counters.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

from poolcheck.analysis.updates import tallies, updates_of
from poolcheck.ir import ops
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import INT, Field

_Sum: TypeAlias = list[tuple[object, Field]]
"""The counters that have been added up. Each comes with a key for its object at that moment."""


def sum_ghosts(program: Program) -> bool:
    """Rewrites the routines in place, and gives True if any counters were joined."""
    counted = tallies(program)
    counters = [it for it in program.stored if it.ghost and it in counted]
    uses: dict[Field, list[tuple[int, object, int]]] = {it: [] for it in counters}
    sums = (it for routine in program.routines() for it in _sums_in(routine, set(counters)))
    for number, terms in enumerate(sums):
        for (owner, field), times in Counter(terms).items():
            uses[field].append((number, owner, times))
    alike = defaultdict(list)
    for field in counters:
        alike[field.kind, frozenset(uses[field])].append(field)
    kept = {field: fields[0] for fields in alike.values() for field in fields[1:]}
    for routine in program.routines() if kept else ():
        _redirect(routine, kept)
    return bool(kept)


def _sums_in(routine: Routine, counters: set[Field]) -> Iterator[_Sum]:
    """Each sum of counters that anything but a further addition uses."""
    updates = updates_of(routine)
    readers = (op for it in routine.blocks for op in (*it.instructions, it.end))
    uses = Counter(it.number for op in readers for it in ops.operands(op) if type(it) is ops.Var)
    for block in routine.blocks:
        sums: dict[int, _Sum] = {}
        changes = 0  # Counts the instructions after which the same operand may give other values.
        owners = {op.owner for op in block.instructions if isinstance(op, ops.Load)}
        registers = {it.number for it in owners if isinstance(it, ops.Var)}
        for op in block.instructions:
            terms: _Sum = []
            if isinstance(op, ops.Load) and op.field in counters and id(op) not in updates:
                terms = [((op.owner, changes), op.field)]
            elif isinstance(op, ops.Compute) and op.operator == "add":
                for it in op.operands:
                    if isinstance(it, ops.Var) and uses[it.number] == 1:
                        terms += sums.pop(it.number, [])
            dest = ops.destination(op)
            if dest:
                yield sums.get(dest.number, [])
                sums[dest.number] = terms
            changes += isinstance(op, ops.Store) or bool(dest and dest.number in registers)
        yield from sums.values()


def _redirect(routine: Routine, kept: dict[Field, Field]) -> None:
    updates = updates_of(routine)
    for block in routine.blocks:
        for place, op in enumerate(block.instructions):
            if isinstance(op, ops.Load) and op.field in kept and id(op) not in updates:
                block.instructions[place] = ops.Copy(op.dest, ops.Const(0, INT))
            elif isinstance(op, (ops.Load, ops.Store)) and op.field in kept:
                block.instructions[place] = replace(op, field=kept[op.field])
