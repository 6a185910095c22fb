"""How a check is to be made."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS, Reductions
from poolcheck.engines.interface import Progress
from poolcheck.results.verdicts import PropertyResult


@dataclass(frozen=True)
class Settings:
    reductions: Reductions = ALL_REDUCTIONS
    jobs: int = 1
    max_memory: int | None = None
    timeout: float | None = None
    outcomes: bool = False
    traces: bool = True
    nearest: bool = False
    """Give each trace the most similar run that passes."""
    rarity: bool = False
    random_runs: int | None = None
    seed: int = 0
    progress: Progress | None = None
    on_violation: Callable[[PropertyResult], None] | None = None
    """Is told of each violation that a long search finds, while that goes on."""
    named: Collection[str] | None = None
    """The properties that were asked for by name; None for all. A proof may leave out others."""
