"""Makes a model of what the user named: a Java file, a class file, a jar, a folder or a class."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from poolcheck.errors import UsageError
from poolcheck.frontends.jvm.classes import JavaType, Loader, Unsupported
from poolcheck.frontends.jvm.classpath import ClassPath, entries_of, parsed
from poolcheck.frontends.jvm.decoder import decode
from poolcheck.frontends.jvm.sources import compile_sources
from poolcheck.frontends.jvm.toolchain import Jdk
from poolcheck.java_models.making import model_class
from poolcheck.language.model import Model, expect

_EXPECTATION = re.compile(r"//\s*poolcheck expect\b(.*)", re.M)
_CLASSPATH = re.compile(r"^\s*//\s*poolcheck classpath\b(.*)", re.M)
_HOW = "Give it a `main`, or `public static T create(int core, int max, int queue)`."
_MOST_LISTED = 8

_known: dict[tuple[object, ...], tuple[type[Model], ClassPath, list[object]]] = {}


def java_model(target: str, cls: str, classpath: str | None, java_home: str | None) -> type[Model]:
    """`cls` may pick a class from the target.

    Nothing is compiled again unless a file has changed.
    """
    classpath = classpath or _declared_classpath(Path(target))
    jdk = Jdk(Path(java_home) if java_home else None)
    key = (target, cls, classpath, jdk.home, Path.cwd())
    if key in _known:
        model, path, stamps = _known[key]
        if _stamps(path)[: len(stamps)] == stamps and not Path(target).is_dir():
            return model
    try:
        model, path = _model(jdk, target, cls, entries_of(classpath))
    except Unsupported as error:
        raise UsageError(f"{target}: {error.cause}\n  {error.repair}") from None
    _known.clear()
    _known[key] = model, path, _stamps(path)
    return model


def _declared_classpath(file: Path) -> str | None:
    """From a comment `// poolcheck classpath lib/*:classes`, relative to the file."""
    text = (
        file.read_text("utf-8-sig", "replace") if file.suffix == ".java" and file.is_file() else ""
    )
    entries = (it for line in _CLASSPATH.findall(text) for it in line.strip().split(os.pathsep))
    return os.pathsep.join(str(file.absolute().parent / it) for it in entries) or None


def _stamps(path: ClassPath) -> list[object]:
    files = (it for it in path.files_read if it.exists())
    return [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]


def _model(jdk: Jdk, target: str, cls: str, entries: list[Path]) -> tuple[type[Model], ClassPath]:
    file = Path(target)
    if file.suffix == ".java" or (file.is_dir() and any(file.rglob("*.java"))):
        compiled = compile_sources(jdk, file, entries)
        path = ClassPath(jdk, entries, compiled)
        loader = Loader(path, decode)
        sources = {name: loader.named(name).source.file for name in compiled.classes}
        own = [name for name, source in sources.items() if file.is_dir() or source == str(file)]
        public = next(iter(compiled.sources), "").removesuffix(".java")
        names = (
            [public]
            if not file.is_dir() and public in own and model_class(loader.named(public)) and not cls
            else own
        )
    elif file.suffix == ".class" and file.is_file():
        names = [parsed(file.read_bytes(), file).name]
        folders = file.absolute().parents
        path = ClassPath(jdk, [folders[min(names[0].count("/"), len(folders) - 1)], *entries], None)
    elif file.exists():
        path = ClassPath(jdk, [file, *entries], None)
        names = [*path.names_in(file)]
    elif file.suffix in (".class", ".jar"):
        raise UsageError(f"{target}: there is no such file\n  Check the path.")
    else:
        path, names = ClassPath(jdk, entries, None), [target.replace(".", "/")]
    loader = Loader(path, decode)
    if cls:
        names = [it for it in names if cls in (it.replace("/", "."), it.rpartition("/")[2])]
        if not names:
            raise UsageError(f"{target}: it has no class {cls}\n  Check the name.")
    of = loader.named(names[0]) if len(names) == 1 else _only_one(loader, target, names)
    if (found := model_class(of)) is None:
        raise UsageError(f"{target}: there is no way to start {of.simple_name}\n  {_HOW}")
    base, attributes = found
    attributes |= {
        "__doc__": f"{of.name.replace('/', '.')} on JDK {jdk.version}.",
        "__module__": __name__,
    }
    attributes["expected"] = [*map(_expectation, _EXPECTATION.findall("\n".join(of.source.lines)))]
    return type(of.simple_name, (base,), attributes), path


def _only_one(loader: Loader, target: str, names: list[str]) -> JavaType:
    found = []
    for name in names:
        with suppress(Unsupported):
            found += [of] if model_class(of := loader.named(name)) else []
    if not found:
        raise UsageError(f"{target}: there is no way to start any class in it\n  {_HOW}")
    if len(found) > 1:
        listed = ", ".join(f"{target}:{it.name.replace('/', '.')}" for it in found[:_MOST_LISTED])
        raise UsageError(f"{target}: several of its classes can be started\n  Name one: {listed}")
    return found[0]


def _expectation(text: str) -> Any:
    """From what follows `// poolcheck expect`: violated properties, and then options."""
    violated, *given = re.split(r"(?:^|\s)--", text)
    options: dict[str, Any] = {}
    for flag, *values in map(shlex.split, filter(str.strip, given)):
        if flag == "fault":
            options.setdefault(flag, []).extend(values)
        elif values:
            options[flag] = " ".join(values)
        else:
            options[flag.removeprefix("no-")] = not flag.startswith("no-")
    return expect(*(it for it in violated.replace(",", " ").split() if it != "holds"), **options)
