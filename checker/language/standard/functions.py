"""The functions of the standard library that can be written in the model language.

Each has the name of the one that it stands for, since traces and refusals show it.
"""

from functools import partial
from typing import Any

from poolcheck.language.core import atomic, primitive
from poolcheck.language.intrinsics import any_below, beyond
from poolcheck.language.locks import Lock
from poolcheck.language.synchronizers import Semaphore
from poolcheck.language.threads import current_thread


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
    for item in items:
        yield function(item)


@primitive
def filter(function: Any, items: Any, /) -> Any:
    for item in items:
        if item if function is None else function(item):
            yield item


@primitive
def calls_until(function: Any, sentinel: object) -> Any:
    """`iter(function, sentinel)`."""
    while (item := function()) not in (sentinel,):
        yield item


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


class SimpleNamespace:
    """The translator gives it a field for each keyword."""


@primitive
class Local:
    """`threading.local`. The translator turns uses of its attributes into these calls."""

    def __init__(self) -> None:
        self._values: dict[tuple[object, str], object] = {}

    @atomic
    def has(self, name: str) -> bool:
        return (current_thread(), name) in self._values

    @atomic
    def get(self, name: str) -> Any:
        if not self.has(name):
            raise AttributeError
        return self._values[current_thread(), name]

    @atomic
    def set(self, name: str, value: object) -> None:
        self._values[current_thread(), name] = value


@primitive
class attrgetter:
    def __init__(self, *names: str) -> None:
        self._names = names

    def __call__(self, owner: object) -> Any:
        if len(self._names) == 1:
            return getattr(owner, self._names[0])
        if len(self._names) > 2:
            beyond("attrgetter is given more than two names")
        return getattr(owner, self._names[0]), getattr(owner, self._names[1])


@primitive
class itemgetter:
    def __init__(self, key: object) -> None:
        self._key = key

    def __call__(self, items: Any) -> Any:
        return items[self._key]


@primitive
class closing:
    def __init__(self, thing: Any) -> None:
        self._thing = thing

    def __enter__(self) -> Any:
        return self._thing

    def __exit__(self, *exception: object) -> None:
        self._thing.close()


@primitive
class ExitStack:
    """Its context managers are not told of exceptions, and cannot swallow them."""

    def __init__(self) -> None:
        self._callbacks: list[Any] = []

    def __enter__(self) -> "ExitStack":
        return self

    def callback(self, function: Any, /, *arguments: object, **keywords: object) -> None:
        self._callbacks.append(partial(function, *arguments, **keywords))

    def enter_context(self, manager: Any) -> Any:
        if not isinstance(manager, (Lock, Semaphore, closing)):
            beyond("an ExitStack is given something other than a lock, a semaphore or closing()")
        entered = manager.__enter__()  # type: ignore[func-returns-value, unused-ignore]
        self.callback(manager.__exit__)
        return entered

    def close(self) -> None:
        error = None
        while self._callbacks:
            try:
                self._callbacks.pop()()
            except BaseException as latest:
                error = latest
        if error is not None:
            raise error

    def __exit__(self, *exception: object) -> None:
        self.close()
