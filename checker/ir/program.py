"""A whole model in one scenario: its objects, its threads' code and its properties."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from poolcheck.ir.effects import Effect, effect_of
from poolcheck.ir.goals import Fairness, Goal
from poolcheck.ir.ops import Block, Exit, Instruction, Load, Shift, Step, Store
from poolcheck.ir.types import Field, Kind, Ref, Type

SELF = 0
"""The register that holds the running thread."""

MAX_REPEATS = 100_000
"""How many loop iterations one step may make."""

MAX_CHOICES = 64
"""How many free choices one step may make."""

MAX_SPIN = 16
"""The most steps in a round of a loop that `ops.Idle` recognises as spinning."""

ENDLESS_STEP = (
    f"this step went round a loop {MAX_REPEATS:,} times, or made {MAX_CHOICES} choices, "
    "without reaching another step",
    "Make the loop read or write shared state outside an atomic block, or give it an end. "
    "To wait for another thread, use wait_until(condition).",
)
"""The cause and the repair to report when a step goes over either of those limits."""


@dataclass(eq=False)
class Routine:
    """The code of one kind of thread, or of one property.

    A thread's entry block ends in the thread's first Step.
    """

    entry: Block
    registers: list[Type]
    """The declared type of each register, by number."""
    prologue: list[Instruction] = field(default_factory=list)
    """Instructions that run before every step.

    They recompute the values that are constant for a thread, such as a reference to its own lock,
    so that states need not store them.
    """
    live: dict[Step, tuple[int, ...]] = field(default_factory=dict)
    """For each step, the registers whose values are kept in the state until it runs."""

    @cached_property
    def blocks(self) -> list[Block]:
        """The result of `walk`, cached. Do not read it while the graph may still change."""
        return self.walk()

    def walk(self) -> list[Block]:
        """Every reachable block, in reverse postorder."""
        seen, order = {self.entry}, []
        stack = [(self.entry, list(self.entry.successors()))]
        while stack:
            block, rest = stack[-1]
            if not rest:
                order.append(block)
                stack.pop()
            elif (successor := rest.pop()) not in seen:
                seen.add(successor)
                stack.append((successor, list(successor.successors())))
        return order[::-1]

    def instructions(self) -> Iterator[Instruction]:
        yield from self.prologue
        for block in self.blocks:
            yield from block.instructions

    @cached_property
    def steps(self) -> list[Step]:
        return [block.end for block in self.blocks if isinstance(block.end, Step)]

    @cached_property
    def begins_idly(self) -> bool:
        """Whether a thread's first step has no effect except to bring it to its second step."""
        blocks = blocks_of(self.steps[0])
        acts = any(effect_of(op) is Effect.CHANGES for it in blocks for op in it.instructions)
        return not acts and not any(isinstance(block.end, Exit) for block in blocks)


def blocks_of(step: Step) -> list[Block]:
    """The blocks that one step can run."""
    found = [step.target]
    seen = {step.target}
    for block in found:
        if not isinstance(block.end, Step):
            fresh = [each for each in dict.fromkeys(block.successors()) if each not in seen]
            seen.update(fresh)
            found += fresh
    return found


@dataclass(eq=False)
class Program:
    """What a front end produces and an engine checks."""

    kinds: list[Kind]
    threads: dict[Kind, Routine]
    running: list[Ref]
    """The threads that have already started in the initial state."""
    goals: list[Goal]
    fairness: Fairness = Fairness.WEAK
    shows_libraries: bool = False
    """Whether a trace gives a library's line as well as the user's. See `ops.Step.origin`."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The source language's own words for None, True, False and the like."""

    def goal(self, name: str) -> Goal:
        return next(goal for goal in self.goals if goal.name == name)

    def routines(self) -> list[Routine]:
        return [*self.threads.values(), *(goal.routine for goal in self.goals if goal.routine)]

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [op for routine in self.routines() for op in routine.instructions()]

    @cached_property
    def fields(self) -> list[Field]:
        """Every field that the code touches."""
        return list({op.field: None for op in self.instructions if isinstance(op, (Load, Store))})

    @cached_property
    def stored(self) -> list[Field]:
        """The fields that are part of the state. The others are constants."""
        written = {op.field for op in self.instructions if isinstance(op, Store)}
        if any(isinstance(op, Shift) for op in self.instructions):
            written.update(
                it for it in self.fields if any(map(it.type.instant, it.initial.values()))
            )
        return [each for each in self.fields if each in written or each.is_size]
