"""A model checker for thread pools. These are all the public names."""

from poolcheck.api import check, replay, steps
from poolcheck.errors import ModelError, PoolcheckError, UsageError
from poolcheck.judging import Answer, Claim, Question, claims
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
from poolcheck.language.locks import Condition, Lock
from poolcheck.language.model import Model, option
from poolcheck.language.properties import always, at_end, finished, in_flight, sometimes, taken
from poolcheck.language.queues import BlockingQueue
from poolcheck.language.threads import Thread, current_thread, spawn, wait_until
from poolcheck.results import Result, Verdict
from poolcheck.trace.record import Trace

__all__ = [
    "Answer",
    "BlockingQueue",
    "Claim",
    "Condition",
    "ExpectedError",
    "Ghost",
    "Interrupted",
    "Lock",
    "Model",
    "ModelError",
    "PoolcheckError",
    "Question",
    "Result",
    "Thread",
    "Trace",
    "UsageError",
    "Verdict",
    "always",
    "at_end",
    "atomic",
    "check",
    "choose",
    "claims",
    "current_thread",
    "finished",
    "in_flight",
    "maybe",
    "option",
    "primitive",
    "remark",
    "replay",
    "sometimes",
    "spawn",
    "spuriously",
    "steps",
    "taken",
    "wait_until",
]
