"""Bundled pools, and the base classes for writing more."""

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

__all__ = ["Close", "ElasticPool", "Fault", "Policy", "Pool", "PoolThread", "Submitter", "Task"]
