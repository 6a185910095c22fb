"""Cheaply picks out the few states that may lie in a trap, for `trap_search` to examine.

A trap is a set of states that no run leaves or ends in. It is enough to report one state of each
trap, and we choose the one with the greatest hash. A state cannot be that one if a random walk from
it meets a greater hash, an end state, or a step that can never be taken again. Most states are
ruled out by their immediate successors, and no edge is ever stored.
"""

from poolcheck.engines.native.abi import SPURIOUS, Frame
from poolcheck.engines.native.kernel.hardware import Words, compiled, mix, shift_down, words
from poolcheck.engines.native.kernel.storage import hash_of
from poolcheck.engines.native.kernel.successors import normalize, successors

_STEPS = 2000


@compiled
def may_be_trapped(address: int, count: int) -> bool:
    """False if a random walk shows that the current state is not the greatest of a trap.

    `Frame.MOVES` must hold the state's `count` successors, normalized. The walk overwrites both
    that buffer and `Frame.CURRENT`.
    """
    frame = words(address)
    current: Words = words(frame[Frame.CURRENT])
    size, length = frame[Frame.RECORD_BYTES], frame[Frame.WORDS]
    own = hash_of(current, length)
    for step in range(_STEPS):
        chosen, best = 0, -1
        for place in range(count):
            record = frame[Frame.MOVES] + place * size
            if words(record)[0] & SPURIOUS:
                continue
            if step:
                normalize(frame, words(record + 8), words(record)[0])
            if hash_of(words(record + 8), length) > own:
                return False
            draw = shift_down(mix(mix(own, step), place), 1)
            if draw > best:
                chosen, best = record, draw
        for word in range(length):
            current[word] = words(chosen + 8)[word]
        count = successors(address)
        if frame[Frame.REAL_MOVES] == 0 or frame[Frame.ONE_WAY] or frame[Frame.FAULT]:
            return False
    return True
