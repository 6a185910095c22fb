"""Adapts a Python model to the `Subject` interface, which the checking pipeline works with."""

from collections.abc import Collection, Iterator, Sequence

from poolcheck.frontends.interface import Identity
from poolcheck.frontends.python.reuse import Translations
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import BUILT_IN
from poolcheck.frontends.python.translation import ModelTranslation, Mutation, translate_model
from poolcheck.ir.goals import ASSERTIONS, NO_DEADLOCK
from poolcheck.language.properties import Property


class ModelSubject:
    def __init__(
        self,
        scenario: Scenario,
        selected: Sequence[Property],
        skipped: Collection[str] = (),
        *,
        mutation: Mutation | None = None,
        reuse: Translations | None = None,
        learnt: frozenset[str] = frozenset(),
    ) -> None:
        """`reuse` caches translations of similar scenarios, for when no trace is needed."""
        self._scenario, self._mutation, self._reuse = scenario, mutation, reuse
        self._selected, self._skipped, self._learnt = selected, skipped, learnt
        self.unlimited = scenario.unlimited
        self.forms = {each.name: each.form for each in selected}
        self.meanings = {each.name: each.meaning for each in selected}
        # Built-in properties are watched even if they were not selected, because a thread that
        # crashes can make the selected ones hold for the wrong reason.
        ignored = {*skipped, *scenario.model.waived, NO_DEADLOCK, *self.meanings}
        implied = [each for each in BUILT_IN if each.name not in ignored]
        self.implied = [each.name for each in implied]
        # If `assertions` is skipped, a failed assert can still kill a thread. Translate the implied
        # properties too, so that `no-uncaught-exception` reports it.
        reports_asserts = ASSERTIONS in (*self.meanings, *self.implied)
        self._properties = [*selected, *(() if reports_asserts else implied)]
        self.identity = identity_of(scenario, self._properties)

    def sizes(self) -> Iterator[tuple[tuple[int, ...], "ModelSubject"]]:
        for size, sized in self._scenario.sizes():
            yield size, ModelSubject(sized, self._selected, self._skipped, mutation=self._mutation)

    def without(self, names: Collection[str]) -> "ModelSubject":
        rest = [each for each in self._selected if each.name not in names]
        return self._like(rest, self._learnt)

    def knowing(self, learnt: frozenset[str]) -> "ModelSubject":
        return self._like(self._selected, learnt)

    def _like(self, selected: Sequence[Property], learnt: frozenset[str]) -> "ModelSubject":
        scenario, mutation = self._scenario, self._mutation
        return ModelSubject(scenario, selected, self._skipped, mutation=mutation, learnt=learnt)

    def translate(self, *, keep_ghosts: bool = True, unwinds: bool = False) -> ModelTranslation:
        if self._reuse and not (keep_ghosts or unwinds):
            return self._reuse.translate(self._scenario, self._properties)
        return translate_model(
            self._scenario,
            self._properties,
            keep_ghosts=keep_ghosts,
            unwinds=unwinds,
            mutation=self._mutation,
            learnt=self._learnt,
        )


def identity_of(scenario: Scenario, properties: Sequence[Property]) -> Identity:
    names = [each.name for each in properties]
    return Identity(scenario.name, scenario.plain(), str(scenario), names)
