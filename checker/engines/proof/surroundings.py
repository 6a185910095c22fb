"""The clusters around a hub: those that are surely there, and the crowd.

The *sure* clusters are a sorted tuple, in which one may occur several times. The *crowd* is a mask
of the clusters of which there may be any number more, including none.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from poolcheck.engines.proof.moves import Fork, Moves, Outcome, Tree
from poolcheck.engines.proof.pieces import Renumbering
from poolcheck.engines.proof.running import Feature, count_of

Sure: TypeAlias = tuple[int, ...]


@lru_cache(maxsize=1 << 16)
def clusters_in(mask: int) -> list[int]:
    found = []
    while mask:
        found.append(top := mask.bit_length() - 1)
        mask ^= 1 << top
    return found[::-1]


def without(sure: Sure, cluster: int) -> Sure:
    place = sure.index(cluster)
    return sure[:place] + sure[place + 1 :]


class Surroundings:
    """Answers the questions in trees of moves, and applies their outcomes."""

    def __init__(self, moves: Moves) -> None:
        self._moves, self._pieces = moves, moves.pieces
        self._counts: dict[Feature, tuple[list[int], int]] = {}
        self._clusters: dict[tuple[Renumbering, int], list[int]] = {}
        self._crowds: dict[tuple[Renumbering, int], int] = {}

    def reached(self, tree: Tree, sure: Sure, crowd: int) -> list[tuple[Tree, Sure, int]]:
        """The tree and each possible branch, with the clusters that are still unloaded there."""
        found = [(tree, sure, crowd)]
        for tree, sure, crowd in found:
            for fork in tree.forks:
                found += self.branches(fork, sure, crowd)
        return found

    def branches(self, fork: Fork, sure: Sure, crowd: int) -> Iterator[tuple[Tree, Sure, int]]:
        feature, least, _, certain = fork.question
        counts, having = self.counts(feature)
        branch = self._moves.branch
        if least == 0:
            for cluster in dict.fromkeys(it for it in sure if counts[it]):
                yield branch(fork, cluster), without(sure, cluster), crowd
            for cluster in clusters_in(crowd & having):
                yield branch(fork, cluster), sure, crowd
            return
        surely = sum([counts[it] for it in sure])
        if surely >= least or crowd & having:
            yield branch(fork, 1), sure, crowd
        if surely < least:
            crowd &= ~having if surely == least - 1 else -1
            if all(self.may_have(each, sure, crowd) for each in certain):
                yield branch(fork, 0), sure, crowd

    def may_have(self, feature: Feature, sure: Sure, crowd: int) -> bool:
        counts, having = self.counts(feature)
        return bool(crowd & having) or any(counts[it] for it in sure)

    def after(self, outcome: Outcome, sure: Sure, crowd: int) -> tuple[Sure, int]:
        if renumbering := outcome.renumbering:
            sure = tuple(new for old in sure for new in self._renumbered(renumbering, old))
            if (renumbered := self._crowds.get((renumbering, crowd))) is None:
                parts = (self._renumbered(renumbering, old) for old in clusters_in(crowd))
                renumbered = sum({1 << new for each in parts for new in each})
                self._crowds[renumbering, crowd] = renumbered
            inert = sum({1 << it for it in sure}) & self._pieces.inert
            sure, crowd = tuple(it for it in sure if not inert >> it & 1), renumbered | inert
        return tuple(sorted(sure + outcome.clusters)), crowd | outcome.inert

    def counts(self, feature: Feature) -> tuple[list[int], int]:
        """How often each cluster has the feature, and a mask of those that have it at all."""
        counts, having = self._counts.get(feature) or ([], 0)
        if len(counts) < len(clusters := self._pieces.clusters):
            for number in range(len(counts), len(clusters)):
                counts.append(count_of(feature, clusters[number]))
                having |= bool(counts[-1]) << number
            self._counts[feature] = counts, having
        return counts, having

    def _renumbered(self, renumbering: Renumbering, cluster: int) -> list[int]:
        if (found := self._clusters.get((renumbering, cluster))) is None:
            found = self._clusters[renumbering, cluster] = self._pieces.renumbered(
                cluster, renumbering
            )
        return found
