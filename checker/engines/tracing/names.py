"""Names the objects of one run, such as worker-2. A slot can be reused, but a name never is."""

from collections import Counter
from contextlib import suppress
from copy import copy

from poolcheck.engines.interpreter.machine import Move
from poolcheck.ir import ops
from poolcheck.ir.instants import LATEST
from poolcheck.ir.program import Program
from poolcheck.ir.types import Datum, Field, FieldRole, Ref, Type


class Names:
    def __init__(self, program: Program, *, for_reading: bool = False) -> None:
        """Schedules, which are saved, do not have the clearer names that are `for_reading`."""
        self._names = {
            Ref(kind, slot): kind.shown_labels.get(slot, label) if for_reading else label
            for kind in program.kinds
            for slot, label in enumerate(kind.labels)
        }
        objects = {it.name for it in program.kinds if it not in program.threads and not it.parent}
        self._namesakes = {it for it in program.threads if for_reading and it.name in objects}
        self._made: Counter[str] = Counter()
        self.elapsed = 0
        self._spellings = program.spellings

    def of(self, ref: Ref) -> str:
        if ref.kind.parent is None:
            return self._names[ref]
        return f"{self.of(Ref(ref.kind.parent, ref.slot))}.{ref.kind.name}"

    def note_creations(self, move: Move) -> None:
        """Give a new name to each object that the move creates, and keep up with the time."""
        wrapped: dict[Ref, list[str]] = {}
        for event in move.events:
            op, (first, second, third) = event.op, (*event.values, None, None, None)[:3]
            if isinstance(op, ops.Shift) and second == LATEST and isinstance(third, int):
                self.elapsed -= third
            elif isinstance(op, ops.New) and op.kind.template and isinstance(event.result, Ref):
                wrapped[event.result] = []
            elif isinstance(op, ops.Store) and isinstance(first, Ref) and first in wrapped:
                wrapped[first].append(self.value(second, op.field.type))
                with suppress(IndexError):  # More parts are to come.
                    self._names[first] = str(first.kind.template).format(*wrapped[first])
            elif isinstance(event.op, ops.New) and isinstance(event.result, Ref):
                base, taken = event.op.kind.name, set(self._names.values())
                base += "-thread" * (event.op.kind in self._namesakes)
                self._made[base] += 1
                while f"{base}-{self._made[base]}" in taken:
                    self._made[base] += 1
                self._names[event.result] = f"{base}-{self._made[base]}"

    def copy(self) -> "Names":
        other = copy(self)
        other._names, other._made = dict(self._names), Counter(self._made)
        return other

    def follow(self, moved: dict[Ref, Ref]) -> None:
        """Keep each name with its object when symmetry reduction moves objects to other slots."""
        self._names = {moved.get(ref, ref): name for ref, name in self._names.items()}

    def choices(self, move: Move) -> list[int | str]:
        return [self.of(it) if isinstance(it, Ref) else int(str(it)) for it in move.choices]

    def field(self, owner: Ref, field: Field) -> str:
        if field.role in (FieldRole.ITEMS, FieldRole.VALUES, FieldRole.MEMBERS, FieldRole.VALUE):
            return self.of(owner) + field.subscript
        name = field.name.lstrip("_") + field.subscript
        return name if owner.kind.is_root else f"{self.of(owner)}.{name}"

    def value(self, value: Datum, of: Type) -> str:
        if isinstance(value, Ref):
            return self.of(value)
        if isinstance(value, frozenset):
            return f"{{{', '.join(sorted(map(self.of, value)))}}}"
        text = str(value)
        if isinstance(value, int) and of.scalar:
            text = of.scalar.show(value, self.elapsed)
        return self.spelled(text)

    def spelled(self, word: str) -> str:
        return self._spellings.get(word, word)
