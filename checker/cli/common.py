"""What the commands share: their reply, its statuses, and some options."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from poolcheck.errors import PoolcheckError, UsageError
from poolcheck.report.result import JSON_FORMAT
from poolcheck.results import Verdict

HOLDS, VIOLATED, ERROR, INCONCLUSIVE = range(4)
STATUS = {Verdict.HOLDS: HOLDS, Verdict.VIOLATED: VIOLATED, Verdict.INCONCLUSIVE: INCONCLUSIVE}


class Reply(NamedTuple):
    status: int
    text: str
    data: dict[str, Any]
    error: str = ""


Command = Callable[..., Reply]


def error_reply(message: str, text: str = "", **data: Any) -> Reply:
    return Reply(ERROR, text, {"format": JSON_FORMAT, "error": message, **data}, message)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _output_file(
    context: click.Context, parameter: click.Parameter, path: Path | None
) -> Path | None:
    """Refused before the search rather than after it."""
    if path and (path.suffix == ".py" or not path.parent.is_dir()):
        repair = "Give a file that is not Python source, in a folder that exists."
        raise UsageError(f"{path}: it cannot be saved there\n  {repair}")
    source = context.params.get("trace")
    if path and isinstance(source, Path) and os.path.realpath(path) == os.path.realpath(source):
        raise UsageError(f"{path}: that is the trace itself\n  Give another file to write.")
    if path and parameter.name in ("junit", "html") and path.is_file():
        path.unlink()  # Or an error would leave the last run's passes standing.
    return path


class ReportingCommand(click.Command):
    """Removes the last run's reports even if the model, or the rest of the line, is faulty."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except (PoolcheckError, click.UsageError):
            ctx.resilient_parsing = ctx.ignore_unknown_options = True
            click.Command.parse_args(self, ctx, args)
            raise


def output_option(flag: str, help: str) -> Callable[[Command], Command]:
    return click.option(
        flag, type=click.Path(dir_okay=False, path_type=Path), callback=_output_file, help=help
    )


json_option = click.option(
    "--json", is_flag=True, expose_value=False, help="Print one JSON object."
)
junit_option = output_option("--junit", "Also write the verdicts as JUnit XML.")
html_option = output_option("--html", "Also write a report to step through in a browser.")
selection_options = _together(
    click.option(
        "--property", "properties", metavar="NAME", multiple=True, help="Check only these."
    ),
    click.option("--skip", metavar="NAME", multiple=True, help="Leave this property out."),
)
java_options = _together(
    click.option(
        "--java-home",
        type=click.Path(path_type=Path),
        metavar="FOLDER",
        help="The JDK. Default: $JAVA_HOME, or that of javac on the PATH.",
    ),
    click.option(
        "--source",
        type=click.Path(path_type=Path),
        metavar="FILE.java",
        help="Your own executor class, in place of the JDK's.",
    ),
)
limit_options = _together(
    click.option("--jobs", type=int, metavar="N", help="Cores to use. Default: all, up to 16."),
    click.option("--max-memory", metavar="SIZE", help="Such as 2G. Default: 80% of what is free."),
    click.option("--timeout", type=float, metavar="SECONDS", help="Stop a search after this long."),
)
