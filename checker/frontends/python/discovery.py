"""Finds the models in files and folders, and refuses declarations that would go unchecked."""

import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace

from poolcheck.errors import ModelError, Problem, UsageError
from poolcheck.frontends.python.catalog import find_model, is_java, models_in, registered
from poolcheck.frontends.python.loading import is_users_module, load_file
from poolcheck.frontends.python.scanning.scanner import Scanner
from poolcheck.frontends.python.selection import properties_of
from poolcheck.frontends.translator.source import position_of
from poolcheck.language.core import marked
from poolcheck.language.model import Expectation, Model
from poolcheck.language.properties import DECLARED_HERE, Property


def discover_models(targets: Sequence[str]) -> Iterator[tuple[type[Model], str]]:
    for target in targets or sorted(registered("models")):
        path = Path(target)
        if (
            target in registered("models")
            or not path.exists()
            or (path.is_file() and is_java(target))
        ):
            yield find_model(target)
            continue
        declared: list[Property] = []
        applied: set[tuple[Path, int]] = set()
        found = 0
        for file in _java_files(path) if path.is_dir() else ():
            found += 1
            yield find_model(str(file))
        for file in _declaring_files(path) if path.is_dir() else [path]:
            module = load_file(file)
            _refuse_stray_declarations(module, file)
            _refuse_unnamed_models(module, file)
            declared += vars(module).get(DECLARED_HERE, ())
            for name, model in _declared_models(module).items():
                applied.update(_place(it) for it in properties_of(model).values() if it.function)
                found += 1
                yield model, f"{file}:{name}"
        if not found:
            raise UsageError(
                f"{target}: there is no model in it\n  Name a file or folder of models."
            )
        for each in declared:
            if not marked(each.function, "adopted") and _place(each) not in applied:
                cause = f"property {each.name} applies to none of the models"
                repair = "Import it, or its module, in the file of the model that it is about."
                raise ModelError(Problem(position_of(each.function), cause, repair))


def _place(declared: Property) -> tuple[Path, int]:
    """The file and line of a property. Unlike its function, they survive loading a file twice."""
    code = declared.function.__code__
    return Path(code.co_filename).resolve(), code.co_firstlineno


def _refuse_stray_declarations(module: ModuleType, file: Path) -> None:
    attached = [it for model in _declared_models(module).values() for it in model.expected]
    for name, value in vars(module).items():
        if isinstance(value, (list, tuple)) and any(
            isinstance(it, Expectation) and it not in attached for it in value
        ):
            raise UsageError(
                f"{file}: no model uses `{name}`\n  Put `expected` in the model's class."
            )
        if isinstance(value, type) and value.__module__ == module.__name__:
            if any(
                isinstance(it, type) and issubclass(it, Model) and "." in it.__qualname__
                for it in vars(value).values()
            ):
                raise UsageError(
                    f"{file}: {name} has a model inside it\n  Move that to the top level."
                )


def _refuse_unnamed_models(module: ModuleType, file: Path) -> None:
    """A model is checked, reported and replayed by its name, so one without a name is refused."""
    for variable, value in vars(module).items():
        if variable.startswith("__"):
            continue
        for model in _models_kept_in(value, module):
            homes = [module, *sys.modules.copy().values()]
            if not any(model is it for home in homes for it in _attributes(home)):
                raise UsageError(
                    f"{file}: `{variable}` holds a model, {model.__name__}, that has no name of "
                    "its own\n  Assign each such model to a name at the top level."
                )


def _models_kept_in(root: object, module: ModuleType) -> Iterator[type[Model]]:
    """Looks through containers, and through the classes and objects of the user's own code."""
    pending, seen = [root], {id(root)}
    for value in pending:
        kept: list[object] = []
        if isinstance(value, type) and issubclass(value, Model):
            if not value.abstract:
                yield value
        elif isinstance(value, dict):
            kept = [*value, *value.values()]
        elif isinstance(value, list | tuple | set | frozenset | deque):
            kept = list(value)
        elif isinstance(value, SimpleNamespace) or is_users_module(
            (value if isinstance(value, type) else type(value)).__module__, module
        ):
            kept = _attributes(value)
        pending += [item for item in kept if id(item) not in seen]
        seen.update(map(id, kept))


def _attributes(owner: object) -> list[object]:
    return list(getattr(owner, "__dict__", {}).values())


def _declaring_files(folder: Path) -> list[Path]:
    """The Python files in a folder that declare models or properties. No other file is run."""
    folders = list(_folders(folder, set()))
    files = sorted(it for each in folders for it in each.glob("[!.]*.py") if it.is_file())
    scanner = Scanner(folders, files)
    return [file for file in files if scanner.declares_something(file)]


def _java_files(folder: Path) -> list[Path]:
    """The Java files in a folder that declare expectations."""
    files = sorted(it for each in _folders(folder, set()) for it in each.glob("*.java"))
    return [
        it for it in files if it.is_file() and re.search(rb"//\s*poolcheck expect", it.read_bytes())
    ]


def _folders(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """This folder and those below it, except hidden ones and virtual environments."""
    visited.add(folder.resolve())
    yield folder
    for path in sorted(folder.iterdir()):
        if path.is_dir() and path.resolve() not in visited and not path.name.startswith("."):
            if not any((path / sign).exists() for sign in ("pyvenv.cfg", "conda-meta")):
                yield from _folders(path, visited)


def _declared_models(module: ModuleType) -> dict[str, type[Model]]:
    """The models that the module defines or gets from a factory, but not those that it imports."""

    def belongs_elsewhere(model: type[Model]) -> bool:
        home = sys.modules.get(model.__module__, module)
        return home is not module and any(it is model for it in vars(home).values())

    models = models_in(module, imported=True)
    return {name: model for name, model in models.items() if not belongs_elsewhere(model)}
