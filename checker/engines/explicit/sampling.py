"""Samples runs at random, for scenarios too large to finish. It finds bugs; it proves nothing."""

import time
from collections.abc import Collection
from functools import partial

from poolcheck.engines.explicit.job import Job
from poolcheck.engines.explicit.record import SearchRecord, StatePath
from poolcheck.engines.explicit.reductions import Reductions
from poolcheck.engines.explicit.upkeep import first_state, optimize_if_worthwhile
from poolcheck.engines.interface import Progress
from poolcheck.engines.limits import LimitReached, Limits
from poolcheck.engines.native.abi import WALK_LENGTH, Call, Frame
from poolcheck.engines.native.executable import Executable
from poolcheck.engines.native.loader import kernel
from poolcheck.engines.native.memory import Buffer
from poolcheck.results.extent import INTERRUPTED, Stop, StopReason


def sample(
    executable: Executable,
    limits: Limits,
    reductions: Reductions,
    *,
    runs: int,
    seed: int,
    enough: Collection[str] = (),
    progress: Progress | None = None,
) -> SearchRecord:
    job = Job(executable, limits, reductions._replace(symmetry=False))
    frame, size = job.frame, 8 * job.words
    path = Buffer(size * (WALK_LENGTH + 1))
    path.put(0, size, first_state(executable))
    frame[Frame.PATH], frame[Frame.RANDOM] = path.address, seed % 2**63
    record, made, began = SearchRecord(), 0, time.perf_counter()
    ending = ""
    try:
        for reached in job.in_slices(partial(kernel(), Call.WALK, job.address, 0), 0, runs):
            made = reached
            for name, bit in executable.module.hit_bits.items():
                if frame[Frame.HITS] & ~frame[Frame.SEEN] & bit:
                    states = [path.get(size * n, size) for n in range(frame[Frame.PATH_LENGTH])]
                    record.hits[name] = partial(StatePath, job, states)
                    frame[Frame.SEEN] |= bit
            if enough and all(name in record.hits for name in enough):
                break
            if progress:
                progress(frame[Frame.TRANSITIONS], 0)
            optimize_if_worthwhile([job], time.perf_counter() - began)
    except LimitReached as limit:
        ending = f" before {limit}"
    except KeyboardInterrupt:
        limits.cancelled, ending = True, f" before {INTERRUPTED}"
    record.states = record.transitions = frame[Frame.TRANSITIONS]
    cause = f"only {made:,} random runs were tried, with seed {seed}{ending}"
    record.stop = Stop(StopReason.SAMPLED, cause)
    record.covered = job.covered()
    return record
