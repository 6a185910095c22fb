"""Finds the models in files and folders. What looks declared but would go unchecked is refused."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from poolcheck.catalog import find_model, models_in, registered
from poolcheck.errors import ModelError, Problem, UsageError
from poolcheck.frontend.source import position_of
from poolcheck.language.core import marked
from poolcheck.language.model import Expectation, Model
from poolcheck.language.properties import DECLARED_HERE, Property
from poolcheck.loading import load_file
from poolcheck.selection import properties_of


def discover_models(targets: Sequence[str]) -> Iterator[tuple[type[Model], str]]:
    for target in targets or sorted(registered("models")):
        path = Path(target)
        if target in registered("models") or not path.exists():
            yield find_model(target)
            continue
        declared: list[Property] = []
        applied: set[tuple[Path, int]] = set()
        found = 0
        for file in _files(path, set()) if path.is_dir() else [path]:
            module = load_file(file)
            _refuse_stray_declarations(module, file)
            declared += vars(module).get(DECLARED_HERE, ())
            for name, model in models_in(module).items():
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


def _place(of: Property) -> tuple[Path, int]:
    code = of.function.__code__
    return Path(code.co_filename).resolve(), code.co_firstlineno


def _refuse_stray_declarations(module: ModuleType, file: Path) -> None:
    attached = [it for model in models_in(module).values() for it in model.expected]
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


def _files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Those that may declare something. Finding out means running them, so tests are left alone."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "test_")) or path.name in ("conftest.py", "setup.py"):
            continue
        if path.is_dir() and path.resolve() not in visited and not (path / "pyvenv.cfg").exists():
            yield from _files(path, visited)
        elif path.suffix == ".py" and path.is_file() and _may_declare(path):
            yield path


def _may_declare(file: Path) -> bool:
    with suppress(SyntaxError, ValueError, OSError):  # Loading it says what is wrong.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ClassDef) and node.bases:
                return True
            if isinstance(node, ast.FunctionDef) and node.decorator_list:
                return True
            if (
                isinstance(node, ast.Call)
                and ast.unparse(node.func) == "type"
                and len(node.args) == 3
            ):
                return True
        return False
    return True
