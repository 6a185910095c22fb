"""Finds the properties that apply to a model. One that cannot be used is refused, never dropped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

from poolcheck.errors import ModelError, Problem, UsageError
from poolcheck.frontends.python.catalog import registered_properties
from poolcheck.frontends.python.scenario import unknown
from poolcheck.frontends.translator.annotations import function_annotations
from poolcheck.frontends.translator.source import position_of
from poolcheck.ir.goals import (
    BUILT_IN_MEANINGS,
    MISSED_WAKE_UP_MEANING,
    NO_DEADLOCK,
    NO_MISSED_WAKE_UP,
    PROGRESS,
)
from poolcheck.language.core import mark, marked
from poolcheck.language.model import NAMESPACE, Model
from poolcheck.language.properties import DECLARED_HERE, Property, declared

MAX_PROPERTIES = 60

BUILT_IN = (
    *(
        Property(name, "at_end" if name == NO_DEADLOCK else "always", meaning=meaning)
        for name, meaning in BUILT_IN_MEANINGS.items()
    ),
    Property(NO_MISSED_WAKE_UP, "always", meaning=MISSED_WAKE_UP_MEANING, default=False),
)
_PROGRESS = "No fair run goes on for ever while work is left."


def properties_of(model: type[Model]) -> dict[str, Property]:
    """Every property that applies to the model, by name.

    Properties come from installed packages, then from the modules that define the model and its
    bases, then from the classes themselves. A later one overrides an earlier one of the same name.
    Two of one name in one module are an error, unless both are methods and one overrides the other.
    """
    found = {PROGRESS: Property(PROGRESS, "progress", model.has_work_left, _PROGRESS)}

    def add(member: object) -> None:
        if not (new := declared(member)):
            return
        if new.function is not member:
            raise _misdeclared(new, "is wrapped by another decorator")
        old = found.get(new.name)
        if (
            old
            and declared(old.function)
            and old != new
            and old.function.__module__ == new.function.__module__
        ):
            if not (marked(old.function, "adopted") and marked(new.function, "adopted")):
                raise _misdeclared(new, "has the same name as another")
        found[new.name] = new

    for namespace in _namespaces(model):
        _refuse_unreachable_properties(namespace)
        stray = namespace.get("has_work_left")
        if isinstance(stray, FunctionType) and not _is_member(stray, model):
            repair = "Make it a method of the model."
            raise ModelError(
                Problem(position_of(stray), "has_work_left belongs to no model", repair)
            )
        for member in list(namespace.values()):
            if (each := declared(member)) and issubclass(model, _subject(each)):
                add(member)
    for cls in reversed(model.__mro__):
        for name, member in vars(cls).items():
            add(member)
            inherited = found.get(name.replace("_", "-"))
            if inherited and not declared(member) and marked(inherited.function, "adopted"):
                if not isinstance(member, FunctionType):
                    raise _misdeclared(inherited, f"is overridden in {cls.__name__} by no method")
                found[inherited.name] = replace(inherited, function=member)
                mark(member, "adopted")
        names = [each.name for member in vars(cls).values() if (each := declared(member))]
        for name in names:
            if names.count(name) > 1:
                raise _misdeclared(found[name], "has the same name as another")
    for each in BUILT_IN:
        if each.name in found:
            raise _misdeclared(found[each.name], "has the name of a built-in property")
    found[PROGRESS] = found.pop(PROGRESS)
    return found | {each.name: each for each in (*model._built_in, *BUILT_IN)}


def _is_member(function: FunctionType, model: type[Model]) -> bool:
    return any(it is function for cls in model.__mro__ for it in vars(cls).values())


def _with_overridden_trigger(about: Property, model: type[Model]) -> Property:
    """If the `when=` of a `leads_to` is a method that the model overrides, use the override."""
    for cls in model.__mro__ if about.when else ():
        for name, member in vars(cls).items():
            if member is about.when:
                if not isinstance(override := getattr(model, name), FunctionType):
                    raise _misdeclared(about, f"has a trigger, {name}, that is no longer a method")
                return replace(about, when=mark(override, "trigger"))
    return about


def _namespaces(model: type[Model]) -> Iterator[Mapping[str, Any]]:
    """The globals of each module that may hold properties of the model, most general first."""
    yield from map(vars, registered_properties(model))
    for cls in reversed(model.__mro__):
        namespace = vars(cls).get(NAMESPACE, {})
        imported = [vars(it) for it in list(namespace.values()) if isinstance(it, ModuleType)]
        yield from (each for each in imported if DECLARED_HERE in each)
        yield namespace


def _refuse_unreachable_properties(namespace: Mapping[str, Any]) -> None:
    """Refuse a property that this module declares but that no check would ever find."""
    for each in namespace.get(DECLARED_HERE, ()):
        function = each.function
        local = function.__qualname__.endswith(f"<locals>.{function.__name__}")
        if local or marked(function, "adopted") or any(it is function for it in namespace.values()):
            continue
        # Only the latest run of the module counts: reloading it, or running a notebook's cell
        # again, leaves old properties unreachable through no mistake of the user's.
        if each.run is namespace[DECLARED_HERE][-1].run:
            raise _misdeclared(each, "belongs to no model, or is hidden by something of its name")


def _subject(of: Property) -> type[Model]:
    """The model class that a function's first parameter is annotated with."""
    code = of.function.__code__
    first = code.co_varnames[0] if code.co_argcount else ""
    subject = function_annotations(of.function).get(first)
    if not (isinstance(subject, type) and issubclass(subject, Model)):
        raise _misdeclared(of, "does not say which model it is about")
    return subject


def _misdeclared(which: Property, what: str) -> ModelError:
    return ModelError(
        Problem(
            position_of(which.function),
            f"property {which.function.__name__} {what}",
            "Make it a plain method of the model, or a function whose first parameter is annotated "
            "with the model's class; give it a name of its own and no other decorator.",
        )
    )


def select_properties(
    model: type[Model], wanted: Sequence[str | Callable[..., bool]], skipped: Sequence[str] = ()
) -> list[Property]:
    """The properties to check: the `wanted` ones without the `skipped` ones.

    If `wanted` is empty, it stands for every default property that the model has not waived.
    """
    known = properties_of(model)
    chosen = []
    for each in wanted:
        if not isinstance(each, str) and not declared(each):
            repair = "Put @always, @at_end, @sometimes or the like on it."
            raise UsageError(f"{each!r} is not a property\n  {repair}")
        chosen.append(declared(each) or _named(known, str(each)))
    waived = {_named(known, name).name for name in model.waived}
    chosen = chosen or [it for it in known.values() if it.default and it.name not in waived]
    left_out = {_named(known, name).name for name in skipped}
    selected = [
        _with_overridden_trigger(each, model)
        for each in dict.fromkeys(chosen)
        if each.name not in left_out
    ]
    if len({each.name for each in selected}) < len(selected):
        raise UsageError("two of the selected properties have the same name\n  Rename one.")
    if not 0 < len(selected) + sum(it.when is not None for it in selected) <= MAX_PROPERTIES:
        raise UsageError(
            f"{len(selected)} properties are selected\n"
            f"  Select 1 to {MAX_PROPERTIES}; a leads_to counts twice."
        )
    return selected


def _named(known: dict[str, Property], name: str) -> Property:
    if name.replace("_", "-") not in known:
        raise unknown("property", name, list(known))
    return known[name.replace("_", "-")]
