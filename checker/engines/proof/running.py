"""One attempt at a move: the loaded records, and what has been assumed of all the others.

Generated code (see `step_code`) calls these methods for whatever may depend on records that are
not loaded. If the attempt's script has no answer yet, the method raises, and the attempt is made
again with each answer that is possible.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple, NoReturn, TypeAlias

from poolcheck.engines.proof.pieces import Piece, Pieces, members_of
from poolcheck.engines.proof.values import (
    FAMILY,
    KIND_BITS,
    KIND_MASK,
    MEMBERSHIPS,
    NO_COLUMN,
    Obstacle,
    Record,
    SetValue,
)
from poolcheck.ir.position import Position

_MOST_LOADED, _MOST_ANSWERS = 6, 200

Feature: TypeAlias = tuple[int, int, int]
"""Something that records can be counted by: an index, and two columns.

With the index MEMBERSHIPS, a record counts if it is in exactly one of the two columns. With any
other, it counts as often as the number that it has there.
"""


def count_of(feature: Feature, piece: Piece) -> int:
    index, *columns = feature
    if index != MEMBERSHIPS:
        return sum(record[index] for record in piece)
    mask = sum(1 << column for column in columns if column != NO_COLUMN)
    return sum((record[index] & mask).bit_count() == 1 for record in piece)


def membership(column: int) -> Feature:
    return MEMBERSHIPS, NO_COLUMN, column


class Question(NamedTuple):
    """Do the unloaded records have the feature at least so many times? The answer is 0 or 1.

    If `least` is 0, a cluster that has it is to be loaded, and the answer is its number.
    """

    feature: Feature
    least: int
    is_optional: bool = False
    """For a load: the step has a way on even if there is no such cluster."""
    certain: tuple[Feature, ...] = ()
    """Those that the hub knows some unloaded record to have. No answer may rule them all out."""


class Asks(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


class Chooses(Exception):
    def __init__(self, options: int) -> None:
        self.options = options


class Redundant(Exception):
    """A shorter script leads to all that this one does."""


class Run:
    def __init__(
        self, pieces: Pieces, hub: int, cluster: int | None, script: tuple[int, ...]
    ) -> None:
        self._pieces, self._script, self._answered = pieces, script, 0
        self.heap: list[Record] = [*map(list, pieces.hubs[hub])]
        self._hub_number, self._hub = hub, pieces.hubs[hub]
        self.loaded: list[int] = []
        self._bounds: dict[Feature, tuple[float, float]] = {}
        """What is known of each feature's count in all records, as they were at the start."""
        self._walked: list[object] = []
        self.position: Position | None = None
        """Of the step that is being taken."""
        self.hits: tuple[str, ...] = ()
        self.started: tuple[int, ...] = ()
        """The first step of each thread that it has started."""
        self.is_spurious = self.is_finite = False
        self.sees_records = False
        """Whether it has used anything of the hub but the numbers in its first record."""
        self.thresholds: tuple[Position | None, ...] = ()
        """Where it has compared an unbounded count with a number above 1."""
        if cluster is not None:
            self._load(cluster)

    def choose(self, options: int) -> int:
        return self._answer(lambda: Chooses(options)) if options > 1 else 0

    def new(self, family: int) -> int:
        self.heap.append([*self._pieces.shapes.of[family].blank])
        return len(self.heap) - 1 << KIND_BITS | family

    def refuse(self, cause: str) -> NoReturn:
        raise Obstacle(self.position, cause)

    # Sets

    def has(self, value: SetValue, ref: int) -> bool:
        column, added, removed = value
        if ref in added or ref < 0 or column == NO_COLUMN or ref in removed:
            return ref in added
        record = self.heap[ref >> KIND_BITS]
        return bool(record[MEMBERSHIPS] >> column & 1 and record[FAMILY] == ref & KIND_MASK)

    def size(self, value: SetValue) -> int | Count:
        loaded = len(self._members(value))
        return loaded if value[0] == NO_COLUMN else self._count(membership(value[0]), loaded)

    def are_equal(self, first: SetValue, second: SetValue) -> bool:
        if self._members(first) != self._members(second):
            return False
        low, high = sorted((first[0], second[0]))
        return low == high or not self._has_unloaded((MEMBERSHIPS, low, high))

    def any_member(self, value: SetValue) -> int:
        members = self._members(value)
        has_more = value[0] != NO_COLUMN and self.may_have_unloaded(value[0], False)
        if (choice := self.choose(len(members) + has_more)) < len(members):
            return members[choice]
        if not has_more:
            raise Redundant  # No real run chooses from an empty set.
        self._load_member(value[0], is_optional=bool(members))
        fresh = [ref for ref in self._members(value) if ref not in members]
        return fresh[self.choose(len(fresh))]

    def walk(self, rest: SetValue, situation: object) -> int:
        """In place of the size of what is left to walk, where the order does not matter.

        The walk may end, or go on to any unloaded member. A member that has left the `situation`
        as it was need not have been there, so the walk without it covers this one.
        """
        if self._members(rest):
            return 1
        if situation in self._walked:
            raise Redundant
        if rest[0] == NO_COLUMN or not self.choose(2):
            return 0
        self._walked.append(situation)
        self._load_member(rest[0], is_optional=True)
        return 1

    def first(self, value: SetValue) -> int:
        return (self._members(value) or self.refuse("a set is walked in a way that is unknown"))[0]

    def may_have_unloaded(self, column: int, exactly: bool) -> bool:
        feature = membership(column)
        if exactly:
            return self._has_unloaded(feature)
        return feature not in self._bounds or self._bounds[feature][1] > self._loaded(feature)

    # Counts

    def calls(self, index: int) -> Count:
        self.sees_records = True
        return self._count((index, 0, 0), sum(record[index] for record in self.heap))

    def is_at_least(self, feature: Feature, total: int) -> bool:
        loaded = self._loaded(feature)
        low, high = self._bounds.get(feature) or (self._is_inhabited(feature), inf)
        if total <= max(low, loaded) or total > high:
            return total <= high
        if total > 1:
            self.thresholds += (self.position,)
        is_so = bool(self._answer(lambda: self._question(feature, total - loaded)))
        self._bounds[feature] = (total, high) if is_so else (low, total - 1)
        return is_so

    def _question(self, feature: Feature, least: int) -> Asks:
        inhabited = map(membership, self._pieces.inhabited_columns(self._hub_number))
        certain = tuple(it for it in inhabited if it != feature and not self._loaded(it))
        return Asks(Question(feature, least, certain=certain))

    def _count(self, feature: Feature, among_loaded: int) -> Count:
        return Count(self, feature, among_loaded - self._loaded(feature))

    def _has_unloaded(self, feature: Feature) -> bool:
        return self.is_at_least(feature, self._loaded(feature) + 1)

    def _is_inhabited(self, feature: Feature) -> bool:
        return feature in map(membership, self._pieces.inhabited_columns(self._hub_number))

    def _loaded(self, feature: Feature) -> int:
        clusters = self._pieces.clusters
        return count_of(feature, self._hub) + sum(
            count_of(feature, clusters[it]) for it in self.loaded
        )

    def _members(self, value: SetValue) -> list[int]:
        heap = self.heap
        made = [slot << KIND_BITS | heap[slot][FAMILY] for slot in members_of(value, heap)]
        return sorted([*made, *(ref for ref in value[1] if ref < 0)])

    def _load_member(self, column: int, *, is_optional: bool) -> None:
        if len(self.loaded) > _MOST_LOADED:
            self.refuse("one step goes through all of a set that can have any number of members")
        self._load(self._answer(lambda: Asks(Question(membership(column), 0, is_optional))))

    def _load(self, cluster: int) -> None:
        self.loaded.append(cluster)
        self.heap += self._pieces.records_of(cluster, len(self.heap))

    def _answer(self, if_unknown: Callable[[], Exception]) -> int:
        if self._answered == len(self._script):
            if self._answered > _MOST_ANSWERS:
                self.refuse("one step makes choices without end")
            raise if_unknown()
        self._answered += 1
        return self._script[self._answered - 1]


class Count:
    """A feature's count in all records, plus a number. It can only be compared with numbers."""

    def __init__(self, run: Run, feature: Feature, offset: int) -> None:
        self._run, self._feature, self._offset = run, feature, offset
        self._position = run.position

    def __ge__(self, number: int) -> bool:
        return self._run.is_at_least(self._feature, self._plain(number) - self._offset)

    def __gt__(self, number: int) -> bool:
        return self >= self._plain(number) + 1

    def __lt__(self, number: int) -> bool:
        return not self >= number

    def __eq__(self, number: Any) -> bool:
        return self >= number and not self > number

    def __bool__(self) -> bool:
        return not self == 0  # noqa: SIM201

    def __add__(self, number: int) -> Count:
        return Count(self._run, self._feature, self._offset + self._plain(number))

    def __sub__(self, number: int) -> Count:
        return self + -self._plain(number)

    def _plain(self, number: object) -> int:
        return number if isinstance(number, int) else self._refuse()

    def _refuse(self, *_: object) -> NoReturn:
        cause = "a count that grows with the number of threads is not just compared with a number"
        raise Obstacle(self._position, cause)

    __radd__ = __add__
    __hash__ = __index__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __rmod__ = _refuse
    __floordiv__ = __rfloordiv__ = __and__ = __rand__ = __or__ = __ror__ = __xor__ = _refuse
    __rxor__ = __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _refuse
