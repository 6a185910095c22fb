"""Compiles a user's Java sources with javac, and leaves nothing in the user's folders."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from poolcheck.errors import UsageError
from poolcheck.frontends.jvm.toolchain import Jdk

MAX_FILES = 2000
_MODULE_DECLARATION = "module-info.java"
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"{3}.*?"{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'""", re.S
)


@dataclass
class Compiled:
    classes: dict[str, bytes]
    """By internal name, such as `java/lang/Thread`."""
    sources: dict[str, Path]
    """The files that were named, by the path at which javac expects them."""
    root: Path
    """The root of the source tree, in which javac looked for any others."""


def compile_sources(jdk: Jdk, target: Path, classpath: Sequence[Path] = ()) -> Compiled:
    """Compile a file, with what it needs from its source tree, or all the files in a folder."""
    files = sorted(target.rglob("*.java")) if target.is_dir() else [target]
    files = [file for file in files if file.name != _MODULE_DECLARATION]
    if len(files) > MAX_FILES:
        raise UsageError(f"{target}: it has over {MAX_FILES} Java files\n  Name one of them.")
    with TemporaryDirectory(prefix="poolcheck-") as folder:
        copies, classes = Path(folder, "source"), Path(folder, "classes")
        sources = {_copy(file, copies): file for file in files}
        root = target
        if not target.is_dir():
            folders = Path(os.path.abspath(target)).parents
            root = folders[min(next(iter(sources)).count("/"), len(folders) - 1)]
        tree = _without_module(root, Path(folder, "tree"))
        where = ["-sourcepath", str(tree), "-Xprefer:source"]
        # A class of the JDK's own packages takes the place of the JDK's class of that name.
        if any(name.startswith("java/") for name in sources):
            where = [f"--patch-module=java.base={copies}"]
        where += ["-classpath", os.pathsep.join(map(str, classpath or [Path(folder, "nothing")]))]
        try:
            named = (copies / name for name in sources)
            jdk.compile("-g", *where, *named, into=classes, doing=f"compiling {target}")
        except UsageError as error:
            said = str(error).replace(str(tree), str(root))
            for name, file in sources.items():
                said = said.replace(str(copies / name), str(file))
            is_missing = "does not exist" in said and not classpath
            raise UsageError(said + "\n  Name its jars with --classpath." * is_missing) from None
        found = {
            path.relative_to(classes).as_posix().removesuffix(".class"): path.read_bytes()
            for path in sorted(classes.rglob("*.class"))
        }
    return Compiled(found, sources, root)


def _copy(source: Path, into: Path) -> str:
    """Make a copy that has no byte order mark, at the path that javac expects, and return that."""
    try:
        text = source.read_text("utf-8-sig")
    except OSError as error:
        raise UsageError(f"{source}: cannot read it: {error.strerror}\n  Check the path.") from None
    except UnicodeError as error:
        raise UsageError(f"{source}: cannot read it: {error}\n  Give Java in UTF-8.") from None
    code = _COMMENT_OR_LITERAL.sub(" ", text)
    declared = re.match(r"\s*package\s+([\w.]+)", code)
    count = 1
    while count:
        code, count = re.subn(r"\{[^{}]*\}", " ", code)
    public = re.search(
        r"\bpublic\s+(?:[a-z-]+\s+)*?(?:class|enum|record|@?interface)\s+([\w$]+)", code
    )
    package = declared[1].split(".") if declared else []
    name = "/".join([*package, f"{public[1] if public else source.stem}.java"])
    (into / name).parent.mkdir(parents=True, exist_ok=True)
    (into / name).write_text(text, "utf-8")
    return name


def _without_module(root: Path, view: Path) -> Path:
    """The source tree or, if it has a `module-info.java`, a view of it without that file.

    If javac saw the file it would compile the whole module, and reject our copy of the source as
    being outside it.
    """
    if not (root / _MODULE_DECLARATION).exists():
        return root
    view.mkdir()
    for entry in root.iterdir():
        if entry.name != _MODULE_DECLARATION:
            (view / entry.name).symlink_to(entry.absolute(), entry.is_dir())
    return view
