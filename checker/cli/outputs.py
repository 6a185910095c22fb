"""Writes a result to the files that were asked for."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

import click

from poolcheck.frontends.python.catalog import registered, split_target
from poolcheck.report.junit import cases_of, write_junit
from poolcheck.report.output_files import OutputKind, write_output
from poolcheck.report.page import check_page, write_page
from poolcheck.results.trace_file import encode_traces
from poolcheck.results.verdicts import Result


def write_outputs(
    result: Result,
    trace: Path | None,
    junit: Path | None,
    html: Path | None,
    *,
    witnesses: bool = False,
) -> None:
    if trace:
        _save(result, trace)
    if junit:
        write_junit(cases_of(result), junit)
    if html:
        write_page(check_page(result, witnesses=witnesses), html)


def _save(result: Result, path: Path) -> None:
    traces = [each.trace for each in result.properties.values() if each.trace]
    if not traces:
        click.echo(f"No trace was found, so {path} was not written.", err=True)
        return
    model = result.model
    if model not in registered("models") and os.path.exists(split_target(model)[0]):
        model = _path_for_trace(Path(os.path.realpath(path.parent)), Path(os.path.realpath(model)))
    content = encode_traces([replace(trace, model=model) for trace in traces])
    write_output(path, OutputKind.TRACE, content)
    for trace in traces:
        trace.command = f"poolcheck replay {shlex.quote(str(path))}"


def _path_for_trace(folder: Path, model: Path) -> str:
    """The model's path relative to the trace's folder, so that the two can be moved together."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if model.is_relative_to(home) and not folder.is_relative_to(home):
        # A relative path would contain the user's name. The absolute one is saved as $HOME/...
        return str(model)
    return os.path.relpath(model, folder)
