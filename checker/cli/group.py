"""The `poolcheck` command group, `check` and `claims`. Each returns a Reply for `main` to print."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from poolcheck.cli.batch_commands import mutate, regress, sweep
from poolcheck.cli.common import (
    HOLDS,
    INCONCLUSIVE,
    STATUS,
    VIOLATED,
    Reply,
    echo_safely,
    full_option,
    json_option,
    limit_options,
    selection_options,
)
from poolcheck.cli.conform_command import conform
from poolcheck.cli.inspect_commands import INSPECTING
from poolcheck.cli.output_options import WritingCommand, html_option, junit_option, output_option
from poolcheck.cli.outputs import write_outputs
from poolcheck.cli.progress import clear_progress_line, progress_line
from poolcheck.cli.replay_command import replay
from poolcheck.cli.run_command import run
from poolcheck.cli.scenario_options import ScenarioCommand
from poolcheck.commands.check import check as check_model
from poolcheck.commands.claims import Answer
from poolcheck.commands.claims import claims as judge_claims
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.language.model import Model
from poolcheck.report.claims import claims_json, format_claims
from poolcheck.report.output_files import OutputKind
from poolcheck.report.page import claims_page, write_page
from poolcheck.report.result import format_early_violation, format_result, result_json
from poolcheck.results.verdicts import PropertyResult


@click.group(
    commands=[regress, sweep, mutate, conform, replay, run, *INSPECTING],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="poolcheck")
def poolcheck() -> None:
    """A model checker for thread pools.

    Exit status: 0 holds, 1 violated, 2 wrong usage or a faulty model, 3 inconclusive.
    """


@poolcheck.command(cls=ScenarioCommand)
@click.argument("model")
@selection_options
@click.option("--outcomes", is_flag=True, help="List every way in which a run can end.")
@click.option("--rarity", is_flag=True, help="Say how rare each violation and situation is.")
@click.option("--no-reduce", is_flag=True, help="Visit every state, with no reductions.")
@limit_options
@click.option("--random", type=int, metavar="RUNS", help="Try random runs; never says holds.")
@click.option("--seed", type=int, default=0, metavar="N", help="The seed of --random.")
@full_option
@output_option("--save-trace", OutputKind.TRACE, "Save the traces that are found.")
@html_option
@junit_option
@json_option
def check(
    model: tuple[type[Model], str],
    options: dict[str, Any],
    no_reduce: bool,
    full: bool,
    save_trace: Path | None,
    html: Path | None,
    junit: Path | None,
    **settings: Any,
) -> Reply:
    """Decide a model's properties in one scenario.

    MODEL is a bundled name, FILE.py or FILE.py:Class. `check MODEL --help` lists its options.
    """
    shown: list[str] = []

    def show_now(found: PropertyResult) -> None:
        clear_progress_line()
        echo_safely(f"{format_early_violation(found, full=full)}\n")
        shown.append(found.name)

    is_json = sys.stdout is sys.stderr  # See `main.run`.
    with progress_line("states", "to expand") as progress:
        scenario = Scenario.of(*model, options)
        result = check_model(
            scenario,
            reduce=not no_reduce,
            nearest=bool(html),
            progress=progress,
            on_violation=None if is_json else show_now,
            **settings,
        )
    witnesses = bool(settings["properties"])
    write_outputs(result, save_trace, junit, html, witnesses=witnesses)
    text = format_result(result, witnesses=witnesses, shown=shown, full=full)
    return Reply(STATUS[result.verdict], text, result_json(result))


@poolcheck.command(cls=WritingCommand)
@click.argument("model", required=False)
@click.option("--show", metavar="NAME", help="Print this claim's witnesses and counterexamples.")
@click.option("--details", is_flag=True, help="Add each claim's figures and scenarios.")
@full_option
@html_option
@json_option
def claims(
    model: str | None, show: str | None, details: bool, full: bool, html: Path | None
) -> Reply:
    """Judge a blog post's claims about JDK 6's ThreadPoolExecutor, or about a variant of it.

    The exit status is 0 if every verdict is the expected one.
    """
    judgements = judge_claims(model, show=show, explained=bool(html))
    if html:
        write_page(claims_page(judgements), html)
    if show is None:  # Traces that were kept for the page are not printed.
        judgements = [replace(each, traces=[]) for each in judgements]
    status = HOLDS if all(it.answer is it.claim.expected for it in judgements) else VIOLATED
    if any(each.answer is Answer.UNKNOWN for each in judgements):
        status = INCONCLUSIVE
    named = shlex.quote(model) if model else ""
    text = format_claims(judgements, named, details=details or show is not None, full=full)
    return Reply(status, text, claims_json(judgements))
