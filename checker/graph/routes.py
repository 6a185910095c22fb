"""The way to some states with the fewest preemptions, and then the fewest steps.

It is Dijkstra's algorithm on a graph with two sorts of place for each node: "this thread moves
next", and "any thread may". Leaving the first for the second is a preemption.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from poolcheck.graph.arrays import matrix
from poolcheck.graph.exploration import Array
from poolcheck.graph.monitors import Monitored

_PREEMPTION = 2**30
_BYTES_PER_EDGE = 200


class Route(NamedTuple):
    preemptions: int
    edges: list[int]
    state: int


def shortest_route(runs: Monitored, goals: Array) -> Route:
    graph, edge = runs.graph, runs.edge
    graph.reserve(_BYTES_PER_EDGE * len(edge))
    anyone = len(graph.threads)
    width = np.int64(anyone + 1)
    mover = graph.renamed[edge, graph.mover[edge]]
    goes_on = graph.enabled[graph.target[edge]] >> mover & 1 != 0
    turn, free = runs.source * width + graph.mover[edge], runs.source * width + anyone
    arrival = runs.target * width + np.where(goes_on, mover, anyone)
    places = np.unique(np.concatenate([turn, free, arrival, [runs.start * width + anyone]]))
    turn, free, arrival = (np.searchsorted(places, it) for it in (turn, free, arrival))
    _, moves = np.unique(turn * len(places) + arrival, return_index=True)
    _, turns = np.unique(turn, return_index=True)
    # A step costs 2, of which 1 is paid on leaving a free place, so that no edge costs nothing.
    source = np.concatenate([turn[moves], free[turns], turn[turns]])
    target = np.concatenate([arrival[moves], turn[turns], free[turns]])
    costs = np.concatenate([1.0 + goes_on[moves], np.repeat([1, _PREEMPTION - 1], len(turns))])
    _, distinct = np.unique(source * len(places) + target, return_index=True)
    distance, previous = csgraph.dijkstra(
        matrix(len(places), source[distinct], target[distinct], costs[distinct]),
        indices=np.searchsorted(places, runs.start * width + anyone),
        return_predecessors=True,
    )
    ends = np.flatnonzero(goals[places // width])
    end = place = ends[np.argmin(distance[ends] // 2)]
    keys, walk = (source * len(places) + target)[distinct], []
    while (before := int(previous[place])) >= 0:
        taken = distinct[np.searchsorted(keys, before * len(places) + place)]
        if taken < len(moves):
            walk.append(int(edge[moves[taken]]))
        place = before
    state = int(places[end] // width % graph.size)
    return Route(int(distance[end]) // _PREEMPTION, walk[::-1], state)
