"""`check`, the function behind `poolcheck check`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from poolcheck.commands.arguments import (
    checked_jobs,
    checked_timeout,
    refusing_ambiguous_keywords,
    scenario_of,
    several,
)
from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS, NO_REDUCTIONS
from poolcheck.errors import UsageError
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.subject import ModelSubject
from poolcheck.language.model import Model
from poolcheck.results.verdicts import PropertyResult, Result


@refusing_ambiguous_keywords
def check(
    model: str | type[Model] | Scenario,
    options: Mapping[str, Any] | None = None,
    /,
    *,
    properties: Sequence[str | Callable[..., bool]] = (),
    skip: Sequence[str] = (),
    outcomes: bool = False,
    traces: bool = True,
    nearest: bool = False,
    rarity: bool = False,
    reduce: bool = True,
    jobs: int | None = None,
    max_memory: int | str | None = None,
    timeout: float | None = None,
    random: int | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    on_violation: Callable[[PropertyResult], None] | None = None,
    **more_options: Any,
) -> Result:
    """Decide the model's properties in one scenario. The result is true only if they all hold.

    The scenario's options are given as further keywords, or in a mapping. A long search calls
    `on_violation` with each violation as soon as it is found, and goes on.
    """
    from poolcheck.commands.pipeline import run_check
    from poolcheck.commands.settings import Settings
    from poolcheck.engines.limits import parse_size

    for name, value in (("jobs", jobs), ("timeout", timeout), ("random", random), ("seed", seed)):
        if not isinstance(value, int | float | None):
            raise UsageError(f"{name} cannot be {value!r}\n  Give a number.")
    if random is not None and not 0 < random < 2**62:
        raise UsageError(f"--random {random} is out of range\n  Give the number of runs to try.")
    if random and (outcomes or rarity):
        flag = "--outcomes" if outcomes else "--rarity"
        raise UsageError(f"{flag} needs a complete search\n  Leave out --random.")
    scenario = scenario_of(model, {**(options or {}), **more_options})
    properties, skip = several(properties), several(skip)
    settings = Settings(
        reductions=ALL_REDUCTIONS if reduce else NO_REDUCTIONS,
        jobs=checked_jobs(jobs),
        max_memory=parse_size(max_memory) if isinstance(max_memory, str) else max_memory,
        timeout=checked_timeout(timeout),
        outcomes=outcomes,
        traces=traces,
        nearest=nearest,
        rarity=rarity,
        random_runs=random,
        seed=seed,
        progress=progress,
        on_violation=on_violation,
        named=None if properties else (),
    )
    selected = select_properties(scenario.model, properties, skip)
    skipped = [name.replace("_", "-") for name in skip]
    return run_check(ModelSubject(scenario, selected, skipped), settings)
