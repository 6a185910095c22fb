"""A trace as plain data, and its file format."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from poolcheck.errors import UsageError

FORMAT = 2
"""Format 1 lacks the state, the released locks and the loop, which all have defaults."""

_UNSAVED = ("nearest", "format")

Turn: TypeAlias = tuple[str, list[int | str]]
"""A thread's name, and the free choices that it makes in one step."""


@dataclass
class TraceStep:
    number: int
    thread: str
    action: str
    file: str
    line: int
    function: str
    source: str
    locks: list[str] = field(default_factory=list)
    preempts: bool = False
    """The thread before could have gone on."""
    stale_at: int | None = None
    """The step at which another thread overwrote what this one read, and still relied on."""
    released: list[str] = field(default_factory=list)
    """Those of `locks` that the thread no longer holds afterwards."""
    changes: dict[str, str | None] = field(default_factory=dict)
    """The new values in the state, by name; None for what no longer exists."""


@dataclass
class Trace:
    property: str
    meaning: str
    violation: bool
    """False if it shows that a `sometimes` property can be reached."""
    cause: str
    steps: list[TraceStep]
    values: list[str]
    threads: dict[str, str]
    preemptions: int
    minimal: bool
    schedule: list[Turn]
    """Every step, including those that only serve the checker and are not shown."""
    model: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    selected: list[str] = field(default_factory=list)
    """The properties of the search, since watching a call adds steps to it."""
    command: str = ""
    start: dict[str, str] = field(default_factory=dict)
    """The state before the first step, by name."""
    loop_from: int | None = None
    """The steps from this one to the last repeat for ever."""
    loop_turn: int | None = None
    """Where in the schedule that loop begins."""
    script: dict[str, Any] | None = None
    """For a real program: its arguments, its packages, and where its threads can switch."""
    format: int = field(default=FORMAT, compare=False)
    """That of the file that it came from."""
    nearest: "Trace | None" = None
    """The most similar run that does not show the same, if it was asked for and there is one."""

    def __str__(self) -> str:
        from poolcheck.report.trace import format_trace

        return format_trace(self)


def save_traces(traces: list[Trace], path: Path) -> None:
    saved = [
        {key: it for key, it in asdict(each).items() if key not in _UNSAVED} for each in traces
    ]
    content = {"format": FORMAT, "kind": "poolcheck-trace", "traces": saved}
    try:
        path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    except OSError as error:
        raise UsageError(
            f"{path}: cannot write it: {error.strerror}\n  Choose another path."
        ) from None


def load_traces(path: Path) -> list[Trace]:
    repair = "Save it again with `poolcheck check MODEL --save-trace FILE`."
    try:
        content = json.loads(path.read_bytes())
        version = content["format"] if content["kind"] == "poolcheck-trace" else None
        if isinstance(version, int) and version > FORMAT:
            raise UsageError(
                f"{path}: trace format {version} is newer than this poolcheck\n  Upgrade."
            )
        if version not in range(1, FORMAT + 1) or not content["traces"]:
            raise ValueError("it holds no trace")
        return [_trace(each, content["format"]) for each in content["traces"]]
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}\n  Check the path.") from None
    except KeyError as error:
        raise UsageError(f"{path}: not a saved trace: it lacks {error}\n  {repair}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{path}: not a saved trace, or damaged: {error}\n  {repair}") from None


def _trace(content: dict[str, Any], version: int) -> Trace:
    trace = Trace(**content, nearest=None, format=version)
    trace.steps = [TraceStep(**step) for step in content["steps"]]
    trace.schedule = [(thread, list(choices)) for thread, choices in content["schedule"]]
    texts = [trace.property, trace.meaning, trace.cause, trace.model, trace.command]
    texts += [*trace.selected, *trace.values, *dict(trace.threads).values()]
    texts += [*dict(trace.start).values(), *(thread for thread, _ in trace.schedule)]
    for step in trace.steps:
        texts += [step.thread, step.action, step.file, step.function, step.source, *step.locks]
        texts += [*step.released, *(it for it in dict(step.changes).values() if it is not None)]
    numbers = [trace.preemptions, *(it for step in trace.steps for it in (step.number, step.line))]
    numbers += [it for it in (trace.loop_from, trace.loop_turn) if it is not None]
    mappings = [trace.options, trace.threads, trace.start, *(it.changes for it in trace.steps)]
    lists = [it for step in trace.steps for it in (step.locks, step.released)]
    for expected, values in ((str, texts), (int, numbers), (dict, mappings), (list, lists)):
        if not all(isinstance(value, expected) for value in values):
            raise ValueError("a value in it has the wrong type")
    if trace.script is not None and not _script_fits(trace):
        raise ValueError("what it says of its script is incomplete")
    if not _loop_fits(trace):
        raise ValueError("its loop is not within its steps")
    return trace


def _loop_fits(trace: Trace) -> bool:
    step, turn = trace.loop_from, trace.loop_turn
    if turn is None:
        return step is None
    # A loop has no first step if it is made of steps that are not shown.
    return 0 <= turn < len(trace.schedule) and (step is None or 1 <= step <= len(trace.steps))


def _script_fits(trace: Trace) -> bool:
    script = dict(trace.script or {})
    lists = [script["arguments"], script["packages"], *dict(script["knowledge"]).values()]
    texts = all(isinstance(it, list) and all(isinstance(text, str) for text in it) for it in lists)
    return texts and all(len(it) == 1 and isinstance(it[0], int) for _, it in trace.schedule)
