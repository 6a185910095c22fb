"""What is known about a program's use of time. `language.clock` is the clock itself."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from poolcheck.frontends.timing import Timing
from poolcheck.frontends.translator.heap import Heap
from poolcheck.frontends.translator.values import Refusal, Value, leaves, pointer
from poolcheck.ir.instants import INFINITY, LONGEST, NOW, SECOND
from poolcheck.ir.ops import NULL, Const
from poolcheck.ir.types import Kind, Ref
from poolcheck.language.clock import MOST_BETWEEN_DEADLINES, Clock, TimeoutBound
from poolcheck.results.extent import TimeAssumptions

_DAY = 86_400 * SECOND
_HORIZON_FACTOR = 4
_GRID = 10


class _Findings(Protocol):
    def collect(self, topic: Hashable, item: Hashable = ...) -> None: ...
    def collected(self, topic: Hashable) -> list[Hashable]: ...


@dataclass
class TimeFacts:
    timing: Timing
    heap: Heap
    findings: _Findings
    start: Callable[[Kind], None]
    running: Ref | None = None
    """The clock, once some code needs it."""
    tick: int = 1
    """The microseconds in the shortest time that can pass."""
    _bound: Value | None = None

    def clock(self) -> Const:
        if self.running is None:
            self.heap.lift(clock := Clock(self.timing.stall, self.tick / SECOND))
            self.running = self.heap.ref(clock)
            self.running.kind.is_clock = True
            self.start(self.running.kind)
            self.findings.collect((Clock, "needed"))
        return pointer(self.running)

    def bound(self) -> Value:
        if self._bound is None:
            most = self.timing.early_timeouts
            self._bound = NULL if most is None else self.heap.lift(TimeoutBound(most), "timeouts")
        return self._bound

    def assumptions(self) -> TimeAssumptions:
        early = self.timing.early_timeouts if self._bound else None
        between = MOST_BETWEEN_DEADLINES if self.is_read() else None
        return TimeAssumptions(self.timing.stall if self.running else None, between, early)

    def is_needed(self) -> bool:
        return bool(self.findings.collected((Clock, "needed")))

    def is_read(self) -> bool:
        return bool(self.findings.collected((Clock, "read")))

    def has_infinity(self) -> bool:
        return bool(self.findings.collected("infinity"))

    def note_span(self, span: int) -> None:
        if span < LONGEST:
            self.findings.collect("spans", span)

    def note_scaling(self, *factors: Fraction) -> None:
        """A float is computed from others. A constant times a factor may then be a span."""
        for factor in factors or (Fraction(1),):
            self.findings.collect("scalings", factor)

    def spans(self) -> list[int]:
        plain = {it for it in self.findings.collected("spans") if isinstance(it, int)}
        factors = [it for it in self.findings.collected("scalings") if isinstance(it, Fraction)]
        scaled = {int(span * factor) for span in {SECOND, *plain} for factor in factors}
        stall = SECOND if self.timing.stall is None else int(self.timing.stall * SECOND)
        grid = {stall * step // _GRID for step in range(_GRID)} if factors else set()
        within = {span for span in scaled | grid if span <= stall}
        return sorted({0, *(-(-span // self.tick) * self.tick for span in plain | within)})

    def note_numbers(self, value: Value) -> None:
        """The user's code or objects have this constant, whose numbers may be durations."""
        for leaf in leaves(value):
            if leaf.type.scalar and leaf.type.scalar.bits:
                continue  # Its unit is not known.
            if isinstance(leaf, Const) and isinstance(leaf.value, int) and leaf.type.unbounded:
                size = abs(leaf.value) * (1 if leaf.type.timed else SECOND)
                if leaf.type.timed and size == INFINITY:
                    self.findings.collect("infinity")
                elif (instant := leaf.type.instant(size)) and abs(instant - NOW) < LONGEST:
                    self.findings.collect("durations", abs(instant - NOW))
                elif leaf.type.timed or size <= _DAY:
                    self.findings.collect("durations", size)

    def horizon(self) -> int:
        known = [it for it in self.findings.collected("durations") if isinstance(it, int)]
        longest = max([SECOND, *known, *self.spans()])
        if longest >= LONGEST:
            raise Refusal(
                f"{longest / SECOND:g} is too large a float for a model that reads the clock",
                "Keep durations under three days, and use math.inf for no limit.",
            )
        return min(_HORIZON_FACTOR * longest, LONGEST) // SECOND * SECOND
