"""Finds the trap that a state leads to, step by step and with no reductions.

This is Tarjan's algorithm, stopped at the first strongly connected component that it completes. No
edge leaves that component, so it is a trap. States are stored as they are visited, so their indexes
are their depth-first numbers, and the trap is the last of them.
"""

from poolcheck.engines.native.abi import (
    DROPS_REFERENCE,
    LEADS_OUT,
    MAX_MOVES,
    MET_BEFORE,
    SEEKING,
    SPURIOUS,
    TOO_DEEP,
    TRAP_STACK,
    TRAPPED,
    Frame,
    ShardHeader,
    StepInfoRow,
    VisitRow,
)
from poolcheck.engines.native.kernel.hardware import (
    Words,
    address_of,
    call,
    compiled,
    inlined,
    lowest_bit,
    row,
    words,
)
from poolcheck.engines.native.kernel.storage import fetch, hash_of, insert, locate
from poolcheck.engines.native.kernel.successors import (
    move_some,
    normalize,
    running_threads,
    step_of,
)

_FINISHES = -1
"""The header of the record that lies on the stack beneath a state's successors."""


@compiled
def seek_trap(address: int, shard: Words, start: int, end: int) -> int:
    """Continue for `end - start` iterations, and return the position reached.

    The stack holds records. Once TRAP_STATUS is MET_BEFORE or TRAPPED, FOUND is the index of the
    state that was met, or of the trap's first. The shard must have room for a state per iteration.
    """
    frame = words(address)
    for work in range(start, end):
        frame[Frame.DEPTH] -= 1
        record = _on_stack(frame, frame[Frame.DEPTH])
        if record[0] == _FINISHES:
            _finish(frame)
        else:
            _follow(address, shard, record)
        if frame[Frame.TRAP_STATUS] != SEEKING or frame[Frame.BOUND] or frame[Frame.FAULT]:
            return work + 1
    return end


@compiled
def check_trap(address: int, shard: Words, start: int, end: int) -> int:
    """Evaluate the goals about end states. SEEN collects those that some state hits."""
    frame = words(address)
    for index in range(start, end):
        fetch(shard, index, words(frame[Frame.CURRENT]))
        frame[Frame.HITS] = 0
        call(frame[Frame.CHECK_END], frame[Frame.CURRENT], 0, 0, address)
        frame[Frame.SEEN] |= frame[Frame.HITS]
        frame[Frame.ALWAYS_HIT] &= frame[Frame.HITS]
        frame[Frame.ALWAYS_STUCK] &= _visit(frame, index)[VisitRow.STUCK]
    return end


@inlined
def _finish(frame: Words) -> None:
    done = _visit(frame, frame[Frame.VISITING])
    if done[VisitRow.LOWEST] == frame[Frame.VISITING]:
        frame[Frame.TRAP_STATUS], frame[Frame.FOUND] = TRAPPED, frame[Frame.VISITING]
    else:
        frame[Frame.VISITING] = done[VisitRow.PARENT]
        _reaches(frame, done[VisitRow.LOWEST])


@inlined
def _follow(address: int, shard: Words, record: Words) -> None:
    frame, state = words(address), words(address_of(record) + 8)
    normalize(frame, state, DROPS_REFERENCE)
    record[0] = hash_of(state, frame[Frame.WORDS])
    index = locate(shard, record[0], state)
    if index >= frame[Frame.FIRST_VISIT]:
        _reaches(frame, index)
    elif index >= 0:
        frame[Frame.TRAP_STATUS], frame[Frame.FOUND] = MET_BEFORE, index
    else:
        index = shard[ShardHeader.COUNT]
        insert(shard, address_of(record), address_of(record) + frame[Frame.RECORD_BYTES])
        fetch(shard, index, words(frame[Frame.CURRENT]))
        visit = _visit(frame, index)
        visit[VisitRow.PARENT], visit[VisitRow.LOWEST] = frame[Frame.VISITING], index
        frame[Frame.VISITING], record[0] = index, _FINISHES
        frame[Frame.DEPTH] += 1
        visit[VisitRow.STUCK] = _push_successors(address)


@inlined
def _push_successors(address: int) -> int:
    """Returns the stuck threads. A state with a step that cannot be repeated is in no trap."""
    frame, stuck = words(address), 0
    threads, depth = running_threads(frame), frame[Frame.DEPTH]
    while threads:
        thread = lowest_bit(threads)
        threads &= threads - 1
        if (frame[Frame.DEPTH] + MAX_MOVES) * (frame[Frame.WORDS] + 1) > TRAP_STACK:
            frame[Frame.TRAP_STATUS] = TOO_DEEP
            return 0
        for place in range(move_some(address, 1 << thread)):
            move = words(frame[Frame.MOVES] + place * frame[Frame.RECORD_BYTES])
            if not move[0] & SPURIOUS:
                pushed = _on_stack(frame, frame[Frame.DEPTH])
                for word in range(frame[Frame.WORDS] + 1):
                    pushed[word] = move[word]
                frame[Frame.DEPTH] += 1
        if frame[Frame.ONE_WAY]:
            frame[Frame.TRAP_STATUS] = LEADS_OUT
        if not frame[Frame.REAL_MOVES] and not step_of(frame, thread)[StepInfoRow.MAY_REST]:
            stuck |= 1 << thread
    if frame[Frame.DEPTH] == depth:
        frame[Frame.TRAP_STATUS] = LEADS_OUT
    return stuck


@inlined
def _reaches(frame: Words, index: int) -> None:
    visit = _visit(frame, frame[Frame.VISITING])
    visit[VisitRow.LOWEST] = min(visit[VisitRow.LOWEST], index)


@inlined
def _visit(frame: Words, index: int) -> Words:
    return row(frame[Frame.NODE_ROWS], index, VisitRow.SIZE)


@inlined
def _on_stack(frame: Words, depth: int) -> Words:
    return words(frame[Frame.STACK] + depth * frame[Frame.RECORD_BYTES])
