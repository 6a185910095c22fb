"""The functions of the standard library that can be written in the model language.

Each has the name of the one that it stands for, since traces and refusals show it.
"""

from typing import Any

from poolcheck.language.core import atomic, primitive
from poolcheck.language.intrinsics import any_below, beyond


@primitive
def sorted(items: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    ordered = list(items)
    ordered.sort(key=key, reverse=reverse)
    return ordered


@primitive
def extreme(items: Any, key: Any, is_max: bool, *default: object) -> Any:
    """`min` or `max` of a collection. Other threads can get in only while a key is computed."""
    if key is None:
        with atomic():
            return _best(list(items), None, is_max, *default)
    return _best([(key(item), item) for item in items], 0, is_max, *default)


@primitive
@atomic
def _best(items: Any, part: int | None, is_max: bool, *default: object) -> Any:
    if not items:
        if not default:
            raise ValueError("there are no items")
        return default[0]
    best = 0
    for place in range(1, len(items)):
        old, new = items[best], items[place]
        if part is not None:
            best = place if (new[part] > old[part] if is_max else new[part] < old[part]) else best
        elif new > old if is_max else new < old:
            best = place
    return items[best] if part is None else items[best][1]


@primitive
def map(function: Any, items: Any, /) -> Any:
    return [function(item) for item in items]


@primitive
def filter(function: Any, items: Any, /) -> Any:
    return [item for item in items if (item if function is None else function(item))]


@primitive
def divmod(number: int, divisor: int, /) -> tuple[int, int]:
    return number // divisor, number % divisor


@primitive
def pow(base: Any, exponent: int, /) -> Any:
    if exponent < 0:
        beyond("an exponent is negative")
    power = base * 0 + 1
    for _ in range(exponent):
        power *= base
    return power


@primitive
def fromkeys(keys: Any, value: object = None, /) -> Any:
    return {key: value for key in keys}  # noqa: C420


@primitive
@atomic
def choice(items: Any) -> Any:
    if not items:
        raise IndexError("there is nothing to choose from")
    return items[any_below(len(items))]


@primitive
def randrange(start: int, stop: int | None = None) -> int:
    low, count = (0, start) if stop is None else (start, stop - start)
    if count <= 0:
        raise ValueError("the range is empty")
    return low + any_below(count)


@primitive
def randint(a: int, b: int) -> int:
    return randrange(a, b + 1)


@primitive
class Count:
    """`itertools.count`."""

    def __init__(self, start: int = 0, step: int = 1) -> None:
        self._value, self._step = start, step

    @atomic
    def __next__(self) -> int:
        self._value += self._step
        return self._value - self._step


@primitive
class Variable:
    """A local variable that nested functions share, and that is assigned more than once."""

    def __init__(self, value: object = None) -> None:
        self.value = value


@primitive
class Sentinel:
    """`object()`."""
