"""Sets of scenarios, given as a choice of values for some options."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from poolcheck.errors import InvalidScenario, UsageError
from poolcheck.frontends.python.scenario import UNLIMITED, Scenario, choices_of, unknown
from poolcheck.language.model import Model, Option, options_of

MAX_SCENARIOS = 10_000


def values_of(flag: str, option: Option, given: object) -> list[Any]:
    """Expand what was given for an option into a list of values.

    `given` is one value, a sequence, or text such as "0..2,unbounded" or "all".
    """
    if option.paths:
        return [given]
    if option.each:
        names = [given] if isinstance(given, str) else given
        if isinstance(names, tuple) and not any("," in it or it == "all" for it in map(str, names)):
            return [names]
    if isinstance(given, (range, list, tuple)):
        values = [
            value
            for each in itertools.islice(given, MAX_SCENARIOS + 1)
            for value in values_of(flag, option, each)
        ]
    elif not isinstance(given, str):
        values = [given]
    elif given == "all" and (choices_of(option) or isinstance(option.default, bool)):
        values = [*[()] * bool(option.each), *choices_of(option)] or [False, True]
    elif "," in given:
        values = values_of(flag, option, given.split(","))
    elif span := re.fullmatch(r"(-?\d{1,9})\.\.(-?\d{1,9})", given):
        numbers = range(int(span[1]), int(span[2]) + 1)
        values = values_of(flag, option, numbers) if numbers else []
    else:
        values = [given]
    if not values:
        raise UsageError(f"--{flag} {given} is an empty range\n  Write the lower end first.")
    return values


def choices(model: type[Model], name: str, given: Mapping[str, object]) -> dict[str, list[Any]]:
    """For each given option, its validated and distinct values, the smallest first."""
    options, found = options_of(model), {}
    for key, each in given.items():
        if (flag := key.replace("_", "-")) not in options:
            raise unknown("option", key, list(options))
        option = options[flag][1]
        parsed = [Scenario.of(model, name, {flag: it}) for it in values_of(flag, option, each)]
        distinct = {it.values[flag]: it for it in parsed}
        ordered = sorted(distinct, key=lambda value: _size(option, value))
        found[flag] = [distinct[value].plain()[flag] for value in ordered]
    return found


def is_valid(scenario: Scenario) -> bool:
    if scenario.unlimited:
        return any(scenario.sizes())
    try:
        scenario.set_up()
    except InvalidScenario:
        return False
    return True


def valid_scenarios(
    model: type[Model], name: str, given: Mapping[str, object]
) -> tuple[list[Scenario], int]:
    """Every combination of options that the model accepts, and the number that it rejects.

    The scenarios are sorted by the sum of their options, the smallest first.
    """
    values = choices(model, name, given)
    if (count := math.prod(map(len, values.values()))) > MAX_SCENARIOS:
        raise UsageError(f"that is {count:,} scenarios\n  Keep a sweep to {MAX_SCENARIOS:,}.")
    combinations = (
        dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())
    )
    scenarios = [it for each in combinations if is_valid(it := Scenario.of(model, name, each))]
    if not scenarios:
        Scenario.of(model, name, {flag: each[0] for flag, each in values.items()}).set_up()
    options = options_of(model)
    scenarios.sort(key=lambda it: sum(_size(options[flag][1], it.values[flag]) for flag in values))
    return scenarios, count - len(scenarios)


def _size(option: Option, value: Any) -> int:
    """A number by which to order an option's values, whatever their type."""
    members: Sequence[object] = list(choices_of(option).values())
    if option.paths:
        return 0
    if isinstance(value, tuple):
        return len(value)
    if members:
        return members.index(value)
    if value is None:
        return option.most + 1 if option.none else option.least - 1
    return option.most + 1 if value == UNLIMITED else int(value)
