"""What `dict` and its kin in `collections` mean in a model. They keep the order of insertion."""

from collections import deque
from typing import Any

from poolcheck.language.core import atomic, primitive
from poolcheck.language.intrinsics import cell, clear_cell, expect_hashable, set_cell, view
from poolcheck.language.standard.sequences import Walked


@primitive
class Dict(Walked):
    __hash__ = None  # type: ignore[assignment]

    @atomic
    def __getitem__(self, key: object) -> Any:
        if (place := self._find(key)) < 0:
            raise KeyError
        return self._value_at(place)

    @atomic
    def __setitem__(self, key: object, value: object) -> None:
        expect_hashable(key)
        if (place := self._find(key)) < 0:
            place = self._length
            self._insert(place, key)
            self._disturb()
        set_cell(self, place, value, of_values=True)

    @atomic
    def __delitem__(self, key: object) -> None:
        self.pop(key)

    @atomic
    def get(self, key: object, default: object = None) -> Any:
        place = self._find(key)
        return default if place < 0 else self._value_at(place)

    @atomic
    def setdefault(self, key: object, default: object = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    @atomic
    def pop(self, key: object, *default: object) -> Any:
        if (place := self._find(key)) >= 0:
            value = self._value_at(place)
            self._pop(place)
            return value
        if not default:
            raise KeyError
        return default[0]

    @atomic
    def popitem(self) -> Any:
        return self._pop_pair(self._length - 1)

    @atomic
    def update(self, pairs: Any = (), /, **named: object) -> None:
        for key, value in pairs.items() if isinstance(pairs, dict) else pairs:
            self[key] = value
        for name, each in named.items():
            self[name] = each

    @atomic
    def copy(self) -> Any:
        copied = type(self)()
        copied.update(self)
        return copied

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self

    @atomic
    def __or__(self, other: Any) -> Any:
        return self.copy().__ior__(other)

    def keys(self) -> Any:
        return view(self, "_item_at")

    def values(self) -> Any:
        return view(self, "_value_at")

    def items(self) -> Any:
        return view(self, "_pair_at")

    @atomic
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, dict) or len(other) != self._length:
            return False
        return all(key in other and other[key] in (value,) for key, value in self.items())

    @atomic
    def _value_at(self, index: int) -> Any:
        if index >= self._length:
            raise StopIteration
        return cell(self, index, of_values=True)

    @atomic
    def _pair_at(self, index: int) -> Any:
        return self._item_at(index), self._value_at(index)

    def _pop_pair(self, index: int) -> Any:
        if self._length == 0:
            raise KeyError
        pair = self._pair_at(index)
        self._pop(index)
        return pair

    def _pop(self, index: int) -> Any:
        for place in range(self._place(index), self._length - 1):
            set_cell(self, place, cell(self, place + 1, of_values=True), of_values=True)
        clear_cell(self, self._length - 1, of_values=True)
        self._disturb()
        return super()._pop(index)


@primitive
class DefaultDict(Dict):
    def __init__(self, default_factory: Any = None) -> None:
        self.default_factory = default_factory

    def __getitem__(self, key: object) -> Any:
        """Other threads can get in while a factory that is written in Python runs."""
        factory = self.default_factory
        with atomic():
            if factory is None or key in self:
                return super().__getitem__(key)
            if factory in (int, bool, float, list, set, dict, deque):
                return self.setdefault(key, factory())
        self[key] = value = factory()
        return value

    @atomic
    def copy(self) -> Any:
        copied = DefaultDict(self.default_factory)
        copied.update(self)
        return copied

    @atomic
    def setdefault(self, key: object, default: object = None) -> Any:
        if key not in self:
            self[key] = default
        return super().__getitem__(key)


@primitive
class OrderedDict(Dict):
    @atomic
    def __eq__(self, other: Any) -> bool:
        is_ordered = isinstance(other, OrderedDict)
        return super().__eq__(other) and (not is_ordered or list(self) == list(other))  # type: ignore[call-overload]

    @atomic
    def popitem(self, last: bool = True) -> Any:
        return self._pop_pair(self._length - 1 if last else 0)

    @atomic
    def move_to_end(self, key: object, last: bool = True) -> None:
        self[key] = self.pop(key)
        for _ in range(0 if last else self._length - 1):
            first, value = self._pop_pair(0)
            self[first] = value


@primitive
class Counter(Dict):
    @atomic
    def __getitem__(self, key: object) -> Any:
        return self.get(key, 0)

    @atomic
    def __delitem__(self, key: object) -> None:
        self.pop(key, None)

    def update(self, items: Any = (), /) -> None:  # type: ignore[override]
        for item in items:
            self[item] += items[item] if isinstance(items, dict) else 1

    @atomic
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Counter):
            return super().__eq__(other)
        return all(self[key] == other[key] for each in (self, other) for key in each.keys())  # noqa: SIM118

    def total(self) -> Any:
        return sum(self.values())
