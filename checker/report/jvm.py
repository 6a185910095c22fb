"""A comparison with the JVM, as text and as JSON."""

from dataclasses import asdict
from itertools import zip_longest
from pathlib import PurePath
from textwrap import wrap
from typing import Any

from poolcheck.frontends.java.findings import (
    Agreed,
    Conformance,
    Difference,
    LocatedAction,
    Reproduction,
)
from poolcheck.report.result import JSON_FORMAT, format_never_ran
from poolcheck.report.trace import paragraph, plural

_COLUMN_WIDTH = 38


def _side_by_side(steps: list[Agreed]) -> list[str]:
    lines = [f"{'step':>5}  {'thread':12}  {'model':{_COLUMN_WIDTH}}  class"] if steps else []
    previous = ""
    for number, (thread, model, java) in enumerate(steps, 1):
        theirs = java.action + (f" :{java.line}" if java.line else "")
        columns = (
            [str(number)],
            [thread] * (thread != previous),
            wrap(model.action, _COLUMN_WIDTH),
            wrap(theirs, _COLUMN_WIDTH),
        )
        for count, name, left, right in zip_longest(*columns, fillvalue=""):
            lines.append(f"{count:>5}  {name:12}  {left:{_COLUMN_WIDTH}}  {right}".rstrip())
        previous = thread
    return lines


def _place(side: str, place: LocatedAction | None) -> list[str]:
    if place is None:
        return []
    lines = [paragraph(place.action, f"  {side}:  ")]
    if place.line:
        lines.append(f"{'':10}in {place.function} ({PurePath(place.file).name}:{place.line})")
    return lines + ([paragraph(place.source, " " * 12)] if place.source else [])


def _difference(found: Difference) -> str:
    when = f"after step {len(found.before)}" if found.before else "at the start"
    who = f", for {found.thread}" if found.thread else ""
    lines = [*_side_by_side(found.before), ""] if found.before else []
    lines.append(paragraph(f"The first difference is {when}{who}: {found.what}."))
    return "\n".join([*lines, *_place("model", found.model), *_place("class", found.java)])


def _difference_json(found: Difference | None) -> dict[str, Any] | None:
    if found is None:
        return None
    return {
        "scenario": found.scenario,
        "thread": found.thread,
        "what": found.what,
        "model": found.model and found.model._asdict(),
        "java": found.java and found.java._asdict(),
        "before": _steps_json(found.before),
    }


def _steps_json(steps: list[Agreed]) -> list[dict[str, Any]]:
    return [
        {"thread": step.thread, "model": step.model._asdict(), "java": step.java._asdict()}
        for step in steps
    ]


def _left_out(ignored: list[str]) -> list[str]:
    return [f"Left out, as the model declares: {', '.join(ignored)}."] if ignored else []


def _verdict(found: Conformance) -> str:
    return "differs" if found.difference else "conforms" if found.is_complete else "inconclusive"


def format_conformance(found: Conformance) -> str:
    if found.difference:
        headline = f"Differs: {found.difference.scenario} and {found.subject}."
        return f"{_difference(found.difference)}\n\n{paragraph(headline)}"
    lines = [f"{'schedules':>11}{'steps':>11}{'branches':>11}  scenario"]
    for each in found.scenarios:
        steps, branches = (
            "?" if each.limit else "{}/{}".format(*it) for it in (each.steps, each.branches)
        )
        lines.append(paragraph(each.scenario, f"{each.schedules:>11,}{steps:>11}{branches:>11}  "))
    parts = ["\n".join(lines)]
    if found.never_ran:
        parts.append(format_never_ran(found.never_ran, "No schedule ran these lines of the model:"))
    notes = _left_out(found.ignored)
    if cut := sum(it.cut_short for it in found.scenarios):
        notes.append(f"Outcomes were not compared in {plural(cut, 'schedule')} that did not end.")
    if skipped := sum(it.skipped_reads for it in found.scenarios):
        notes.append(
            f"{plural(skipped, 'time')} the model read again, under a lock, what the class did not."
        )
    schedules = plural(sum(it.schedules for it in found.scenarios), "schedule")
    operations = plural(sum(it.operations for it in found.scenarios), "operation")
    limit = next((it.limit for it in found.scenarios if it.limit), "no schedule was found for some")
    extent = "They cover" if found.is_complete else f"As {limit}, they may not cover"
    summary = (
        f"{_verdict(found).capitalize()}: {found.model} and {found.subject} agree on {operations} "
        f"in {schedules}. {extent} every step and branch that these scenarios can reach."
    )
    return "\n\n".join([*parts, *map(paragraph, [*notes, summary])])


def conformance_json(found: Conformance) -> dict[str, Any]:
    return {
        "format": JSON_FORMAT,
        "verdict": _verdict(found),
        "model": found.model,
        "class": found.subject,
        "sites": found.sites,
        "ignored": found.ignored,
        "schedules": sum(it.schedules for it in found.scenarios),
        "scenarios": list(map(asdict, found.scenarios)),
        "never_ran": [it._asdict() for it in found.never_ran],
        "difference": _difference_json(found.difference),
    }


def format_reproduction(found: Reproduction) -> str:
    if found.difference:
        headline = f"Not reproduced: {found.subject} does not follow the trace of {found.property}."
        if len(found.difference.before) > found.length:
            headline = (
                f"Not reproduced: {found.subject} takes the {plural(found.length, 'step')} of the "
                f"trace of {found.property}, but then parts from the model."
            )
        return f"{_difference(found.difference)}\n\n{paragraph(headline)}"
    is_java = all(step.model == step.java for step in found.steps)
    lead = "Its tasks end as:" if is_java else "Left to finish, it ends in"
    ending = f" {lead} {found.outcome}." if found.outcome else ""
    headline = (
        f"Reproduced: {found.subject} took the same {plural(len(found.steps), 'step')} as the "
        f"trace of {found.property}, with the same results.{ending}"
    )
    notes = map(paragraph, [*_left_out(found.ignored), headline])
    table = [] if is_java else _side_by_side(found.steps)  # A Java trace has told them already.
    return "\n\n".join(["\n".join(table), *notes]).lstrip("\n")


def reproduction_json(found: Reproduction) -> dict[str, Any]:
    return {
        "reproduced": found.difference is None,
        "class": found.subject,
        "ignored": found.ignored,
        "outcome": found.outcome,
        "steps": _steps_json(found.steps),
        "difference": _difference_json(found.difference),
    }
