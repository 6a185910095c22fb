"""One job's share of the visited states; `native.kernel.storage` has its inner loops."""

from poolcheck.native import abi
from poolcheck.native.abi import Call
from poolcheck.native.loader import kernel
from poolcheck.native.memory import Buffer
from poolcheck.search.limits import Limits

_LOAD = 0.8
_ENTRY_BYTES = 4
_FIRST_CAPACITY = 1 << 12
_LARGE = 1 << 22
"""From here on the table grows by half rather than fourfold, as its size begins to matter."""
_MOST_STATES = 3 << 30
_SMALL_PAGES = 4 << 20
_REINDEX_SLICE = 1 << 20


class Shard:
    def __init__(self, bits: int, memory: int, limits: Limits) -> None:
        self.words = (bits + 63) // 64
        self.stride = (bits + 7) // 8
        self._limits = limits
        self._most = min(_MOST_STATES, int(memory / (self.stride + _ENTRY_BYTES / _LOAD)))
        if self._most < 1:
            raise limits.out_of_memory()
        self._arena = Buffer(self._most * self.stride + 8 * self.words)
        self._arena.use_huge_pages(_SMALL_PAGES)
        self._table: Buffer | None = None
        self._scratch = Buffer(8 * (16 + self.words))
        self._header = Buffer(8 * abi.Shard.SIZE)
        self.address = self._header.address
        header = self._header.words
        header[abi.Shard.ARENA] = self._arena.address
        header[abi.Shard.SCRATCH] = self._scratch.address
        header[abi.Shard.WORDS] = self.words
        header[abi.Shard.STRIDE] = self.stride
        self._header.put(8 * abi.Shard.LAST_MASK, 8, (1 << (bits - 1) % 64 + 1) - 1)
        self.expanded = 0

    def __len__(self) -> int:
        return self._header.words[abi.Shard.COUNT]

    def __getitem__(self, index: int) -> int:
        if index >= len(self):
            raise IndexError(index)
        return self._arena.get(index * self.stride, self.stride)

    def insert(self, start: int, end: int) -> None:
        """Add the records that lie between two addresses."""
        while (start := kernel()(Call.INSERT, self.address, 0, start, end)) < end:
            self._grow()

    def drop_index(self) -> None:
        """Give back the table's memory. The states can still be read, but no more added."""
        self._table = None
        self._header.words[abi.Shard.LIMIT] = self._most = 0

    def _grow(self) -> None:
        header, count = self._header.words, len(self)
        if count >= self._most:
            raise self._limits.out_of_memory()
        old = header[abi.Shard.CAPACITY]
        capacity = max(_FIRST_CAPACITY, old * 4 if old < _LARGE else old * 3 // 2)
        capacity = min(capacity, int(self._most / _LOAD) + 2)
        # The old table goes first: the arena has all that is needed to fill the new one.
        self._table = None
        self._table = Buffer(_ENTRY_BYTES * capacity, huge=True)
        header[abi.Shard.TABLE] = self._table.address
        header[abi.Shard.CAPACITY] = capacity
        header[abi.Shard.INDEX_MASK] = (1 << capacity.bit_length()) - 1
        for start in range(0, count, _REINDEX_SLICE):
            self._limits.enforce()
            kernel()(Call.REINDEX, self.address, 0, start, min(count, start + _REINDEX_SLICE))
        header[abi.Shard.LIMIT] = min(self._most, int(capacity * _LOAD))
