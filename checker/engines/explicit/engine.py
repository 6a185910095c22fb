"""Decides safety properties by visiting states: all of them, or those on some random runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from poolcheck.analysis.symmetry import Group, swap
from poolcheck.engines.explicit.exhaustive import ExhaustiveSearch
from poolcheck.engines.explicit.record import SearchRecord, StatePath
from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS, Reductions
from poolcheck.engines.explicit.sampling import sample
from poolcheck.engines.explicit.schedule import schedule_of
from poolcheck.engines.explicit.shortest import ShortestSearch
from poolcheck.engines.explicit.upkeep import with_enough_room
from poolcheck.engines.interface import Findings, Progress, Witness
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.limits import STOPPING_ERRORS, Limits
from poolcheck.engines.native.executable import Compiler, Compilers, Executable
from poolcheck.ir import ops
from poolcheck.ir.goals import Goal
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program
from poolcheck.results.extent import Scope, StopReason
from poolcheck.results.verdicts import PropertyResult, Verdict

_GRACE_SECONDS = 0.4
"""How long the search for a short trace may go on after a time limit or an interrupt."""


@dataclass(frozen=True)
class ExplicitEngine:
    compilers: Compilers
    reductions: Reductions = ALL_REDUCTIONS
    jobs: int = 1
    keep_end_states: bool = False
    random_runs: int | None = None
    """Try this many random runs in place of a complete search."""
    seed: int = 0
    progress: Progress | None = None
    interim: Callable[[Findings], bool] | None = None
    """Is told what a long search has found so far. If it gives True, the search stops."""

    def search(self, program: Program, goals: Sequence[Goal], limits: Limits) -> Findings:
        compiler = self.compilers.of(program, limits)
        record = with_enough_room(compiler, partial(self._visit_states, goals, limits))
        return self._findings(compiler, goals, record)

    def _findings(
        self, compiler: Compiler, goals: Sequence[Goal], record: SearchRecord
    ) -> Findings:
        program, to_bound = compiler.program, record.path_to_bound
        if self.reductions.merging:
            record.covered |= sites_of_invariants(program)
        judged = [*goals, *(goal for goal in program.goals if goal.name in record.hits)]
        return Findings(
            verdicts={goal.name: _judge(goal, record) for goal in judged},
            scope=Scope.SCENARIO,
            stop=record.stop,
            witnesses=lambda wanted, _: self._witnesses(compiler, record, wanted),
            states=record.states,
            transitions=record.transitions,
            covered=record.covered,
            growing_run=(lambda: schedule_of(to_bound(), None)) if to_bound else None,
            end_states=partial(self._end_states, compiler, record),
        )

    def _visit_states(
        self, goals: Sequence[Goal], limits: Limits, executable: Executable
    ) -> SearchRecord:
        # Reaching a `sometimes` state is no reason to stop, since a crash may lie further on.
        to_the_end = self.keep_end_states or all(goal.form == "sometimes" for goal in goals)
        enough = [] if to_the_end else [goal.name for goal in goals]
        if self.random_runs:
            run = partial(sample, executable, limits, self.reductions, runs=self.random_runs)
            return run(seed=self.seed, enough=enough, progress=self.progress)
        interim, findings_in = self.interim, partial(self._findings, executable.compiler, goals)
        return ExhaustiveSearch(executable, limits, self.reductions, self.jobs).run(
            enough=enough,
            ends=self.keep_end_states,
            cycles=any(goal.form == "progress" for goal in goals),
            progress=self.progress,
            interim=interim and (lambda so_far: interim(findings_in(so_far))),
        )

    def _witnesses(
        self, compiler: Compiler, record: SearchRecord, goals: Sequence[Goal]
    ) -> dict[str, Witness]:
        """For each goal, the shortest run that hits it.

        If a limit stops the search for that run, the run that the main search happened to find is
        used instead.
        """
        names, limits, reductions = [it.name for it in goals], compiler.limits, self.reductions
        shortest: dict[str, StatePath] = {}
        others = record.hits
        finite = [name for name in names if name not in record.trapped]
        limits.grace(_GRACE_SECONDS)
        try:
            with_enough_room(
                compiler,
                lambda code: ShortestSearch(code, limits, reductions).run(finite, shortest),
            )
            missing = [name for name in names if name not in shortest]
            within_limits = record.stop is None or record.stop.reason is StopReason.DECIDED
            if missing and self.jobs > 1 and within_limits:
                # The path that a parallel search finds depends on the number of jobs. Search again
                # with one job, so that the trace does not.
                others |= with_enough_room(
                    compiler,
                    lambda code: ExhaustiveSearch(code, limits, reductions).run(enough=missing),
                ).hits
        except STOPPING_ERRORS as error:
            limits.cancelled |= isinstance(error, KeyboardInterrupt)
        return {
            name: Witness(schedule_of(shortest.get(name) or others[name](), name), name in shortest)
            for name in names
        }

    def _end_states(self, compiler: Compiler, record: SearchRecord) -> Iterator[State]:
        groups = compiler.groups if self.reductions.symmetry else []
        return with_symmetric_twins(record.ends(), groups, compiler.limits)


def with_symmetric_twins(
    stored: list[State], groups: list[Group], limits: Limits
) -> Iterator[State]:
    """The stored states, and every state that results from permuting interchangeable objects."""
    swaps = [swap(*pair) for group in groups for pair in pairwise(group)]
    states = {state.key(): state for state in stored}
    pending = list(states.values())
    while pending:
        limits.enforce()
        yield (state := pending.pop())
        for other in (state.renamed(each) for each in swaps):
            if states.setdefault(other.key(), other) is other:
                pending.append(other)


def sites_of_invariants(program: Program) -> set[Position | str]:
    """Merging skips states in which an invariant is excused, so its lines may run only there."""
    invariants = (it.routine for it in program.goals if it.routine and it.moment == "state")
    return {op.site for it in invariants for op in it.instructions() if isinstance(op, ops.Cover)}


def _judge(goal: Goal, record: SearchRecord) -> PropertyResult:
    complete, hit = record.stop is None, goal.name in record.hits
    verdict, note = Verdict.HOLDS if complete else Verdict.INCONCLUSIVE, ""
    if goal.is_liveness:
        # This engine can prove only `progress`, and only by finding no cycle with work left.
        if goal.form != "progress" or record.may_cycle:
            verdict = Verdict.INCONCLUSIVE
    elif goal.form == "sometimes":
        if hit:
            note = "reached"
        elif complete:
            verdict, note = Verdict.VIOLATED, "never reached"
    elif hit:
        verdict = Verdict.VIOLATED
    elif goal.name in record.unsettled:
        verdict, note = Verdict.INCONCLUSIVE, "some runs cannot end, and in them it keeps changing"
    elif complete and (goal.routine or goal.watched) and goal.name not in record.covered:
        note = f"trivially: {goal.watched or 'it'} is never called"
    return PropertyResult(goal.name, goal.meaning, verdict, note, witnessed=hit)
