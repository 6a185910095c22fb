"""Keeps translations for the length of a sweep, in which most scenarios differ only in sizes."""

from collections.abc import Hashable, Sequence

from poolcheck.compiled import CompiledModel
from poolcheck.errors import ModelError
from poolcheck.frontend.heap import Heap
from poolcheck.frontend.sizes import outline_of, resize
from poolcheck.frontend.values import Refusal
from poolcheck.language.properties import Property
from poolcheck.scenario import Scenario

_MOST_KEPT = 64


class Translations:
    """What it gives is good for verdicts. Traces and outcomes need a translation of their own."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, CompiledModel] = {}

    def compile(self, scenario: Scenario, selected: Sequence[Property]) -> CompiledModel:
        model, threads = scenario.set_up()
        try:
            heap = Heap(model, threads)
            key = outline_of(heap), tuple(heap.ref(it).order for it in threads), tuple(selected)
            if key not in self._kept:
                if len(self._kept) == _MOST_KEPT:
                    del self._kept[next(iter(self._kept))]
                compiled = CompiledModel(scenario, selected, keep_ghosts=False, open_sizes=True)
                self._kept[key] = compiled
                return compiled
        except (ModelError, Refusal):  # Some code needs a size as a constant.
            return CompiledModel(scenario, selected, keep_ghosts=False)
        resize(self._kept[key].translation.world, heap)
        return self._kept[key]
