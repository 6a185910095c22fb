"""The content of an HTML report, as plain data for the page's JavaScript to render."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from poolcheck.report.page.sources import Sources
from poolcheck.report.trace import minimality, plural
from poolcheck.results.sharing import shareable
from poolcheck.results.trace import Trace

Tone: TypeAlias = Literal["good", "known", "bad", "unsure", "plain"]


@dataclass
class Entry:
    """A cell of the overview."""

    text: str = ""
    tone: Tone = "plain"
    mark: str = ""
    """A symbol that is shown in place of the text when the overview is a matrix."""
    traces: list[int] = field(default_factory=list)


@dataclass
class Page:
    title: str
    tone: Tone = "plain"
    notes: list[str] = field(default_factory=list)
    leads: list[str] = field(default_factory=list)
    """The main findings, which come first."""
    listings: dict[str, list[str]] = field(default_factory=dict)
    """By heading, lines to show below the table."""
    columns: list[str] = field(default_factory=list)
    rows: list[list[Entry]] = field(default_factory=list)
    legend: list[Entry] = field(default_factory=list)
    """Explains the symbols of a matrix. If it is empty, the overview is an ordinary table."""
    opening: int | None = None
    """The index of the trace to show when the page opens; None to show the overview."""
    _traces: list[tuple[Trace, str, list[str]]] = field(default_factory=list)

    def add(self, trace: Trace, scenario: str, remarks: list[str], *, opens: bool) -> int:
        """Add a trace and return its index. The page opens on the first one added with `opens`."""
        if opens and self.opening is None:
            self.opening = len(self._traces)
        self._traces.append((trace, scenario, remarks))
        return len(self._traces) - 1

    def data(self) -> dict[str, Any]:
        sources = Sources(
            step
            for trace, _, _ in self._traces
            for run in filter(None, (trace, trace.nearest))
            for step in run.steps
        )
        data = {
            "title": self.title,
            "tone": self.tone,
            "notes": self.notes,
            "leads": self.leads,
            "listings": list(self.listings.items()),
            "columns": self.columns,
            "rows": [[asdict(entry) for entry in row] for row in self.rows],
            "legend": [asdict(entry) for entry in self.legend],
            "opening": self.opening,
            "traces": [_trace_data(*each, sources) for each in self._traces],
            "sources": sources.listings,
        }
        return shareable(data)


def _trace_data(
    trace: Trace, scenario: str, remarks: list[str], sources: Sources
) -> dict[str, Any]:
    return {
        "property": trace.property,
        "violation": trace.violation,
        "meaning": trace.meaning,
        "cause": trace.cause,
        "minimality": minimality(trace),
        "scenario": scenario,
        "remarks": remarks,
        "command": trace.command,
        "run": _run_data(trace, sources),
        "nearest": trace.nearest and _run_data(trace.nearest, sources),
    }


def _run_data(trace: Trace, sources: Sources) -> dict[str, Any]:
    endless = trace.loop_from is not None or trace.loop_turn is not None
    stem = trace.loop_from - 1 if trace.loop_from else len(trace.steps)
    size = f"{plural(trace.preemptions, 'preemption')} and {plural(stem, 'step')}"
    return {
        "size": f"{size} before the loop" if endless else size,
        # Dicts are sent as lists of pairs, because a JavaScript object reorders numeric keys and
        # treats `__proto__` specially.
        "start": list(trace.start.items()),
        "steps": [
            asdict(step) | {"file": sources.number(step), "changes": list(step.changes.items())}
            for step in trace.steps
        ],
        "loop_from": stem + 1 if endless else None,
        "values": trace.values,
        "threads": list(trace.threads.items()),
    }
