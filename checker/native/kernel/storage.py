"""The set of visited states, stored exactly.

States lie end to end in an arena, in the order found, which makes it the queue as well. An open
hash table of 32-bit entries indexes it: an entry is the state's position plus one in its low bits,
and part of its hash in the rest, which spares nearly all comparisons with unequal states.
"""

from poolcheck.native.abi import Shard
from poolcheck.native.kernel.machine import (
    Words,
    compiled,
    entries,
    inlined,
    mix,
    prefetch,
    shift_down,
    times,
    words,
)

_AHEAD = 16
"""How many records ahead of the one at hand the table is prefetched."""


@inlined
def hash_of(state: Words, count: int) -> int:
    result = 0
    for word in range(count):
        result = mix(result, state[word])
    return mix(result, 0)


@inlined
def fetch(shard: Words, index: int, into: Words) -> None:
    stored, last = words(shard[Shard.ARENA] + index * shard[Shard.STRIDE]), shard[Shard.WORDS] - 1
    for word in range(last):
        into[word] = stored[word]
    into[last] = stored[last] & shard[Shard.LAST_MASK]


@inlined
def _home(digest: int, capacity: int) -> int:
    return shift_down(times(shift_down(digest, 32), capacity), 32)


@compiled
def insert(shard: Words, start: int, end: int) -> int:
    """Add the records between two addresses. Gives the address reached, early if it is full."""
    table, capacity, arena = shard[Shard.TABLE], shard[Shard.CAPACITY], shard[Shard.ARENA]
    stride, last, last_mask = shard[Shard.STRIDE], shard[Shard.WORDS] - 1, shard[Shard.LAST_MASK]
    index_mask, count, limit = shard[Shard.INDEX_MASK], shard[Shard.COUNT], shard[Shard.LIMIT]
    tag_mask, size = 0xFFFFFFFF & ~index_mask, 8 * (last + 2)
    while start < end and count < limit:
        if start + _AHEAD * size < end:
            prefetch(table + 4 * _home(words(start + _AHEAD * size)[0], capacity))
        digest, state = words(start)[0], words(start + 8)
        place, tag = _home(digest, capacity), digest & tag_mask
        while True:
            entry = entries(table)[place] + 0
            if entry == 0:
                stored = words(arena + count * stride)
                for word in range(last + 1):
                    stored[word] = state[word]
                count += 1
                entries(table)[place] = tag | count
                break
            if entry & tag_mask == tag:
                stored = words(arena + ((entry & index_mask) - 1) * stride)
                difference = stored[last] & last_mask ^ state[last]
                for word in range(last):
                    difference |= stored[word] ^ state[word]
                if difference == 0:
                    break
            place = place + 1 if place + 1 < capacity else 0
        start += size
    shard[Shard.COUNT] = count
    return start


@compiled
def reindex(shard: Words, start: int, end: int) -> int:
    """Enter some of the arena's states in a new, empty table."""
    table, capacity = shard[Shard.TABLE], shard[Shard.CAPACITY]
    digests, state = words(shard[Shard.SCRATCH]), words(shard[Shard.SCRATCH] + 8 * _AHEAD)
    for index in range(start, end + _AHEAD):
        if index >= start + _AHEAD:
            digest = digests[index & (_AHEAD - 1)]
            place = _home(digest, capacity)
            while entries(table)[place]:
                place = place + 1 if place + 1 < capacity else 0
            entries(table)[place] = digest & ~shard[Shard.INDEX_MASK] | (index - _AHEAD + 1)
        if index < end:
            fetch(shard, index, state)
            digest = digests[index & (_AHEAD - 1)] = hash_of(state, shard[Shard.WORDS])
            prefetch(table + 4 * _home(digest, capacity))
    return end
