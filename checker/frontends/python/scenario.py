"""A scenario is a model class with a value for each option. This parses it and runs `setup`."""

import copy
import inspect
import os
import shlex
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import Enum
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, get_origin

from poolcheck.errors import InvalidScenario, ModelError, Problem, UsageError
from poolcheck.frontends.python.before_the_start import before_the_start
from poolcheck.frontends.translator.annotations import class_annotations
from poolcheck.frontends.translator.heap import is_object
from poolcheck.frontends.translator.stand_ins import CONTAINERS, stand_in
from poolcheck.ir.goals import Fairness
from poolcheck.ir.position import Position
from poolcheck.language.core import marked, started_in_setup
from poolcheck.language.crowds import ANY, forget_order
from poolcheck.language.model import Model, Option, options_of
from poolcheck.language.properties import declared
from poolcheck.language.threads import Thread

UNLIMITED = "any"
_LARGEST_SIZE = 12


def spelling(member: Enum) -> str:
    """An enum member as the command line writes it: SHUTDOWN_NOW is `shutdown-now`."""
    return member.name.lower().replace("_", "-")


def choices_of(option: Option) -> dict[str, Enum]:
    cls = option.each or type(option.default)
    return {spelling(member): member for member in cls} if issubclass(cls, Enum) else {}


def unknown(what: str, name: str, known: list[str]) -> UsageError:
    """The error for a name that is not among the known ones. It suggests the closest."""
    close = get_close_matches(name, known, 1)
    guess = f"Did you mean `{close[0]}`? " if close else ""
    return UsageError(f"unknown {what} `{name}`\n  {guess}Known: {', '.join(known) or 'none'}.")


@dataclass(frozen=True)
class Scenario:
    model: type[Model]
    name: str
    """How the command line names the model."""
    values: Mapping[str, Any]
    """The value of each option, by its name on the command line."""

    @classmethod
    def of(cls, model: type[Model], name: str, given: Mapping[str, Any]) -> "Scenario":
        options = options_of(model)
        values = {flag: option.default for flag, (_, option) in options.items()}
        for key, value in given.items():
            if (flag := key.replace("_", "-")) not in options:
                raise unknown("option", key, list(options))
            values[flag] = value
        parsed = {it: _parse(it, options[it][1], values[it]) for it in options}
        for flag, (_, option) in options.items():
            if isinstance(leader := option.unlimited, str):
                if parsed.get(leader) == UNLIMITED:
                    parsed[flag] = UNLIMITED
                elif parsed[flag] == UNLIMITED:
                    raise UsageError(f"--{flag} cannot be `any` by itself\n  Give --{leader} any.")
        return cls(model, name, parsed)

    @property
    def unlimited(self) -> list[str]:
        """The options that are `any`."""
        return [flag for flag, value in self.values.items() if value == UNLIMITED]

    def of_one_size(self, purpose: str) -> "Scenario":
        """Itself, unless an option is `any`."""
        for flag in self.unlimited[:1]:
            raise UsageError(f"{purpose} needs a fixed size\n  Give --{flag} a number.")
        return self

    def sizes(self) -> Iterator[tuple[tuple[int, ...], "Scenario"]]:
        """The valid scenarios that have a number for each `any`, the smallest first."""
        options = [options_of(self.model)[flag][1] for flag in self.unlimited]
        ranges = (range(max(it.least, 1), min(it.most, _LARGEST_SIZE) + 1) for it in options)
        for size in sorted(product(*ranges), key=lambda it: (prod(it), it[::-1])):
            sized = replace(
                self, values={**self.values, **dict(zip(self.unlimited, size, strict=True))}
            )
            with suppress(InvalidScenario):
                sized.set_up()
                yield size, sized

    def plain(self) -> dict[str, Any]:
        """The options as plain values that can be written to JSON."""
        options = options_of(self.model)
        return {flag: _plain(options[flag][1], value) for flag, value in self.values.items()}

    def arguments(self, *, changed_only: bool = False) -> str:
        """The options as command-line arguments.

        Switches, and the options that every model has, appear only if changed.
        """
        defaults = Scenario.of(self.model, self.name, {}).plain()
        words: list[str] = []
        for flag, value in self.plain().items():
            is_general = options_of(self.model)[flag][0] in vars(Model)
            hide_default = changed_only or type(value) is bool or is_general
            follows = isinstance(options_of(self.model)[flag][1].unlimited, str)
            if follows and value == UNLIMITED:
                continue
            if value is None or (value == defaults[flag] and hide_default):
                continue
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                words += [
                    f"--{flag} {shlex.quote(str(it))}"
                    for it in (value if isinstance(value, list) else [value])
                ]
        return " ".join(words)

    def __str__(self) -> str:
        return f"{shlex.quote(self.name)} {self.arguments()}".strip()

    @property
    def label(self) -> str:
        """The model, and the options that are not at their default."""
        return f"{self.name} {self.arguments(changed_only=True)}".strip()

    @property
    def fairness(self) -> Fairness:
        given = self.values["fairness"]
        return given if isinstance(given, Fairness) else Fairness.WEAK

    def set_up(self) -> tuple[Model, list[Thread]]:
        """Create the model and run its `setup`. Return it with the threads that were started."""
        threads: list[Thread] = []
        token = started_in_setup.set(threads)
        try:
            with before_the_start(self.model):
                model = self.model()
                self._initialize_fields(model)
                model.setup()
            model.validate_setup()
        except ValueError as error:
            # An explicit `raise ValueError` refuses the options. Any other is a bug in the model.
            if not (traceback.extract_tb(error.__traceback__)[-1].line or "").count("raise "):
                raise python_error(error, "setting up the model", self.model) from None
            raise InvalidScenario(f"invalid scenario for {self.name}: {error}") from None
        except (Exception, SystemExit) as error:
            raise python_error(error, "setting up the model", self.model) from None
        finally:
            started_in_setup.reset(token)
        self._refuse_late_changes(model)
        for thing in vars(model).values() if self.unlimited else ():
            for part in (thing, *getattr(thing, "__dict__", {}).values()):
                forget_order(part)
        if not threads:
            cause = f"{self.model.__name__} starts no thread, so there is nothing to check"
            repair = "Give it a setup method that calls spawn(self.some_method)."
            raise ModelError(Problem(class_position(self.model), cause, repair))
        return model, threads

    def _refuse_late_changes(self, model: Model) -> None:
        """Refuse a `setup` that assigns over a property, its trigger or the fairness.

        Those are read from the class, so an assignment to the instance would be silently ignored.
        """
        for name, value in vars(model).items():
            member = getattr(self.model, name, None)
            fixed = name == "has_work_left" or declared(member) or marked(member, "trigger")
            if fixed or (name == "assumed_fairness" and value is not self.fairness):
                repair = "Override it in a subclass instead."
                raise ModelError(
                    Problem(class_position(self.model), f"setup assigns {name}", repair)
                )

    def _initialize_fields(self, model: Model) -> None:
        """Give a new model its fields, before `setup` runs.

        It gets a copy of each mutable class-level default, the value of each option, and a new
        object for each field that is only annotated, such as `lock: Lock`.
        """
        defaults = {name: it for cls in self.model.__mro__[::-1] for name, it in vars(cls).items()}
        fields = {
            name: value
            for name, value in defaults.items()
            if _holds_object(value)
            and not name.startswith("__")
            and name not in (*vars(model), *vars(Model))
        }
        vars(model).update(copy.deepcopy(fields))
        for flag, (name, _) in options_of(self.model).items():
            setattr(model, name, ANY if flag in self.unlimited else self.values[flag])
        owner: type = self.model
        for name, annotation in class_annotations(owner).items():
            cls = stand_in(get_origin(annotation) or annotation)
            if name not in defaults and name not in vars(model) and _needs_no_arguments(cls):
                setattr(model, name, cls())


def _holds_object(value: object) -> bool:
    return any(map(_holds_object, value)) if type(value) is tuple else is_object(value)


def _needs_no_arguments(cls: object) -> bool:
    if not isinstance(cls, type) or issubclass(cls, Thread):
        return False
    if cls in CONTAINERS or not marked(cls, "primitive"):
        return cls in CONTAINERS
    return all(it.default is not it.empty for it in inspect.signature(cls).parameters.values())


def _parse(flag: str, option: Option, value: Any) -> Any:
    if option.paths and value is not None:
        return os.pathsep.join(os.path.abspath(it) for it in str(value).split(os.pathsep))
    if choices := choices_of(option):
        given = [value] if isinstance(value, (str, Enum)) or not option.each else value
        words = [spelling(it) if isinstance(it, Enum) else str(it) for it in _listed(flag, given)]
        for word in words:
            if word not in choices:
                raise unknown(f"value of --{flag}", word, list(choices))
        members = tuple(member for word, member in choices.items() if word in words)
        return members if option.each else members[0]
    if isinstance(option.default, bool):
        if not isinstance(value, bool):
            raise UsageError(
                f"--{flag} is a switch, and cannot be {value!r}\n  Pass True or False."
            )
        return value
    if (value is None and (option.none or option.default is None)) or (
        option.none and value == option.none
    ):
        return None
    if option.unlimited and value == UNLIMITED:
        return value
    allowed = (
        f"a {'' if option.fractional else 'whole '}number from {option.least} to {option.most}"
    )
    allowed += f", or `{option.none}`" if option.none else ""
    allowed += ", or `any`" if option.unlimited is True else ""
    try:
        number = float(value) if option.fractional else int(str(value))
    except (TypeError, ValueError):
        raise UsageError(f"--{flag} cannot be `{value}`\n  Give {allowed}.") from None
    if not option.least <= number <= option.most:
        raise UsageError(f"--{flag} {number} is out of range\n  Give {allowed}.")
    return number


def _listed(flag: str, given: Any) -> list[Any]:
    if not isinstance(given, (list, tuple, set, frozenset)):
        raise UsageError(f"--{flag} cannot be {given!r}\n  Give a name, or a list of names.")
    return list(given)


def _plain(option: Option, value: Any) -> Any:
    if isinstance(value, tuple):
        return [spelling(member) for member in value]
    if isinstance(value, Enum):
        return spelling(value)
    return option.none if value is None else value


def class_position(cls: type) -> Position | None:
    try:
        lines, line = inspect.getsourcelines(cls)
        return Position(inspect.getfile(cls), line, cls.__name__, lines[0].strip())
    except (OSError, TypeError):
        return None


def python_error(error: BaseException, doing: str, model: type | None = None) -> ModelError:
    """Report an exception from the user's code at the innermost line that the user wrote."""
    ours = str(Path(inspect.getfile(ModelError)).parent)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<", str(Path(inspect.__file__).parent) + "/"))
        or "site-packages" in frame.filename.removeprefix(ours)
    ]
    position = class_position(model) if model else None
    if frames:
        last = frames[-1]
        position = Position(last.filename, last.lineno or 0, last.name, last.line or "")
    cause = f"{type(error).__name__} while {doing}: {error}"
    return ModelError(
        Problem(position, cause, "This part runs as ordinary Python; correct it there.")
    )
