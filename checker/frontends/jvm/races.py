"""`no-data-race`: two threads can be about to make conflicting accesses to a plain variable.

A plain write takes two steps. The first sets a mark, and the second clears it and writes. Any other
access that finds the mark set is a race. So every engine and reduction decides it as it would an
assert. An array's mark holds one more than the index that is being written.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from poolcheck.frontends.translator.attributes import read, write
from poolcheck.frontends.translator.builder import NO_CALL, Builder
from poolcheck.frontends.translator.scalars import compute, identical
from poolcheck.frontends.translator.values import FALSE, TRUE, number, operand_of
from poolcheck.ir import ops, tags
from poolcheck.ir.goals import NO_DATA_RACE
from poolcheck.ir.ops import Operand, StepKind, Var
from poolcheck.ir.types import BOOL, INT, FieldRole


class Place(NamedTuple):
    owner: Operand
    field: str = ""
    """Empty for an array or a collection."""
    cell: Operand | None = None

    @property
    def words(self) -> tuple[str, tuple[Operand, ...]]:
        if self.cell:
            return "{}[{}]", (self.owner, self.cell)
        return f"{{}}.{self.field}".rstrip("."), (self.owner,)


@contextmanager
def accessing(
    b: Builder, place: Place | None, writes: bool, kind: StepKind, operation: str
) -> Iterator[None]:
    """Make the `with` block one step. If there is a `place`, it is watched for races."""
    is_new = place and isinstance(place.owner, Var) and place.owner.number in b.fresh
    if not place or is_new or b.observer or NO_DATA_RACE not in b.facts.checked:
        with b.one_step(kind, operation):
            yield
        return
    clear = number(0) if place.cell else FALSE
    name = f"{place.field or 'contents'} about to be written"
    mark = b.facts.attribute(place.owner.type.kinds[0], name, clear)
    assert mark is not None
    mark.fields[0].role = FieldRole.PROBE
    text, operands = place.words

    def mine() -> Operand:
        return compute(b, "add", INT, place.cell, number(1)) if place.cell else TRUE

    def report() -> None:
        verb = "write" if writes else "read"
        words = (
            f"goes to {verb} {text} while another thread goes to write it, with nothing to "
            "order them"
        )
        b.remark(words, *operands, notable=True, tag=tags.DATA_RACE)
        b.emit(ops.Hit(NO_DATA_RACE))

    def check() -> None:
        b.emit(ops.Cover(NO_DATA_RACE))
        with b.setting(quiet=True):
            found = operand_of(read(b, place.owner, mark), "tested")
        if place.cell:  # An index of -1 must not match the clear mark.
            is_set = compute(b, "lt", BOOL, clear, found)
            found = compute(b, "and", BOOL, is_set, identical(b, found, mine()))
        b.when(found, report)

    if is_marked := writes and not b.instant:
        with b.setting(shown_call=NO_CALL), b.one_step(StepKind.INTERNAL), b.setting(quiet=True):
            check()
            write(b, place.owner, mark, mine())
            b.remark(f"is about to write {text}", *operands, tag=tags.ABOUT_TO_WRITE)
    with b.one_step(kind, operation):
        if is_marked:
            with b.setting(quiet=True):
                write(b, place.owner, mark, clear)
        else:
            check()
        yield
