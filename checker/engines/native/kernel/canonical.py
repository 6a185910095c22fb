"""Calls the generated code that sorts interchangeable objects; see `symmetry_code`."""

from poolcheck.engines.native.abi import Frame, ObjectRow
from poolcheck.engines.native.kernel.hardware import Words, address_of, call, inlined, row, words


@inlined
def canonicalize(frame: Words, state: Words) -> None:
    """The thread that moved last is renamed too, if states record it."""
    last = state[frame[Frame.MODEL_WORDS]] if frame[Frame.WORDS] > frame[Frame.MODEL_WORDS] else 0
    marked = _object(frame, last - 1)[ObjectRow.BUNDLE] if last else frame[Frame.BUNDLE_COUNT]
    call(frame[Frame.SORT], address_of(state), marked, frame[Frame.RANKS], 0)
    if last:
        state[frame[Frame.MODEL_WORDS]] = new_number(frame, last - 1) + 1


@inlined
def new_number(frame: Words, number: int) -> int:
    """What the last `canonicalize` has made of the object."""
    target = _object(frame, number)
    rank = words(frame[Frame.RANKS])[target[ObjectRow.BUNDLE]]
    renumbered: int = words(target[ObjectRow.PEERS])[rank]
    return renumbered


@inlined
def _object(frame: Words, number: int) -> Words:
    return row(frame[Frame.OBJECTS], number, ObjectRow.SIZE)
