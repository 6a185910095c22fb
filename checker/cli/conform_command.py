"""The command that compares a model with its Java class."""

from pathlib import Path
from typing import Any

import click

from poolcheck.cli.common import (
    HOLDS,
    INCONCLUSIVE,
    VIOLATED,
    Reply,
    java_options,
    json_option,
    limit_options,
)
from poolcheck.cli.progress import progress_line
from poolcheck.cli.scenario_options import ScenarioCommand
from poolcheck.commands.arguments import checked_jobs, checked_timeout
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.language.model import Model

_RUNS_FOR_ONE, _RUNS_FOR_SEVERAL = 300, 2000
"""The default number of random schedules, for one scenario and for several."""


@click.command(cls=ScenarioCommand)
@click.argument("model")
@java_options
@click.option(
    "--random",
    type=click.IntRange(0),
    metavar="RUNS",
    help=f"Random schedules. Default: {_RUNS_FOR_ONE}, or {_RUNS_FOR_SEVERAL} for all scenarios.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="The seed of the random schedules.")
@limit_options
@json_option
def conform(
    model: tuple[type[Model], str],
    options: dict[str, Any],
    java_home: Path | None,
    source: Path | None,
    classpath: str | None,
    random: int | None,
    seed: int,
    jobs: int | None,
    max_memory: str | None,
    timeout: float | None,
) -> Reply:
    """Run a model's schedules on the real Java class, and compare the two at every step.

    It uses the scenario that the options give or, with none, those that the model declares.
    """
    from poolcheck.engines.limits import Limits, parse_size
    from poolcheck.frontends.java import conformance
    from poolcheck.frontends.jvm.toolchain import Jdk
    from poolcheck.report.jvm import conformance_json, format_conformance

    jdk = Jdk(java_home)
    scenarios = [
        Scenario.of(*model, given).of_one_size("conform")
        for given in ([options] if options else model[0].java.scenarios or [{}])
    ]
    runs = _RUNS_FOR_SEVERAL if len(scenarios) > 1 else _RUNS_FOR_ONE
    limits = Limits(parse_size(max_memory) if max_memory else None, checked_timeout(timeout))
    with (
        conformance.session_for(*model, jdk, source, classpath) as session,
        progress_line("schedules", "scenarios to go") as progress,
    ):
        found = conformance.conform(
            scenarios,
            session,
            runs=runs if random is None else random,
            seed=seed,
            limits=limits,
            jobs=checked_jobs(jobs),
            progress=progress,
        )
    status = VIOLATED if found.difference else HOLDS if found.is_complete else INCONCLUSIVE
    return Reply(status, format_conformance(found), conformance_json(found))
