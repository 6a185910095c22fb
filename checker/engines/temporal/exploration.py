"""Builds the graph of all states and moves, as arrays.

Symmetry may permute the threads along an edge, so each edge records its permutation.
"""

import time
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from poolcheck.engines.explicit.job import MAX_SLICE, Job
from poolcheck.engines.explicit.reductions import NO_REDUCTIONS
from poolcheck.engines.explicit.shard import Shard
from poolcheck.engines.explicit.upkeep import exceeded_bounds, first_state, optimize_if_worthwhile
from poolcheck.engines.limits import LimitReached, Limits
from poolcheck.engines.native.abi import MAX_MOVES, Call, EdgeRow, Frame, NodeRow
from poolcheck.engines.native.executable import Executable
from poolcheck.engines.native.loader import kernel
from poolcheck.engines.native.memory import Buffer
from poolcheck.ir.types import Ref
from poolcheck.results.extent import Stop, StopReason

Array: TypeAlias = NDArray[Any]

_MOST_EDGES = 2**30


@dataclass
class StateGraph:
    """State 0 is the initial state. A thread's number is its index in `threads`."""

    job: Job
    states: Shard
    threads: list[Ref]
    # One bit mask per state: the properties it hits, the threads that have started and not
    # finished, and the threads that can move other than by a spurious wakeup.
    state_hits: Array
    running: Array
    enabled: Array
    # One entry per edge. Edges are sorted by source state.
    source: Array
    target: Array
    mover: Array
    spurious: Array
    idle: Array
    """Whether the edge is a thread's first step and that step does nothing."""
    edge_hits: Array
    renamed: Array
    """`renamed[edge, n]` is the number in the target state of the source state's thread n."""
    is_complete: bool = field(default=True, kw_only=True)
    """If not, the states that were left out of the search have no edges, and are no ends."""

    @property
    def size(self) -> int:
        return len(self.running)

    def bit(self, goal: str) -> int:
        return self.job.executable.module.hit_bits[goal]

    def hitting(self, goal: str) -> Array:
        return np.asarray(self.state_hits & self.bit(goal) != 0)

    def reserve(self, size: int) -> None:
        """Check the limits, and that `size` more bytes are free.

        Call this before each large array operation, since those cannot be interrupted.
        """
        self.job.limits.enforce()
        if size > self.job.limits.spare_memory():
            raise self.job.limits.out_of_memory()


def explore(
    executable: Executable, limits: Limits, *, symmetry: bool, fuse: int = 0, most: float = inf
) -> StateGraph:
    """Build the graph, or its first states if it has over `most`.

    An edge merges up to `fuse` steps, where `compiler.movers` allows it.
    """
    layout = executable.layout
    job = Job(executable, limits, NO_REDUCTIONS._replace(symmetry=symmetry))
    shard = Shard(layout.bits, limits.spare_memory(), limits)
    threads = [ref for kind in layout.program.threads for ref in layout.refs(kind)]
    thread_index = np.zeros(256, np.uint8)
    thread_index[[layout.number(ref) for ref in threads]] = range(len(threads))
    begins_idly = np.array(
        [layout.program.threads[it.kind].begins_idly and not fuse for it in threads]
    )
    row_words = EdgeRow.SIZE + (len(threads) + 7) // 8
    buffers = Buffer(8 * NodeRow.SIZE * MAX_SLICE), Buffer(8 * row_words * (MAX_SLICE + MAX_MOVES))
    node_rows = np.asarray(buffers[0].words).reshape(-1, NodeRow.SIZE)
    edge_rows = np.asarray(buffers[1].words).reshape(-1, row_words)
    frame = job.frame
    frame[Frame.NODE_ROWS], frame[Frame.EDGE_ROWS] = (each.address for each in buffers)
    frame[Frame.EDGE_BYTES], frame[Frame.MERGE] = 8 * row_words, fuse

    job.post(first_state(executable))
    job.deliver(0, shard)
    run = partial(kernel(), Call.LIST_EDGES, job.address, shard.address)
    parts: list[tuple[Array, ...]] = []
    done = edges = 0
    began = time.perf_counter()
    while done < len(shard) and done < most:
        optimize_if_worthwhile([job], time.perf_counter() - began)
        for reached in job.in_slices(run, done, len(shard)):
            nodes, found = node_rows[: reached - done], edge_rows[: frame[Frame.EDGE_COUNT]]
            parts.append(
                (
                    *(
                        nodes[:, it].copy()
                        for it in (NodeRow.HITS, NodeRow.RUNNING, NodeRow.ENABLED)
                    ),
                    found[:, EdgeRow.SOURCE].astype(np.int32),
                    np.array(job.deliver_and_locate(shard), np.int32),
                    found[:, EdgeRow.THREAD].astype(np.uint8),
                    found[:, EdgeRow.SPURIOUS] != 0,
                    (found[:, EdgeRow.BEGINS] != 0) & begins_idly[found[:, EdgeRow.THREAD]],
                    found[:, EdgeRow.HITS].copy(),
                    thread_index[found.view(np.uint8)[:, 8 * EdgeRow.SIZE :][:, : len(threads)]],
                )
            )
            done, edges = reached, edges + len(found)
            if (len(threads) + 20) * edges + 24 * done > limits.spare_memory():
                raise limits.out_of_memory()  # Concatenating the parts copies them.
            if edges > _MOST_EDGES // len(threads):
                cause = f"the graph of states has over {edges:,} edges"
                raise LimitReached(Stop(StopReason.BOUND, cause))
    if stop := exceeded_bounds([job]):
        raise LimitReached(stop)
    shard.drop_index()
    left = len(shard) - done
    unexplored = np.zeros(left, np.int64), np.full(left, -1), np.full(left, -1)
    parts.append((*unexplored, *(column[:0] for column in parts[0][len(unexplored) :])))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return StateGraph(job, shard, threads, *columns, is_complete=not left)
