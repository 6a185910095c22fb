"""Cuts states into pieces, and gives each distinct piece a number.

The pieces are the connected components of the objects that are alive, where membership of a set is
no connection. The *hub* has the objects of the initial state, and the threads that hold a set in a
local variable. Any other piece is a *cluster*. A step can reach a cluster other than its own only
through a set.

The records of a piece are put in a standard order. A tie can leave two equal pieces with different
numbers, which only costs time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from poolcheck.engines.interpreter.state import State, family_of
from poolcheck.engines.proof.shapes import Shapes, can_be_dynamic
from poolcheck.engines.proof.values import (
    FAMILY,
    KIND_BITS,
    KIND_MASK,
    MEMBERSHIPS,
    NO_COLUMN,
    NOBODY,
    NONE,
    Obstacle,
    Record,
    SetValue,
    encoded,
)
from poolcheck.ir.types import Ref

Piece: TypeAlias = tuple[tuple[Any, ...], ...]
"""Its records. In a cluster they are numbered from 1, and in a hub from 0."""
Renumbering: TypeAlias = tuple[int, ...]
"""For each old column, a mask of the new columns to which its unloaded members belong."""

_MOST_RECORDS, _MOST_VALUES = 48, 48
"""Beyond this many records in a piece, or values of a variable, it is taken to grow without end."""


class Cut(NamedTuple):
    hub: int
    clusters: list[int]
    columns: list[int]
    """For each new column, the old one whose unloaded members it has, or NO_COLUMN."""


class Pieces:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self.hubs: list[Piece] = []
        self.clusters: list[Piece] = []
        self.inert = 0
        """A mask of the clusters that have no thread, and that only properties can reach."""
        self._numbers: dict[Piece, int] = {}
        self._columns: list[list[int]] = []
        self._values: dict[tuple[int, int], set[object]] = defaultdict(set)
        self._loaded: dict[tuple[int, int], list[Record]] = {}
        statics = shapes.of[0]
        self._plain = [n for n, it in statics.fields.items() if not can_be_dynamic(it.type)]
        self._outlines: list[int] = []
        self._outline_numbers: dict[tuple[Any, ...], int] = {}
        self.ghost_columns = sum(
            statics.fields[index].ghost << column for column, index in enumerate(statics.sets)
        )

    def records_of(self, cluster: int, first: int) -> Iterable[Record]:
        """New copies of its records, renumbered to begin with `first`."""
        if (records := self._loaded.get((cluster, first))) is None:
            numbers = range(first - 1, first + len(self.clusters[cluster]))
            records = [self._renamed([*it], numbers.__getitem__) for it in self.clusters[cluster]]
            self._loaded[cluster, first] = records
        return map(list, records)

    def cut(self, heap: list[Record], has_unloaded: Callable[[int, bool], bool]) -> Cut:
        """`has_unloaded(column, exactly)` may give True in doubt, unless `exactly` is true."""
        statics, stands = self.shapes.of[0], self.shapes.stands
        targets, running, holders = self._survey(heap)
        alive = {0, *running}
        heap_sets = [heap[0][index] for index in statics.sets]
        local_sets = [
            heap[slot][at][n] for slot, at in holders for n in stands[heap[slot][at][0]].sets
        ]
        members = {value: members_of(value, heap) for value in (*heap_sets, *local_sets)}
        for slots in members.values():
            alive.update(slots)
        hub, *clusters = _components(targets, alive, [slot for slot, _ in holders])
        order = self._ordered(heap, targets, hub, [0])
        columns: list[int] = []
        masks = [0] * len(heap)

        def stored(value: SetValue, *, is_fixed: bool = False) -> SetValue:
            column, (old, added, _), slots = len(columns), value, members[value]
            is_exact = not (is_fixed and self.ghost_columns >> column & 1)
            has_more = old != NO_COLUMN and has_unloaded(old, is_exact and not slots)
            if slots or has_more or is_fixed:
                columns.append(old if has_more else NO_COLUMN)
            for slot in slots:
                masks[slot] |= 1 << column
            lasting = frozenset(ref for ref in added if ref < 0) if added else NOBODY
            is_used = slots or has_more or not is_exact
            return column if is_used else NO_COLUMN, lasting, NOBODY

        values = [stored(value, is_fixed=True) for value in heap_sets]
        for index, value in zip(statics.sets, values, strict=True):
            heap[0][index] = value
        for slot, at in sorted(holders, key=lambda it: (order.index(it[0]), it[1])):
            thread = [*heap[slot][at]]
            for place in stands[thread[0]].sets:
                thread[place] = stored(thread[place])
            heap[slot][at] = tuple(thread)
        for record, mask in zip(heap, masks, strict=True):
            record[MEMBERSHIPS] = mask
        numbers = [self._cluster(heap, targets, each) for each in clusters]
        number = self._number(self._encoded(heap, order, 0), self.hubs)
        if number == len(self._columns):
            fixed = [column for column, _, _ in values if column != NO_COLUMN]
            outline = tuple(heap[0][index] for index in self._plain)
            self._outlines.append(
                self._outline_numbers.setdefault(outline, len(self._outline_numbers))
            )
            self._columns.append([*fixed, *range(len(values), len(columns))])
        return Cut(number, numbers, columns)

    def columns_of(self, hub: int) -> list[int]:
        """Those that a record can be in, in a state with this hub."""
        return self._columns[hub]

    def outline_of(self, hub: int) -> int:
        """Equal for hubs whose fields differ only in which objects they refer to."""
        return self._outlines[hub]

    def inhabited_columns(self, hub: int) -> list[int]:
        """A set keeps its column only while it has a member, unless it is a ghost."""
        return [it for it in self._columns[hub] if not self.ghost_columns >> it & 1]

    def renumbered(self, cluster: int, renumbering: Renumbering) -> list[int]:
        """What is left of the cluster once the columns have changed."""
        heap = [[*self.shapes.of[0].blank], *self.records_of(cluster, 1)]
        for record in heap:
            old, record[MEMBERSHIPS] = record[MEMBERSHIPS], 0
            for column, new in enumerate(renumbering):
                record[MEMBERSHIPS] |= new if old >> column & 1 else 0
        targets, running, _ = self._survey(heap)
        alive = {0, *running, *(slot for slot, it in enumerate(heap) if it[MEMBERSHIPS])}
        return [self._cluster(heap, targets, it) for it in _components(targets, alive, [])[1:]]

    def cut_state(self, state: State) -> Cut:
        """Of one of the interpreter's states, in which every member is loaded."""
        shapes, families = self.shapes, sorted(state.families, key=lambda it: it.order)
        numbers = {first: number for number, first in enumerate(families, 1)}
        names = {
            Ref(kind, first.slot): Ref(kind, number)
            for first, number in numbers.items()
            for kind in shapes.program.kinds
            if kind.family is first.kind
        }
        heap = [[*shapes.of[it].blank] for it in (0, *(first.kind.number for first in families))]
        state = state.renamed(names)

        def record_of(owner: Ref) -> Record:
            return heap[family_of(owner).slot if owner.kind.dynamic else 0]

        for (owner, field, index), value in sorted(state.heap.items(), key=lambda it: it[0][2]):
            if field not in shapes.counters:
                record, place, new = record_of(owner), shapes.place(field, owner), encoded(value)
                record[place] = with_item(record[place], index, new) if field.array else new
        for thread, (step, registers) in state.threads.items():
            standing = shapes.numbers[step], *(encoded(value) for _, value in registers)
            record_of(thread)[shapes.place(thread.kind, thread)] = standing
            for counter, share in shapes.shares_at(step):
                record_of(thread)[counter] += share
        return self.cut(heap, lambda column, exactly: False)

    def _survey(
        self, heap: list[Record]
    ) -> tuple[list[list[int]], list[int], list[tuple[int, int]]]:
        """Whom each record refers to; those with a thread; and the threads that hold a set."""
        shapes, stands = self.shapes.of, self.shapes.stands
        targets, running, holders = [], [], []
        for slot, record in enumerate(heap):
            shape = shapes[record[FAMILY]]
            refs = [record[index] for index in shape.refs]
            for index in shape.arrays:
                refs += record[index]
            for index in shape.threads:
                if thread := record[index]:
                    running.append(slot)
                    stand = stands[thread[0]]
                    for place in stand.refs:
                        refs.append(thread[place])
                    if stand.sets and any(_has_dynamic(thread[place]) for place in stand.sets):
                        holders.append((slot, index))
            targets.append([ref >> KIND_BITS for ref in refs if ref > 0])
        return targets, running, holders

    def _ordered(
        self, heap: list[Record], targets: list[list[int]], slots: list[int], order: list[int]
    ) -> list[int]:
        """Breadth first. Where that ends, it goes on from the least record that is left."""
        done = 0
        while len(order) < len(slots):
            if done == len(order):
                left = [slot for slot in slots if slot not in order]
                roots = [it for it in left if not any(it in targets[s] for s in left if s != it)]
                if len(left := roots or left) > 1:
                    known = defaultdict(
                        lambda: _MOST_RECORDS, zip(order, range(len(order)), strict=True)
                    )
                    left.sort(
                        key=lambda it: hash(tuple(self._renamed([*heap[it]], known.__getitem__)))
                    )
                order.append(left[0])
            for target in targets[order[done]]:
                if target not in order:
                    order.append(target)
            done += 1
        return order

    def _cluster(self, heap: list[Record], targets: list[list[int]], slots: list[int]) -> int:
        order = self._ordered(heap, targets, slots, []) if len(slots) > 1 else slots
        return self._number(self._encoded(heap, order, 1), self.clusters)

    def _encoded(self, heap: list[Record], order: list[int], first: int) -> Piece:
        numbers = {slot: number for number, slot in enumerate(order, first)}.__getitem__
        return tuple([tuple(self._renamed(heap[slot], numbers)) for slot in order])

    def _renamed(self, record: Record, new: Callable[[int], int]) -> Record:
        """Changes the record in place."""
        shape = self.shapes.of[record[FAMILY]]
        for index in shape.refs:
            if (ref := record[index]) > 0:
                record[index] = new(ref >> KIND_BITS) << KIND_BITS | ref & KIND_MASK
        for index in shape.arrays:
            record[index] = tuple(
                [
                    new(it >> KIND_BITS) << KIND_BITS | it & KIND_MASK if it > 0 else it
                    for it in record[index]
                ]
            )
        for index in shape.threads:
            if (thread := record[index]) and (places := self.shapes.stands[thread[0]].refs):
                thread = [*thread]
                for place in places:
                    if (ref := thread[place]) > 0:
                        thread[place] = new(ref >> KIND_BITS) << KIND_BITS | ref & KIND_MASK
                record[index] = tuple(thread)
        return record

    def _number(self, piece: Piece, known: list[Piece]) -> int:
        if (number := self._numbers.get(piece)) is None:
            self._refuse_growth(piece)
            number = self._numbers[piece] = len(known)
            known.append(piece)
            if known is self.clusters and all(map(self._is_inert, piece)):
                self.inert |= 1 << number
        return number

    def _is_inert(self, record: tuple[Any, ...]) -> bool:
        threads = (record[index] for index in self.shapes.of[record[FAMILY]].threads)
        return not record[MEMBERSHIPS] & ~self.ghost_columns and not any(threads)

    def _refuse_growth(self, piece: Piece) -> None:
        shapes = self.shapes
        for record in piece:
            shape = shapes.of[record[FAMILY]]
            for index in shape.scalars:
                (values := self._values[record[FAMILY], index]).add(record[index])
                if len(values) > _MOST_VALUES and not shape.fields[index].array:
                    raise Obstacle(*shapes.growth_of(shape.fields[index]))
            for thread in filter(None, (record[index] for index in shape.threads)):
                for place in (stand := shapes.stands[thread[0]]).scalars:
                    (values := self._values[~thread[0], place]).add(thread[place])
                    if len(values) > 2 * _MOST_VALUES:
                        raise Obstacle(stand.step.position, "a local variable grows without bound")
        if len(piece) > _MOST_RECORDS:
            threads = (it[at] for it in piece[::-1] for at in shapes.of[it[FAMILY]].threads)
            places = (shapes.stands[it[0]].step.position for it in threads if it)
            raise Obstacle(next(places, None), "ever more objects are tied to each other")


def members_of(value: SetValue, heap: list[Record]) -> list[int]:
    """The records of its members that are loaded."""
    column, added, removed = value
    slots = [ref >> KIND_BITS for ref in added if ref > 0] if added else []
    if column != NO_COLUMN:
        bit = 1 << column
        for slot, record in enumerate(heap):
            if record[MEMBERSHIPS] & bit and slot not in slots:
                if not removed or slot << KIND_BITS | record[FAMILY] not in removed:
                    slots.append(slot)
    return slots


def with_item(items: tuple[Any, ...], index: int, value: Any) -> tuple[Any, ...]:
    changed = [*items, *[NONE] * (index + 1 - len(items))]
    changed[index] = value
    while changed and changed[-1] == NONE:
        changed.pop()
    return tuple(changed)


def _has_dynamic(value: SetValue) -> bool:
    return value != (NO_COLUMN, value[1], NOBODY) or any(ref > 0 for ref in value[1])


def _components(targets: list[list[int]], roots: set[int], tied: list[int]) -> list[list[int]]:
    """Of all that the roots reach. The first has record 0, and those that are `tied` to it."""
    alive = sorted(roots)
    groups = {slot: [slot] for slot in alive}
    pairs = [(0, slot) for slot in tied]
    for slot in alive:
        for target in targets[slot]:
            if target not in groups:
                groups[target] = [target]
                alive.append(target)
            pairs.append((slot, target))
    for slot, other in pairs:
        if (first := groups[slot]) is not (second := groups[other]):
            first += second
            for member in second:
                groups[member] = first
    return list({id(group): group for group in groups.values()}.values())
