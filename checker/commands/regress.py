"""Compares models' verdicts with those that they declare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from poolcheck.commands.batch.work import Done, Runner, Work
from poolcheck.frontends.python.discovery import discover_models
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.language.model import Model, expect
from poolcheck.results.verdicts import Verdict


class Cell(StrEnum):
    HOLDS = "holds"
    KNOWN = "violated as expected"
    BROKEN = "newly violated"
    MENDED = "no longer violated"
    UNKNOWN = "inconclusive"


@dataclass
class Row:
    work: Work
    label: str
    """The row's heading: the model's name, and the options that are not at their default."""
    violates: tuple[str, ...]
    done: Done = Done()  # noqa: RUF009

    @property
    def cells(self) -> dict[str, Cell]:
        names = (*self.work.properties, *self.done.properties)
        return {name: self._cell(name) for name in names if name not in self.done.left_out}

    def _cell(self, name: str) -> Cell:
        verdict, expected = self.done.verdict(name), name in self.violates
        if verdict is Verdict.INCONCLUSIVE:
            return Cell.UNKNOWN
        if verdict is Verdict.VIOLATED:
            return Cell.KNOWN if expected else Cell.BROKEN
        return Cell.MENDED if expected else Cell.HOLDS


def regress(targets: Sequence[str], run: Runner, *, explained: bool = False) -> list[Row]:
    """Check every declared scenario, then check again those that need a trace.

    Only new violations get a trace. With `explained`, expected ones do too, and each trace comes
    with the most similar run that passes.
    """
    rows = [row for model, name in discover_models(targets) for row in expected_rows(model, name)]
    for row, done in zip(rows, run([row.work for row in rows]), strict=True):
        row.done = done
    wanted = {Cell.BROKEN, Cell.KNOWN} if explained else {Cell.BROKEN}
    traced = [row for row in rows if wanted & set(row.cells.values())]
    # A search for the violated properties alone can stop as soon as it has found them.
    again = [
        replace(row.work, properties=tuple(row.done.violated), traces=True, nearest=explained)
        for row in traced
    ]
    for row, done in zip(traced, run(again), strict=True):
        for name in row.done.violated:
            if found := done.properties.get(name):
                row.done.properties[name].trace = found.trace
    return rows


def expected_rows(model: type[Model], name: str) -> Iterator[Row]:
    """A row for each of the model's `expect` declarations.

    A model that has none is expected to hold in its default scenario.
    """
    for each in model.expected or (expect(),):
        scenario = Scenario.of(model, name, each.options)
        selected = select_properties(model, ())
        selected += select_properties(model, each.violates) if each.violates else []
        work = Work(
            name, scenario.plain(), tuple({it.name: None for it in selected}), named=each.violates
        )
        yield Row(work, scenario.label, each.violates)
