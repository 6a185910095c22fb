"""Works out what the threads of a piece can do next to a given hub, and remembers it.

The result is a tree. It forks wherever a move depends on the clusters that are not loaded, and its
branches are worked out only when some state calls for them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any, NamedTuple, TypeAlias

from poolcheck.analysis.movers import MAX_MERGED, Mobility
from poolcheck.engines.proof.pieces import Pieces, Renumbering
from poolcheck.engines.proof.running import Asks, Chooses, Question, Redundant, Run
from poolcheck.engines.proof.step_code import Compiled, StepCompiler
from poolcheck.engines.proof.values import FAMILY, KIND_BITS, reference_to
from poolcheck.ir import ops
from poolcheck.ir.goals import Goal
from poolcheck.ir.position import Position
from poolcheck.ir.types import Kind, Ref


class Mover(NamedTuple):
    """A thread next to a hub, or a property that is evaluated there."""

    hub: int
    cluster: int | None
    slot: int = 0
    place: int = 0
    """The thread is at this index of the record `slot`, once the hub and the cluster are loaded."""
    goal: Goal | None = None


@dataclass(slots=True, eq=False)
class Outcome:
    hub: int | None
    """None if it stays as it is."""
    clusters: tuple[int, ...]
    """What has become of the loaded clusters, and what has left the hub, unless it is inert."""
    inert: int
    renumbering: Renumbering | None
    """None if every unloaded record stays in the columns that it was in."""
    # What `recurrence` needs.
    loaded: list[int]
    before: tuple[Any, ...]
    after: tuple[Any, ...]
    """The thread's tuple."""
    started: tuple[int, ...]
    is_spurious: bool
    is_finite: bool


@dataclass(slots=True, eq=False)
class Fork:
    question: Question
    mover: Mover
    script: tuple[int, ...]
    branches: dict[int, Tree] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Tree:
    """All that can happen before the next question. The thread chooses among these parts."""

    outcomes: list[Outcome] = field(default_factory=list)
    forks: list[Fork] = field(default_factory=list)
    hits: tuple[str, ...] = ()
    thresholds: tuple[Position | None, ...] = ()
    """As in `Run`, on the ways to the hits."""
    can_go_on: bool = False
    """Whether one of the outcomes is not spurious."""
    sees_records: bool = False
    adds: int | None = None
    """If all that can happen is that new clusters come of the mover's piece, a mask of those."""


Trees: TypeAlias = list[tuple[int, Tree]]
"""For each thread of a piece, the number of its step and its tree."""


class Moves:
    def __init__(self, pieces: Pieces, movers: dict[ops.Step, Mobility] | None) -> None:
        """Without `movers`, each move is one step."""
        self.pieces, self._shapes = pieces, pieces.shapes
        stands = self._shapes.stands
        self._mobility = [
            movers[it.step] if movers else Mobility(False, False, True) for it in stands
        ]
        self._steps: list[Compiled | None] = [None] * len(stands)
        self._compilers: dict[Kind, StepCompiler] = {}
        self._goals: dict[str, Compiled] = {}
        self._trees: dict[int, dict[int | None, Trees]] = defaultdict(dict)
        """By hub and cluster."""
        self._by_outline: dict[tuple[int, int], Trees] = {}
        """Most moves of a cluster only read some numbers, and so are the same next to many hubs."""
        self._goal_trees: dict[tuple[int, str], Tree] = {}
        self._thread_refs = {
            (self._shapes.family_of(of), index): of.number
            if slot is None
            else reference_to(Ref(of, slot))
            for (of, slot), index in self._shapes.places.items()
            if isinstance(of, Kind)
        }

    def of_threads(self, hub: int, cluster: int | None) -> Trees:
        """Of the cluster's threads, or else of the hub's."""
        if (trees := self._trees[hub].get(cluster)) is None:
            trees = self._trees[hub][cluster] = self._planted(hub, cluster)
        return trees

    def of_goal(self, hub: int, goal: Goal) -> Tree:
        if (tree := self._goal_trees.get((hub, goal.name))) is None:
            tree = self._goal_trees[hub, goal.name] = self._grown(Mover(hub, None, goal=goal), ())
        return tree

    def all_outcomes(self) -> Iterator[tuple[int, Outcome]]:
        """Each that has been worked out, with each hub next to which it can happen."""
        for hub, by_cluster in self._trees.items():
            trees = [tree for each in by_cluster.values() for _, tree in each]
            for tree in trees:
                yield from ((hub, outcome) for outcome in tree.outcomes)
                for fork in tree.forks:
                    trees += fork.branches.values()

    def _planted(self, hub: int, cluster: int | None) -> Trees:
        pieces = self.pieces
        if cluster is None:
            return self._of_piece(hub, None, enumerate(pieces.hubs[hub]))
        if (trees := self._by_outline.get(key := (pieces.outline_of(hub), cluster))) is None:
            records = enumerate(pieces.clusters[cluster], len(pieces.hubs[hub]))
            trees = self._of_piece(hub, cluster, records)
            if all(tree.adds is not None and not tree.sees_records for _, tree in trees):
                self._by_outline[key] = trees
        return trees

    def _of_piece(self, hub: int, cluster: int | None, records: Iterator[tuple[int, Any]]) -> Trees:
        return [
            (record[index][0], self._grown(Mover(hub, cluster, slot, index), ()))
            for slot, record in records
            for index in self._shapes.of[record[FAMILY]].threads
            if record[index]
        ]

    def branch(self, fork: Fork, answer: int) -> Tree:
        if (tree := fork.branches.get(answer)) is None:
            tree = fork.branches[answer] = self._grown(fork.mover, (*fork.script, answer))
        return tree

    def _grown(self, mover: Mover, script: tuple[int, ...]) -> Tree:
        tree, scripts = Tree(), [script]
        for script in scripts:
            run = Run(self.pieces, mover.hub, mover.cluster, script)
            try:
                if mover.goal:
                    self._evaluate(run, mover.goal)
                elif outcome := self._move(run, mover):
                    tree.outcomes.append(outcome)
                    tree.can_go_on |= not outcome.is_spurious
                else:
                    continue
            except Chooses as choice:
                scripts += [(*script, option) for option in range(choice.options)]
            except Asks as asking:
                tree.forks.append(Fork(asking.question, mover, script))
            except Redundant:
                pass
            else:
                if run.hits:
                    tree.hits += run.hits
                    tree.thresholds += run.thresholds
            finally:
                tree.sees_records |= run.sees_records
        if not (tree.forks or tree.hits):
            if all(it.hub is None and not it.renumbering for it in tree.outcomes):
                added = (1 << cluster for it in tree.outcomes for cluster in it.clusters)
                tree.adds = reduce(or_, (*added, *(it.inert for it in tree.outcomes)), 0)
        return tree

    def _evaluate(self, run: Run, goal: Goal) -> None:
        if goal.name not in self._goals:
            assert goal.routine
            self._goals[goal.name] = StepCompiler(self._shapes, goal.routine, None).compile(None)
        self._goals[goal.name](run, run.heap, run.heap[0], 0)

    def _move(self, run: Run, mover: Mover) -> Outcome | None:
        """Takes as many steps as `analysis.movers` allows. None if the first is blocked."""
        heap, stands = run.heap, self._shapes.stands
        record = heap[mover.slot]
        me = self._thread_refs[record[FAMILY], mover.place] | mover.slot << KIND_BITS
        thread = before = record[mover.place]
        only_right = True
        for _ in range(MAX_MERGED):
            number = thread[0]
            only_right = only_right and self._mobility[number].right
            run.position = stands[number].step.position
            step = self._steps[number] or self._compiled(number)
            if (thread := step(run, heap, heap[0], me, *thread[1:])) is None:
                return None
            following = self._mobility[thread[0]] if thread else None
            if not following or following.may_block or not (only_right or following.left):
                break
        record[mover.place] = thread
        old_columns = self.pieces.columns_of(mover.hub)
        hub, clusters, columns = self.pieces.cut(heap, run.may_have_unloaded)
        renumbering = {old: 0 for old in old_columns if run.may_have_unloaded(old, False)}
        for new, old in enumerate(columns):
            if old in renumbering:
                renumbering[old] |= 1 << new
        is_same = all(new == 1 << old for old, new in renumbering.items())
        inert = self.pieces.inert
        return Outcome(
            None if hub == mover.hub else hub,
            tuple(it for it in clusters if not inert >> it & 1),
            sum({1 << it for it in clusters}) & inert,
            None
            if is_same
            else tuple(renumbering.get(it, 0) for it in range(max(old_columns) + 1)),
            run.loaded,
            before,
            thread,
            run.started,
            run.is_spurious,
            run.is_finite,
        )

    def _compiled(self, number: int) -> Compiled:
        step, kind, *_ = self._shapes.stands[number]
        if kind not in self._compilers:
            routine = self._shapes.program.threads[kind]
            self._compilers[kind] = StepCompiler(self._shapes, routine, kind)
        compiled = self._steps[number] = self._compilers[kind].compile(step)
        return compiled
