"""Tells whether the states of a finished search may contain a cycle on which work is left.

The reductions preserve an endless run if the model has one, but not necessarily a fair one. So
finding no such cycle proves `progress`, and every other case is left to `engines.temporal`. The
inner loop is in `native.kernel.cycles`.
"""

from functools import partial

from poolcheck.analysis.fair_runs import keeps_work_left
from poolcheck.engines.explicit.job import Job
from poolcheck.engines.explicit.shard import Shard
from poolcheck.engines.native.abi import CYCLE_STACK, Call, Frame
from poolcheck.engines.native.loader import kernel
from poolcheck.engines.native.memory import Buffer, Tables


class CycleSearch:
    def __init__(self, jobs: list[Job], shards: list[Shard]) -> None:
        self.found = False
        self._jobs, self._shards = jobs, shards
        self._numbers = len(shards) * max(map(len, shards))
        self._cleared = Buffer(self._numbers)
        self._tables = Tables()
        self._addresses = self._tables.words(shard.address for shard in shards)
        self._idle_hit = _idle_hit(jobs[0])

    def search_from(self, number: int) -> None:
        """Search depth first from each state of shard `number`.

        The latest states go first. Their successors are then mostly cleared already, which keeps
        the stack shallow.
        """
        job, stack, on_path = (
            self._jobs[number],
            Buffer(8 * CYCLE_STACK),
            Buffer(self._numbers // 8 + 8),
        )
        frame = job.frame
        frame[Frame.STACK], frame[Frame.DEPTH] = stack.address, 0
        frame[Frame.CLEARED], frame[Frame.ON_PATH] = self._cleared.address, on_path.address
        frame[Frame.ROOT] = (len(self._shards[number]) - 1) * len(self._shards) + number
        frame[Frame.FOUND], frame[Frame.IDLE_HIT] = -1, self._idle_hit
        run = partial(kernel(), Call.SEEK_CYCLE, job.address, self._addresses)
        try:
            for _ in job.in_slices(run, 0, 2**62):
                if frame[Frame.FOUND] == 0 and not self.found:
                    return
                if frame[Frame.FOUND] > 0 or self.found:
                    break
        except BaseException:
            self.found = True  # Make the other jobs stop too.
            raise
        self.found = True


def _idle_hit(job: Job) -> int:
    """0 if cycles on which no work seems to be left cannot safely be passed over."""
    compiler = job.executable.compiler
    [progress] = [goal for goal in compiler.program.goals if goal.form == "progress"]
    is_safe = keeps_work_left(compiler.program, compiler.footprints, compiler.movers, progress)
    return job.executable.module.hit_bits[progress.name] if is_safe else 0
