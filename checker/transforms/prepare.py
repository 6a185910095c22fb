"""The passes that every program goes through."""

from dataclasses import replace

from poolcheck.ir.program import Program
from poolcheck.transforms.dead_values import drop_dead_values
from poolcheck.transforms.simplify import simplify
from poolcheck.transforms.spent_ghosts import clear_spent_ghosts
from poolcheck.transforms.summed_ghosts import sum_ghosts
from poolcheck.transforms.thread_constants import hoist_thread_constants


def prepare(program: Program) -> None:
    """Simplify the program in place, and fill in each routine's `prologue` and `live`."""
    for routine in program.routines():
        is_thread = routine in program.threads.values()
        simplify(routine)
        if is_thread:
            hoist_thread_constants(routine)
        drop_dead_values(routine, is_thread=is_thread)


def with_lighter_ghosts(program: Program) -> Program | None:
    """A prepared program with the same verdicts and fewer states, or None if there is none.

    Its ghost fields no longer mean what the source says. The given program cannot be used again.
    """
    changed = False
    for transform in (sum_ghosts, clear_spent_ghosts):
        if transform(program):
            changed, program = True, replace(program)  # That drops what it has cached.
    return program if changed else None
