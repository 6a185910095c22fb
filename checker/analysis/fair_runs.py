"""Says when merged steps keep what liveness depends on.

Merging reorders a run, and keeps the order of the steps that are no movers. So whatever only such
steps can change goes through the same sequence of values in both runs. A fair run never leaves a
thread inside a sequence for ever, since none of the steps there can block.
"""

from poolcheck.analysis.footprints import Footprint, Footprints, reads_of
from poolcheck.analysis.movers import Mobility
from poolcheck.analysis.updates import tallies
from poolcheck.ir.goals import Fairness, Goal
from poolcheck.ir.ops import Step
from poolcheck.ir.program import Program
from poolcheck.ir.types import Field


def fair_mobility(
    program: Program, footprints: Footprints, movers: dict[Step, Mobility]
) -> dict[Step, Mobility]:
    """Merges fewer steps, so that a run's reordering is as fair as the run, and owes the same.

    Fairness depends on when the threads that wait for ever are able to move. Obligations depend on
    what the liveness properties read, and on which threads are running and are daemons.
    """
    marks = [it.routine for it in program.goals if it.routine and it.moment == "mark"]
    guards = (it for step in footprints.steps.values() if step.may_block for it in step.accesses)
    watched = {it.field for it in (*guards, *(read for mark in marks for read in reads_of(mark)))}
    return {
        step: movers[step]._replace(right=False, left=False)
        if _writes(it, watched) or _changes_who_works(it)
        else movers[step]
        for step, it in footprints.steps.items()
    }


def keeps_work_left(
    program: Program, footprints: Footprints, movers: dict[Step, Mobility], progress: Goal
) -> bool:
    """Whether work that is always left in a run's endless part is left in its reordering too.

    Two things cannot change in that part, and so need not keep their order: a counter that only
    goes up, and whether a thread of the initial state is running.
    """
    assert progress.routine
    watched = {read.field for read in reads_of(progress.routine)} - tallies(program)
    threads = [code for kind, code in program.threads.items() if kind.dynamic]
    moving = (
        it for step, it in footprints.steps.items() if movers[step].right or movers[step].left
    )
    return (
        program.fairness is not Fairness.NONE
        and all(step.daemon for code in threads for step in code.steps)
        and not any(_writes(it, watched) for it in moving)
    )


def _writes(footprint: Footprint, fields: set[Field]) -> bool:
    return any(it.write and it.field in fields for it in footprint.accesses)


def _changes_who_works(footprint: Footprint) -> bool:
    daemon = footprint.step.daemon
    changes_role = any(it.daemon != daemon for it in footprint.following)
    return changes_role or bool(footprint.starts) or (footprint.may_exit and not daemon)
