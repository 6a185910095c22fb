"""Memory that native code can address."""

import ctypes
import mmap
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress

_HUGE_PAGE = 2 << 20


class Buffer:
    """Zeroed memory, which takes up room only as it is written to."""

    def __init__(self, size: int) -> None:
        size = max(8, -(-size // 8) * 8)
        # MAP_NORESERVE: a large arena is mostly never touched, so it should not be counted.
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | getattr(mmap, "MAP_NORESERVE", 0)
        self.bytes = mmap.mmap(-1, size, flags)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))
        self.words = memoryview(self.bytes).cast("q")

    def use_huge_pages(self, start: int) -> None:
        """Random access to a large table mostly waits for address translation otherwise."""
        if len(self.bytes) - start >= _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                self.bytes.madvise(mmap.MADV_HUGEPAGE, start)

    def get(self, start: int, size: int) -> int:
        return int.from_bytes(self.bytes[start : start + size], "little")

    def put(self, start: int, size: int, value: int) -> None:
        self.bytes[start : start + size] = value.to_bytes(size, "little")


class Tables:
    """Builds tables of words, and keeps them alive."""

    def __init__(self) -> None:
        self._kept: list[array[int]] = []

    def words(self, values: Iterable[int]) -> int:
        # The padding keeps what two jobs write out of each other's cache lines.
        self._kept.append(array("Q", [value % 2**64 for value in values] + [0] * 16))
        return self._kept[-1].buffer_info()[0]

    def rows(self, size: int, rows: Iterable[Mapping[int, int]]) -> int:
        return self.words(row.get(column, 0) for row in rows for column in range(size))

    def bits(self, bits: int, words: int) -> int:
        return self.words(bits >> 64 * word for word in range(words))


def word_at(address: int, index: int = 0) -> ctypes.c_int64:
    return ctypes.c_int64.from_address(address + 8 * index)
