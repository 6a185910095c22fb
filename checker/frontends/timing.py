"""What a scenario assumes about time, and what one search learns about it for the next.

Whether a long timeout is part of the design, and how quickly a run can finish, depend on all runs.
So the first search records both as coverage, and a second one is made if either matters.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePath

from poolcheck.ir.position import Position

_BEGUN, _RUN_OUT, _RESCUES = "long wait at ", "ran out at ", "finished after rescues: "


@dataclass(frozen=True)
class Timing:
    stall: float | None = 1.0
    """The most seconds for which threads are held up in one run. None for no limit."""
    early_timeouts: int | None = None
    learnt: frozenset[str] | None = None
    """The sites that an earlier search covered. None allows all that any search could learn."""

    def is_by_design(self, wait: str) -> bool:
        return self.learnt is None or _RUN_OUT + wait in self.learnt

    def fewest_rescues(self) -> int | None:
        if self.learnt is None:
            return 0
        counts = (int(it.removeprefix(_RESCUES)) for it in self.learnt if it.startswith(_RESCUES))
        return min(counts, default=None)


def learnt_from(covered: Collection[Position | str]) -> frozenset[str]:
    """Empty if a second search would be no different from the one that covered these sites."""
    sites = frozenset(site for site in covered if isinstance(site, str))
    return sites if any(site.startswith(_RUN_OUT) for site in sites) else frozenset()


def guards_in(covered: Collection[Position | str]) -> list[str]:
    """Where the long waits are that never ran out."""
    begun = (
        it.removeprefix(_BEGUN) for it in covered if isinstance(it, str) and it.startswith(_BEGUN)
    )
    return sorted({it.rpartition(" in ")[0] for it in begun if _RUN_OUT + it not in covered})


def wait_at(position: Position, thread: str) -> str:
    return f"{PurePath(position.file).name}:{position.line} in {thread}"


def site_of_wait(wait: str, *, has_run_out: bool) -> str:
    return (_RUN_OUT if has_run_out else _BEGUN) + wait


def site_of_rescues(count: int) -> str:
    return f"{_RESCUES}{count}"
