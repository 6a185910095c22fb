"""Finds class files and their sources: among what was compiled, on a class path, or in the JDK."""

import os
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from poolcheck.errors import UsageError
from poolcheck.frontends.jvm.classfile import MAGIC, ClassFile
from poolcheck.frontends.jvm.jimage import Image
from poolcheck.frontends.jvm.sources import Compiled
from poolcheck.frontends.jvm.toolchain import Jdk


class SourceText(NamedTuple):
    file: str
    lines: list[str]
    """Empty if the source is not at hand."""


def entries_of(classpath: str | None) -> list[Path]:
    """As for `java`, `folder/*` stands for the jars in the folder."""
    entries: list[Path] = []
    for path in map(Path, filter(None, (classpath or "").split(os.pathsep))):
        entries += sorted(path.parent.glob("*.jar")) if path.name == "*" else [path]
        if path.name != "*" and not path.exists():
            raise UsageError(f"{path}: there is no such jar or folder\n  Check --classpath.")
    return entries


def parsed(data: bytes, origin: object) -> ClassFile:
    with suppress(struct.error, LookupError, ValueError, AttributeError):
        if data.startswith(MAGIC):
            return ClassFile(data)
    raise UsageError(f"{origin}: it is no valid class file\n  Compile it again.")


class ClassPath:
    def __init__(self, jdk: Jdk, entries: Sequence[Path], compiled: Compiled | None) -> None:
        self.jdk, self.compiled = jdk, compiled or Compiled({}, {}, Path())
        self.entries = list(dict.fromkeys(entries))
        self.files_read: list[Path] = list(self.compiled.sources.values())
        self._image = Image(jdk.home / "lib" / "modules")
        self._jars: dict[Path, tuple[zipfile.ZipFile, dict[str, str]]] = {}
        self._sources: dict[str, SourceText] = {}
        for entry in self.entries:  # Opening a jar can add more.
            if not entry.is_dir():
                self._open(entry)

    def own(self, name: str) -> bytes | None:
        """The class, unless it can only be the JDK's."""
        if name in self.compiled.classes:
            return self.compiled.classes[name]
        for entry in self.entries:
            if entry in self._jars:
                jar, members = self._jars[entry]
                if name in members:
                    return jar.read(members[name])
            elif (file := entry / f"{name}.class").is_file():
                self.files_read.append(file)
                return file.read_bytes()
        return None

    def of_jdk(self, name: str) -> bytes | None:
        return self._image.class_file(name)

    def names_in(self, entry: Path) -> Iterator[str]:
        if entry in self._jars:
            yield from self._jars[entry][1]
        for file in sorted(entry.rglob("*.class")) if entry.is_dir() else ():
            yield file.relative_to(entry).as_posix().removesuffix(".class")

    def source_of(self, found: ClassFile) -> SourceText:
        name = f"{found.name.rpartition('/')[0]}/{found.source_file}".lstrip("/")
        if name not in self._sources:
            file, data = self._read_source(name, found.name)
            lines = [line.decode("utf-8-sig", "replace").strip() for line in data.splitlines()]
            self._sources[name] = SourceText(file, lines)
        return self._sources[name]

    def _read_source(self, name: str, of: str) -> tuple[str, bytes]:
        with suppress(OSError, KeyError, zipfile.BadZipFile):
            if of in self.compiled.classes:
                file = self.compiled.sources.get(name, self.compiled.root / name)
                self.files_read.append(file)
                return str(file), file.read_bytes()
            if self.own(of) is None:
                return name, self._jdk_sources.read(f"java.base/{name}")
            for file in (entry / name for entry in self.entries if (entry / name).is_file()):
                return str(file), file.read_bytes()
        return name, b""

    @cached_property
    def _jdk_sources(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.jdk.home / "lib" / "src.zip")

    def _open(self, file: Path) -> None:
        try:
            jar = zipfile.ZipFile(file)
        except (OSError, zipfile.BadZipFile) as error:
            raise UsageError(f"{file}: it is no jar: {error}\n  Check the path.") from None
        self.files_read.append(file)
        manifest = ""
        with suppress(KeyError):
            manifest = re.sub(r"\r?\n ", "", jar.read("META-INF/MANIFEST.MF").decode("latin-1"))
        newest = self.jdk.feature if "multi-release: true" in manifest.lower() else 0
        classes = (
            re.fullmatch(r"(?:META-INF/versions/(\d+)/)?(.*)\.class", it) for it in jar.namelist()
        )
        versions = sorted((int(it[1] or 0), it[2], it[0]) for it in classes if it)
        self._jars[file] = jar, {name: it for version, name, it in versions if version <= newest}
        for listed in re.findall(r"^Class-Path:(.*)", manifest, re.M):
            others = (file.parent / unquote(it) for it in listed.split())
            self.entries += [it for it in others if it.exists() and it not in self.entries]
