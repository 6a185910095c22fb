"""Checks every valid scenario in some ranges."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from poolcheck.commands.batch.work import Done, Runner, Work
from poolcheck.errors import PoolcheckError
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.scenario_space import valid_scenarios
from poolcheck.frontends.python.selection import select_properties
from poolcheck.language.model import Model
from poolcheck.results.verdicts import Verdict


@dataclass
class Sweep:
    properties: list[str]
    checks: list[tuple[Scenario, Done]]
    """Each scenario with its outcome, the smallest scenario first."""
    refused: int
    """How many combinations of options the model rejected as invalid."""

    def having(self, name: str, verdict: Verdict) -> list[Scenario]:
        checked = [(scenario, done) for scenario, done in self.checks if name not in done.left_out]
        return [scenario for scenario, done in checked if done.verdict(name) is verdict]

    def verdict(self, *names: str) -> Verdict:
        for verdict in (Verdict.VIOLATED, Verdict.INCONCLUSIVE):
            if any(self.having(name, verdict) for name in names or self.properties):
                return verdict
        return Verdict.HOLDS


def sweep(
    model: type[Model],
    name: str,
    ranges: Mapping[str, object],
    properties: Sequence[str],
    skip: Sequence[str],
    run: Runner,
) -> Sweep:
    names = tuple(each.name for each in select_properties(model, properties, skip))
    scenarios, refused = valid_scenarios(model, name, ranges)
    token = secrets.token_hex(8)
    named = None if properties else ()
    work = [Work(name, each.plain(), names, named=named, sweep=token) for each in scenarios]
    checks = list(zip(scenarios, run(work), strict=True))
    for scenario, done in checks:
        if done.error:
            raise PoolcheckError(f"{done.error}\n  The scenario was {scenario}.")
    crashes = [name for _, done in checks for name in done.violated]
    return Sweep(list(dict.fromkeys((*names, *crashes))), checks, refused)
