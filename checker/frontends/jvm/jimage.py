"""Reads class files out of a JDK's `lib/modules`, which is a perfect hash table of resources."""

import mmap
import struct
from pathlib import Path

from poolcheck.errors import UsageError

_HEADER = struct.Struct("=7I")
_MAGIC, _MULTIPLIER = 0xCAFEDADA, 0x01000193
_MODULE, _PARENT, _BASE, _EXTENSION, _OFFSET, _COMPRESSED, _SIZE = range(1, 8)


def _hash(name: bytes, seed: int = _MULTIPLIER) -> int:
    for byte in name:
        seed = (seed * _MULTIPLIER ^ byte) & 0x7FFFFFFF
    return seed


class Image:
    def __init__(self, file: Path) -> None:
        self._file = file
        with file.open("rb") as stream:
            self._data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        magic, _, _, _, self._length, locations, strings = _HEADER.unpack_from(self._data)
        if magic != _MAGIC:
            raise UsageError(f"{file}: it is no JDK's run-time image\n  Reinstall the JDK.")
        self._locations = _HEADER.size + 8 * self._length
        self._strings = self._locations + locations
        self._resources = self._strings + strings

    def class_file(self, name: str) -> bytes | None:
        package = name.rpartition("/")[0].replace("/", ".")
        modules = self._resource(f"/packages/{package}") if package else None
        for _, module in struct.iter_unpack("=II", modules or b""):
            if found := self._resource(f"/{self._text(module)}/{name}.class"):
                return found
        return None

    def _word(self, index: int) -> int:
        return int(struct.unpack_from("=i", self._data, _HEADER.size + 4 * index)[0])

    def _text(self, offset: int) -> str:
        start = self._strings + offset
        return self._data[start : self._data.find(b"\0", start)].decode()

    def _resource(self, name: str) -> bytes | None:
        key = name.encode("utf-8", "surrogatepass")
        redirect = self._word(_hash(key) % self._length)
        index = -1 - redirect if redirect < 0 else _hash(key, redirect) % self._length
        place, found = self._locations + self._word(self._length + index), [0] * 8
        while kind := self._data[place] >> 3:
            end = place + 2 + self._data[place] % 8
            found[kind], place = int.from_bytes(self._data[place + 1 : end]), end
        path = "/".join(filter(None, map(self._text, found[_MODULE:_EXTENSION])))
        if name != f"/{path}.{self._text(found[_EXTENSION])}".removesuffix("."):
            return None
        if found[_COMPRESSED]:
            raise UsageError(f"{self._file}: it is compressed\n  Name a full JDK with --java-home.")
        start = self._resources + found[_OFFSET]
        return self._data[start : start + found[_SIZE]]
