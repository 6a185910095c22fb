"""Generates the code that sorts a state's interchangeable bundles of objects into a standard order.

    i64 sort(ptr state, i64 marked, ptr ranks, ptr)    sorts in place, and gives each bundle's rank
    i64 twins(ptr state, i64, ptr, ptr)                a mask of the threads that need not move

Each bundle gets a key, hashed from its own bits and from the references to and from it. The bundle
numbered `marked` differs from all others. No key depends on the bundles' present order, so
equivalent states usually sort to the same state. A tie can leave two equivalent states distinct,
which only costs time. Soundness does not depend on the keys, because every permutation of the
bundles gives an equivalent state.

Two bundles are twins if they have the same bits and nothing refers to either. Swapping them changes
nothing, so a move of the second only leads to a state that is equivalent to one of the first's.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from random import Random
from typing import NamedTuple

from poolcheck.analysis.symmetry import Group
from poolcheck.engines.native.emitter import ConstantTables, Function
from poolcheck.engines.native.layout import MASK_BITS, Chunk, Codec, Layout, Variable
from poolcheck.ir.types import Ref

_PARAMETERS = "(ptr noalias %state, i64 %marked, ptr noalias %ranks, ptr %frame)"
_FEW = 4
_INDEX_BITS = 6
"""A key's lowest bits are its bundle's place in the group, so that no two keys are equal."""


class Bundles:
    """Numbers the bundles of all groups. Objects that are in none belong to the number `count`."""

    def __init__(self, groups: list[Group]) -> None:
        self.groups = groups
        self.all = [bundle for group in groups for bundle in group]
        self.count = len(self.all)
        self._numbers = {ref: n for n, bundle in enumerate(self.all) for ref in bundle}
        self._peers = {ref: it for group in groups for it in zip(*group, strict=True) for ref in it}
        self.kinds = {ref.kind for ref in self._numbers}

    def number_of(self, ref: Ref) -> int:
        return self._numbers.get(ref, self.count)

    def peers_of(self, ref: Ref) -> tuple[Ref, ...]:
        """What the object becomes, by the rank that its bundle gets in its group."""
        return self._peers.get(ref, (ref,))


class _Piece(NamedTuple):
    """One object's chunk, in code that has read it."""

    chunk: Chunk
    owner: Ref
    value: str


def generate_symmetry(layout: Layout, bundles: Bundles) -> str:
    code = _SymmetryCode(layout, bundles)
    entries = code.sort(), code.twins()
    lowest = "declare i64 @llvm.cttz.i64(i64, i1)"
    return "\n".join([*code.tables.lines(), lowest, *code.helpers.values(), *entries, ""])


class _SymmetryCode:
    def __init__(self, layout: Layout, bundles: Bundles) -> None:
        self.layout, self.bundles = layout, bundles
        self.tables = ConstantTables()
        self.helpers: dict[str, str] = {}
        self._salts: dict[object, int] = {}
        self._dice = Random(0)

    def sort(self) -> str:
        f, bundles = Function(f"i64 @sort{_PARAMETERS}"), self.bundles
        for name in ("own", "keys", "sorted"):
            f.do(f"%{name} = alloca i64, i64 {bundles.count + 1}")
        pieces = self._read(f)
        self._compute_keys(f, pieces)
        for group in bundles.groups:
            self._rank(f, bundles.number_of(group[0][0]), len(group))
        f.store(0, f.at("%ranks", bundles.count))
        self._rearrange(f, pieces)
        f.do("ret i64 0")
        return f.text()

    def twins(self) -> str:
        f, bundles, layout = Function(f"i64 @twins{_PARAMETERS}"), self.bundles, self.layout
        pieces, referenced, found = self._read(f), "0", "0"
        for piece in pieces:
            if self._links(piece.chunk):
                referenced = f.apply("or", referenced, self._call(f, self._targets, piece))
        values = {(it.chunk, it.owner): it.value for it in pieces}
        threads = [ref for kind in layout.program.threads for ref in layout.refs(kind)]
        for first, second in (it for group in bundles.groups for it in pairwise(group)):
            if (number := bundles.number_of(second[0])) >= MASK_BITS:
                break
            differences = f.apply("and", referenced, 3 << number - 1)
            for (chunk, owner), value in values.items():
                if owner in second:
                    other = values[chunk, first[second.index(owner)]]
                    differences = f.apply("or", differences, f.apply("xor", value, other))
            own = sum(1 << threads.index(ref) for ref in second if ref in threads)
            found = f.apply("or", found, f.select(f.test("eq", differences, 0), own, 0))
        f.do(f"ret i64 {found}")
        return f.text()

    def _read(self, f: Function) -> list[_Piece]:
        """The chunks that sorting can move or change."""
        words = [f.load(f.at("%state", word)) for word in range(self.layout.words)]
        return [
            _Piece(chunk, owner, f.bits(words[offset // 64], offset % 64, chunk.mask))
            for chunk in self.layout.chunks
            for owner, offset in zip(self.layout.refs(chunk.kind), chunk.offsets, strict=True)
            if chunk.bits and (self._moves(owner) or self._links(chunk))
        ]

    def _compute_keys(self, f: Function, pieces: list[_Piece]) -> None:
        bundles = self.bundles
        own = ["0"] * (bundles.count + 1)
        movable = [it for it in pieces if self._moves(it.owner)]
        for piece in movable:
            key = f.apply("and", piece.value, ~self._link_bits(piece.chunk))
            number = bundles.number_of(piece.owner)
            own[number] = f.apply("add", f.apply("mul", key, self._salt_of(piece)), own[number])
        for number, key in enumerate(own):
            f.store(key, f.at("%own", number))
        f.update(f.at("%own", "%marked"), "add", self._salt("marked"))
        for piece in pieces:
            if not self._moves(piece.owner):
                self._call(f, self._mark_targets, piece, self._salt_of(piece), "%own")
        f.store(self._salt("fixed"), f.at("%own", bundles.count))
        for number in range(bundles.count + 1):
            key = _mixed(f, f.load(f.at("%own", number)))
            f.store(key, f.at("%own", number))
            f.store(key, f.at("%keys", number))
        for piece in movable:
            if self._links(piece.chunk):
                number = bundles.number_of(piece.owner)
                self._call(f, self._exchange, piece, self._salt_of(piece), "%own", "%keys", number)

    def _rank(self, f: Function, first: int, count: int) -> None:
        """Count the smaller keys, a vector at a time. That has no branch to mispredict."""
        width = 1 << (count - 1).bit_length()
        vector = f"<{width} x i32>"
        keys, each = "zeroinitializer", []
        for place in range(count):
            key = f.apply("lshr", f.load(f.at("%keys", first + place)), 32)
            key = f.apply("or", f.apply("and", key, -1 << _INDEX_BITS), place)
            each.append(f.let(f"trunc i64 {key} to i32"))
            keys = f.let(f"insertelement {vector} {keys}, i32 {each[-1]}, i32 {place}")
        ranks = "zeroinitializer"
        for key in each:
            one = f.let(f"insertelement {vector} poison, i32 {key}, i32 0")
            rival = f.let(
                f"shufflevector {vector} {one}, {vector} poison, {vector} zeroinitializer"
            )
            smaller = f.let(f"icmp slt {vector} {rival}, {keys}")
            smaller = f.let(f"zext <{width} x i1> {smaller} to {vector}")
            ranks = f.let(f"add {vector} {ranks}, {smaller}")
        # The lanes past `count` are overwritten by the next group, or never read.
        wide = f.let(f"zext {vector} {ranks} to <{width} x i64>")
        f.do(f"store <{width} x i64> {wide}, ptr {f.at('%ranks', first)}, align 8")

    def _rearrange(self, f: Function, pieces: list[_Piece]) -> None:
        bundles, values = self.bundles, {}
        for piece in pieces:
            has_links = self._links(piece.chunk)
            renamed = self._call(f, self._renamed, piece, "%ranks") if has_links else piece.value
            values[piece.chunk, piece.owner] = renamed
        for chunk, owner in [*values]:
            if len(peers := bundles.peers_of(owner)) > 1 and owner == peers[0]:
                for peer in peers:
                    rank = f.load(f.at("%ranks", bundles.number_of(peer)))
                    f.store(values[chunk, peer], f.at("%sorted", rank))
                for place, peer in enumerate(peers):
                    values[chunk, peer] = f.load(f.at("%sorted", place))
        for word in range(self.layout.words):
            here = [
                (chunk.mask, chunk.offsets[owner.slot] % 64, value)
                for (chunk, owner), value in values.items()
                if chunk.offsets[owner.slot] // 64 == word
            ]
            replaced = sum(mask << shift for mask, shift, _ in here)
            result = f.apply("and", f.load(f.at("%state", word)), (2**64 - 1) ^ replaced)
            for _, shift, value in here:
                result = f.apply("or", result, f.apply("shl", value, shift))
            f.store(result, f.at("%state", word))

    # One function for each chunk that holds references. It gets the chunk as %value and further
    # arguments as %a0, %a1 and so on, and adds up its result in %result.

    def _mark_targets(self, f: Function, chunk: Chunk) -> None:
        for link, code in self._each_target(f, chunk):
            target = self._bundle(f, link, code)
            f.update(f.at("%a1", target), "add", f.apply("mul", self._tag(f, link, code), "%a0"))

    def _exchange(self, f: Function, chunk: Chunk) -> None:
        """Mix each end of a reference into the key of the other."""
        source = f.load(f.at("%a1", "%a3"))
        for link, code in self._each_target(f, chunk):
            target = self._bundle(f, link, code)
            tag = f.apply("mul", self._tag(f, link, code), "%a0")
            f.update("%result", "add", f.apply("mul", f.load(f.at("%a1", target)), tag))
            f.update(f.at("%a2", target), "sub", f.apply("mul", source, tag))
        f.update(
            f.at("%a2", "%a3"), "add", f.apply("mul", f.load("%result"), self._salt("outward"))
        )

    def _renamed(self, f: Function, chunk: Chunk) -> None:
        layout, bundles = self.layout, self.bundles
        most = max(map(len, bundles.groups))
        f.store(f.apply("and", "%value", ~self._link_bits(chunk)), "%result")
        for link, code in self._each_target(f, chunk):
            codec, table = link.codec, [0] * most
            for target in self._targets_of(codec):
                new = [layout.number(it) - codec.low for it in bundles.peers_of(target)]
                table += [1 << it if codec.is_set else it + 1 for it in new]
                table += [0] * (most - len(new))
            rank = f.load(f.at("%a0", self._bundle(f, link, code)))
            place = f.apply("add", f.apply("mul", code, most), rank)
            renamed = f.load(f.at(self.tables.name(table), place))
            f.update("%result", "or", f.apply("shl", renamed, link.shift))

    def _targets(self, f: Function, chunk: Chunk) -> None:
        """A mask of the bundles that the chunk refers to."""
        for link, code in self._each_target(f, chunk):
            bit = self._look_up(
                f, link, code, lambda it: 1 << self.bundles.number_of(it) & 2**63 - 1
            )
            f.update("%result", "or", bit)

    def _call(
        self, f: Function, body: Callable[[Function, Chunk], None], piece: _Piece, *more: str | int
    ) -> str:
        name = f"@{body.__name__}{self.layout.chunks.index(piece.chunk)}"
        types = ["ptr" if isinstance(it, str) else "i64" for it in more]
        if name not in self.helpers:
            parameters = "".join(f", {it} %a{n}" for n, it in enumerate(types))
            helper = Function(f"internal i64 {name}(i64 %value{parameters}) alwaysinline")
            helper.do("%result = alloca i64")
            helper.do("%rest = alloca i64")
            helper.store(0, "%result")
            body(helper, piece.chunk)
            helper.do(f"ret i64 {helper.load('%result')}")
            self.helpers[name] = helper.text()
        arguments = "".join(f", {it} {value}" for it, value in zip(types, more, strict=True))
        return f.let(f"call i64 {name}(i64 {piece.value}{arguments})")

    def _each_target(self, f: Function, chunk: Chunk) -> Iterator[tuple[Variable, str]]:
        """What is emitted at each item runs for every object that this variable refers to.

        The second value is 1 for the first object that the variable can hold, and so on. It can be
        0, for none: looking that up in a table costs less than a branch that is mispredicted.
        """
        done = f.fresh()
        if len(self._links(chunk)) > 1 or self.layout.counts[chunk.kind] > _FEW:
            f.leave_if(f.test("eq", f.apply("and", "%value", self._link_bits(chunk)), 0), done)
        for link in self._links(chunk):
            code = f.bits("%value", link.shift, link.codec.mask)
            if not link.codec.is_set:
                yield link, code
            else:
                yield from ((link, member) for member in _each_member(f, code))
        f.goto(done)
        f.label(done)

    def _tag(self, f: Function, link: Variable, code: str) -> str:
        peers_of = self.bundles.peers_of
        return self._look_up(f, link, code, lambda it: self._salt((link, peers_of(it))))

    def _bundle(self, f: Function, link: Variable, code: str) -> str:
        return self._look_up(f, link, code, self.bundles.number_of, self.bundles.count)

    def _look_up(
        self, f: Function, link: Variable, code: str, of: Callable[[Ref], int], none: int = 0
    ) -> str:
        return f.load(f.at(self.tables.name([none, *map(of, self._targets_of(link.codec))]), code))

    def _targets_of(self, codec: Codec) -> list[Ref]:
        end = max(self.layout.first[kind] + self.layout.counts[kind] for kind in codec.kinds)
        return self.layout.objects[codec.low : end]

    def _moves(self, ref: Ref) -> bool:
        return self.bundles.number_of(ref) < self.bundles.count

    def _links(self, chunk: Chunk) -> list[Variable]:
        """Its variables that can refer to an object that sorting moves."""
        return [it for it in chunk.variables if not self.bundles.kinds.isdisjoint(it.codec.kinds)]

    def _link_bits(self, chunk: Chunk) -> int:
        return sum(link.codec.mask << link.shift for link in self._links(chunk))

    def _salt_of(self, piece: _Piece) -> int:
        return self._salt((piece.chunk, self.bundles.peers_of(piece.owner)))

    def _salt(self, use: object) -> int:
        """An odd number that looks random, and is the same for the same use."""
        if use not in self._salts:
            self._salts[use] = self._dice.getrandbits(63) | 1
        return self._salts[use]


def _each_member(f: Function, members: str) -> Iterator[str]:
    head, done = f.fresh(), f.fresh()
    f.store(members, "%rest")
    f.goto(head)
    f.label(head)
    rest = f.load("%rest")
    f.leave_if(f.test("eq", rest, 0), done)
    f.store(f.apply("and", rest, f.apply("sub", rest, 1)), "%rest")
    yield f.apply("add", f.let(f"call i64 @llvm.cttz.i64(i64 {rest}, i1 true)"), 1)
    f.goto(head)
    f.label(done)


def _mixed(f: Function, value: str) -> str:
    """Not linear, so that sums of different keys are seldom equal."""
    return f.apply("mul", f.apply("xor", value, f.apply("lshr", value, 32)), 0x2545F4914F6CDD1D)
