"""Maps the standard library's functions, classes and objects to those that stand for them."""

import threading
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from functools import cache, reduce
from importlib import import_module
from typing import Any

from poolcheck.language.standard import mappings, sequences, sets

CONTAINERS: dict[type, type] = {
    list: sequences.List,
    deque: sequences.Deque,
    set: sets.Set,
    dict: mappings.Dict,
    defaultdict: mappings.DefaultDict,
    OrderedDict: mappings.OrderedDict,
    Counter: mappings.Counter,
}
BUILT_IN: dict[type, type] = {ours: theirs for theirs, ours in CONTAINERS.items()}
BUILT_IN |= {sets.ValueSet: set, sequences.Tuple: tuple}

_HEAP = ("heappush", "heappop", "heapreplace", "heappushpop", "heapify")
_THREADING = ("Thread", "Thread.__init__", "Timer", "Semaphore", "BoundedSemaphore", "Barrier")
_QUEUES = ("Queue", "LifoQueue", "PriorityQueue")
_FUNCTIONS = {
    "builtins": ("sorted", "map", "filter", "divmod", "pow", "dict.fromkeys"),
    "operator": ("attrgetter", "itemgetter"),
    "contextlib": ("closing", "ExitStack"),
    "random": ("Random.choice", "Random.randrange", "Random.randint"),
}
_PLACES = {
    **{f"_heapq.{name}": f"standard.heaps:{name}" for name in _HEAP},
    **{f"threading.{name}": f"standard.concurrency:{name}" for name in _THREADING},
    **{f"queue.{name}": f"standard.concurrency:{name}" for name in _QUEUES},
    **{f"time.{name}": "clock:monotonic" for name in ("monotonic", "perf_counter")},
    "time.time": "clock:time",
    **{
        f"{module}.{name}": f"standard.functions:{name.rpartition('.')[2]}"
        for module, names in _FUNCTIONS.items()
        for name in names
    },
    "time.sleep": "clock:sleep",
    "builtins.object": "standard.functions:Sentinel",
    "itertools.count": "standard.functions:Count",
    "_queue.SimpleQueue": "standard.concurrency:SimpleQueue",
    "_thread._local": "standard.functions:Local",
    "types.SimpleNamespace": "standard.functions:SimpleNamespace",
    "_thread.allocate_lock": "standard.concurrency:Lock",
    "_thread.lock": "standard.concurrency:Lock",
    "threading.RLock": "locks:Lock",
    "_thread.RLock": "locks:Lock",
    "threading.Condition": "conditions:PythonCondition",
    "threading.Event": "synchronizers:Event",
    "threading.current_thread": "threads:current_thread",
    "threading.get_ident": "threads:current_thread",
    "_thread.get_ident": "threads:current_thread",
    "concurrent.futures._base.Future": "standard.executors:Future",
    "concurrent.futures._base.wait": "standard.executors:wait",
    "concurrent.futures._base.as_completed": "standard.executors:as_completed",
    "concurrent.futures.thread.ThreadPoolExecutor": "standard.executors:ThreadPoolExecutor",
}
"""Where in `poolcheck.language` each stand-in is. Few models need any, so they load on demand."""


def full_name(thing: object) -> str:
    return (
        f"{getattr(thing, '__module__', None) or 'builtins'}.{getattr(thing, '__qualname__', '')}"
    )


def stand_in(target: Any) -> Any:
    """The function or class that a model calls in place of this one, which may be itself."""
    if place := _PLACES.get(full_name(target)):
        module, _, name = place.partition(":")
        return reduce(getattr, name.split("."), import_module(f"poolcheck.language.{module}"))
    is_thread = isinstance(target, type) and issubclass(target, threading.Thread)
    return _with_our_thread(target) if is_thread else target


@cache
def _with_our_thread(cls: type) -> type:
    ours = stand_in(threading.Timer if issubclass(cls, threading.Timer) else threading.Thread)
    if issubclass(cls, stand_in(threading.Thread)):
        return cls
    return type(cls.__name__, (cls, ours), {"__module__": cls.__module__})


def converted(thing: Any, convert: Callable[[Any], Any]) -> Any:
    """For a lock, a queue or the like that `setup` made, one of ours in the same state.

    Anything else is given back as it is. `convert` is for the parts of the object.
    """
    name = full_name(type(thing))
    if name == "builtins.frozenset" and thing:
        return set(thing)
    if name not in _PLACES or name.startswith(("builtins.", "contextlib.")):
        return thing
    cls, kind = stand_in(type(thing)), name.rpartition(".")[2]
    if kind == "Condition":
        return cls(convert(thing._lock))
    if kind.endswith("Semaphore"):
        made = cls(getattr(thing, "_initial_value", 0))
        made._permits = thing._value
        return made
    if kind.endswith("Queue"):
        return _queue_like(thing, cls)
    if kind.endswith("getter"):
        return cls(*thing.__reduce__()[1])
    if kind == "SimpleNamespace":
        vars(made := cls()).update(vars(thing))
        return made
    if kind == "ThreadPoolExecutor":
        return thing if thing._threads or thing._initializer else cls(thing._max_workers)
    if kind == "count":
        return cls(*map(int, repr(thing).removeprefix("count(").removesuffix(")").split(",")))
    made = cls(thing.parties) if kind == "Barrier" else cls()
    if kind == "Event" and thing.is_set():
        made.set()
    is_held = (kind == "lock" and thing.locked()) or (kind == "RLock" and thing._is_owned())
    is_begun = kind == "Future" and (thing.done() or thing.running() or thing._done_callbacks)
    return thing if is_held or is_begun else made


def _queue_like(queue: Any, cls: type) -> Any:
    made = cls(getattr(queue, "maxsize", 0))
    if hasattr(queue, "queue"):
        made._items, made._unfinished = list(queue.queue), queue.unfinished_tasks
    else:
        made._items = [queue.get() for _ in range(queue.qsize())]
        for item in made._items:
            queue.put(item)
    return made
