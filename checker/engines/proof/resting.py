"""Tells whether an abstract state may stand for one in which a run ends, or goes round for ever."""

from collections.abc import Container

from poolcheck.analysis.footprints import Footprints
from poolcheck.engines.proof.moves import Fork, Moves, Outcome, Tree
from poolcheck.engines.proof.running import count_of, membership
from poolcheck.engines.proof.surroundings import Sure, Surroundings, clusters_in, without


class Resting:
    """A thread *rests* if it may have no move, or only spurious ones, or a `recurring` one."""

    def __init__(
        self,
        moves: Moves,
        surroundings: Surroundings,
        footprints: Footprints,
        recurring: Container[Outcome],
    ) -> None:
        self._moves, self._surroundings, self._recurring = moves, surroundings, recurring
        steps = [footprints.steps[stand.step] for stand in moves.pieces.shapes.stands]
        self._must_go_on = [not it.step.daemon or it.waits_for_lock for it in steps]

    def at_rest(self, hub: int, sure: Sure, crowd: int) -> tuple[int, bool] | None:
        """The part of the crowd that can be there, and whether a thread may be deadlocked.

        None if some thread that is surely there cannot rest.
        """
        is_stuck = False
        for cluster in (None, *sure):
            rest = sure if cluster is None else without(sure, cluster)
            if (stuck := self._piece(hub, cluster, rest, crowd)) is None:
                return None
            is_stuck |= stuck
        resting = crowd
        for cluster in clusters_in(crowd):
            stuck = self._piece(hub, cluster, sure, crowd)
            resting ^= (stuck is None) << cluster
            is_stuck |= bool(stuck)
        return (resting, is_stuck) if self._has_members(hub, sure, resting) else None

    def _piece(self, hub: int, cluster: int | None, sure: Sure, crowd: int) -> bool | None:
        """Whether one of its threads may be deadlocked. None if one cannot rest."""
        is_stuck = False
        for step, tree in self._moves.of_threads(hub, cluster):
            if self._may_block(tree, sure, crowd):
                is_stuck |= self._must_go_on[step]
            elif not (self._recurring and self._may_recur(tree, sure, crowd)):
                return None
        return is_stuck

    def _may_block(self, tree: Tree, sure: Sure, crowd: int) -> bool:
        """The thread makes its own choices, and the other clusters answer the questions."""
        return not tree.can_go_on and all(
            self._may_lead_nowhere(fork, sure, crowd) for fork in tree.forks
        )

    def _may_lead_nowhere(self, fork: Fork, sure: Sure, crowd: int) -> bool:
        branches = self._surroundings.branches(fork, sure, crowd)
        return fork.question.is_optional or any(self._may_block(*it) for it in branches)

    def _may_recur(self, tree: Tree, sure: Sure, crowd: int) -> bool:
        trees = self._surroundings.reached(tree, sure, crowd)
        return any(it in self._recurring for reached, _, _ in trees for it in reached.outcomes)

    def _has_members(self, hub: int, sure: Sure, crowd: int) -> bool:
        """Whether each set that the hub says is not empty can have a member."""
        pieces = self._moves.pieces
        return all(
            count_of(feature, pieces.hubs[hub]) or self._surroundings.may_have(feature, sure, crowd)
            for feature in map(membership, pieces.inhabited_columns(hub))
        )
