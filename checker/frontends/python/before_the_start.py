"""Makes `time` and `threading.Thread` mean in `setup` what they mean in the rest of a model."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

from poolcheck.frontends.translator.stand_ins import stand_in
from poolcheck.ir.instants import NOW, SECOND, WALL
from poolcheck.language.core import started_in_setup
from poolcheck.language.model import NAMESPACE


def _only_in_setup(real: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
    """Other threads of this process may call it meanwhile, and get the real one."""

    @wraps(real)
    def either(*arguments: Any, **keywords: Any) -> Any:
        is_in_setup = started_in_setup.get(None) is not None
        return (ours if is_in_setup else real)(*arguments, **keywords)

    return either


def _become_ours(thread: threading.Thread, *arguments: Any, **keywords: Any) -> None:
    thread.__class__ = stand_in(type(thread))
    stand_in(threading.Thread).__init__(thread, *arguments, **keywords)


def _become_our_timer(timer: threading.Timer, *arguments: Any, **keywords: Any) -> None:
    timer.__class__ = stand_in(type(timer))
    stand_in(threading.Timer).__init__(timer, *arguments, **keywords)


_CLOCKS = (time.monotonic, time.perf_counter)
_FUNCTIONS = {id(real): _only_in_setup(real, lambda: NOW / SECOND) for real in _CLOCKS}
_FUNCTIONS[id(time.time)] = _only_in_setup(time.time, lambda: WALL.now / SECOND)
_FUNCTIONS[id(time.sleep)] = _only_in_setup(time.sleep, lambda seconds: None)


@contextmanager
def before_the_start(model: type) -> Iterator[None]:
    with ExitStack() as undo:

        def replace(owner: object, name: str, value: object) -> None:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        for cls, ours in ((threading.Thread, _become_ours), (threading.Timer, _become_our_timer)):
            replace(cls, "__init__", _only_in_setup(cls.__init__, ours))
        for namespace in [vars(time), *(vars(cls).get(NAMESPACE, {}) for cls in model.__mro__)]:
            for name, value in list(namespace.items()):
                if id(value) in _FUNCTIONS:
                    undo.callback(namespace.__setitem__, name, value)
                    namespace[name] = _FUNCTIONS[id(value)]
                # A dataclass keeps each `default_factory` in the closure of its `__init__`.
                initializer = vars(value).get("__init__") if isinstance(value, type) else None
                for cell in getattr(initializer, "__closure__", None) or ():
                    if ours_too := _FUNCTIONS.get(id(cell.cell_contents)):
                        replace(cell, "cell_contents", ours_too)
        yield
