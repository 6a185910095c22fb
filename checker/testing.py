"""One-line assertions about models, for any test runner."""

import os
from collections.abc import Sequence
from typing import Any

from poolcheck.api import check
from poolcheck.catalog import find_model
from poolcheck.language.model import Model
from poolcheck.results import Result, Verdict
from poolcheck.selection import select_properties

__all__ = ["assert_holds", "assert_violates"]


def assert_holds(model: str | type[Model], /, **arguments: Any) -> Result:
    """Fail, with the trace, unless every property holds. It takes what `check` takes."""
    __tracebackhide__ = True
    result = check(model, **_share_of_machine() | arguments)
    if not result:
        why = ", ".join(result.violated) or result.limit or "see below"
        raise AssertionError(f"{result.verdict}: {why}\n\n{result}")
    return result


def assert_violates(model: str | type[Model], name: str, /, *more: str, **arguments: Any) -> Result:
    """Fail unless exactly these properties are violated, and the others hold."""
    __tracebackhide__ = True
    cls, _ = find_model(model)
    expected = {each.name for each in select_properties(cls, (name, *more))}
    given: Sequence[Any] = arguments.pop("properties", ())
    others = select_properties(cls, given)
    properties = [
        *sorted(expected),
        *(
            it.function if given and it.function else it.name
            for it in others
            if it.name not in expected
        ),
    ]
    result = check(model, properties=properties, **_share_of_machine() | arguments)
    wrong = [
        f"{each.name}: expected {wanted}, but {each.verdict}"
        for each in result.properties.values()
        if each.verdict
        is not (wanted := Verdict.VIOLATED if each.name in expected else Verdict.HOLDS)
    ]
    wrong += [f"{each}: not checked" for each in expected if each not in result.properties]
    if wrong:
        raise AssertionError("\n".join([*wrong, "", str(result)]))
    return result


def _share_of_machine() -> dict[str, Any]:
    """Under pytest-xdist, each worker keeps to one core and its part of the memory."""
    from poolcheck.search.limits import Limits

    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    return (
        {"jobs": 1, "max_memory": max(Limits().max_memory // workers, 400 << 20)}
        if workers > 1
        else {}
    )
