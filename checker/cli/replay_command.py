"""The command that runs a saved trace again: on the interpreter, on the JVM, or as a Java file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from poolcheck.cli.common import (
    HOLDS,
    INCONCLUSIVE,
    VIOLATED,
    Reply,
    error_reply,
    full_option,
    java_options,
    json_option,
)
from poolcheck.cli.output_options import WritingCommand, html_option, output_option
from poolcheck.commands.replay import model_of, replay_one
from poolcheck.engines.tracing.replay import Diverged
from poolcheck.errors import PoolcheckError, UsageError
from poolcheck.frontends.python.catalog import registered
from poolcheck.frontends.python.scenario import unknown
from poolcheck.report.output_files import OutputKind, discard_output, write_output
from poolcheck.report.page import traces_page, write_page
from poolcheck.report.result import JSON_FORMAT, format_traces, trace_json
from poolcheck.results.trace import Trace
from poolcheck.results.trace_file import load_traces

if TYPE_CHECKING:
    from poolcheck.frontends.java.findings import Reproduction


@click.command(cls=WritingCommand)
@click.argument("trace", type=click.Path(path_type=Path))
@click.option("--model", metavar="MODEL", help="Replay on this model instead of the trace's own.")
@click.option("--property", "only", metavar="NAME", help="Take only this property's trace.")
@click.option("--jvm", is_flag=True, help="Also force its schedule on the real Java class.")
@output_option(
    "--export-java",
    OutputKind.JAVA,
    "Also write one Java file that reproduces it through public hooks.",
)
@java_options
@full_option
@html_option
@json_option
def replay(
    trace: Path,
    model: str | None,
    only: str | None,
    jvm: bool,
    export_java: Path | None,
    java_home: Path | None,
    source: Path | None,
    classpath: str | None,
    full: bool,
    html: Path | None,
) -> Reply:
    """Run a trace that --save-trace saved, step by step, on the reference interpreter."""
    if export_java and export_java.suffix != ".java":
        raise UsageError(f"{export_java}: java would not run it\n  Give a name that ends in .java.")
    if export_java and source:
        raise UsageError("--export-java is about the JDK's own class\n  Leave out --source.")
    saved = _select_traces(load_traces(trace), only)
    is_java = all("classpath" in each.options for each in saved)
    if (java_home or source or classpath) and not (jvm or export_java or is_java):
        raise UsageError("--java-home and --source are about the JVM\n  Add --jvm.")
    if (jvm or export_java) and any(each.script for each in saved):
        raise UsageError(f"{trace}: it is the trace of a Python script\n  Replay it without Java.")
    for of_java in (it for it in saved if "classpath" in it.options and not it.script):
        if export_java or source:
            raise UsageError(f"{trace}: it is the trace of Java code already\n  Give --jvm alone.")
        places = {"classpath": classpath, "java-home": java_home}
        of_java.options |= {flag: str(given) for flag, given in places.items() if given}
    try:
        traces = [replay_one(each, model, trace.parent, nearest=bool(html)) for each in saved]
    except PoolcheckError as error:
        message = f"{trace}: it does not replay: {error}"
        if isinstance(error, Diverged):
            message += "\n  The model has changed since; run `poolcheck check` on it again."
        if html and not isinstance(error, UsageError):
            discard_output(html, OutputKind.HTML)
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
            each.property: {"verdict": verdicts[each.property], **trace_json(each)}
            for each in traces
        },
    }
    status = VIOLATED if violated else HOLDS
    parts = format_traces(traces, full=full)
    if jvm:
        from poolcheck.report.jvm import format_reproduction, reproduction_json

        found = [
            _reproduce_on_jvm(
                replace(old, schedule=new.schedule),
                model,
                trace.parent,
                java_home,
                source,
                classpath,
            )
            for old, new in zip(saved, traces, strict=True)
        ]
        for place, each in enumerate(found):
            data["properties"][each.property]["jvm"] = reproduction_json(each)
            parts[place] += f"\n\n{format_reproduction(each)}"
        data["reproduced"] = all(each.difference is None for each in found)
        status = status if data["reproduced"] else INCONCLUSIVE
    if export_java:
        from poolcheck.frontends.java.export import export_first
        from poolcheck.frontends.jvm.toolchain import Jdk
        from poolcheck.report.java_export import export_json, format_export

        translate = partial(model_of, model=None, folder=Path())
        export = export_first(traces, translate, Jdk(java_home), export_java)
        if export.reproducer:
            write_output(export_java, OutputKind.JAVA, export.reproducer.source)
        data["export"] = export_json(export)
        parts.append(format_export(export))
        status = status if export.reproducer else INCONCLUSIVE
    return Reply(status, "\n\n".join(parts), data)


def _select_traces(saved: list[Trace], only: str | None) -> list[Trace]:
    if only is None:
        return saved
    if chosen := [it for it in saved if it.property == only.replace("_", "-")]:
        return chosen
    raise unknown("trace", only, [it.property for it in saved])


def _reproduce_on_jvm(
    saved: Trace,
    model: str | None,
    folder: Path,
    java_home: Path | None,
    source: Path | None,
    classpath: str | None,
) -> "Reproduction":
    from poolcheck.frontends.java.conformance import reproduce, session_for
    from poolcheck.frontends.jvm.toolchain import Jdk

    translation = model_of(saved, model, folder)
    if translation.source.model._guest:
        reenact: Any = registered("languages")["java-replay"]()
        found: Reproduction = reenact(saved, partial(model_of, saved, model, folder))
        return found
    jdk = Jdk(java_home)
    with session_for(
        translation.scenario.model, translation.scenario.name, jdk, source, classpath
    ) as session:
        return reproduce(translation, saved, session)
