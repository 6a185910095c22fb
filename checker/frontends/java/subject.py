"""The class under test: compiled or taken from the JDK, instrumented, and ready to load."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path

from poolcheck.errors import UsageError
from poolcheck.frontends.java.instrument import Site, instrument
from poolcheck.frontends.jvm.classfile import ClassFile, Reference
from poolcheck.frontends.jvm.toolchain import Jdk

_JDK_POOL = re.compile(r"java/util/concurrent/\w*(Executor|Pool)")
"""The JDK's classes that are instrumented when the class under test is or extends one.

A call into any other class of the JDK is one operation, even if the method is inherited.
"""
_MODULE_DECLARATION = "module-info.java"
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"{3}.*?"{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'""", re.S
)


class ClassUnderTest:
    def __init__(self, jdk: Jdk, name: str, source: Path | None, scratch: Path) -> None:
        self.jdk, self._source = jdk, source
        self.base, self.others = scratch / "base", scratch / "others"
        """The folders for classes that replace the JDK's own (`base`), and for the rest."""
        self._root = Path()
        """The root of the source tree, in which the sources of helper classes are looked for."""
        self._lines: dict[str, list[bytes]] = {}
        self.classes: dict[str, ClassFile] = {}
        self.name = self._compile(source, scratch) if source else name.replace(".", "/")
        ancestor = self.name
        while ancestor in self.classes or _JDK_POOL.fullmatch(ancestor):
            if ancestor not in self.classes:
                self._take_from_jdk(ancestor, scratch)
            ancestor = self.classes[ancestor].parent if ancestor in self.classes else ""
        if self.name not in self.classes:
            repair = "Give its source with --source FILE.java."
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
        file = f"{site.within.rpartition('/')[0]}/{site.file}".lstrip("/")
        if file not in self._lines:
            self._lines[file] = self._text_of(file).splitlines()
        line = b"".join(self._lines[file][site.line - 1 : site.line])
        return line.decode("utf-8-sig", "replace").strip()

    def _text_of(self, file: str) -> bytes:
        with suppress(OSError, KeyError, zipfile.BadZipFile):
            if self._source and file == f"{self.name}.java":
                return self._source.read_bytes()
            if not file.startswith("java/"):
                return (self._root / file).read_bytes()
            with zipfile.ZipFile(self.jdk.home / "lib" / "src.zip") as sources:
                return sources.read(f"java.base/{file}")
        return b""

    def _take_from_jdk(self, name: str, scratch: Path) -> None:
        for path in self.jdk.extract(name, scratch / "jdk"):
            found = ClassFile(path.read_bytes())
            # Leave nested queue classes uninstrumented, so that a call on one is one operation.
            if found.parent != "java/util/AbstractQueue":
                self.classes.setdefault(found.name, found)

    def _compile(self, source: Path, scratch: Path) -> str:
        try:
            text = source.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UsageError(f"{source}: cannot read it: {error}\n  Give Java in UTF-8.") from None
        code = _COMMENT_OR_LITERAL.sub(" ", text)
        declared = re.match(r"\s*package\s+([\w.]+)", code)
        package = declared[1].split(".") if declared else []
        count = 1
        while count:
            code, count = re.subn(r"\{[^{}]*\}", " ", code)
        public = re.search(r"\bpublic\s+(?:[a-z-]+\s+)*?class\s+([\w$]+)", code)
        name = "/".join([*package, public[1] if public else source.stem])
        # Compile a copy, which has no byte order mark and has the path that javac expects.
        copy = scratch / "source" / f"{name}.java"
        copy.parent.mkdir(parents=True)
        copy.write_text(text, "utf-8")
        folders = source.resolve().parents
        self._root = folders[min(len(package), len(folders) - 1)]
        tree = _without_module(self._root, scratch / "tree")
        where = ["-sourcepath", str(tree)]
        # A class of the JDK's own packages takes the place of the JDK's class of that name.
        if package[:1] == ["java"]:
            where = [f"--patch-module=java.base={scratch / 'source'}"]
        # With class files on the class path, javac would leave those classes uncompiled.
        where += ["-classpath", str(scratch / "nothing")]
        try:
            self.jdk.compile(*where, copy, into=scratch / "compiled", doing=f"compiling {source}")
        except UsageError as error:
            said = str(error).replace(str(copy), str(source)).replace(str(tree), str(self._root))
            raise UsageError(said) from None
        for path in sorted((scratch / "compiled").rglob("*.class")):
            found = ClassFile(path.read_bytes())
            self.classes[found.name] = found
        if name not in self.classes:
            repair = "Make the pool the file's public class."
            raise UsageError(f"{source}: it defines no class {source.stem}\n  {repair}")
        return name


def _without_module(root: Path, view: Path) -> Path:
    """The source tree or, if it has a `module-info.java`, a view of it without that file.

    If javac saw the file it would compile the whole module, and reject our copy of the pool's
    source as being outside it.
    """
    if not (root / _MODULE_DECLARATION).exists():
        return root
    view.mkdir()
    for entry in root.iterdir():
        if entry.name != _MODULE_DECLARATION:
            (view / entry.name).symlink_to(entry, entry.is_dir())
    return view
