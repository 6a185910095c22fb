"""Finds the runs that hit properties with the fewest preemptions, and then the fewest steps.

A preemption is a switch away from a thread that could have continued. Layer (p, s) holds the states
first reached with p preemptions and s steps, and the layers are built in that order. Layer (p, s)
comes from (p, s - 1) by a step that preempts nobody, and from (p - 1, s - 1) by a step that does.

The search uses one core and no merging, so a trace never depends on the number of jobs.
"""

import time
from collections.abc import Collection

from poolcheck.engines.explicit.job import Job
from poolcheck.engines.explicit.record import StatePath
from poolcheck.engines.explicit.reductions import Reductions
from poolcheck.engines.explicit.shard import Shard
from poolcheck.engines.explicit.upkeep import first_state, optimize_if_worthwhile
from poolcheck.engines.limits import Limits
from poolcheck.engines.native.abi import Frame, Mode
from poolcheck.engines.native.executable import Executable

MAX_STATES = 6_000_000
"""The search gives up after this many states, and the caller settles for a longer trace."""

Layer = tuple[int, int]
"""A number of preemptions and a number of steps."""


class ShortestSearch:
    def __init__(self, executable: Executable, limits: Limits, reductions: Reductions) -> None:
        single_steps = reductions._replace(merging=False)
        self.job = Job(executable, limits, single_steps, tracks_last=True)
        self.shard = Shard(self.job.bits, limits.spare_memory(), limits)
        self.layers: dict[Layer, range] = {}

    def run(self, names: Collection[str], found: dict[str, StatePath]) -> None:
        """Add a path for each of the names to `found`, as far as the limits allow."""
        job, began = self.job, time.perf_counter()
        job.post(first_state(job.executable))
        job.deliver(0, self.shard)
        self.layers[0, 0] = range(1)
        preemptions, steps, longest = 0, 1, 0
        while missing := [name for name in names if name not in found]:
            if len(self.shard) > MAX_STATES:
                return
            optimize_if_worthwhile([job], time.perf_counter() - began)
            start = len(self.shard)
            for mode, source in self._sources((preemptions, steps)):
                self._expand(mode, source)
            if len(self.shard) > start:
                self.layers[preemptions, steps] = range(start, len(self.shard))
                longest = max(longest, steps)
            found |= {name: self._path(at) for name, (_, at) in job.hits.items() if name in missing}
            steps += 1
            if steps > longest + 1:
                if all(layer[0] < preemptions for layer in self.layers):
                    return
                preemptions, steps = preemptions + 1, 1

    def _sources(self, layer: Layer) -> list[tuple[int, range]]:
        preemptions, steps = layer
        return [
            (Mode.CONTINUING, self.layers.get((preemptions, steps - 1), range(0))),
            (Mode.PREEMPTING, self.layers.get((preemptions - 1, steps - 1), range(0))),
        ]

    def _expand(self, mode: int, source: range) -> None:
        self.job.frame[Frame.MODE] = mode
        reached = source.start
        while reached < source.stop:
            reached = self.job.expand(self.shard, reached, source.stop)
            self.job.deliver(0, self.shard)

    def _path(self, index: int) -> StatePath:
        states = [self.shard[index]]
        while index:
            layer = next(layer for layer, members in self.layers.items() if index in members)
            for mode, source in self._sources(layer):
                self.job.frame[Frame.MODE] = mode
                parent = self.job.predecessor(self.shard, source.start, source.stop, states[-1])
                if parent is not None:
                    break
            assert parent is not None, "a stored state has no parent"
            index = parent
            states.append(self.shard[index])
        return StatePath(self.job, states[::-1])
