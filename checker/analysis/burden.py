"""Tells whether checking a goal makes a search larger."""

from poolcheck.analysis.footprints import Footprints
from poolcheck.analysis.movers import Mobility
from poolcheck.ir import ops
from poolcheck.ir.goals import Goal
from poolcheck.ir.program import Program, blocks_of
from poolcheck.ir.types import FieldRole


def may_add_states(goal: Goal, footprints: Footprints, movers: dict[ops.Step, Mobility]) -> bool:
    """Not if it is built in, or is evaluated in steps that merge and read no ghosts."""
    if not goal.watched:
        return goal.routine is not None
    for step, footprint in footprints.steps.items():
        code = (op for block in blocks_of(step) for op in block.instructions)
        if step.probe and ops.Cover(goal.name) in code:
            fields = [access.field for access in footprint.accesses]
            is_kept_for_it = any(it.ghost or it.role is FieldRole.PROBE for it in fields)
            if is_kept_for_it or not (movers[step].right and movers[step].left):
                return True
    return False


def burden(program: Program, movers: dict[ops.Step, Mobility]) -> int:
    """The variables in a state, and the ways in which steps cannot be merged."""
    return len(program.stored) + sum((not it.right) + (not it.left) for it in movers.values())
