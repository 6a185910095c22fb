"""Samples runs at random, for scenarios too large to finish. It finds bugs; it proves nothing."""

import time
from collections.abc import Collection
from functools import partial

from poolcheck.errors import INTERRUPTED
from poolcheck.native.abi import WALK_LENGTH, Call, Frame
from poolcheck.native.executable import Executable
from poolcheck.native.loader import kernel
from poolcheck.native.memory import Buffer
from poolcheck.search.findings import Findings, Path, Progress, first_state, optimize_if_worthwhile
from poolcheck.search.job import Job
from poolcheck.search.limits import LimitReached, Limits
from poolcheck.search.reductions import Reductions


def sample(
    executable: Executable,
    limits: Limits,
    reductions: Reductions,
    *,
    runs: int,
    seed: int,
    enough: Collection[str] = (),
    progress: Progress | None = None,
) -> Findings:
    job = Job(executable, limits, reductions._replace(symmetry=False, persistent_sets=False))
    frame, size = job.frame, 8 * job.words
    path = Buffer(size * (WALK_LENGTH + 1))
    path.put(0, size, first_state(executable))
    frame[Frame.PATH], frame[Frame.RANDOM] = path.address, seed % 2**63
    findings, made, began = Findings(), 0, time.perf_counter()
    ending = ""
    try:
        for reached in job.in_slices(partial(kernel(), Call.WALK, job.address, 0), 0, runs):
            made = reached
            for name, bit in executable.module.hit_bits.items():
                if frame[Frame.HITS] & ~frame[Frame.SEEN] & bit:
                    states = [path.get(size * n, size) for n in range(frame[Frame.PATH_LENGTH])]
                    findings.hits[name] = partial(Path, job, states)
                    frame[Frame.SEEN] |= bit
            if enough and all(name in findings.hits for name in enough):
                break
            if progress:
                progress(frame[Frame.TRANSITIONS], 0)
            optimize_if_worthwhile([job], time.perf_counter() - began)
    except LimitReached as limit:
        ending = f" before {limit}"
    except KeyboardInterrupt:
        limits.cancelled, ending = True, f" before {INTERRUPTED}"
    findings.states = findings.transitions = frame[Frame.TRANSITIONS]
    findings.limit = f"only {made:,} random runs were tried, with seed {seed}{ending}"
    findings.covered = job.covered()
    return findings
