"""A model's LLVM module while it is generated, and the numbers by which its code reports events."""

from typing import TypeVar

from poolcheck.engines.native.abi import MAX_MOVES, NONE, TOO_MANY_MOVES
from poolcheck.engines.native.bounds import Bound
from poolcheck.engines.native.emitter import ConstantTables
from poolcheck.engines.native.layout import Layout
from poolcheck.engines.native.prelude import prelude
from poolcheck.errors import Problem
from poolcheck.ir.position import Position
from poolcheck.ir.types import Datum, Kind, Ref

T = TypeVar("T")


def moves_symbol(kind: Kind) -> str:
    return f"moves{kind.number}"


def _number(known: dict[T, int], item: T) -> int:
    return known.setdefault(item, len(known) + 1)


class Module:
    """Faults, bounds and coverage sites are numbered from 1, in order of first use."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.definitions: list[str] = []
        self.helpers: set[str] = set()
        self.surveys: set[str] = set()
        """The functions of `surveys` that the code calls."""
        self.faults: dict[Problem, int] = {}
        crowded = f"one state has more than {MAX_MOVES:,} successors"
        self.bounds = {Bound("nothing", "moves", crowded): TOO_MANY_MOVES}
        self.sites: dict[tuple[Position | str, ...], int] = {}
        self.hit_bits = {goal.name: 1 << n for n, goal in enumerate(layout.program.goals)}
        self.tables = ConstantTables()

    def text(self) -> str:
        return "\n".join([*self.tables.lines(), *prelude(self.helpers), *self.definitions, ""])

    def fault(self, problem: Problem) -> int:
        return _number(self.faults, problem)

    def bound(self, bound: Bound) -> int:
        return _number(self.bounds, bound)

    def site(self, covered: tuple[Position | str, ...]) -> int:
        return _number(self.sites, covered)

    def constant(self, value: Datum) -> int:
        """The integer that represents this value in a register."""
        if isinstance(value, Ref):
            return self.layout.number(value)
        if isinstance(value, frozenset):
            return sum(1 << self.layout.number(member) for member in value)
        return NONE if value is None else int(value)
