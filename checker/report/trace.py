"""A trace as text, in 100 columns."""

import re
from collections import Counter
from itertools import zip_longest
from pathlib import PurePath
from textwrap import TextWrapper, fill

from poolcheck.results.sharing import shareable
from poolcheck.results.trace import Trace, TraceStep

WIDTH = 100
_ACTION_WIDTH, _LOCKS_WIDTH, _SOURCE_WIDTH = 37, 9, 38
_STEPS_OF_GROWTH = 20


def paragraph(text: str, first: str = "", rest: str | None = None) -> str:
    rest = " " * len(first) if rest is None else rest
    return fill(text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def command_lines(command: str, lead: str) -> str:
    """Wrap a shell command between options, with backslashes, so that it can still be pasted."""
    lines = [lead]
    for place, part in enumerate(command.split(" --")):
        part = f" --{part}" if place else part
        if place and len(lines[-1] + part) > WIDTH - 2:
            lines[-1] += " \\"
            lines.append("   ")
        lines[-1] += part
    return "\n".join(lines)


def format_trace(trace: Trace) -> str:
    trace = shareable(trace)  # Before wrapping, which could split a secret and leave it in.
    heading = f"{trace.property} is {'violated' if trace.violation else 'reached'}"
    proof = "the fewest possible" if trace.minimal else "not proven to be the fewest"
    proof = "and no schedule has fewer preemptions" if trace.script and trace.minimal else proof
    stem = trace.loop_from - 1 if trace.loop_from else len(trace.steps)
    size = f"{plural(trace.preemptions, 'preemption')} and {plural(stem, 'step')}"
    size += " before the loop" if trace.loop_from else ""
    lines = [
        paragraph(f"{heading}: {trace.meaning}" if trace.meaning else f"{heading}.", "", "  "),
        "",
        paragraph(trace.cause, "  "),
        "",
        f"  {size}, {proof}.",
        "",
    ]
    if trace.steps:
        holding = f"{'holding':{_LOCKS_WIDTH}}"
        lines.append(f"{'step':>5}  {'':{_ACTION_WIDTH}}  {holding} {'line':>4}  source")
    previous = None
    for step in trace.steps:
        if step.number == trace.loop_from:
            lines.append(_banner("the loop begins"))
            previous = previous if step.preempts else None
        lines += _header(step, previous) + _rows(step, previous)
        previous = step
    if trace.loop_from:
        lines.append(_banner(f"back to step {trace.loop_from}, for ever"))
    lines += (
        [
            "",
            paragraph(", ".join(it.replace(" ", "\0") for it in trace.values), "  Then: ").replace(
                "\0", " "
            ),
        ]
        if trace.values
        else [""]
    )
    width = max(map(len, trace.threads), default=0)
    lines += [paragraph(at, f"  {name:{width}}  ") for name, at in trace.threads.items()]
    return "\n".join([*lines, "", command_lines(trace.command, "  Replay: ")])


def format_growth(trace: Trace, cause: str) -> str:
    """The end of a run that went on until something outgrew its bound."""
    trace = shareable(trace)
    shown = trace.steps[-_STEPS_OF_GROWTH:]
    lines = [
        paragraph(f"In this run, {cause}. These are its last {plural(len(shown), 'step')}:"),
        "",
    ]
    for step, previous in zip(shown, [None, *shown], strict=False):
        lines += _header(step, previous) + _rows(step, previous)
    places = Counter(at for at in trace.threads.values() if at != "finished")
    lines += [
        "",
        *(paragraph(f"{plural(n, 'thread')}: {at}", "  ") for at, n in places.most_common()),
    ]
    if timeouts := sum(step.timed_out for step in trace.steps):
        advice = (
            f"The run has {plural(timeouts, 'timeout')}. If threads keep timing out and "
            "being replaced "
            "faster than they leave, pass --early-timeouts 2. After that many, a timeout ends only "
            "when no thread can move."
        )
        lines += ["", paragraph(advice)]
    return "\n".join(lines)


def _banner(text: str) -> str:
    return f"  >> {text} ".ljust(WIDTH, ">")


def _header(step: TraceStep, previous: TraceStep | None) -> list[str]:
    place = f"in {step.function}" * bool(step.function)
    place += f" ({PurePath(step.file).name})" if step.file else ""
    if previous is None or previous.thread != step.thread:
        preempts = f", preempting {previous.thread}," if step.preempts and previous else ""
        title = f"{step.thread}{preempts} {place}".rstrip(", ")
        return [f"  == {title} ".ljust(WIDTH, "=")[:WIDTH]]
    moved = (previous.file, previous.function) != (step.file, step.function)
    return [f"{'':{_ACTION_WIDTH + _LOCKS_WIDTH + 11}}{place}"[-WIDTH:]] if moved else []


class _CodeWrapper(TextWrapper):
    """Also breaks a line after an opening parenthesis, or before a very long attribute name."""

    wordsep_simple_re = re.compile(r"(\s+|(?<=\()(?!\))|(?=\.\w{24}))")


def _wrap(text: str, width: int) -> list[str]:
    return _CodeWrapper(width, subsequent_indent="  ", break_on_hyphens=False).wrap(text)


def _rows(step: TraceStep, previous: TraceStep | None) -> list[str]:
    """The lines of one step. NUL stands in for a space at which a line must not be wrapped."""
    first, separator, rest = step.action.partition("; ")
    stale = f" [stale\0after\0step\0{step.stale_at}]" if step.stale_at else ""
    action = first + stale + separator + rest
    repeated = previous and (previous.thread, previous.file, previous.line) == (
        step.thread,
        step.file,
        step.line,
    )
    columns = (
        [str(step.number)],
        _wrap(action, _ACTION_WIDTH),
        [lock.rpartition(".")[2].lstrip("_")[:_LOCKS_WIDTH] for lock in step.locks],
        [str(step.line or "")],
        [] if repeated else _wrap(step.source, _SOURCE_WIDTH),
    )
    rows = (
        f"{number:>5}  {text:{_ACTION_WIDTH}}  {lock:{_LOCKS_WIDTH}} {line:>4}  {code}"
        for number, text, lock, line, code in zip_longest(*columns, fillvalue="")
    )
    return [row.replace("\0", " ").rstrip() for row in rows]
