"""The command that checks a real Python program."""

from pathlib import Path

import click

from poolcheck.cli.common import (
    STATUS,
    Reply,
    full_option,
    json_option,
)
from poolcheck.cli.output_options import WritingCommand, html_option, junit_option, output_option
from poolcheck.cli.outputs import write_outputs
from poolcheck.cli.progress import progress_line
from poolcheck.commands.arguments import checked_jobs, checked_timeout
from poolcheck.frontends.realpython.request import (
    DEFAULT_STALL,
    LEAST_PREEMPTIONS,
    Request,
    checked_skips,
    checked_stall,
)
from poolcheck.report.output_files import OutputKind
from poolcheck.report.result import format_result, result_json
from poolcheck.results.extent import Scope


@click.command(cls=WritingCommand)
@click.argument("script")
@click.argument("arguments", nargs=-1, metavar="[ARG]...")
@click.option(
    "--preemptions",
    type=click.IntRange(0),
    metavar="N",
    help=f"Cover every schedule with at most this many. Default: {LEAST_PREEMPTIONS}, and then "
    "more for as long as that is cheap.",
)
@click.option(
    "--stall",
    default=f"{DEFAULT_STALL:g}",
    metavar="SECONDS",
    help=f"For how long a thread can be held up, or `any`. Default: {DEFAULT_STALL:g}.",
)
@click.option("--skip", metavar="NAME", multiple=True, help="Leave this property out.")
@click.option("--jobs", type=int, metavar="N", help="Cores to use. Default: all, up to 16.")
@click.option("--package", multiple=True, hidden=True, expose_value=False)  # All are controlled.
@click.option("--timeout", type=float, metavar="SECONDS", help="Stop searching after this long.")
@click.option("--max-memory", metavar="SIZE", help="Such as 2G. Default: 80% of what is free.")
@full_option
@output_option("--save-trace", OutputKind.TRACE, "Save the trace that is found.")
@html_option
@junit_option
@json_option
def run(
    script: str,
    arguments: tuple[str, ...],
    preemptions: int | None,
    stall: str,
    skip: tuple[str, ...],
    jobs: int | None,
    timeout: float | None,
    max_memory: str | None,
    full: bool,
    save_trace: Path | None,
    html: Path | None,
    junit: Path | None,
) -> Reply:
    """Run an ordinary Python script under every schedule, up to a bound on preemptions.

    Put -- before any of the script's arguments that begin with a hyphen.
    """
    from poolcheck.engines.limits import Limits, parse_size
    from poolcheck.frontends.realpython.launch import command_for, run_program

    memory = Limits(parse_size(max_memory) if max_memory else None).max_memory
    request = Request(
        script,
        arguments,
        preemptions=preemptions,
        stall=checked_stall(stall),
        skipped=checked_skips(skip),
        jobs=checked_jobs(jobs),
        timeout=checked_timeout(timeout),
        max_memory=memory,
        nearest=bool(html),
    )
    with progress_line("executions", "preemptions covered") as progress:
        result = run_program(request, command_for(request), progress)
    write_outputs(result, save_trace, junit, html)
    exhaustive = result.scope is Scope.ALL_SCHEDULES
    coverage = "all" if exhaustive else "bounded" if result.stop is None else "incomplete"
    data = result_json(result) | {
        "executions": result.executions,
        "coverage": coverage,
        "exhaustive": exhaustive,
        "bound": result.bound,
        "covered_preemptions": result.covered,
        "uncontrolled": result.uncontrolled,
        "loops_cut": result.loops_cut,
        "guards": result.guards,
        "timeouts_needed": result.timeouts_needed,
    }
    return Reply(STATUS[result.verdict], format_result(result, full=full), data)
