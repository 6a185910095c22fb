"""What the commands share: the Reply that each returns, the exit statuses and common options."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from poolcheck.report.result import JSON_FORMAT
from poolcheck.results.sharing import shareable
from poolcheck.results.verdicts import Verdict

HOLDS, VIOLATED, ERROR, INCONCLUSIVE = range(4)
STATUS = {Verdict.HOLDS: HOLDS, Verdict.VIOLATED: VIOLATED, Verdict.INCONCLUSIVE: INCONCLUSIVE}


class Reply(NamedTuple):
    """A command's exit status, its output as text and as JSON data, and any error message."""

    status: int
    text: str
    data: dict[str, Any]
    error: str = ""


Command = Callable[..., Reply]


def error_reply(message: str, text: str = "", **data: Any) -> Reply:
    return Reply(ERROR, text, {"format": JSON_FORMAT, "error": message, **data}, message)


def _option_group(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


json_option = click.option(
    "--json", is_flag=True, expose_value=False, help="Print one JSON object."
)
full_option = click.option(
    "--full", is_flag=True, help="Show every step of a trace, with none folded."
)
selection_options = _option_group(
    click.option(
        "--property", "properties", metavar="NAME", multiple=True, help="Check only these."
    ),
    click.option("--skip", metavar="NAME", multiple=True, help="Leave this property out."),
)
java_options = _option_group(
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
    click.option("--classpath", metavar="PATH", help="The jars and class folders that it needs."),
)
limit_options = _option_group(
    click.option("--jobs", type=int, metavar="N", help="Cores to use. Default: all, up to 16."),
    click.option("--max-memory", metavar="SIZE", help="Such as 2G. Default: 80% of what is free."),
    click.option("--timeout", type=float, metavar="SECONDS", help="Stop a search after this long."),
)


def echo_safely(text: str) -> None:
    """Print it with no secrets, and with escapes for what the terminal cannot show."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    click.echo(shareable(text).encode(encoding, "backslashreplace"))
