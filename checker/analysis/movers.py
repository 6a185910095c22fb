"""Decides which steps of a thread may be run as one, after Lipton.

A step is a right mover if it can always be put off until after another thread's next step, and a
left mover if it can always be brought before another thread's previous one. Steps that race with
nothing are both, except that taking a lock only moves right, and releasing one or starting a
thread only moves left. Any run can then be reordered so that each sequence

    right movers, at most one other step, left movers

is uninterrupted, and the states inside such a sequence need not be stored.

A step that can block only ever begins a sequence, which keeps every deadlock. Cutting a sequence
short anywhere is safe. It also keeps every state in which no thread can move, which is all that
`ops.Idle` asks about. Two updates that commute, such as increments, do not race.

An invariant is not checked inside sequences, so a state that violates it must lead to a stored one
that does. Take each thread that is inside a sequence there. If it has taken only right movers, undo
them, and otherwise let it finish. That is harmless for steps which write nothing that the invariant
reads. Any other may still be a right mover if it always leads to a place that excuses the invariant
(see `excuses`), and a left mover if it begins at one. No thread stands at such a place while the
invariant is violated, so these steps are never among those that have to be undone or finished.
"""

from typing import NamedTuple

from poolcheck.analysis.excuses import Excuses
from poolcheck.analysis.footprints import Access, Footprints, overlap, reads_of
from poolcheck.ir.ops import Choose, Step
from poolcheck.ir.program import Program, blocks_of

MAX_MERGED = 24
"""The most steps that are run as one sequence."""
CHOICE_COST = 5
"""A free choice counts as this many steps towards MAX_MERGED.

Each choice multiplies a sequence's outcomes, so their number must stay small.
"""


class Mobility(NamedTuple):
    right: bool
    left: bool
    may_block: bool


def fusing(footprints: Footprints) -> dict[Step, Mobility]:
    """Mobilities that merge only probe steps, each with the model's step that it belongs to.

    This is no reduction: the model's own steps all stay apart. A probe step that makes a choice is
    merged with the step before it. Merged with the next, a choice would be undone whenever that
    step blocks, as if the thread could foresee it.
    """
    found = {}
    for step in footprints.steps:
        code = (op for block in blocks_of(step) for op in block.instructions)
        chooses = any(isinstance(op, Choose) for op in code)
        probe = step.probe is not None
        found[step] = Mobility(
            probe and not chooses, step.probe == "after" or (probe and chooses), False
        )
    return found


def mobility(program: Program, footprints: Footprints) -> dict[Step, Mobility]:
    invariants = [it.routine for it in program.goals if it.routine and it.moment == "state"]
    watchers = [(reads_of(it), Excuses(program, footprints, it)) for it in invariants]
    found = {}
    for step, footprint in footprints.steps.items():
        moves = not any(_conflicts(footprints, access) for access in footprint.accesses)
        moves = moves and not footprint.surveys
        right = moves and not footprint.releases and not footprint.starts
        left = moves and not footprint.acquires
        for reads, excuses in watchers if moves else ():
            if any(overlap(access, read) for access in footprint.accesses for read in reads):
                right = (
                    right and not footprint.may_exit and all(map(excuses.at, footprint.following))
                )
                left = left and excuses.at(step)
        found[step] = Mobility(right, left, footprint.may_block)
    return found


def _conflicts(footprints: Footprints, access: Access) -> bool:
    """Whether its order matters with some access of another thread."""
    rivals = (rival for rival in footprints.rivals[access] if rival.thread)
    return any(not (access.update and access.update.commutes_with(it.update)) for it in rivals)
