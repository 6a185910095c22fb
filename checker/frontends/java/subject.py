"""The class under test: compiled or taken from the JDK, instrumented, and ready to load."""

import re
from pathlib import Path

from poolcheck.errors import UsageError
from poolcheck.frontends.java.instrument import Site, instrument
from poolcheck.frontends.jvm.classfile import ClassFile, Reader, Reference
from poolcheck.frontends.jvm.classpath import ClassPath, entries_of, parsed
from poolcheck.frontends.jvm.sources import compile_sources
from poolcheck.frontends.jvm.toolchain import Jdk

_JDK_POOL = re.compile(r"java/util/concurrent/\w*(Executor|Pool)")
"""The JDK's classes that are instrumented when the class under test is or extends one.

A call into any other class of the JDK is one operation, even if the method is inherited.
"""


class ClassUnderTest:
    def __init__(
        self, jdk: Jdk, name: str, source: Path | None, classpath: str | None, scratch: Path
    ) -> None:
        self.jdk, self._source = jdk, source
        self.base, self.others = scratch / "base", scratch / "others"
        """The folders for classes that replace the JDK's own (`base`), and for the rest."""
        entries = entries_of(classpath)
        self.path = ClassPath(
            jdk, entries, compile_sources(jdk, source, entries) if source else None
        )
        compiled = self.path.compiled
        self.classes = {key: ClassFile(data) for key, data in compiled.classes.items()}
        self.name = next(iter(compiled.sources), "").removesuffix(".java") or name.replace(".", "/")
        if source and self.name not in self.classes:
            repair = "Make the pool the file's public class."
            raise UsageError(f"{source}: it defines no class {source.stem}\n  {repair}")
        ancestor = self.name
        while ancestor in self.classes or self._take(ancestor):
            ancestor = self.classes[ancestor].parent
        if self.name not in self.classes:
            repair = "Give its source with --source FILE.java, or its jar with --classpath."
            raise UsageError(f"the JDK has no executor {name}\n  {repair}")
        self.sites = instrument(self.classes)
        if not self.sites:
            repair = "Name the class that holds the pool's state."
            raise UsageError(f"{self.title} touches no field, lock or queue\n  {repair}")
        for folder in (self.base, self.others):
            folder.mkdir()
        for key, each in self.classes.items():
            path = (self.base if key.startswith("java/") else self.others) / f"{key}.class"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(each.to_bytes())

    @property
    def title(self) -> str:
        origin = f" from {self._source}" if self._source else ""
        return f"{self.name.replace('/', '.')}{origin} on JDK {self.jdk.version}"

    def site_at(self, cls: str, method: str, line: int) -> Site:
        """The site for one frame of a Java stack trace."""
        owner = self.classes[cls.replace(".", "/")]
        method = method.removesuffix("$locked")
        return Site("", Reference("", "", ""), owner.name, method, owner.source_file, line)

    def source_line(self, site: Site) -> str:
        """The site's line of Java source, or "" if the source is not available."""
        lines = self.path.source_of(self.classes[site.within]).lines
        return "".join(lines[site.line - 1 : site.line])

    def _take(self, name: str) -> bool:
        """Add a class from the class path, or an executor of the JDK, with its nested classes."""
        is_known = _JDK_POOL.fullmatch(name.partition("$")[0])
        if not (data := self.path.own(name) or (is_known and self.path.of_jdk(name))):
            return False
        found = parsed(data, name)
        # Leave nested queue classes uninstrumented, so that a call on one is one operation.
        if "$" not in name or found.parent != "java/util/AbstractQueue":
            self.classes[name] = found
        for number, *_ in Reader(found.attributes.get("InnerClasses", bytes(2))).table("HHHH"):
            if (inner := found.class_at(number)).startswith(
                f"{name}$"
            ) and inner not in self.classes:
                self._take(inner)
        return name in self.classes
