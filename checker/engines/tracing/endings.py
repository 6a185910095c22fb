"""Says how the threads of a replayed run stand at its end, and what went wrong."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from poolcheck.engines.interpreter.machine import ExecutedOp, Machine
from poolcheck.engines.interpreter.state import Location, State
from poolcheck.engines.tracing.clauses import listing, place
from poolcheck.engines.tracing.dependence import loaded
from poolcheck.engines.tracing.effects import Effects, last_write
from poolcheck.engines.tracing.names import Names
from poolcheck.engines.tracing.narration import phrase
from poolcheck.ir import ops
from poolcheck.ir.position import Position
from poolcheck.ir.types import FieldRole, Ref

_MOST_PLACES, _STEPS_TO_PASS_ON = 4, 5


class Ending:
    def __init__(
        self, machine: Machine, state: State, names: Names, held: Mapping[str, Collection[str]]
    ) -> None:
        """`held` has each thread's locks."""
        self._machine, self._state, self._names, self._held = machine, state, names, held

    def waits(self, stuck: Collection[Ref]) -> dict[str, set[Location]]:
        return {self._names.of(it): set(loaded(self._attempted(it))) for it in stuck}

    def who_waits(self, stuck: Collection[Ref]) -> str:
        """Daemons come last, since they may only be waiting for work."""
        alike = defaultdict(list)
        for thread in sorted(stuck, key=lambda it: self._state.threads[it].step.daemon):
            alike[f"at {self._place(thread)}{self._holder(thread)}"].append(self._names.of(thread))
        clauses = [
            f"{listing(who)} {'wait' if who[1:] else 'waits'} for ever {where}."
            for where, who in alike.items()
        ]
        return " ".join([*clauses[:_MOST_PLACES], *self._abandoned_locks()])

    def who_races(self, thread: str, remark: ExecutedOp, others: Collection[str]) -> str:
        rivals = (it for it in self._state.threads if self._names.of(it) in others)
        named = [f" That is {self._names.of(it)}, at {self._place(it)}." for it in rivals]
        return f"{thread} {phrase(remark, self._names)}.{''.join(named[:1])}"

    def _abandoned_locks(self) -> Iterator[str]:
        running = {self._names.of(it) for it in self._state.threads}
        for thread, locks in self._held.items():
            if locks and thread not in running:
                yield f"{thread} has finished without releasing {listing(locks)}."

    def _place(self, thread: Ref) -> str:
        return _described(self._state.threads[thread].step.own_position)

    def _holder(self, thread: Ref) -> str:
        for op, values, owner in self._attempted(thread):
            if isinstance(op, ops.Load) and op.field.role is FieldRole.LOCK_OWNER:
                if isinstance(owner, Ref) and isinstance(values[0], Ref):
                    lock, holder = self._names.of(values[0]), self._names.of(owner)
                    if lock in self._held.get(holder, ()):
                        who = "it holds itself" if owner == thread else f"{holder} holds"
                        return f", for {lock}, which {who}"
        return ""

    def _attempted(self, thread: Ref) -> list[ExecutedOp]:
        attempts = self._machine.attempts(self._state, thread)
        return [event for move in attempts if move.blocked for event in move.events]


def _described(position: Position) -> str:
    return place(position.line, position.function, position.text)


def where_raised(event: ExecutedOp) -> str:
    assert isinstance(event.op, ops.RaiseNote)
    return f" at {_described(event.op.position)}" if event.op.position else ""


def first_raise(run: list[Effects], last: Effects) -> Effects:
    """If the step raises on finding what another thread left just after raising, as with a future:
    the step at which that one raised.
    """
    for source in filter(None, (last_write(run, last, it) for it in last.reads)):
        before = [it for it in run[: source.number] if it.thread == source.thread != last.thread]
        if raising := [it for it in before[-_STEPS_TO_PASS_ON:] if it.raises]:
            return raising[-1]
    return last
