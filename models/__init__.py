"""Bundled pools, and the base classes for writing more."""

from poolcheck.models.open_ended import OpenPool
from poolcheck.models.pool import (
    Close,
    ElasticPool,
    Fault,
    Policy,
    Pool,
    PoolThread,
    Submitter,
)
from poolcheck.models.task import Task

__all__ = [
    "Close",
    "ElasticPool",
    "Fault",
    "OpenPool",
    "Policy",
    "Pool",
    "PoolThread",
    "Submitter",
    "Task",
]
