"""One check as a message, which any process on any machine can carry out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from poolcheck.batch.reuse import Translations
from poolcheck.catalog import find_model
from poolcheck.errors import PoolcheckError
from poolcheck.frontend.mutation import Mutation
from poolcheck.language.model import Model
from poolcheck.results import PropertyResult, Result, Verdict
from poolcheck.scenario import Scenario
from poolcheck.selection import select_properties


@dataclass(frozen=True)
class Work:
    model: str
    options: dict[str, Any]
    properties: tuple[str, ...] = ()
    traces: bool = False
    nearest: bool = False
    mutation: Mutation | None = None
    sweep: str = ""
    """Work of one sweep shares the model as first loaded, and its translations."""


@dataclass(frozen=True)
class Done:
    """With neither a result nor an error, the work was lost."""

    result: Result | None = None
    error: str = ""
    lost: str = ""

    @property
    def limit(self) -> str | None:
        return self.lost or None if self.result is None else self.result.limit

    @property
    def properties(self) -> dict[str, PropertyResult]:
        return {} if self.result is None else self.result.properties

    @property
    def violated(self) -> list[str]:
        return [] if self.result is None else self.result.violated

    def verdict(self, name: str) -> Verdict:
        """Inconclusive unless a result says otherwise."""
        return self.properties[name].verdict if name in self.properties else Verdict.INCONCLUSIVE


Runner: TypeAlias = Callable[[Sequence[Work]], list[Done]]
"""Carries out all the work, and gives what became of each piece, in order."""

Finishing: TypeAlias = Iterator[tuple[int, Done]]


@lru_cache(maxsize=1)
def _shared(sweep: str, model: str) -> tuple[tuple[type[Model], str], Translations]:
    return find_model(model), Translations()


def perform(work: Work, max_memory: int | None, timeout: float | None, jobs: int = 1) -> Done:
    from poolcheck.checking import Check, Settings

    try:
        model, kept = (
            _shared(work.sweep, work.model) if work.sweep else (find_model(work.model), None)
        )
        scenario = Scenario.of(*model, work.options)
        settings = Settings(
            jobs=jobs,
            max_memory=max_memory,
            timeout=timeout,
            traces=work.traces,
            nearest=work.nearest,
            mutation=work.mutation,
            compile=kept.compile if kept else None,
        )
        return Done(
            Check(scenario, select_properties(scenario.model, work.properties), settings).run()
        )
    except PoolcheckError as error:
        return Done(error=str(error))
