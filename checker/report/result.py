"""A check's result as text and as JSON."""

from collections.abc import Collection
from dataclasses import asdict
from itertools import groupby
from pathlib import PurePath
from typing import Any

from poolcheck.report.extent import format_effort, format_extent, format_timeouts, format_verdict
from poolcheck.report.rarity import SCHEDULER, format_rarity, rarity_json
from poolcheck.report.trace import command_lines, format_growth, format_trace, paragraph, plural
from poolcheck.results.extent import Stop, TimeAssumptions
from poolcheck.results.sharing import shareable
from poolcheck.results.trace import Trace
from poolcheck.results.verdicts import PropertyResult, Result, UnusedCode, Verdict

JSON_FORMAT = 1


def format_early_violation(found: PropertyResult, *, full: bool) -> str:
    assert found.trace
    return f"{format_trace(found.trace, full=full)}\n\nThe search for other violations goes on."


def format_result(
    result: Result, *, witnesses: bool = False, shown: Collection[str] = (), full: bool = False
) -> str:
    """The result as text. Verdicts come last, so that they stay on screen after long traces.

    `shown` names the properties whose traces have been printed already.
    """
    result = shareable(result)
    traces = [it.trace for it in result.properties.values() if it.trace and it.name not in shown]
    parts = format_traces([it for it in traces if it.violation or witnesses], full=full)
    if result.growth:
        parts.append(format_growth(result.growth, str(result.stop)))
    if result.outcomes is not None:
        listed = [f"  {outcome}" for outcome in result.outcomes]
        parts.append("\n".join([f"{plural(len(listed), 'outcome')}:", *listed]))
    if result.never_ran and result.verdict is Verdict.HOLDS:
        parts.append(
            format_never_ran(
                result.never_ran, "Never ran in this scenario, and so was not checked:"
            )
        )
    if rarities := _rarities(result):
        parts.append(rarities)
    width = max(map(len, result.properties))
    parts += map(paragraph, [*result.notes, *format_timeouts(result)])
    lines = (_property_line(result, each, width) for each in result.properties.values())
    parts.append("\n".join(lines))
    left_out = [f"{name}, as {why}" for name, why in result.left_out.items()]
    parts += [paragraph(f"Left out: {'; '.join(left_out)}.")] if left_out else []
    return "\n\n".join([*parts, _summary(result)])


def format_traces(traces: list[Trace], *, full: bool) -> list[str]:
    """A run that violates several properties is listed once."""
    parts = []
    for place, trace in enumerate(traces):
        same = (it.property for it in traces[:place] if _is_same_run(it, trace) and not full)
        parts.append(format_trace(trace, full=full, same_as=next(same, "")))
    return parts


def _is_same_run(one: Trace, other: Trace) -> bool:
    first, second = ([(it.thread, it.action) for it in each.steps] for each in (one, other))
    return bool(first) and first == second and one.loop_from == other.loop_from


def _rarities(result: Result) -> str:
    measured = {name: it.rarity for name, it in result.properties.items() if it.rarity}
    lines = [paragraph(format_rarity(it), f"  {name}: ", "    ") for name, it in measured.items()]
    lines = ["How rare:", *lines, paragraph(SCHEDULER, "  ")] if lines else []
    if result.unmeasured and not _is_in_summary(result.unmeasured, result.stop):
        lines.append(
            paragraph(f"Not every rarity or trace was worked out, as {result.unmeasured}.")
        )
    return "\n".join(lines)


def _is_in_summary(unmeasured: Stop, stop: Stop | None) -> bool:
    """Whether the summary already gives this reason for stopping, so it need not be repeated."""
    return stop is not None and stop != unmeasured and stop == unmeasured.during(stop.phase)


def _property_line(result: Result, each: PropertyResult, width: int) -> str:
    verdict = format_verdict(result, each)
    verdict = verdict.upper() if each.verdict is Verdict.VIOLATED else verdict
    return f"  {each.name:{width}}  {verdict}" + (f" ({each.note})" if each.note else "")


def _summary(result: Result) -> str:
    headline = command_lines(result.scenario, f"{format_verdict(result).capitalize()}: ")
    return f"{headline}\n{paragraph(f'{format_extent(result)}: {format_effort(result)}.')}"


def format_never_ran(unused: list[UnusedCode], heading: str) -> str:
    lines = [heading]
    for file, group in groupby(unused, key=lambda each: each.file):
        listed = [
            each.function if each.whole else f"{each.function}:{','.join(map(str, each.lines))}"
            for each in group
        ]
        lines.append(paragraph("  ".join(listed), f"  {PurePath(file).name}: ", "    "))
    return "\n".join(lines)


def trace_json(trace: Trace) -> dict[str, Any]:
    return {
        "preemptions": trace.preemptions,
        "minimal": trace.minimal,
        "cause": trace.cause,
        "trace": [asdict(step) for step in trace.steps],
        "loop_from": trace.loop_from,
        "values": trace.values,
        "threads": trace.threads,
    }


def result_json(result: Result) -> dict[str, Any]:
    properties: dict[str, dict[str, Any]] = {}
    for name, each in result.properties.items():
        properties[name] = {"verdict": each.verdict} | ({"note": each.note} if each.note else {})
        properties[name] |= trace_json(each.trace) if each.trace else {}
        properties[name] |= rarity_json(each.rarity) if each.rarity else {}
    content = {
        "format": JSON_FORMAT,
        "verdict": result.verdict,
        "model": result.model,
        "options": result.options,
        "scope": result.scope,
        "complete": result.stop is None,
        "limit": result.limit,
        "unmeasured": result.unmeasured and str(result.unmeasured),
        "states": result.states,
        "transitions": result.transitions,
        "seconds": {
            "compile": round(result.compile_seconds, 4),
            "search": round(result.search_seconds, 4),
        },
        "properties": properties,
        "never_ran": [each._asdict() for each in result.never_ran],
    }
    if result.timing != TimeAssumptions():
        content |= {"timing": asdict(result.timing), "guards": result.guards}
    content |= {"notes": result.notes} if result.notes else {}
    content |= {"growth": trace_json(result.growth)} if result.growth else {}
    content |= {"left_out": result.left_out} if result.unlimited else {}
    return content if result.outcomes is None else content | {"outcomes": result.outcomes}
