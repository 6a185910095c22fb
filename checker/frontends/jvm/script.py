"""Turns a trace into the order in which a JVM's threads are to pass their instructions."""

from collections import defaultdict
from dataclasses import dataclass, field

from poolcheck.engines.interpreter.machine import ExecutedOp, Machine
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.tracing.names import Names
from poolcheck.engines.tracing.replay import follow
from poolcheck.frontends.jvm.sites import Mark, Site, Sites
from poolcheck.ir import ops, tags
from poolcheck.ir.effects import Effect, effect_of
from poolcheck.ir.program import Program
from poolcheck.ir.types import FieldRole, Ref
from poolcheck.results.trace import Turn

_INTERRUPTIBLE = {
    "take",
    "poll",
    "put",
    "offer",
    "await",
    "acquire",
    "tryAcquire",
    "lockInterruptibly",
    "tryLock",
}


@dataclass(eq=False)
class Passage:
    """One execution of an instruction. `Gate.java` says what the cues mean."""

    thread: str
    site: Site
    depth: int
    cues: set[str] = field(default_factory=lambda: {"whole"})
    elapsed: int = 0
    """Microseconds since the run began."""
    value: str = ""
    """The thread that it starts, or the number that it gives."""
    has_effect: bool = False
    is_scheduled: bool = False


class Script:
    def __init__(self, program: Program, schedule: list[Turn], sites: Sites) -> None:
        self._open: dict[str, list[Passage]] = defaultdict(list)
        self._order: list[Passage] = []
        self._all: list[Passage] = []
        machine, self.state, self.names = Machine(program), State.initial(program), Names(program)
        self.has_choices = False
        """Whether the run picks among objects, as a walk over a hash table does."""
        for turn in schedule:
            _, move, self.names = follow(machine, self.state, self.names, turn)
            self.state = move.state.collected()
            self.has_choices |= any(isinstance(it, Ref) for it in move.choices)
            for event in move.events:
                if isinstance(event.op, ops.Cover) and event.op.site in sites.marks:
                    self._at_mark(turn[0], sites.marks[str(event.op.site)])
                elif self._open[turn[0]]:
                    self._note(self._open[turn[0]][-1], event)
        self.is_end = machine.is_end(self.state)
        running = [*map(self.names.of, self.state.threads)]
        self.left = [
            name
            for name, it in zip(running, self.state.threads, strict=True)
            if not it.kind.is_clock
        ]
        """The threads that have not ended."""
        standing = [it for name in running for it in self._open[name][-1:] if not it.is_scheduled]
        matter = {it.site for it in self._all if it.has_effect} | {it.site for it in standing}
        idle = {it.site for it in self._all} - matter
        # Leaving a monitor early only lets others in, and they are held at their own gates.
        self.gates = {it for it in sites.stepping - idle if it.op[:2] != ("monitor", (False,))}
        for each in standing:
            each.cues = {"stays"}
        self.passages = [it for it in (*self._order, *standing) if it.site in self.gates]

    def _at_mark(self, thread: str, mark: Mark) -> None:
        under_way = self._open[thread]
        while under_way and under_way[-1].depth >= mark.depth:
            self._schedule(under_way.pop())
        if mark.begins:
            for outer in under_way[-1:]:
                outer.cues.discard("whole")
                self._schedule(outer)
            under_way.append(Passage(thread, mark.site, mark.depth))
            self._all.append(under_way[-1])

    def _schedule(self, passage: Passage) -> None:
        if not passage.is_scheduled:
            passage.is_scheduled, passage.elapsed = True, self.names.elapsed
            self._order.append(passage)

    def _note(self, passage: Passage, event: ExecutedOp) -> None:
        op, cues = event.op, passage.cues
        is_shared = not isinstance(op, (ops.Load, ops.Store)) or op.field.mutable
        acts = effect_of(op) not in (Effect.NONE, Effect.ANNOTATES) and not isinstance(op, ops.New)
        passage.has_effect |= acts and is_shared and not getattr(op, "constructing", False)
        call = passage.site.op.arguments[1].name if passage.site.op.name == "invoke" else ""
        match op:
            case ops.Hold(change="suspend"):
                cues.add("waits")
                self._schedule(passage)
            case ops.Hold(change="resume"):
                resumes = {"resumes"} | cues & {"times-out", "interrupted"}
                self._schedule(
                    Passage(passage.thread, passage.site, 0, resumes, value=passage.value)
                )
            case ops.Remark(tag=tags.AWAITS_HAND_OFF | tags.AWAITS_TAKER):
                cues.add("blocks")
                self._schedule(passage)
            case ops.Remark(tag=tags.TIMED_OUT | tags.SPURIOUS_WAKE_UP) if (
                call.startswith("park") or op.tag == tags.TIMED_OUT
            ):
                cues.add("times-out")
                if "blocks" in cues:  # Nobody met it, so it may as well have come only now.
                    cues.remove("blocks")
                    self._order.append(self._order.pop(self._order.index(passage)))
            case ops.Remark(tag="factory-returns-null"):
                cues.add("fails")
            case ops.Store() if call == "run" and op.field.ghost:
                cues.add("blocks")
                self._schedule(passage)
            case ops.Load() if op.field.role is FieldRole.INTERRUPTED and event.result:
                cues.update(["ignores-interrupt"] * (call in _INTERRUPTIBLE))
            case ops.RaiseNote(is_interrupt=is_interrupt):
                cues.discard("ignores-interrupt")
                cues.add("interrupted" if is_interrupt else "fails")
                self._schedule(passage)
            case ops.Start() if isinstance(started := event.values[0], Ref):
                passage.value = self.names.of(started)
            case ops.ResultNote() if call.startswith("next") and isinstance(event.values[0], int):
                passage.value = str(event.values[0])
