"""One-line assertions about models, for any test runner."""

from collections.abc import Mapping, Sequence
from typing import Any

from poolcheck.commands.arguments import split_keywords
from poolcheck.commands.check import check
from poolcheck.engines.limits import memory_for_a_test, pytest_workers
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.ir.goals import PROVABLE_FORMS
from poolcheck.language.model import Model
from poolcheck.report.result import format_result
from poolcheck.results.verdicts import Result, Verdict

__all__ = ["assert_holds", "assert_violates"]


class Assertions:
    """The two assertions, with a time limit for calls that give none."""

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout = timeout

    def assert_holds(
        self, model: str | type[Model], options: Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> Result:
        """Fail, with the trace, unless every property holds. It takes what `check` takes."""
        __tracebackhide__ = True
        result = self._check(*split_keywords(check, model, options, keywords))
        if not result:
            why = ", ".join(result.violated) or result.limit or "see below"
            raise AssertionError(f"{result.verdict}: {why}\n\n{format_result(result)}")
        return result

    def assert_violates(
        self, model: str | type[Model], /, *names: str | Mapping[str, Any], **keywords: Any
    ) -> Result:
        """Fail unless exactly the named properties are violated, and the others hold.

        A mapping among the names gives options of the model, as it does for `check`.
        """
        __tracebackhide__ = True
        options = {key: it[key] for it in names if isinstance(it, Mapping) for key in it}
        wanted = [it for it in names if not isinstance(it, Mapping)]
        if not wanted:
            raise TypeError("assert_violates() needs the name of a property")
        scenario, settings = split_keywords(check, model, options, keywords)
        expected = {each.name for each in select_properties(scenario.model, wanted)}
        given: Sequence[Any] = settings.get("properties", ())
        others = [
            it.function if given and it.function else it.name
            for it in select_properties(scenario.model, given)
            if it.name not in expected
            if given or not scenario.unlimited or it.form in PROVABLE_FORMS
        ]
        result = self._check(scenario, settings | {"properties": [*sorted(expected), *others]})
        wrong = [
            f"{each.name}: expected {verdict}, but {each.verdict}"
            for each in result.properties.values()
            if each.verdict
            is not (verdict := Verdict.VIOLATED if each.name in expected else Verdict.HOLDS)
        ]
        wrong += [f"{each}: not checked" for each in expected if each not in result.properties]
        if wrong:
            raise AssertionError("\n".join([*wrong, "", format_result(result)]))
        return result

    def _check(self, scenario: Scenario, settings: dict[str, Any]) -> Result:
        defaults: dict[str, Any] = {"timeout": self._timeout}
        if pytest_workers() > 1:
            defaults |= {"jobs": 1, "max_memory": memory_for_a_test()}
        return check(scenario, **defaults | settings)


assert_holds = Assertions().assert_holds
assert_violates = Assertions().assert_violates
