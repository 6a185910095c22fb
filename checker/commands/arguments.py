"""Validates the arguments that commands share, and separates them from the model's options."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from poolcheck.engines.resources import available_cores
from poolcheck.errors import UsageError
from poolcheck.frontends.python.catalog import find_model
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.language.model import Model, options_of

MAX_JOBS = 64
_DEFAULT_JOBS = 16

F = TypeVar("F", bound=Callable[..., Any])


def split_keywords(
    function: Callable[..., Any],
    model: str | type[Model] | Scenario,
    options: Mapping[str, Any] | None,
    keywords: Mapping[str, Any],
) -> tuple[Scenario, dict[str, Any]]:
    """The scenario that a call describes, and the keywords that are left for the function.

    A keyword that names both a parameter of the function and an option of the model is refused,
    since a wrong guess would check the wrong scenario. If the option is also in the `options`
    mapping there is no ambiguity, and the keyword goes to the function.
    """
    parameters = inspect.signature(function).parameters.values()
    names = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    own = {name: value for name, value in keywords.items() if name in names}
    given = {**(options or {}), **{key: it for key, it in keywords.items() if key not in own}}
    if isinstance(model, Scenario):
        return model, own
    cls, name = find_model(model, given)
    given_flags = {key.replace("_", "-") for key in given}
    for flag, (field, _) in options_of(cls).items():
        shared = own.keys() & {field, flag.replace("-", "_")}
        if shared and flag not in given_flags:
            keyword = min(shared)
            raise UsageError(
                f"`{keyword}` is both an option of {cls.__name__} and an argument of "
                f"{function.__name__}()\n  Give the model's option in a mapping, after the model: "
                f"{{{flag!r}: {own[keyword]!r}}}. The keyword is then poolcheck's."
            )
    return Scenario.of(cls, name, given), own


def refusing_ambiguous_keywords(function: F) -> F:
    """Decorate an API function whose keywords are either its own or the model's options.

    The function is called with a Scenario and its own keywords; see `split_keywords`.
    """

    @wraps(function)
    def call(model: Any, options: Any = None, /, **keywords: Any) -> Any:
        scenario, own = split_keywords(function, model, options, keywords)
        return function(scenario, **own)

    return cast(F, call)


def scenario_of(model: str | type[Model] | Scenario, options: Mapping[str, Any]) -> Scenario:
    return (
        model if isinstance(model, Scenario) else Scenario.of(*find_model(model, options), options)
    )


def checked_jobs(jobs: int | None) -> int:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise UsageError(f"--jobs {jobs} is out of range\n  Give a number from 1 to {MAX_JOBS}.")
    return jobs or min(available_cores(), _DEFAULT_JOBS)


def checked_timeout(timeout: float | None) -> float | None:
    if timeout is not None and not 0 < timeout < math.inf:
        raise UsageError(
            f"--timeout {timeout:g} is out of range\n  Give a number of seconds above 0."
        )
    return timeout


def several(given: Any) -> Any:
    """Wrap a single name or function in a list. Anything else is returned as it is."""
    return [given] if isinstance(given, str) or callable(given) else given
