"""Decides where each variable lies in a packed state.

An object's variables are packed into bit fields called chunks, and the chunks into 64-bit words, so
that no chunk crosses a word boundary. All objects of a kind have the same chunks at different
offsets, so symmetry can swap two objects by moving whole chunks. Objects created at run time live
in preallocated slots, and an unused slot is all zeros.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from poolcheck.analysis.ranges import Range, Ranges, hull
from poolcheck.engines.native.bounds import HUGE_NUMBER, MAX_COUNT, Bound, Bounds
from poolcheck.errors import UsageError
from poolcheck.ir import ops
from poolcheck.ir.instants import Dial
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import INTEGER, INTEGER_32, Field, Kind, Ref, Type

CHUNK_BITS = 32
MASK_BITS = 63
"""The limit on threads, on slots and on possible set members: each must fit a one-word mask."""


class TooLarge(UsageError):
    """The scenario does not fit the limits of a packed state."""


class Codec(NamedTuple):
    """How a value is encoded in a bit field: as `value - low`.

    If `optional`, 0 means None and the other codes are one higher. A set is a bit mask in which bit
    n stands for the object numbered `low + n`.
    """

    low: int
    bits: int
    optional: bool = False
    kinds: tuple[Kind, ...] = ()
    is_set: bool = False
    bound: Bound | None = None
    dials: tuple[Dial, ...] = ()

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1


@dataclass(eq=False)
class Chunk:
    kind: Kind
    bits: int = 0
    variables: list[Variable] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1


@dataclass(eq=False)
class Variable:
    codec: Codec
    chunk: Chunk
    shift: int

    def offset(self, slot: int) -> int:
        return self.chunk.offsets[slot] + self.shift


@dataclass
class ThreadLayout:
    counter: Variable
    """The program counter: 1 + the index of the thread's next step, or 0 if it is not running."""
    chunks: list[Chunk]
    places: dict[ops.Step, list[tuple[int, Variable]]]
    """For each step, the registers that are live there and the variable that stores each."""


class Layout:
    def __init__(self, program: Program, ranges: Ranges, bounds: Bounds) -> None:
        self.program = program
        self._ranges = ranges
        self._bounds = bounds
        self.chunks: list[Chunk] = []
        self._open: dict[Hashable, Chunk] = {}
        self.families = list(
            {op.kind: None for op in program.instructions if isinstance(op, ops.New)}
        )
        self.counts = {kind: self._count(kind) for kind in program.kinds}
        self._number_objects()
        self.in_use = {kind: self._variable(kind, Codec(0, 1)) for kind in self.families}
        self.fields = {each: self._field(each) for each in program.stored}
        """Each field's variables: one per element for an array, and otherwise just one."""
        self.threads = {kind: self._thread(kind, code) for kind, code in program.threads.items()}
        self.bits = self._place_chunks()
        self.words = (self.bits + 63) // 64

    def number(self, ref: Ref) -> int:
        return self.first[ref.kind] + ref.slot

    def refs(self, kind: Kind) -> list[Ref]:
        return [Ref(kind, slot) for slot in range(self.counts[kind])]

    @staticmethod
    def slots_bound(family: Kind) -> Bound:
        return Bound("slots", family, family.name)

    @staticmethod
    def length_bound(cells: Field) -> Bound:
        return Bound("length", cells, f"the list `{cells.kind.name}`")

    def _count(self, kind: Kind) -> int:
        if kind.family not in self.families:
            return len(kind.labels)
        guess = (
            1
            if kind.family.is_single
            else min(self._ranges.typical, 4, max(1, 48 // len(self.families)))
        )
        return self._bounds.get(self.slots_bound(kind.family), (0, guess))[1]

    def _number_objects(self) -> None:
        """Number the objects so that references and sets need few bits.

        Objects that can be in sets get the lowest numbers, and threads get consecutive ones.
        """
        program = self.program
        types = [it.type for op in program.instructions for it in ops.operands(op)]
        types += [each.type for each in program.fields]
        in_sets = {kind for each in types if each.is_set for kind in each.kinds}
        ranks = {(True, False): 0, (True, True): 1, (False, True): 2, (False, False): 3}
        order = sorted(
            program.kinds, key=lambda kind: ranks[kind in in_sets, kind in program.threads]
        )
        self.first: dict[Kind, int] = {}
        self.objects: list[Ref] = []
        for kind in order:
            self.first[kind] = len(self.objects)
            self.objects += self.refs(kind)
        for what, kinds in (
            ("objects that can be in sets", in_sets),
            ("threads", program.threads),
            ("objects created while running", self.families),
        ):
            if sum(self.counts[kind] for kind in kinds) > MASK_BITS:
                raise TooLarge(
                    f"the scenario has more than {MASK_BITS} {what}\n  Check a smaller one."
                )

    def _codec(self, of: Type, guess: Range, key: Hashable, subject: str) -> Codec:
        if of.scalar and of.scalar.bits == 64:
            return Codec(of.optional - 2**63, 64, of.optional, dials=of.scalar.dials)
        if of.scalar and of.timed:
            return Codec(-(2**59), 60, optional=True, bound=HUGE_NUMBER, dials=of.scalar.dials)
        if of.scalar and of.scalar.bits and guess[1] - guess[0] >= MAX_COUNT:
            return Codec(-(2**31), 32 + of.optional, of.optional)
        if of.scalar:
            bound = (
                Bound("word" if of.scalar.bits else "range", key, subject) if of.unbounded else None
            )
            low, high = guess
            high = low + (1 << (high - low + of.optional).bit_length()) - 1 - of.optional
            low, high = self._bounds.get(bound, (low, high)) if bound else guess
            return Codec(low, (high - low + of.optional).bit_length(), of.optional, bound=bound)
        low = min((self.first[kind] for kind in of.kinds), default=0)
        span = max((self.first[kind] + self.counts[kind] for kind in of.kinds), default=0) - low
        if of.is_set:
            return Codec(low, span, kinds=of.kinds, is_set=True)
        return Codec(low, span.bit_length(), optional=True, kinds=of.kinds)

    def _variable(self, kind: Kind, codec: Codec, group: Hashable = "fields") -> Variable:
        chunk = self._open.get((kind, group))
        loose = group == "fields" and self.counts[kind] == 1
        if chunk is None or loose or chunk.bits + codec.bits > CHUNK_BITS:
            chunk = self._open[kind, group] = Chunk(kind)
            self.chunks.append(chunk)
        chunk.variables.append(Variable(codec, chunk, chunk.bits if codec.bits else 0))
        chunk.bits += codec.bits
        return chunk.variables[-1]

    def _field(self, stored: Field) -> list[Variable]:
        # An unused cell holds None. Among 64-bit numbers, that shares its code with the least.
        is_full = stored.type.scalar and stored.type.scalar.bits == 64
        of = stored.type._replace(optional=True) if stored.array and not is_full else stored.type
        name = stored.name + stored.subscript
        subject = f"an item of `{stored.kind.name}`" if stored.array else f"`{name}`"
        codec = self._codec(of, self._ranges.of_field(stored), stored, subject)
        if not stored.array:
            return [self._variable(stored.kind, codec)]
        guess = max([min(self._ranges.typical, 4), *(index + 1 for _, index in stored.initial)])
        _, length = self._bounds.get(self.length_bound(stored), (0, guess))
        return [self._variable(stored.kind, codec, (stored, index)) for index in range(length)]

    def _thread(self, kind: Kind, routine: Routine) -> ThreadLayout:
        """Lay out a thread's registers.

        Those never live together share a variable if types allow.
        """
        sharers: dict[Hashable, list[int]] = defaultdict(list)
        keys: dict[ops.Step, list[tuple[int, Hashable]]] = {}
        widths = {n: self._width(routine, n) for live in routine.live.values() for n in live}
        for step in routine.steps:
            taken: dict[Hashable, int] = defaultdict(int)
            keys[step] = []
            for number in sorted(routine.live[step], key=lambda n: -widths[n]):
                of = routine.registers[number]
                sort: Hashable = (
                    (of if of.timed else "number") if of.scalar else (of.kinds, of.is_set)
                )
                keys[step].append((number, (sort, taken[sort])))
                sharers[sort, taken[sort]].append(number)
                taken[sort] += 1
        counter = self._variable(kind, Codec(0, len(routine.steps).bit_length()), "locals")
        variables = {}
        for key, numbers in sharers.items():
            types = [routine.registers[number] for number in numbers]
            of = types[0]._replace(optional=any(each.optional for each in types))
            if any(each.unbounded for each in types) and not of.timed:
                is_machine = any(each.scalar and each.scalar.bits for each in types)
                of = of._replace(scalar=INTEGER_32 if is_machine else INTEGER)
            guess = hull(*(self._ranges.of_register(routine, number) for number in numbers)) or (
                0,
                0,
            )
            codec = self._codec(of, guess, (kind, key), f"a local variable of {kind.name}")
            variables[key] = self._variable(kind, codec, "locals")
        chunks = list({it.chunk: None for it in (counter, *variables.values())})
        places = {step: [(n, variables[key]) for n, key in held] for step, held in keys.items()}
        return ThreadLayout(counter, chunks, places)

    def _width(self, routine: Routine, number: int) -> int:
        low, high = self._ranges.of_register(routine, number)
        return high - low

    def _place_chunks(self) -> int:
        used = [0]
        for chunk in sorted(self.chunks, key=lambda chunk: -chunk.bits):
            for _ in range(self.counts[chunk.kind]):
                word = next(
                    (n for n, bits in enumerate(used) if bits + chunk.bits <= 64), len(used)
                )
                used += [0] * (word + 1 - len(used))
                chunk.offsets.append(64 * word + used[word] if chunk.bits else 0)
                used[word] += chunk.bits
        return max(1, 64 * (len(used) - 1) + used[-1])
