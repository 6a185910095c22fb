"""A trace as text, in 100 columns."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import groupby, zip_longest
from pathlib import PurePath
from textwrap import TextWrapper, fill, shorten

from poolcheck.results.sharing import shareable
from poolcheck.results.trace import SourceLine, Trace, TraceStep

WIDTH = 100
_ACTION_WIDTH, _LOCKS_WIDTH, _SOURCE_WIDTH = 37, 9, 38
_BEFORE_SOURCE = _ACTION_WIDTH + _LOCKS_WIDTH + 11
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


def minimality(trace: Trace) -> str:
    """What is known of the trace's numbers of preemptions and steps."""
    if not trace.minimal:
        return "not proven to be the fewest"
    return "and no schedule has fewer preemptions" if trace.script else "the fewest possible"


def format_trace(trace: Trace, *, full: bool = False, same_as: str = "") -> str:
    """`full` shows folded steps too. `same_as` names a property whose trace had these steps."""
    trace = shareable(trace)  # Before wrapping, which could split a secret and leave it in.
    heading = f"{trace.property} is {'violated' if trace.violation else 'reached'}"
    stem = trace.loop_from - 1 if trace.loop_from else len(trace.steps)
    size = f"{plural(trace.preemptions, 'preemption')} and {plural(stem, 'step')}"
    size += " before the loop" if trace.loop_from else ""
    lines = [
        paragraph(f"{heading}: {trace.meaning}" if trace.meaning else f"{heading}.", "", "  "),
        "",
        *(paragraph(line, "  ", "    ") for line in trace.cause.splitlines()),
        "",
    ]
    if same_as:
        return "\n".join([*lines, f"  The steps are those of {same_as}, above."])
    folded = 0 if full else sum(step.folded for step in trace.steps)
    hint = f" {folded} are folded; --full shows them." if folded else ""
    lines += [paragraph(f"{size}, {minimality(trace)}.{hint}", "  "), ""]
    if trace.steps:
        holding = f"{'holding':{_LOCKS_WIDTH}}"
        lines.append(f"{'step':>5}  {'':{_ACTION_WIDTH}}  {holding} {'line':>4}  source")
    previous: TraceStep | None = None
    announce = True
    for is_folded, stretch in groupby(trace.steps, lambda step: step.folded and not full):
        if is_folded:
            steps = list(stretch)
            lines.append(_fold(steps))
            announce = previous is None or {it.thread for it in steps} != {previous.thread}
            previous = replace(steps[-1], file="", line=0, inside=None)
            continue
        for step in stretch:
            if step.number == trace.loop_from:
                lines.append(_banner("the loop begins"))
                announce = True
            lines += _header(step, previous, announce) + _rows(step, previous)
            previous, announce = step, False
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
        paragraph(f"In this run, {cause}. It ends like this:"),
        "",
    ]
    for step, previous in zip(shown, [None, *shown], strict=False):
        lines += _header(step, previous, not previous) + _rows(step, previous)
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


def _fold(steps: list[TraceStep]) -> str:
    functions: dict[str, dict[str, None]] = defaultdict(dict)
    for step in steps:
        functions[step.thread][(step.inside or step).function] = None
    places = "; ".join(
        f"{thread} in {', '.join(filter(None, names))}".removesuffix(" in ")
        for thread, names in functions.items()
    )
    lead = f"  ...  steps {steps[0].number} to {steps[-1].number}: "
    return lead + shorten(places, WIDTH - len(lead), placeholder=" ...")


def _header(step: TraceStep, previous: TraceStep | None, announce: bool) -> list[str]:
    """Says which thread runs and in which function, as far as that has changed."""
    lines = []
    if announce or previous is None or previous.thread != step.thread:
        preempts = f", preempting {previous.thread}," if step.preempts and previous else ""
        title = f"{step.thread}{preempts} {_place(step)}".rstrip(", ")
        lines, previous = [f"  == {title} ".ljust(WIDTH, "=")[:WIDTH]], None
    elif _place(step) != _place(previous):
        lines = [f"{'':{_BEFORE_SOURCE}}{_place(step)}"[-WIDTH:]]
    if step.inside:
        is_new_call = not (previous and previous.inside and _at(previous) == _at(step))
        if is_new_call:
            lines += _columns([], [], [], [str(step.line)], _wrap(step.source, _SOURCE_WIDTH))
        if is_new_call or _place(step.inside) != _place(previous and previous.inside):
            lines.append(f"{'':{_BEFORE_SOURCE}}> {_place(step.inside)}"[-WIDTH:])
    return lines


def _place(at: TraceStep | SourceLine | None) -> str:
    if at is None:
        return ""
    return f"in {at.function}" * bool(at.function) + f" ({PurePath(at.file).name})" * bool(at.file)


def _at(place: TraceStep | SourceLine) -> tuple[str, int]:
    return place.file, place.line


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
    at = step.inside or step
    is_same_thread = previous and previous.thread == step.thread
    repeated = previous and is_same_thread and _at(previous.inside or previous) == _at(at)
    source = _wrap(at.source, _SOURCE_WIDTH - 2 * bool(step.inside))
    return _columns(
        [str(step.number)],
        _wrap(action, _ACTION_WIDTH),
        [_short_lock(lock) for lock in step.locks],
        [str(at.line or "")],
        [] if repeated else ["> " * bool(step.inside) + line for line in source],
    )


def _short_lock(name: str) -> str:
    name = name.rpartition(".")[2].lstrip("_")
    return name if len(name) <= _LOCKS_WIDTH else f"{name[: _LOCKS_WIDTH - 2]}.."


def _columns(*columns: list[str]) -> list[str]:
    rows = (
        f"{number:>5}  {text:{_ACTION_WIDTH}}  {lock:{_LOCKS_WIDTH}} {line:>4}  {code}"
        for number, text, lock, line, code in zip_longest(*columns, fillvalue="")
    )
    return [row.replace("\0", " ").rstrip() for row in rows]
