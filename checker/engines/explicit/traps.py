"""Judges the states that the search suspects of lying in a trap. `interpreter.traps` has the rules.

The inner loops are in `native.kernel.trap_search`.
"""

from bisect import bisect_right
from functools import partial
from typing import NamedTuple

from poolcheck.engines.explicit.job import MAX_SLICE, Job
from poolcheck.engines.explicit.record import StatePath
from poolcheck.engines.explicit.reductions import NO_REDUCTIONS
from poolcheck.engines.explicit.shard import Shard
from poolcheck.engines.interpreter.traps import MAX_STATES
from poolcheck.engines.limits import Limits
from poolcheck.engines.native import abi
from poolcheck.engines.native.abi import Call, Frame
from poolcheck.engines.native.executable import Executable
from poolcheck.engines.native.loader import kernel
from poolcheck.engines.native.memory import Buffer

_MOST_STATES = 1 << 23


class Judgement(NamedTuple):
    violated: set[str]
    unsettled: set[str]
    members: range
    """The trap's states, by their indexes in the judge's own shard."""


_NO_TRAP = Judgement(set(), set(), range(0))


class TrapJudge:
    def __init__(self, executable: Executable, limits: Limits) -> None:
        self.job = Job(executable, limits, NO_REDUCTIONS)
        self._visited = Shard(executable.layout.bits, limits.spare_memory(), limits)
        self._stack = Buffer(8 * abi.TRAP_STACK)
        self._visits = Buffer(8 * abi.VisitRow.SIZE * (_MOST_STATES + MAX_SLICE))
        self.job.frame[Frame.STACK] = self._stack.address
        self.job.frame[Frame.NODE_ROWS] = self._visits.address
        self._goals = [it.name for it in executable.layout.program.goals if it.moment == "end"]
        self._firsts: list[int] = []
        self._found: list[Judgement] = []
        """For each search so far: the index of its first state, and what all its states lead to."""

    def judge(self, state: int) -> tuple[Judgement, bool]:
        """A trap that the state leads to, and whether the state is in it."""
        frame, first = self.job.frame, len(self._visited)
        status, found = self._seek(state), _NO_TRAP
        index = first if len(self._visited) > first else frame[Frame.FOUND]
        if status == abi.MET_BEFORE:
            found = self._found[bisect_right(self._firsts, frame[Frame.FOUND]) - 1]
        elif status == abi.TRAPPED:
            found = self._evaluate(range(frame[Frame.FOUND], len(self._visited)), first)
        elif status == abi.TOO_DEEP:
            found = Judgement(set(), set(self._goals), range(0))
        self._firsts.append(first)
        self._found.append(found)
        return found, index in found.members

    def latest_path(self) -> StatePath:
        """From the state that was judged last, to where the search from it stopped."""
        indexes = [self.job.frame[Frame.VISITING]]
        while indexes[-1] > self._firsts[-1]:
            indexes.append(
                self._visits.words[indexes[-1] * abi.VisitRow.SIZE + abi.VisitRow.PARENT]
            )
        return StatePath(self.job, [self._visited[index] for index in reversed(indexes)])

    def _seek(self, state: int) -> int:
        job, frame, visited = self.job, self.job.frame, self._visited
        self._stack.put(0, 8 * (job.words + 1), state << 64)
        frame[Frame.DEPTH], frame[Frame.TRAP_STATUS] = 1, abi.SEEKING
        frame[Frame.FIRST_VISIT] = len(visited)

        def run(start: int, end: int) -> int:
            visited.make_room(end - start)
            return kernel()(Call.SEEK_TRAP, job.address, visited.address, start, end)

        slices = job.in_slices(run, 0, 2**62)
        while frame[Frame.TRAP_STATUS] == abi.SEEKING and len(visited) < _MOST_STATES:
            next(slices)
            if job.exceeded:
                break
        is_cut_short = job.exceeded or frame[Frame.TRAP_STATUS] == abi.SEEKING
        return abi.TOO_DEEP if is_cut_short else frame[Frame.TRAP_STATUS]

    def _evaluate(self, members: range, first: int) -> Judgement:
        job, frame = self.job, self.job.frame
        frame[Frame.SEEN], frame[Frame.ALWAYS_HIT], frame[Frame.ALWAYS_STUCK] = 0, -1, -1
        run = partial(kernel(), Call.CHECK_TRAP, job.address, self._visited.address)
        for _ in job.in_slices(run, members.start, members.stop):
            pass
        always = frame[Frame.ALWAYS_HIT] | frame[Frame.DEADLOCK_HIT] * bool(
            frame[Frame.ALWAYS_STUCK]
        )
        bits = job.executable.module.hit_bits
        hit = {name for name in self._goals if bits[name] & (frame[Frame.SEEN] | always)}
        # A violation counts only once the interpreter has replayed it, which has its own limit.
        can_be_replayed = members.stop - first <= MAX_STATES and not job.exceeded
        violated = {name for name in hit if bits[name] & always and can_be_replayed}
        return Judgement(violated, set(self._goals) if job.exceeded else hit - violated, members)
