"""Looks for any cycle among the stored states, depth first, without storing edges.

Most models have none, and then every run ends. A state is "cleared" once no cycle can be reached
from it. Jobs search from different roots and share only the cleared flags, which needs no lock
because a flag is true whichever job set it.
"""

from poolcheck.engines.native.abi import (
    CYCLE_STACK,
    MAX_MOVES,
    SPURIOUS,
    Frame,
    StepInfoRow,
)
from poolcheck.engines.native.kernel.hardware import (
    Words,
    call,
    compiled,
    inlined,
    lowest_bit,
    octets,
    words,
)
from poolcheck.engines.native.kernel.storage import (
    fetch,
    hash_of,
    locate,
    owner_of,
    prefetch_bucket,
)
from poolcheck.engines.native.kernel.successors import (
    move_some,
    normalize,
    running_threads,
    step_of,
)


@compiled
def seek_cycle(address: int, shards: Words, start: int, end: int) -> int:
    """Continue the search for `end - start` iterations, and return the position reached.

    When the search is over, FOUND is 0 if there is no cycle and 1 if there may be one. A state's
    number is its index in its shard times the number of shards, plus the shard's number.
    """
    frame = words(address)
    stack, cleared = words(frame[Frame.STACK]), octets(frame[Frame.CLEARED])
    on_path, count = words(frame[Frame.ON_PATH]), frame[Frame.SHARD_COUNT]
    for work in range(start, end):
        if frame[Frame.DEPTH] > 0:
            frame[Frame.DEPTH] -= 1
            number = stack[frame[Frame.DEPTH]]
        elif frame[Frame.ROOT] >= 0:
            number = frame[Frame.ROOT]
            frame[Frame.ROOT] -= count
        else:
            frame[Frame.FOUND] = 0
            return work + 1
        # `~number` was pushed beneath the state's successors, so they are all cleared by now.
        if number < 0:
            cleared[~number] = 1
        elif cleared[number] == 0:
            crowded = frame[Frame.DEPTH] + MAX_MOVES >= CYCLE_STACK
            if on_path[number >> 6] >> (number & 63) & 1 or crowded:
                frame[Frame.FOUND] = 1
                return work + 1
            on_path[number >> 6] |= 1 << (number & 63)
            stack[frame[Frame.DEPTH]] = ~number
            frame[Frame.DEPTH] += 1
            fetch(words(shards[number % count]), number // count, words(frame[Frame.CURRENT]))
            _push_successors(address, shards)
            if frame[Frame.BOUND] or frame[Frame.FAULT]:
                return work + 1
    return end


@inlined
def _push_successors(address: int, shards: Words) -> None:
    """Push the numbers of the current state's successors on the stack.

    Steps that can be taken only once are skipped, since they lie on no cycle. So are spurious
    wakeups, and states in which no work is left.
    """
    frame, works = words(address), 0
    threads = rest = running_threads(frame)
    while rest:
        step = step_of(frame, lowest_bit(rest))
        works |= step[StepInfoRow.WORKS]
        threads &= ~(step[StepInfoRow.ONE_WAY] << lowest_bit(rest))
        rest &= rest - 1
    if frame[Frame.IDLE_HIT] and not works:
        frame[Frame.HITS] = 0
        call(frame[Frame.CHECK_MARK], frame[Frame.CURRENT], 0, 0, address)
        if frame[Frame.HITS] & frame[Frame.IDLE_HIT]:
            return
    moves, size, count = move_some(address, threads), frame[Frame.RECORD_BYTES], 0
    digests = words(frame[Frame.STACK] + 8 * frame[Frame.DEPTH])
    for place in range(moves):
        record = frame[Frame.MOVES] + place * size
        if not words(record)[0] & SPURIOUS:
            normalize(frame, words(record + 8), words(record)[0])
            digest = digests[place] = hash_of(words(record + 8), frame[Frame.WORDS])
            prefetch_bucket(words(shards[owner_of(digest, frame[Frame.SHARD_COUNT])]), digest)
    for place in range(moves):
        record = frame[Frame.MOVES] + place * size
        if not words(record)[0] & SPURIOUS:
            owner = owner_of(digests[place], frame[Frame.SHARD_COUNT])
            position = locate(words(shards[owner]), digests[place], words(record + 8))
            if position >= 0:
                digests[count] = position * frame[Frame.SHARD_COUNT] + owner
                count += 1
    frame[Frame.DEPTH] += count
