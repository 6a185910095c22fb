"""Describes one check as picklable data, so that another process or machine can run it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from poolcheck.errors import PoolcheckError
from poolcheck.frontends.python.catalog import find_model
from poolcheck.frontends.python.reuse import Translations
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.subject import ModelSubject
from poolcheck.frontends.python.translation import Mutation
from poolcheck.language.model import Model
from poolcheck.results.extent import Stop, StopReason
from poolcheck.results.verdicts import PropertyResult, Result, Verdict


@dataclass(frozen=True)
class Work:
    model: str
    options: dict[str, Any]
    properties: tuple[str, ...] = ()
    traces: bool = False
    nearest: bool = False
    mutation: Mutation | None = None
    named: tuple[str, ...] | None = None
    """As in `Settings`."""
    sweep: str = ""
    """Identifies the sweep that this check is part of, if any. Within a process, the checks of one
    sweep load the model once and share its translations.
    """


@dataclass(frozen=True)
class Done:
    """The outcome of one check: a result, an error message, or the reason why it was lost."""

    result: Result | None = None
    error: str = ""
    lost: str = ""

    @property
    def stop(self) -> Stop | None:
        if self.result is not None:
            return self.result.stop
        return Stop(StopReason.LOST, self.lost) if self.lost else None

    @property
    def limit(self) -> str | None:
        """Why the check stopped short, in words."""
        return None if self.stop is None else str(self.stop)

    def stopped_by(self, *reasons: StopReason) -> bool:
        return self.stop is not None and self.stop.reason in reasons

    @property
    def properties(self) -> dict[str, PropertyResult]:
        return {} if self.result is None else self.result.properties

    @property
    def violated(self) -> list[str]:
        return [] if self.result is None else self.result.violated

    @property
    def left_out(self) -> dict[str, str]:
        return {} if self.result is None else self.result.left_out

    def verdict(self, name: str) -> Verdict:
        """The property's verdict, which is inconclusive if the check gave none for it."""
        return self.properties[name].verdict if name in self.properties else Verdict.INCONCLUSIVE


Runner: TypeAlias = Callable[[Sequence[Work]], list[Done]]
"""Runs a batch of checks, and returns their outcomes in the same order."""

Finishing: TypeAlias = Iterator[tuple[int, Done]]
"""The outcomes of checks as they finish, each with its index in the batch."""


@lru_cache(maxsize=1)
def _model_for_sweep(
    sweep: str, model: str, classpath: str | None, java_home: str | None
) -> tuple[tuple[type[Model], str], Translations]:
    return find_model(model, {"classpath": classpath, "java-home": java_home}), Translations()


def perform(work: Work, max_memory: int | None, timeout: float | None, jobs: int = 1) -> Done:
    from poolcheck.commands.pipeline import run_check
    from poolcheck.commands.settings import Settings

    try:
        model, translations = (
            _model_for_sweep(
                work.sweep, work.model, *map(work.options.get, ("classpath", "java-home"))
            )
            if work.sweep
            else (find_model(work.model, work.options), None)
        )
        scenario = Scenario.of(*model, work.options)
        settings = Settings(
            jobs=jobs,
            max_memory=max_memory,
            timeout=timeout,
            traces=work.traces,
            nearest=work.nearest,
            named=work.named,
        )
        selected = select_properties(scenario.model, work.properties)
        subject = ModelSubject(scenario, selected, mutation=work.mutation, reuse=translations)
        return Done(run_check(subject, settings))
    except PoolcheckError as error:
        return Done(error=str(error))
