"""Finds models: bundled, installed by other packages, or in a user's file."""

import re
import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from poolcheck.errors import UsageError
from poolcheck.frontends.python.loading import load_file
from poolcheck.frontends.python.scenario import unknown
from poolcheck.language.model import Model

_JAVA = (".java", ".class", ".jar")


@cache
def _entry_points() -> EntryPoints:
    return entry_points()  # type: ignore[return-value, unused-ignore]


def registered(group: str) -> dict[str, Callable[[], object]]:
    """The entry points of the group `poolcheck.GROUP`, each as a function that imports it."""
    return {each.name: each.load for each in _entry_points().select(group=f"poolcheck.{group}")}


def registered_properties(model: type[Model]) -> list[object]:
    """Import the modules of properties that installed packages offer for this model.

    A module in the group `poolcheck.properties` may be about any model, so it is always imported.
    In the group `poolcheck.properties_by_model`, an entry is named after a class, and its module is
    imported only for that class and its subclasses. The bundled properties are registered that way,
    so that checking one model does not import unrelated ones.
    """
    by_model = registered("properties_by_model")
    bases = [f"{cls.__module__}.{cls.__qualname__}" for cls in reversed(model.__mro__)]
    loaders = [by_model[name] for name in bases if name in by_model]
    return [load() for load in (*loaders, *registered("properties").values())]


def find_model(
    model: str | type[Model], options: Mapping[str, Any] | None = None
) -> tuple[type[Model], str]:
    """Resolve a class, a registered name, `FILE.py[:Class]` or Java to (class, command-line name).

    Among a scenario's `options` are those that say where Java classes are.
    """
    if isinstance(model, type) and issubclass(model, Model):
        target = f"{model.__module__}:{model.__qualname__}"
        bundled = [
            it.name for it in _entry_points().select(group="poolcheck.models") if it.value == target
        ]
        file = getattr(sys.modules.get(model.__module__), "__file__", None)
        return model, bundled[0] if bundled else f"{file}:{model.__name__}"
    if not isinstance(model, str):
        raise UsageError(f"{model!r} is not a model\n  Pass a subclass of Model, or its name.")
    models = registered("models")
    if model in models:
        found = models[model]()
        assert isinstance(found, type) and issubclass(found, Model)
        return found, model
    file, name = split_target(model)
    given = {key.replace("_", "-"): str(it) for key, it in (options or {}).items() if it}
    if is_java(file) or ("classpath" in given and not file.lower().endswith(".py")):
        load: Any = registered("languages")["java"]()
        return load(file, name, given.get("classpath"), given.get("java-home")), model
    if not file.lower().endswith(".py") and not Path(file).is_file():
        raise unknown("model", model, [*sorted(models), "FILE.py", "FILE.py:Class", "FILE.java"])
    return _model_in(load_file(Path(file)), name, file), model


def split_target(target: str) -> tuple[str, str]:
    """Split `FILE.py:Class` into its two parts. The second is empty if no class is named."""
    file, colon, name = target.rpartition(":")
    return (
        (file, name)
        if colon
        and re.fullmatch(r"(?!\d)[\w$.]+", name)
        and Path(name).suffix not in (".py", *_JAVA)
        else (target, "")
    )


def is_java(file: str) -> bool:
    """Whether it names Java: a file, a folder of such files, or a class by its qualified name."""
    path = Path(file)
    if path.is_dir():
        return any(it.suffix in _JAVA[:2] for it in path.rglob("*"))
    if path.suffix not in _JAVA and path.suffix.lower() in _JAVA and path.exists():
        raise UsageError(f"{file}: Java needs the ending {path.suffix.lower()}\n  Rename the file.")
    return path.suffix in _JAVA or (not path.exists() and is_class_name(file))


def is_class_name(name: str) -> bool:
    return bool(re.fullmatch(r"([a-z]\w*\.)+[A-Z][\w$]+", name)) and not name.lower().endswith(
        ".py"
    )


def models_in(module: ModuleType, *, imported: bool = False) -> dict[str, type[Model]]:
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Model) and not value.abstract
        if imported or value.__module__ == module.__name__
    }


def _model_in(module: ModuleType, name: str, file: str) -> type[Model]:
    models, own = models_in(module, imported=True), list(models_in(module))
    if name and name not in models:
        raise unknown(f"model class in {file}:", name, own)
    if not name and not own:
        raise UsageError(
            f"{file}: it defines no model\n  Define a subclass of Model or of Pool in it."
        )
    if not name and len(own) > 1:
        listed = ", ".join(f"{file}:{key}" for key in own)
        raise UsageError(f"{file}: it defines several models\n  Name one: {listed}")
    return models[name or own[0]]
