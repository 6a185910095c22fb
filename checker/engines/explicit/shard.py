"""One job's share of the visited states; `native.kernel.storage` has its inner loops."""

import ctypes

from poolcheck.engines.limits import Limits
from poolcheck.engines.native import abi
from poolcheck.engines.native.abi import BUCKET_BYTES, BUCKET_ENTRIES, Call
from poolcheck.engines.native.loader import kernel
from poolcheck.engines.native.memory import Buffer

_LOAD_FACTOR = 0.8
_ENTRY_BYTES = BUCKET_BYTES / BUCKET_ENTRIES
_FIRST_LIMIT = 1 << 12
_LARGE = 1 << 22
"""Above this many states the hash table grows twofold instead of fourfold, to save memory."""
_MOST_STATES = 2**32
_SMALL_PAGES = 4 << 20
"""The first bytes of each buffer use ordinary pages, so that a small search stays cheap."""
_REINDEX_SLICE = 1 << 20


class Shard:
    def __init__(self, bits: int, memory: int, limits: Limits) -> None:
        self.words = (bits + 63) // 64
        self.stride = (bits + 7) // 8
        self._limits = limits
        self._capacity = min(
            _MOST_STATES, int(memory / (self.stride + _ENTRY_BYTES / _LOAD_FACTOR))
        )
        if self._capacity < 1:
            raise limits.out_of_memory()
        self._arena = Buffer(self._capacity * self.stride + 8 * self.words)
        self._arena.use_huge_pages(_SMALL_PAGES)
        self._table: Buffer | None = Buffer(BUCKET_BYTES * _buckets_for(self._capacity))
        self._table.use_huge_pages(_SMALL_PAGES)
        self._scratch = Buffer(8 * (64 + self.words))
        self._header = Buffer(8 * abi.ShardHeader.SIZE)
        self.address = self._header.address
        header = self._header.words
        header[abi.ShardHeader.TABLE] = self._table.address
        header[abi.ShardHeader.ARENA] = self._arena.address
        header[abi.ShardHeader.SCRATCH] = self._scratch.address
        header[abi.ShardHeader.WORDS] = self.words
        header[abi.ShardHeader.STRIDE] = self.stride
        self._header.put(8 * abi.ShardHeader.LAST_MASK, 8, (1 << (bits - 1) % 64 + 1) - 1)
        self.expanded = 0

    def __len__(self) -> int:
        return self._header.words[abi.ShardHeader.COUNT]

    def __getitem__(self, index: int) -> int:
        if index >= len(self):
            raise IndexError(index)
        return self._arena.get(index * self.stride, self.stride)

    def insert(self, start: int, end: int) -> None:
        """Add the states of the records between two addresses, growing the table as needed."""
        while (start := kernel()(Call.INSERT, self.address, 0, start, end)) < end:
            self._grow(len(self) + 1)

    def make_room(self, count: int) -> None:
        """For native code that inserts states by itself."""
        while self._header.words[abi.ShardHeader.LIMIT] < len(self) + count:
            self._grow(len(self) + count)

    def drop_index(self) -> None:
        """Free the hash table. The states can still be read, but no more can be added."""
        self._table = None
        self._header.words[abi.ShardHeader.LIMIT] = self._capacity = 0

    def _grow(self, least: int) -> None:
        header, count = self._header.words, len(self)
        if least > self._capacity:
            raise self._limits.out_of_memory()
        limit = max(_FIRST_LIMIT, least, count * (4 if count < _LARGE else 2))
        limit = min(limit, self._capacity)
        # The table is cleared and rebuilt from the states in the arena, so an old and a new table
        # never have to be in memory together.
        ctypes.memset(
            header[abi.ShardHeader.TABLE], 0, BUCKET_BYTES * header[abi.ShardHeader.BUCKETS]
        )
        header[abi.ShardHeader.BUCKETS] = _buckets_for(limit)
        for start in range(0, count, _REINDEX_SLICE):
            self._limits.enforce()
            kernel()(Call.REINDEX, self.address, 0, start, min(count, start + _REINDEX_SLICE))
        header[abi.ShardHeader.LIMIT] = limit


def _buckets_for(states: int) -> int:
    return int(states / _LOAD_FACTOR) // BUCKET_ENTRIES + 1
