"""Visits every reachable state, on any number of cores.

There is one job per core, and each owns a shard: the states whose hashes fall in one range. The
search goes in rounds of two phases. First the jobs expand states from any shard, and put each
successor in an outbox for the job that owns it. Then each job inserts the states addressed to it
into its shard. No memory is written by two jobs at once, so native code needs no lock or atomic
operation.

States keep no pointer to their parent. A state's parent is among the few states that were expanded
in the round that found it, so a path is recovered by expanding those again.
"""

import time
from bisect import bisect_right
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from threading import Lock

from poolcheck.engines.explicit.cycles import CycleSearch
from poolcheck.engines.explicit.job import Job, StateLocation
from poolcheck.engines.explicit.record import SearchRecord, StatePath
from poolcheck.engines.explicit.reductions import Reductions
from poolcheck.engines.explicit.shard import Shard
from poolcheck.engines.explicit.traps import TrapJudge
from poolcheck.engines.explicit.upkeep import exceeded_bounds, first_state, optimize_if_worthwhile
from poolcheck.engines.interface import Progress
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.limits import LimitReached, Limits
from poolcheck.engines.native.abi import MAX_MOVES, Frame
from poolcheck.engines.native.executable import Executable
from poolcheck.engines.native.packing import unpack
from poolcheck.results.extent import INTERRUPTED, Stop, StopReason

_STATES_PER_ROUND = 1 << 13
_STATES_PER_PARALLEL_ROUND = 1 << 14
_STATES_PER_CLAIM = 1 << 10
_WORTH_THREADS = 1 << 10
"""With no more states than this to process, handing work to threads costs more than it saves."""
_SUCCESSORS = 8
"""Outboxes are sized for this many successors, on average, of each state expanded in a round."""
_LONG, _NEARLY_DONE = 200_000, 0.02
"""A number of states, and a proportion of them that are still to be expanded."""

STOPPED_EARLY = Stop(StopReason.DECIDED, "every property was already decided")


class ExhaustiveSearch:
    def __init__(
        self, executable: Executable, limits: Limits, reductions: Reductions, jobs: int = 1
    ) -> None:
        self.limits = limits
        self._round = _STATES_PER_ROUND if jobs == 1 else _STATES_PER_PARALLEL_ROUND
        records = self._round * _SUCCESSORS // jobs
        self.jobs = [
            Job(executable, limits, reductions, shards=jobs, outbox_records=records)
            for _ in range(jobs)
        ]
        buffers = jobs * jobs * (records + MAX_MOVES) * 8 * (executable.layout.words + 1)
        memory = (limits.spare_memory() - buffers) // jobs
        self.shards = [Shard(executable.layout.bits, memory, limits) for _ in range(jobs)]
        self._rounds: list[dict[Shard, range]] = []
        """For each round and shard, a range of indexes that covers the states it expanded."""
        self._found: dict[Shard, list[int]] = {shard: [] for shard in self.shards}
        """For each shard, how many states it held before each round."""
        self._unfinished: list[tuple[Shard, range]] = []
        self._claiming = Lock()
        self._quota = 0

    def run(
        self,
        *,
        enough: Collection[str] = (),
        ends: bool = False,
        cycles: bool = False,
        progress: Progress | None = None,
        interim: Callable[[SearchRecord], bool] | None = None,
    ) -> SearchRecord:
        """Search until every state is visited, or every property named in `enough` has been hit.

        With `ends`, also collect the states in which runs end. With `cycles`, look for a cycle
        afterwards. A long search tells `interim` of new hits, and stops if that gives True.
        """
        program = self.jobs[0].executable.layout.program
        for job in self.jobs:
            if ends:
                job.collect_ends()
            if any(goal.moment == "end" for goal in program.goals):
                job.collect_traps()
        record = SearchRecord(ends=self._end_states)
        record.path_to_end = lambda number: self._path(*self._ends()[number])
        try:
            with ThreadPoolExecutor(len(self.jobs)) as threads:
                record.stop = self._search(threads, enough, progress, interim)
                record.stop = record.stop or exceeded_bounds(self.jobs)
                if cycles and record.stop is None:
                    record.may_cycle = self._may_cycle(threads)
            if record.stop is None:
                self._judge_traps(record)
        except LimitReached as reached:
            record.stop = reached.stop
        except KeyboardInterrupt:
            self.limits.cancelled, record.stop = True, INTERRUPTED
        for shard in self.shards:
            shard.drop_index()
        return self._completed(record)

    def _completed(self, record: SearchRecord) -> SearchRecord:
        for job, shard in zip(self.jobs, self.shards, strict=True):
            record.states += len(shard)
            record.transitions += job.frame[Frame.TRANSITIONS]
            record.covered |= job.covered()
            record.hits |= {name: partial(self._path, *at) for name, at in job.hits.items()}
            record.trapped -= set(job.hits)
            if job.first_beyond and not record.path_to_bound:
                record.path_to_bound = partial(self._path, *job.first_beyond)
        return record

    def _may_cycle(self, threads: ThreadPoolExecutor) -> bool:
        search = CycleSearch(self.jobs, self.shards)
        large = sum(map(len, self.shards)) > _WORTH_THREADS
        try:
            self._on_each_shard(threads if large else None, search.search_from)
        except LimitReached:  # The safety verdicts stand; only cycles stay unknown.
            return True
        return search.found or any(job.exceeded for job in self.jobs)

    def _judge_traps(self, record: SearchRecord) -> None:
        """Examine each state from which, the kernel suspects, no run ends."""
        if not (places := [place for job in self.jobs for place in job.traps]):
            return
        judge, from_inside = TrapJudge(self.jobs[0].executable, self.limits), set[str]()
        for shard, index in places:
            trap, is_inside = judge.judge(shard[index])
            if judge.job.exceeded:
                record.stop = exceeded_bounds([judge.job])
                record.path_to_bound = partial(self._path, shard, index, judge.latest_path())
                break
            for name in trap.violated - (from_inside if is_inside else record.trapped):
                record.hits[name] = partial(self._path, shard, index)
            from_inside |= trap.violated if is_inside else set()
            record.trapped |= trap.violated
            record.unsettled |= trap.unsettled
        record.covered |= judge.job.covered()

    def _search(
        self,
        threads: ThreadPoolExecutor,
        enough: Collection[str],
        progress: Progress | None,
        interim: Callable[[SearchRecord], bool] | None,
    ) -> Stop | None:
        executable = self.jobs[0].executable
        wanted = sum(executable.module.hit_bits[name] for name in enough)
        self.jobs[0].post(first_state(executable))
        began, waiting, told = time.perf_counter(), 0, 0
        while True:
            self._on_each_shard(threads if waiting > _WORTH_THREADS else None, self._receive)
            found = sum(map(len, self.shards))
            waiting = found - sum(shard.expanded for shard in self.shards)
            waiting += sum(len(part) for _, part in self._unfinished)
            if not waiting:
                return None
            seen = 0
            for job in self.jobs:
                seen |= job.frame[Frame.SEEN]
            if wanted and not wanted & ~seen:
                return STOPPED_EARLY
            is_far_from_done = found > _LONG and waiting > found * _NEARLY_DONE
            if interim and seen != told and is_far_from_done:
                told = seen
                if interim(self._completed(SearchRecord(stop=STOPPED_EARLY))):
                    return STOPPED_EARLY
            if progress:
                progress(found, waiting)
            optimize_if_worthwhile(self.jobs, time.perf_counter() - began)
            self._rounds.append({})
            self._quota = self._round * len(self.jobs)
            self._on_each_shard(threads if waiting > _WORTH_THREADS else None, self._expand)

    def _on_each_shard(
        self, threads: ThreadPoolExecutor | None, work: Callable[[int], None]
    ) -> None:
        numbers = range(len(self.shards))
        if threads is None or len(numbers) == 1:
            for number in numbers:
                work(number)
            return
        others = [threads.submit(work, number) for number in numbers[1:]]
        try:
            work(0)
        finally:
            wait(others)
        for other in others:
            other.result()

    def _claim(self) -> tuple[Shard, range] | None:
        """Take the next range of states to expand, or None if the round is used up.

        Jobs take small ranges as they become free, since cores seldom run equally fast.
        """
        with self._claiming:
            if self._unfinished:
                shard, part = self._unfinished.pop()
            else:
                shard = max(self.shards, key=lambda each: len(each) - each.expanded)
                size = min(
                    self._quota, _STATES_PER_ROUND if len(self.jobs) == 1 else _STATES_PER_CLAIM
                )
                part = range(shard.expanded, min(len(shard), shard.expanded + size))
                shard.expanded, self._quota = part.stop, self._quota - len(part)
            if not part:
                return None
            before = self._rounds[-1].get(shard, part)
            self._rounds[-1][shard] = range(
                min(before.start, part.start), max(before.stop, part.stop)
            )
            return shard, part

    def _expand(self, number: int) -> None:
        job = self.jobs[number]
        while claimed := self._claim():
            shard, part = claimed
            reached = job.expand(shard, part.start, part.stop)
            if job.is_full:
                if reached < part.stop:
                    with self._claiming:
                        self._unfinished.append((shard, range(reached, part.stop)))
                return

    def _receive(self, number: int) -> None:
        shard = self.shards[number]
        for job in self.jobs:
            job.deliver(number, shard)
        self._found[shard].append(len(shard))

    def _path(self, shard: Shard, index: int, then: StatePath | None = None) -> StatePath:
        """Recover a path from the initial state to a stored one, by finding each parent in turn."""
        job, states = self.jobs[0], [shard[index]]
        job.limits = self.limits.lifted()
        while rounds_before := bisect_right(self._found[shard], index):
            shard, index = next(
                (source, parent)
                for source, part in self._rounds[rounds_before - 1].items()
                if (parent := job.predecessor(source, part.start, part.stop, states[-1]))
                is not None
            )
            states.append(shard[index])
        job.limits = self.limits
        return StatePath(job, states[::-1], then)

    def _ends(self) -> list[StateLocation]:
        return [place for job in self.jobs for place in job.ends]

    def _end_states(self) -> list[State]:
        layout = self.jobs[0].executable.layout
        return [unpack(layout, shard[index]) for shard, index in self._ends()]
