"""Caches translations during a sweep, whose scenarios mostly differ only in their numbers."""

from collections.abc import Hashable, Sequence
from functools import partial

from poolcheck.errors import ModelError
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.translation import ModelTranslation, translate_model
from poolcheck.frontends.translator.heap import Heap
from poolcheck.frontends.translator.sizes import outline_of
from poolcheck.frontends.translator.surroundings import is_plain
from poolcheck.frontends.translator.values import Refusal
from poolcheck.language.properties import Property

_CACHE_SIZE = 64


class Translations:
    """A cache of translations that scenarios of the same structure can share.

    They are only good for verdicts: they leave out ghost fields, which traces and outcomes need.
    """

    def __init__(self) -> None:
        self._cache: dict[Hashable, tuple[ModelTranslation, list[object]]] = {}

    def translate(self, scenario: Scenario, selected: Sequence[Property]) -> ModelTranslation:
        model, threads = scenario.set_up()
        translate = partial(
            translate_model, scenario, selected, keep_ghosts=False, learnt=frozenset()
        )
        if model._guest:
            return translate()
        try:
            heap = Heap(model, threads)
            key = (
                outline_of(heap),
                tuple(heap.ref(it).order for it in threads),
                tuple(selected),
                model.assumed_early_timeouts,
            )
            if key in self._cache:
                translation, surroundings = self._cache[key]
                if _unchanged(surroundings, translation.source.surroundings()):
                    translation.source.take_sizes_from(heap)
                    return translation
            translation = translate(open_sizes=True)
        except (ModelError, Refusal):
            # The model needs one of the numbers at translation time, so this cannot be shared.
            return translate()
        if any(kind.is_clock for kind in translation.program.kinds):
            return translate()  # The clock has to know the durations, which may be among the sizes.
        if len(self._cache) == _CACHE_SIZE:
            del self._cache[next(iter(self._cache))]
        self._cache[key] = translation, translation.source.surroundings()
        return translation


def _unchanged(before: list[object], now: list[object]) -> bool:
    return len(before) == len(now) and all(
        old is new or (type(old) is type(new) and is_plain(old) and old == new)
        for old, new in zip(before, now, strict=True)
    )
