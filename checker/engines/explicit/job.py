"""One core's part in a search: the `Frame` through which it drives the kernel, and its buffers."""

import time
from collections.abc import Callable, Iterator

from poolcheck.analysis.movers import MAX_MERGED
from poolcheck.engines.explicit.reductions import Reductions
from poolcheck.engines.explicit.shard import Shard
from poolcheck.engines.limits import Limits
from poolcheck.engines.native import abi
from poolcheck.engines.native.abi import MAX_MOVES, Call, Frame, Mode, OutboxRow
from poolcheck.engines.native.bounds import Bound
from poolcheck.engines.native.executable import Executable
from poolcheck.engines.native.layout import MASK_BITS
from poolcheck.engines.native.loader import kernel
from poolcheck.engines.native.memory import Buffer, Tables, word_at
from poolcheck.engines.native.module import moves_symbol
from poolcheck.engines.native.symmetry_code import Bundles
from poolcheck.engines.native.tables import (
    collector_settings,
    symmetry_settings,
    thread_rows,
)
from poolcheck.errors import ModelError
from poolcheck.ir.goals import NO_DEADLOCK
from poolcheck.ir.position import Position
from poolcheck.ir.types import Ref

MAX_SLICE = 1 << 14
_SLICE_SECONDS = 0.05
"""Native code cannot be interrupted, so it is called in slices of about this long."""

StateLocation = tuple[Shard, int]
"""Where a state is stored: its shard, and its index there."""


class BoundReached(Exception):
    """A value did not fit the packed state, so the search has to restart with a wider bound."""

    def __init__(self, bound: Bound, value: int) -> None:
        self.bound = bound
        self.value = value


class Job:
    def __init__(
        self,
        executable: Executable,
        limits: Limits,
        reductions: Reductions,
        *,
        shards: int = 1,
        outbox_records: int = MAX_SLICE,
        tracks_last: bool = False,
    ) -> None:
        """With `tracks_last`, an extra word in each state names the thread that moved last."""
        compiler, layout = executable.compiler, executable.layout
        self.executable = executable
        self.limits = limits
        self.words = layout.words + tracks_last
        self.bits = 64 * layout.words + 16 if tracks_last else layout.bits
        self.merges = reductions.merging
        self.bundles = executable.bundles if reductions.symmetry else Bundles([])
        self.modules = [
            executable.code,
            *([executable.symmetry_code] if self.bundles.count else []),
        ]
        self.exceeded: dict[Bound, int] = {}
        """The bounds that were exceeded and cannot be widened, each with the offending value."""
        self.first_beyond: StateLocation | None = None
        """The first state that `expand` found to have a move past such a bound."""
        self.hits: dict[str, StateLocation] = {}
        """For each property that was hit, the first state in which that happened."""
        self.ends: list[StateLocation] = []
        self.traps: list[StateLocation] = []
        self._slice = 16
        self._record = record = 8 * (self.words + 1)
        self._tables = tables = Tables()
        self._frame = Buffer(8 * abi.FRAME_SIZE)
        self.frame, self.address = self._frame.words, self._frame.address
        self._moves = Buffer(record * MAX_MOVES)
        self._spare = Buffer(record)
        self._ends = Buffer(8 * MAX_SLICE)
        self._traps = Buffer(8 * MAX_SLICE)
        self._coverage = Buffer(len(executable.module.sites) + 1)
        self._outboxes = [Buffer(record * (outbox_records + MAX_MOVES)) for _ in range(shards)]
        threads = limits.imposed_on(lambda: thread_rows(compiler, layout, tables))
        self._thread_kinds = [kind for kind, _ in threads]
        outboxes = [
            {OutboxRow.NEXT: box.address, OutboxRow.FULL: box.address + record * outbox_records}
            for box in self._outboxes
        ]
        settings = {
            Frame.MERGE: MAX_MERGED if self.merges else 0,
            Frame.MODE: Mode.EVERY,
            Frame.RECORD_BYTES: record,
            Frame.MOVES: self._moves.address,
            Frame.COVERAGE: self._coverage.address,
            Frame.MODEL_WORDS: layout.words,
            Frame.WORDS: self.words,
            Frame.THREADS: tables.rows(abi.ThreadRow.SIZE, (row for _, row in threads)),
            Frame.THREAD_COUNT: len(threads),
            Frame.RUNNING: tables.words([0] * abi.RunningRow.SIZE * len(threads)),
            Frame.DEADLOCK_HIT: executable.module.hit_bits.get(NO_DEADLOCK, 0),
            Frame.SCRATCH: tables.words([0] * 2 * MASK_BITS),
            Frame.CURRENT: tables.words([0] * self.words),
            Frame.OUTBOXES: tables.rows(OutboxRow.SIZE, outboxes),
            Frame.SHARD_COUNT: shards,
            Frame.FIRST_HITS: tables.words([0] * abi.MAX_GOALS),
            **collector_settings(layout, tables),
            **symmetry_settings(layout, self.bundles, tables),
        }
        for column, value in settings.items():
            self.frame[column] = value
        self.link()

    def link(self) -> None:
        """Point the kernel at the model's machine code. Call it again once that is optimized."""
        for symmetry in self.modules[1:]:
            self.frame[Frame.SORT] = symmetry.address("sort")
            self.frame[Frame.TWINS] = symmetry.address("twins")
        address = self.executable.code.address
        self.frame[Frame.CHECK_STATE] = address("check_state")
        self.frame[Frame.CHECK_END] = address("check_end")
        self.frame[Frame.CHECK_MARK] = address("check_mark")
        for index, kind in enumerate(self._thread_kinds):
            column = index * abi.ThreadRow.SIZE + abi.ThreadRow.MOVES
            word_at(self.frame[Frame.THREADS], column).value = address(moves_symbol(kind))

    def collect_ends(self) -> None:
        self.frame[Frame.ENDS] = self._ends.address

    def collect_traps(self) -> None:
        self.frame[Frame.TRAPS] = self._traps.address

    def in_slices(self, run: Callable[[int, int], int], start: int, end: int) -> Iterator[int]:
        """Call `run` on the range in short slices, and yield the position reached after each.

        The limits are enforced between slices, since native code cannot be interrupted.
        """
        while start < end:
            self.limits.enforce()
            began, goal = time.perf_counter(), min(end, start + self._slice)
            reached = run(start, goal)
            speed = (reached - start) / (time.perf_counter() - began + 1e-7)
            self._slice = max(1, min(MAX_SLICE, 2 * self._slice, int(speed * _SLICE_SECONDS)))
            if self.frame[Frame.FAULT] or self.frame[Frame.BOUND]:
                self._handle_fault_or_bound()
            yield (start := reached)

    def expand(self, shard: Shard, start: int, end: int) -> int:
        """Put the successors of the shard's states from `start` to `end` in the outboxes.

        Returns the index of the first state not expanded, which is less than `end` if an outbox
        filled up or `predecessor` found its state.
        """
        frame, call = self.frame, kernel()
        frame[Frame.OUTBOX_FULL], frame[Frame.FOUND] = 0, -1

        def run(first: int, last: int) -> int:
            try:
                return call(Call.EXPAND, self.address, shard.address, first, last)
            # Python raises a Ctrl-C as the native call returns. Keep the findings even then.
            finally:
                self._note_findings(shard)

        for reached in self.in_slices(run, start, end):
            if self.exceeded and not self.first_beyond:
                self.first_beyond = shard, reached - 1
            if frame[Frame.OUTBOX_FULL] or frame[Frame.FOUND] >= 0:
                return reached
        return end

    def deliver(self, number: int, shard: Shard) -> range:
        """Empty outbox `number` into the shard, and return the addresses of its records."""
        following = word_at(self.frame[Frame.OUTBOXES], number * OutboxRow.SIZE + OutboxRow.NEXT)
        records = range(self._outboxes[number].address, following.value, self._record)
        if records:
            shard.insert(records.start, records.stop)
            following.value = records.start
        return records

    def deliver_and_locate(self, shard: Shard) -> memoryview:
        """Empty the job's only outbox into the shard, and return each state's index there."""
        records = self.deliver(0, shard)
        kernel()(Call.LOCATE, shard.address, 0, records.start, records.stop)
        return self._outboxes[0].words[:: self.words + 1][: len(records)]

    def post(self, state: int) -> None:
        """Normalize the search's initial state, and put it in the outbox for its shard."""
        self._spare.put(0, 8 * self.words, self.normalize(state)[0])
        kernel()(Call.POST, self.address, self._spare.address, 0, 0)

    def predecessor(self, shard: Shard, start: int, end: int, state: int) -> int | None:
        """The index of the first state from `start` to `end` that has `state` as a successor."""
        frame = self.frame
        self._spare.put(0, 8 * self.words, state)
        during = {Frame.SOUGHT: self._spare.address, Frame.ENDS: 0, Frame.TRAPS: 0, Frame.SEEN: -1}
        kept = {column: frame[column] for column in (*during, Frame.TRANSITIONS)}
        for column, value in during.items():
            frame[column] = value
        try:
            self.expand(shard, start, end)
        finally:
            for column, value in kept.items():
                frame[column] = value
        return frame[Frame.FOUND] if frame[Frame.FOUND] >= 0 else None

    def normalize(self, state: int) -> tuple[int, dict[Ref, Ref]]:
        """Collect a packed state's garbage and put it in canonical order, as the search does.

        Returns the new state, and a map from each interchangeable object to the object whose
        position it now has.
        """
        self._spare.put(0, 8 * self.words, state)
        kernel()(Call.NORMALIZE, self.address, self._spare.address, 0, 0)
        bundles, ranks = self.bundles, self.frame[Frame.RANKS]
        moved = {
            ref: bundles.peers_of(ref)[word_at(ranks, number).value]
            for number, bundle in enumerate(bundles.all)
            for ref in bundle
        }
        return self._spare.get(0, 8 * self.words), moved

    @property
    def is_full(self) -> bool:
        """Whether the last call of `expand` filled an outbox."""
        return bool(self.frame[Frame.OUTBOX_FULL])

    def _note_findings(self, shard: Shard) -> None:
        frame = self.frame
        self.ends += [(shard, at) for at in self._ends.words[: frame[Frame.END_COUNT]]]
        self.traps += [(shard, at) for at in self._traps.words[: frame[Frame.TRAP_COUNT]]]
        frame[Frame.END_COUNT] = frame[Frame.TRAP_COUNT] = 0
        if frame[Frame.SEEN].bit_count() > len(self.hits) and not frame[Frame.SOUGHT]:
            for name, bit in self.executable.module.hit_bits.items():
                if frame[Frame.SEEN] & bit and name not in self.hits:
                    self.hits[name] = (
                        shard,
                        word_at(frame[Frame.FIRST_HITS], bit.bit_length() - 1).value,
                    )

    def covered(self) -> set[Position | str]:
        sites = self.executable.module.sites.items()
        return {site for group, number in sites if self._coverage.bytes[number] for site in group}

    def _handle_fault_or_bound(self) -> None:
        module, frame = self.executable.module, self.frame
        if frame[Frame.FAULT]:
            raise ModelError(list(module.faults)[frame[Frame.FAULT] - 1])
        bound, value = list(module.bounds)[frame[Frame.BOUND] - 1], frame[Frame.BOUND_VALUE]
        frame[Frame.BOUND] = 0
        if self.executable.compiler.bounds.obstacle(bound, value) is None:
            raise BoundReached(bound, value)
        self.exceeded.setdefault(bound, value)
