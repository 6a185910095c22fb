"""The command that runs a saved trace again: on the interpreter, and on the JVM."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from poolcheck import api
from poolcheck.cli.common import (
    HOLDS,
    INCONCLUSIVE,
    VIOLATED,
    Reply,
    ReportingCommand,
    error_reply,
    html_option,
    java_options,
    json_option,
)
from poolcheck.errors import PoolcheckError, UsageError
from poolcheck.report.page import traces_page, write_page
from poolcheck.report.result import JSON_FORMAT, trace_json
from poolcheck.trace.record import Trace, load_traces
from poolcheck.trace.replay import Diverged

if TYPE_CHECKING:
    from poolcheck.jvm.findings import Reproduction


@click.command(cls=ReportingCommand)
@click.argument("trace", type=click.Path(path_type=Path), is_eager=True)
@click.option("--model", metavar="MODEL", help="Replay on this model instead of the trace's own.")
@click.option("--jvm", is_flag=True, help="Also force its schedule on the real Java class.")
@java_options
@html_option
@json_option
def replay(
    trace: Path,
    model: str | None,
    jvm: bool,
    java_home: Path | None,
    source: Path | None,
    html: Path | None,
) -> Reply:
    """Run a trace that --save-trace saved, step by step, on the reference interpreter."""
    if (java_home or source) and not jvm:
        raise UsageError("--java-home and --source are about the JVM\n  Add --jvm.")
    saved = load_traces(trace)
    try:
        traces = [api.replay_one(each, model, trace.parent, nearest=bool(html)) for each in saved]
    except PoolcheckError as error:
        message = f"{trace}: it does not replay: {error}"
        if isinstance(error, Diverged):
            message += "\n  The model has changed since; run `poolcheck check` on it again."
        shown = "\n\n".join(f"As it was saved:\n\n{each}" for each in saved)
        return error_reply(message, shown, saved={it.property: trace_json(it) for it in saved})
    if html:
        write_page(traces_page(f"Replay of {trace.name}", traces), html)
    verdicts = {it.property: "violated" if it.violation else "reached" for it in traces}
    violated = any(each.violation for each in traces)
    data: dict[str, Any] = {
        "format": JSON_FORMAT,
        "verdict": "violated" if violated else "reached",
        "properties": {
            it.property: {"verdict": verdicts[it.property], **trace_json(it)} for it in traces
        },
    }
    status = VIOLATED if violated else HOLDS
    if not jvm:
        return Reply(status, "\n\n".join(map(str, traces)), data)
    from poolcheck.report.jvm import format_reproduction, reproduction_json

    found = [_on_the_jvm(each, model, trace.parent, java_home, source) for each in saved]
    for each in found:
        data["properties"][each.property]["jvm"] = reproduction_json(each)
    data["reproduced"] = all(each.difference is None for each in found)
    pairs = zip(traces, found, strict=True)
    text = "\n\n".join(f"{ours}\n\n{format_reproduction(theirs)}" for ours, theirs in pairs)
    return Reply(status if data["reproduced"] else INCONCLUSIVE, text, data)


def _on_the_jvm(
    saved: Trace, model: str | None, folder: Path, java_home: Path | None, source: Path | None
) -> "Reproduction":
    from poolcheck.jvm.conformance import reproduce, session_for
    from poolcheck.jvm.toolchain import Jdk

    jdk, compiled = Jdk(java_home), api.model_of(saved, model, folder)
    with session_for(compiled.scenario.model, compiled.scenario.name, jdk, source) as session:
        return reproduce(compiled, saved, session)
