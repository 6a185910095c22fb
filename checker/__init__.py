"""A model checker for thread pools. These are all the public names.

Each is imported when first used, since pytest imports this package for its plugin in every run.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poolcheck.commands.check import check
    from poolcheck.commands.claims import Answer, Claim, Question, claims
    from poolcheck.commands.inspection.api import state_graph, step_graph, steps
    from poolcheck.commands.replay import replay
    from poolcheck.errors import ModelError, PoolcheckError, UsageError
    from poolcheck.ir.goals import Fairness
    from poolcheck.language.conditions import Condition, PythonCondition
    from poolcheck.language.core import (
        ExpectedError,
        Ghost,
        Interrupted,
        atomic,
        choose,
        maybe,
        primitive,
        remark,
        spuriously,
    )
    from poolcheck.language.crowds import ANY, Roster, maybe_again, spawn_many
    from poolcheck.language.futures import Cancelled, Future, TimedOut
    from poolcheck.language.java import JavaClass, JavaDriver
    from poolcheck.language.locks import Lock, Mutex, ReadWriteLock
    from poolcheck.language.model import Model, expect, option
    from poolcheck.language.properties import (
        always,
        at_end,
        eventually,
        finished,
        in_flight,
        leads_to,
        sometimes,
        taken,
    )
    from poolcheck.language.queues import (
        BlockingQueue,
        Channel,
        DelayQueue,
        PriorityQueue,
        TransferQueue,
    )
    from poolcheck.language.synchronizers import (
        Atomic,
        Event,
        Latch,
        Semaphore,
    )
    from poolcheck.language.threads import Thread, current_thread, park, spawn, wait_until
    from poolcheck.results.trace import Trace
    from poolcheck.results.verdicts import Rarity, Result, Verdict
else:

    def __getattr__(name: str) -> object:
        for module in (*_LANGUAGE_MODULES, *_API_MODULES) if name in __all__ else ():
            found = vars(import_module(f"poolcheck.{module}")).get(name)
            if found is not None and not isinstance(found, ModuleType):
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'poolcheck' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__


_LANGUAGE_MODULES = (
    "language.core",
    "language.model",
    "language.properties",
    "language.threads",
    "language.locks",
    "language.conditions",
    "language.queues",
    "language.synchronizers",
    "language.futures",
    "language.crowds",
    "language.java",
    "ir.goals",
    "errors",
)
"""The modules that define what a model imports. They load quickly, so they are searched first."""

_API_MODULES = (
    "report",  # Defines no public name. Importing it makes `print(result)` give a report.
    "results.verdicts",
    "commands.check",
    "commands.claims",
    "commands.replay",
    "commands.inspection.api",
)

__all__ = [
    "ANY",
    "Answer",
    "Atomic",
    "BlockingQueue",
    "Cancelled",
    "Channel",
    "Claim",
    "Condition",
    "DelayQueue",
    "Event",
    "ExpectedError",
    "Fairness",
    "Future",
    "Ghost",
    "Interrupted",
    "JavaClass",
    "JavaDriver",
    "Latch",
    "Lock",
    "Model",
    "ModelError",
    "Mutex",
    "PoolcheckError",
    "PriorityQueue",
    "PythonCondition",
    "Question",
    "Rarity",
    "ReadWriteLock",
    "Result",
    "Roster",
    "Semaphore",
    "Thread",
    "TimedOut",
    "Trace",
    "TransferQueue",
    "UsageError",
    "Verdict",
    "always",
    "at_end",
    "atomic",
    "check",
    "choose",
    "claims",
    "current_thread",
    "eventually",
    "expect",
    "finished",
    "in_flight",
    "leads_to",
    "maybe",
    "maybe_again",
    "option",
    "park",
    "primitive",
    "remark",
    "replay",
    "sometimes",
    "spawn",
    "spawn_many",
    "spuriously",
    "state_graph",
    "step_graph",
    "steps",
    "taken",
    "wait_until",
]
