"""Decides liveness and measures rarity, on the graph of all states and the edges between them.

Most checks need neither, and never import this module or the array libraries behind it.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, partial
from math import inf

from poolcheck.analysis.fair_runs import fair_mobility
from poolcheck.analysis.movers import MAX_MERGED, fusing
from poolcheck.engines.explicit.upkeep import with_enough_room
from poolcheck.engines.interface import Findings, Witness
from poolcheck.engines.limits import STOPPING_ERRORS, Limits, stop_for
from poolcheck.engines.native.executable import Compiler, Compilers
from poolcheck.engines.temporal.chance import Chances
from poolcheck.engines.temporal.exploration import StateGraph, explore
from poolcheck.engines.temporal.liveness import Liveness
from poolcheck.engines.temporal.rarity import goals_of
from poolcheck.engines.temporal.routes import shortest_route
from poolcheck.engines.temporal.schedule import schedule_of_lasso
from poolcheck.engines.tracing.lasso import LassoReplay
from poolcheck.ir.goals import Fairness, Goal
from poolcheck.ir.program import Program
from poolcheck.results.extent import Scope
from poolcheck.results.trace import Trace
from poolcheck.results.verdicts import PropertyResult, Rarity, Verdict, as_float

_MOST_FUSED = 1000
_SMALL, _ENOUGH_FOR_A_TRACE = 50_000, 2_000_000
"""Numbers of states. In a graph of more than the second, a trace may not be the shortest."""
_AT_A_WATCH = "It shows only at a step that serves the checker, so those count as steps here."
_WAY_OUT = "The loop has a way out, which a random scheduler takes sooner or later."


class TemporalEngine:
    """Keeps the state graph from its last `search`, which the witnesses and `rarity` reuse."""

    _graphs: "_Graphs"

    def __init__(self, compilers: Compilers, *, symmetry: bool, merging: bool) -> None:
        self._compilers, self._symmetry, self._merging = compilers, symmetry, merging
        self._violations: dict[str, Liveness] = {}

    def search(self, program: Program, goals: Sequence[Goal], limits: Limits) -> Findings:
        self._graphs = _Graphs(self._compilers.of(program, limits), self._symmetry)
        verdicts = {
            goal.name: PropertyResult(goal.name, goal.meaning, Verdict.INCONCLUSIVE)
            for goal in goals
        }
        findings = Findings(verdicts, Scope.SCENARIO, None, self._witnesses)
        try:
            for goal in [each for each in goals if each.is_liveness]:
                graph = self._judge(goal, program.fairness, verdicts[goal.name])
                # The trigger conditions of liveness properties run only in this search, so their
                # coverage has to come from here.
                findings.covered |= graph.job.covered()
        except STOPPING_ERRORS as error:
            findings.stop = stop_for(error)
        return findings

    def rarity(self, goal: Goal, trace: Trace | None) -> Rarity:
        """Measure how rarely a goal is hit. Some engine must already have found a run that does."""
        graph, chances, note = self._graphs, self._graphs.fused_chances, ""
        runs, targets = goals_of(chances.graph, goal)
        if not targets.any():
            plain = goals_of(graph.plain, goal)
            note = _AT_A_WATCH if plain[1].any() else _WAY_OUT
            chances, (runs, targets) = Chances(graph.plain), plain
        if trace and trace.minimal:
            preemptions = trace.preemptions
        elif goal.name in self._violations:
            liveness = Liveness(graph.plain, goal, self._violations[goal.name].fairness)
            failing = liveness.runs.nodes(liveness.failing)
            preemptions = shortest_route(liveness.runs, failing).preemptions
        else:
            preemptions = shortest_route(*goals_of(graph.plain, goal)).preemptions
        probability = chances.probability(runs, targets)
        fraction = probability if isinstance(probability, Fraction) else None
        counts = chances.interleavings(runs, targets)
        return Rarity(preemptions, as_float(probability), fraction, counts, note)

    def _judge(self, goal: Goal, fairness: Fairness, found: PropertyResult) -> StateGraph:
        """Gives the graph that decided it."""
        graph, liveness = self._decide(goal, fairness)
        if liveness.failing.any():
            self._violations[goal.name] = liveness
            found.verdict, found.witnessed = Verdict.VIOLATED, True
            found.note = _fairness_that_helps(liveness) if graph.is_complete else ""
            return graph
        found.verdict = Verdict.HOLDS
        if goal.trigger and not graph.hitting(goal.trigger.goal).any():
            found.note = f"trivially: {goal.trigger.label} is never true"
        return graph

    def _decide(self, goal: Goal, fairness: Fairness) -> tuple[StateGraph, Liveness]:
        """Merged steps can prove the goal. A violation needs single steps, but not every state."""
        graph, most = self._graphs.first(_SMALL), _ENOUGH_FOR_A_TRACE
        if not graph.is_complete and self._merging:
            liveness = Liveness(self._graphs.merged, goal, fairness)
            if not liveness.failing.any():
                return self._graphs.merged, liveness
        while True:
            graph = self._graphs.first(most)
            liveness = Liveness(graph, goal, fairness)
            if graph.is_complete or liveness.failing.any():
                return graph, liveness
            most *= 4

    def _witnesses(self, goals: Sequence[Goal], program: Program) -> dict[str, Witness]:
        witnesses = {}
        for goal in goals:
            lasso = self._violations[goal.name].lasso()
            replay = LassoReplay(program, lambda state: "", program.goal(goal.name), None)
            schedule, loop_turn = schedule_of_lasso(lasso, replay)
            is_minimal = lasso.graph.is_complete and loop_turn in (None, len(lasso.stem))
            witnesses[goal.name] = Witness(schedule, is_minimal, loop_turn)
        return witnesses


class _Graphs:
    """A program's graphs of states, each built when it is first needed."""

    def __init__(self, compiler: Compiler, symmetry: bool) -> None:
        self._compiler, self._symmetry = compiler, symmetry
        self._first: StateGraph | None = None
        self._most = 0.0

    def first(self, most: float) -> StateGraph:
        """Of single steps, with at least that many states or all of them."""
        if not (self._first and (self._first.is_complete or self._most >= most)):
            self._first, self._most = None, most  # Free the smaller one first.
            self._first = self._explore(self._compiler, 0, most)
        return self._first

    @property
    def plain(self) -> StateGraph:
        return self.first(inf)

    @cached_property
    def merged(self) -> StateGraph:
        compiler = Compiler(self._compiler.program, self._compiler.limits)
        compiler.movers = fair_mobility(compiler.program, compiler.footprints, compiler.movers)
        return self._explore(compiler, MAX_MERGED)

    @cached_property
    def fused_chances(self) -> Chances:
        """Probabilities on a graph without the extra steps that watching a call adds.

        Those steps serve only the checker and must not change how likely anything is, so each is
        fused with the real step that it observes.
        """
        compiler = Compiler(self._compiler.program, self._compiler.limits)
        compiler.movers = fusing(compiler.footprints)
        return Chances(self._explore(compiler, _MOST_FUSED))

    def _explore(self, compiler: Compiler, fuse: int, most: float = inf) -> StateGraph:
        build = partial(explore, symmetry=self._symmetry, fuse=fuse, most=most)
        return with_enough_room(compiler, lambda code: build(code, compiler.limits))


def _fairness_that_helps(liveness: Liveness) -> str:
    """A note that names the weakest fairness under which the violated property would hold."""
    order = [Fairness.NONE, Fairness.WEAK, Fairness.STRONG]
    stricter = order[order.index(liveness.fairness) + 1 :]
    enough = next(filter(liveness.holds_if, stricter), None)
    return f"not with --fairness {enough.name.lower()}" if enough else ""
