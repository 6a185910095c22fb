"""Keeps translations for the length of a sweep, in which most scenarios differ only in sizes."""

from collections.abc import Hashable, Sequence

from poolcheck.compiled import CompiledModel
from poolcheck.errors import ModelError
from poolcheck.frontend.heap import Heap
from poolcheck.frontend.sizes import outline_of, resize
from poolcheck.frontend.surroundings import is_plain, reachable
from poolcheck.frontend.values import Refusal
from poolcheck.language.properties import Property
from poolcheck.scenario import Scenario

_MOST_KEPT = 64


class Translations:
    """What it gives is good for verdicts. Traces and outcomes need a translation of their own."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[CompiledModel, list[object]]] = {}

    def compile(self, scenario: Scenario, selected: Sequence[Property]) -> CompiledModel:
        model, threads = scenario.set_up()
        try:
            heap = Heap(model, threads)
            key = outline_of(heap), tuple(heap.ref(it).order for it in threads), tuple(selected)
            if key in self._kept and _same(self._kept[key][1], _surroundings(self._kept[key][0])):
                resize(self._kept[key][0].translation.world, heap)
                return self._kept[key][0]
            compiled = CompiledModel(scenario, selected, keep_ghosts=False, open_sizes=True)
        except (ModelError, Refusal):  # Some code needs a size as a constant.
            return CompiledModel(scenario, selected, keep_ghosts=False)
        if len(self._kept) == _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        self._kept[key] = compiled, _surroundings(compiled)
        return compiled


def _surroundings(compiled: CompiledModel) -> list[object]:
    world = compiled.translation.world
    return reachable([*world.heap.classes.values(), *world.sources])


def _same(before: list[object], now: list[object]) -> bool:
    return len(before) == len(now) and all(
        old is new or (type(old) is type(new) and is_plain(old) and old == new)
        for old, new in zip(before, now, strict=True)
    )
