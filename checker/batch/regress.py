"""Compares models' verdicts with those that they declare."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from poolcheck.batch.work import Done, Runner, Work
from poolcheck.catalog import find_model, models_in, registered
from poolcheck.errors import UsageError
from poolcheck.language.model import Model, expect
from poolcheck.loading import load_file
from poolcheck.results import Verdict
from poolcheck.scenario import Scenario
from poolcheck.selection import select_properties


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
    """The model, and the options that the expectation gives."""
    violates: tuple[str, ...]
    done: Done = Done()  # noqa: RUF009

    @property
    def cells(self) -> dict[str, Cell]:
        return {name: self._cell(name) for name in (*self.work.properties, *self.done.properties)}

    def _cell(self, name: str) -> Cell:
        verdict, expected = self.done.verdict(name), name in self.violates
        if verdict is Verdict.INCONCLUSIVE:
            return Cell.UNKNOWN
        if verdict is Verdict.VIOLATED:
            return Cell.KNOWN if expected else Cell.BROKEN
        return Cell.MENDED if expected else Cell.HOLDS


def regress(targets: Sequence[str], run: Runner) -> list[Row]:
    rows = [row for model, name in _models(targets) for row in expected_rows(model, name)]
    for row, done in zip(rows, run([row.work for row in rows]), strict=True):
        row.done = done
    broken = [row for row in rows if Cell.BROKEN in row.cells.values()]
    for row, done in zip(
        broken, run([replace(it.work, traces=True) for it in broken]), strict=True
    ):
        if done.violated == row.done.violated:
            row.done = done
    return rows


def expected_rows(model: type[Model], name: str) -> Iterator[Row]:
    """A model that declares nothing is expected to hold in its default scenario."""
    for each in model.expected or (expect(),):
        scenario = Scenario.of(model, name, each.options)
        selected = select_properties(model, ())
        selected += select_properties(model, each.violates) if each.violates else []
        work = Work(name, scenario.plain(), tuple({it.name: None for it in selected}))
        yield Row(work, f"{name} {scenario.arguments(changed_only=True)}".strip(), each.violates)


def _models(targets: Sequence[str]) -> Iterator[tuple[type[Model], str]]:
    for target in targets or sorted(registered("models")):
        path = Path(target)
        if target in registered("models") or not path.exists():
            yield find_model(target)
            continue
        found = 0
        for file in _files(path) if path.is_dir() else [path]:
            models = models_in(load_file(file))
            found += len(models)
            yield from ((model, f"{file}:{name}") for name, model in models.items())
        if not found:
            raise UsageError(
                f"{target}: there is no model in it\n  Name a file or folder of models."
            )


def _files(folder: Path) -> Iterator[Path]:
    """Those that may define a model. Finding out means running them, so tests are left alone."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "test_")) or path.name in ("conftest.py", "setup.py"):
            continue
        if path.is_dir() and not path.is_symlink() and not (path / "pyvenv.cfg").exists():
            yield from _files(path)
        elif path.suffix == ".py" and _has_subclass(path):
            yield path


def _has_subclass(file: Path) -> bool:
    with suppress(SyntaxError, ValueError, OSError):  # Loading it says what is wrong.
        nodes = ast.walk(ast.parse(file.read_bytes()))
        return any(isinstance(node, ast.ClassDef) and node.bases for node in nodes)
    return True
