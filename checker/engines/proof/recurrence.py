"""Finds the moves that a run of some fixed size could make again and again.

End states are not all that `at_end` and `no-deadlock` are about: they also judge traps, in which a
run goes round for ever. In a cycle of states every hub recurs, every thread's place recurs, and
whatever is used up is made again. Moves that cannot be part of that are struck out, until no more
can be. In most pools none is left, and then there is no trap at any size.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from poolcheck.engines.proof.moves import Moves, Outcome
from poolcheck.engines.proof.pieces import Piece
from poolcheck.engines.proof.surroundings import clusters_in
from poolcheck.engines.proof.values import FAMILY, MEMBERSHIPS

_IN_LOCALS = "memberships of the sets in local variables"


class _Move(NamedTuple):
    source: int
    target: int
    outcome: Outcome


def recurring_outcomes(moves: Moves, pause: Callable[[], None]) -> set[Outcome]:
    left = [
        _Move(hub, hub if it.hub is None else it.hub, it)
        for hub, it in moves.all_outcomes()
        if not (it.is_spurious or it.is_finite)
    ]
    supplies, edges_of, count = _Supplies(moves), cache(_Places(moves).edges_of), -1
    while left and len(left) != count:
        pause()
        count = len(left)
        region = _components([it[:2] for it in left if it.source != it.target])
        by_region: dict[int, list[_Move]] = defaultdict(list)
        for move in left:
            if (own := region.get(move.source, ~move.source)) == region.get(
                move.target, ~move.target
            ):
                by_region[own].append(move)
        left = []
        for within in by_region.values():
            looping = _on_cycles({edge for it in within for edge in edges_of(it.outcome)})
            within = (
                [it for it in within if looping.issuperset(edges_of(it.outcome))] if looping else []
            )
            made = {supply for it in within for supply in supplies.changes(it)[0]}
            left += [it for it in within if supplies.changes(it)[1] <= made]
    return {move.outcome for move in left}


def _on_cycles(edges: set[tuple[int, int]]) -> set[tuple[int, int]]:
    """Most graphs here are small and have none, so dead ends are pared off first."""
    while True:
        starts, ends = {start for start, _ in edges}, {end for _, end in edges}
        inner = {edge for edge in edges if edge[0] in ends and edge[1] in starts}
        if len(inner) == len(edges):
            break
        edges = inner
    component = _components([*edges]) if edges else {}
    return {(start, end) for start, end in edges if component[start] == component[end]}


def _components(edges: list[tuple[Any, Any]]) -> dict[Any, int]:
    """For each node, the number of its strongly connected component."""
    numbers: dict[Any, int] = {}
    ends = np.array(
        [numbers.setdefault(node, len(numbers)) for edge in edges for node in edge], int
    )
    graph = csr_array((np.ones(len(edges)), (ends[::2], ends[1::2])), (len(numbers) + 1,) * 2)
    labels = csgraph.connected_components(graph, connection="strong")[1]
    return dict(zip(numbers, labels.tolist(), strict=False))


class _Places:
    """Numbers the places of threads: a step, with the numbers in the thread's registers."""

    def __init__(self, moves: Moves) -> None:
        self._stands = moves.pieces.shapes.stands
        self._numbers: dict[tuple[int, ...], int] = {}

    def edges_of(self, outcome: Outcome) -> list[tuple[int, int]]:
        """A thread that ends goes to a place from which one of its kind can be started."""
        before, after = outcome.before, outcome.after
        own = self._place(before), self._place(after) if after else self._unborn(before[0])
        return [own, *((self._unborn(first), self._place((first,))) for first in outcome.started)]

    def _place(self, thread: tuple[int, ...]) -> int:
        key = thread[0], *(thread[it] for it in self._stands[thread[0]].scalars)
        return self._numbers.setdefault(key, len(self._numbers))

    def _unborn(self, step: int) -> int:
        return ~self._stands[step].kind.number


class _Supplies:
    """Counts the members of each set, and the objects that have each value in each field."""

    def __init__(self, moves: Moves) -> None:
        self._pieces = pieces = moves.pieces
        self._fixed = len(pieces.shapes.of[0].sets)
        self._of_hub = cache(lambda number: self._of(pieces.hubs[number][1:]))
        self._of_cluster = cache(lambda number: self._of(pieces.clusters[number]))
        self.changes = cache(self._changes)

    def _changes(self, move: _Move) -> tuple[set[Hashable], set[Hashable]]:
        """The counts that it may raise, and those that it surely lowers."""
        outcome = move.outcome
        before = self._total(move.source, outcome.loaded)
        after = self._total(move.target, outcome.clusters)
        raised = set(after - before)
        for cluster in clusters_in(outcome.inert):  # There may be several of each.
            raised.update(self._of_cluster(cluster))
        for old, mask in enumerate(outcome.renumbering or ()):
            copies = Counter(map(self._set_of, clusters_in(mask))) - Counter([self._set_of(old)])
            raised.update(copies)
        return raised, set(before - after) - raised

    def _total(self, hub: int, clusters: Iterable[int]) -> Counter[Hashable]:
        return sum(map(self._of_cluster, clusters), self._of_hub(hub))

    def _of(self, piece: Piece) -> Counter[Hashable]:
        counts: Counter[Hashable] = Counter()
        for record in piece:
            scalars = self._pieces.shapes.of[record[FAMILY]].scalars
            counts.update((record[FAMILY], index, record[index]) for index in scalars)
            counts.update(map(self._set_of, clusters_in(record[MEMBERSHIPS])))
        return counts

    def _set_of(self, column: int) -> Hashable:
        return column if column < self._fixed else _IN_LOCALS
