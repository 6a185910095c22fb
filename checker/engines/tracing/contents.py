"""What a state contains, by name and in words, and how two states differ."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from poolcheck.engines.interpreter.state import State, family_of
from poolcheck.engines.tracing.names import Names
from poolcheck.ir import ops
from poolcheck.ir.program import Program
from poolcheck.ir.types import CollectionRole, Datum, Field, FieldRole, Kind, Ref

_BOOKKEEPING = (
    FieldRole.LOCK_REENTRIES,
    FieldRole.STARTED,
    FieldRole.ITEMS,
    FieldRole.VALUES,
    FieldRole.PROBE,
    FieldRole.BOOKKEEPING,
)
"""These get no entry of their own. A sequence's items are listed in the entry for its length."""


class Contents:
    """Lists a state's variables as text. It leaves out ghost fields, except those in `ghosts`."""

    def __init__(self, program: Program, ghosts: Collection[Field] = ()) -> None:
        self._fields: dict[Kind, list[Field]] = defaultdict(list)
        self._program = program
        for field in program.stored:
            if field.mutable and field.role not in _BOOKKEEPING:
                if not field.ghost or field in ghosts:
                    self._fields[field.kind].append(field)
        holds = (op for op in program.instructions if isinstance(op, ops.Hold))
        self._locks = {kind for op in holds for kind in op.lock.type.kinds}

    def of(self, state: State, names: Names) -> dict[str, str]:
        return dict(
            entry
            for kind in sorted(self._fields, key=lambda kind: kind.number)
            for owner in _objects(kind, state)
            for entry in self._entries(owner, state, names)
        )

    def _entries(self, owner: Ref, state: State, names: Names) -> Iterator[tuple[str, str]]:
        for field in self._fields[owner.kind]:
            value = state.heap.get((owner, field, 0))
            if field.role is FieldRole.LENGTH:
                yield names.of(owner), listed(self._program, owner, state, names)
            elif field.role is FieldRole.LOCK_OWNER and owner.kind in self._locks:
                held = f"held by {names.of(value)}" if isinstance(value, Ref) else "free"
                yield names.of(owner), held
            else:
                yield names.field(owner, field), names.value(value, field.type)


def listed(program: Program, owner: Ref, state: State, names: Names) -> str:
    """What a collection with a LENGTH field holds."""
    parts = {field.role: field for field in program.fields if field.kind is owner.kind}

    def at(field: Field, index: int) -> Datum:
        if field in program.stored:
            return state.heap.get((owner, field, index))
        return field.initial.get((owner.slot, index))

    def item(role: FieldRole, index: int) -> str:
        return names.value(at(parts[role], index), parts[role].type) if role in parts else "..."

    if FieldRole.LENGTH in parts:
        length = at(parts[FieldRole.LENGTH], 0) or 0  # A part may not have been made yet.
    else:
        length = sum(slot == owner.slot for slot, _ in next(iter(parts.values())).initial)
    assert isinstance(length, int)
    items = [item(FieldRole.ITEMS, index) for index in range(length)]
    if owner.kind.collection is CollectionRole.MAPPING:
        items = [f"{key}: {item(FieldRole.VALUES, index)}" for index, key in enumerate(items)]
    is_sequence = owner.kind.collection is CollectionRole.SEQUENCE
    return ("[{}]" if is_sequence else "{{{}}}").format(", ".join(items))


def _objects(kind: Kind, state: State) -> list[Ref]:
    if not kind.dynamic:
        return [Ref(kind, slot) for slot in range(len(kind.labels))]
    slots = (Ref(kind, slot) for slot in sorted({first.slot for first in state.families}))
    return [each for each in slots if family_of(each) in state.families]


def changes_between(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str | None]:
    names = {**before, **after}
    return {name: after.get(name) for name in names if before.get(name) != after.get(name)}
