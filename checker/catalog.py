"""Finds models and their properties: bundled, installed by other packages, or in a user's file."""

import hashlib
import importlib.util
import linecache
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import FunctionType, ModuleType

from poolcheck.errors import ModelError, Problem, UsageError
from poolcheck.frontend.annotations import function_annotations
from poolcheck.frontend.source import find_source
from poolcheck.ir.position import Position
from poolcheck.ir.program import ASSERTIONS, NO_DEADLOCK, NO_UNCAUGHT
from poolcheck.language.model import Model
from poolcheck.language.properties import Property, declared
from poolcheck.scenario import python_error, unknown

MAX_FILE_BYTES = 1 << 20
MAX_PROPERTIES = 60

BUILT_IN = (
    Property(ASSERTIONS, "always", meaning="No assert fails."),
    Property(NO_UNCAUGHT, "always", meaning="No thread ends with an unexpected exception."),
    Property(
        NO_DEADLOCK,
        "at_end",
        meaning="No thread waits for ever, except a daemon, and that not for a lock.",
    ),
)


@cache
def _entry_points() -> EntryPoints:
    return entry_points()  # type: ignore[return-value, unused-ignore]


def registered(group: str) -> dict[str, Callable[[], object]]:
    return {each.name: each.load for each in _entry_points().select(group=f"poolcheck.{group}")}


def find_model(model: str | type[Model]) -> tuple[type[Model], str]:
    """The class, and how the command line names it."""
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
    file, colon, name = model.rpartition(":")
    if not (colon and name.isidentifier()):
        file, name = model, ""
    if not file.lower().endswith(".py") and not Path(file).is_file():
        raise unknown("model", model, [*sorted(models), "FILE.py", "FILE.py:Class"])
    return _model_in(_load_file(Path(file)), name, file), model


def _load_file(path: Path) -> ModuleType:
    """Run the file afresh, under a name of its own so that it cannot shadow another module."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path}: larger than 1 MB\n  A model is a short Python file.")
        text = importlib.util.decode_source(path.read_bytes())
        code = compile(text, str(path), "exec", dont_inherit=True)
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}\n  Check the path.") from None
    except SyntaxError as error:
        position = Position(str(path), error.lineno or 1, "", (error.text or "").strip())
        repair = "A model is a Python file, saved as UTF-8."
        raise ModelError(Problem(position, f"not valid Python: {error.msg}", repair)) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise UsageError(f"{path}: not a Python file: {error}\n  Save it as UTF-8 text.") from None
    module = ModuleType(f"poolcheck_model_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    linecache.cache[str(path)] = (
        len(text),
        None,
        [f"{it}\n" for it in text.split("\n")],
        str(path),
    )
    # Its neighbours can be imported, but come last: a queue.py there must not replace Python's.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        exec(code, vars(module))
    except (Exception, SystemExit) as error:
        raise python_error(error, "loading the file") from None
    return module


def _model_in(module: ModuleType, name: str, file: str) -> type[Model]:
    models = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Model) and not value.abstract
    }
    own = [key for key, value in models.items() if value.__module__ == module.__name__]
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


def properties_of(model: type[Model]) -> dict[str, Property]:
    """Every property that applies. Of two with one name, the one nearer to the model wins."""
    found: dict[str, Property] = {}
    modules = [load() for load in registered("properties").values()]
    modules += [sys.modules.get(cls.__module__) for cls in reversed(model.__mro__)]
    for module in dict.fromkeys(modules):
        found |= {
            it.name: it for it in _declared_in(getattr(module, "__dict__", {}).values(), model)
        }
    for cls in reversed(model.__mro__):
        for name, member in vars(cls).items():
            inherited = found.get(name.replace("_", "-"))
            if own := declared(member):
                found[own.name] = own
            elif declared(getattr(member, "__func__", getattr(member, "fget", None))):
                raise _misdeclared(
                    getattr(member, "__func__", None) or member.fget, "is not a plain method"
                )
            elif inherited and isinstance(member, FunctionType) and _is_method(inherited, cls):
                found[inherited.name] = replace(inherited, function=member)
    for each in BUILT_IN:
        if each.name in found:
            raise _misdeclared(found[each.name].function, "has the name of a built-in property")
    return found | {each.name: each for each in BUILT_IN}


def _is_method(of: Property, cls: type) -> bool:
    return any(of.function in vars(base).values() for base in cls.__mro__)


def _declared_in(members: Iterable[object], model: type[Model]) -> Iterable[Property]:
    for member in members:
        if (found := declared(member)) and found.function:
            code = found.function.__code__
            first = code.co_varnames[0] if code.co_argcount else None
            subject = function_annotations(found.function).get(str(first))
            if not (isinstance(subject, type) and issubclass(subject, Model)):
                raise _misdeclared(found.function, "does not say which model it is about")
            if issubclass(model, subject):
                yield found


def _misdeclared(function: FunctionType | None, what: str) -> ModelError:
    source = find_source(function) if function else None
    return ModelError(
        Problem(
            source.position(source.tree) if source else None,
            f"property {getattr(function, '__name__', '')} {what}",
            "Make it a method of the model, or a function whose first parameter is annotated with "
            "the model's class; give it a name of its own.",
        )
    )


def select_properties(
    model: type[Model], wanted: Sequence[str | Callable[..., bool]], skipped: Sequence[str] = ()
) -> list[Property]:
    """Those that are wanted or, if none is, those that the model promises; less the skipped."""
    known = properties_of(model)
    chosen = []
    for each in wanted:
        if not isinstance(each, str) and not declared(each):
            raise UsageError(
                f"{each!r} is not a property\n  Put @always, @at_end or @sometimes on it."
            )
        chosen.append(declared(each) or _named(known, str(each)))
    waived = {_named(known, name).name for name in model.waived}
    chosen = chosen or [it for it in known.values() if it.default and it.name not in waived]
    left_out = {_named(known, name).name for name in skipped}
    selected = list({it.name: it for it in chosen if it.name not in left_out}.values())
    if not 0 < len(selected) <= MAX_PROPERTIES:
        raise UsageError(
            f"{len(selected)} properties are selected\n  Select 1 to {MAX_PROPERTIES}."
        )
    return selected


def _named(known: dict[str, Property], name: str) -> Property:
    if name.replace("_", "-") not in known:
        raise unknown("property", name, list(known))
    return known[name.replace("_", "-")]
