"""Loops, and walking over ranges, tuples, lists and sets."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from poolcheck.frontends.python.translator.attributes import call_method, load_attribute
from poolcheck.frontends.python.translator.builder import Builder, Key, Variables, common_types
from poolcheck.frontends.python.translator.scalars import (
    arithmetic,
    compute,
    each_kind,
    identical,
    if_none,
    less,
    select,
)
from poolcheck.frontends.python.translator.values import (
    Pack,
    Refusal,
    Value,
    describe,
    leaves,
    number,
    operand_of,
    with_leaves,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import UNASSIGNED, DeadEnd, Label, Unusable, narrowed, same_source
from poolcheck.ir.ops import Const, Operand, Var
from poolcheck.ir.types import INT, Kind, Ref, Type
from poolcheck.language.containers import Deque, Sequence, Set
from poolcheck.language.crowds import Roster

MAX_UNORDERED = 32

Visit = Callable[[Value], None]


def loop(b: Builder, changing: Iterable[Key], one_round: Callable[[], None]) -> None:
    """Translate a loop whose body is `one_round`, which leaves the loop by jumping to a label.

    `changing` lists the variables that the body is known to assign. If it turns out to change
    another, or to widen a variable's type, the body is discarded and translated again.
    """
    position, before, start = b.position, b.variables, b.block
    carried: Variables = {key: before[key] for key in changing if key in before}
    if start is None:
        raise DeadEnd
    while True:
        first_block, first_problem = len(b.blocks), len(b.problems)
        b.block = b.new_block()
        start.end = ops.Jump(b.block)
        head = b.new_block()
        at_head = before | {key: _registers_like(b, value) for key, value in carried.items()}
        _carry(b, carried, before, at_head)
        b.end(ops.Jump(head), head)
        b.variables = dict(at_head)
        with b.setting(loops=b.loops + 1), suppress(DeadEnd):
            one_round()
        if b.block is None:
            return
        if not _grow(b, carried, at_head):
            _carry(b, carried, b.variables, at_head)
            b.end(ops.Repeat(head, position))
            return
        b.discarded.update(b.blocks[first_block:])
        del b.problems[first_problem:]


def _registers_like(b: Builder, value: Value | Unusable) -> Value | Unusable:
    if isinstance(value, Unusable):
        return value
    return with_leaves(value, (narrowed(b.register(it.type), it.type) for it in leaves(value)))


def _carry(b: Builder, keys: Iterable[Key], source: Variables, target: Variables) -> None:
    """Copy these variables' values into the registers that hold them at the head of the loop."""
    moves: list[tuple[Var, Operand]] = []
    for key in keys:
        old, new = source.get(key, UNASSIGNED), target[key]
        if not isinstance(old, Unusable) and not isinstance(new, Unusable):
            pairs = zip(leaves(new), leaves(old), strict=True)
            moves += [(to, leaf) for to, leaf in pairs if isinstance(to, Var) and to != leaf]
    b.copy_at_once(moves)


def _grow(b: Builder, carried: Variables, at_head: Variables) -> bool:
    """Add to `carried` what the loop's head did not allow for. True if there was anything."""
    building = {each.number for each in b.constructions}
    grown: Variables = {
        key: UNASSIGNED for key in b.variables if key[0] in building and key not in at_head
    }
    for key, old in at_head.items():
        new = b.variables.get(key, UNASSIGNED)
        if new is old or isinstance(old, Unusable):
            continue
        types = new if isinstance(new, Unusable) else common_types([old, new])
        if isinstance(types, Unusable):
            grown[key] = types
            continue
        assert not isinstance(new, Unusable)
        pairs = list(zip(leaves(old), leaves(new), strict=True))
        moved = key not in carried and not all(map(same_source, pairs))
        if moved or types != [leaf.type for leaf, _ in pairs]:
            grown[key] = with_leaves(old, (Var(-1, each) for each in types))
    carried.update(grown)
    return bool(grown)


def iterate(
    b: Builder,
    items: Value,
    changing: Iterable[Key],
    visit: Visit,
    *,
    any_order: bool = False,
    copying: bool = False,
) -> None:
    """Translate a loop that calls `visit` on each item.

    With `any_order`, the caller promises that the result does not depend on the order. The items
    can then be visited as a set, which keeps them interchangeable for symmetry reduction.
    """
    if isinstance(items, Pack) and items.tag == "range":
        _count(b, items, changing, visit)
    elif isinstance(items, Pack) and items.tag == "enumerate":
        _enumerate(b, items, changing, visit)
    elif isinstance(items, Pack) and items.tag == "tuple":
        _walk_tuple(b, items.items, changing, visit, any_order)
    elif isinstance(items, (Var, Const)) and not items.type.scalar:

        def walk(collection: Operand, kind: Kind) -> None:
            if b.heap.classes[kind] is Deque and not (b.observer or copying):
                raise Refusal(
                    "a loop over a deque would raise if the deque changed meanwhile",
                    "Loop over a copy, list(the_deque), or use a list.",
                )
            if issubclass(b.heap.classes[kind], Sequence):
                _walk_list(b, collection, kind, changing, visit, any_order)
            elif b.heap.classes[kind] is Set:
                _walk_set(b, collection, changing, visit, any_order)
            elif b.heap.classes[kind] is Roster:
                _walk_roster(b, collection, changing, visit, any_order)
            else:
                raise _not_iterable(collection)

        if_none(
            b, items, lambda: b.throw(TypeError), lambda collection: each_kind(b, collection, walk)
        )
    else:
        raise _not_iterable(items)


def _not_iterable(items: Value) -> Refusal:
    return Refusal(
        f"a loop cannot run over {describe(items)}", "Loop over a range, a tuple, a list or a set."
    )


def _with_cursor(
    b: Builder,
    first: Operand,
    changing: Iterable[Key],
    advance: Callable[[Operand, Key, Label], None],
) -> None:
    key, done = (next(b.numbers), "cursor"), Label()
    b.variables[key] = first
    loop(b, [key, *changing], lambda: advance(b.held(key), key, done))
    b.arrive(done)
    del b.variables[key]


def _count(b: Builder, bounds: Pack, changing: Iterable[Key], visit: Visit) -> None:
    start, stop, stride = bounds.items
    assert isinstance(stride, Const) and isinstance(stride.value, int)
    rising = stride.value > 0

    def advance(cursor: Operand, key: Key, done: Label) -> None:
        inside = Label()
        b.branch(less(b, cursor, stop) if rising else less(b, stop, cursor), inside, done)
        b.arrive(inside)
        visit(cursor)
        b.variables[key] = arithmetic(b, "add", cursor, stride)

    _with_cursor(b, arithmetic(b, "add", start, number(0)), changing, advance)


def _enumerate(b: Builder, arguments: Pack, changing: Iterable[Key], visit: Visit) -> None:
    key = (next(b.numbers), "count")
    b.variables[key] = arguments.items[1]

    def numbered(item: Value) -> None:
        count = b.held(key)
        visit(Pack((count, item)))
        b.variables[key] = arithmetic(b, "add", count, number(1))

    iterate(b, arguments.items[0], [key, *changing], numbered)


def _walk_tuple(
    b: Builder, items: tuple[Value, ...], changing: Iterable[Key], visit: Visit, any_order: bool
) -> None:
    refs = {it.value for it in items if isinstance(it, Const) and isinstance(it.value, Ref)}
    if any_order and 1 < len(refs) == len(items) <= MAX_UNORDERED:
        kinds = tuple(sorted({ref.kind for ref in refs}, key=lambda kind: kind.number))
        members = Const(frozenset(refs), Type(kinds=kinds, is_set=True))
        _walk_members(b, members, changing, visit, lambda: None)
    elif len(items) > 1 and not isinstance(common_types(items), Unusable):
        cases = list(enumerate(items))
        bounds = Pack((number(0), number(len(items)), number(1)), "range")
        _count(b, bounds, changing, lambda at: visit(select(b, operand_of(at, ""), cases)))
    else:
        with b.setting(loops=b.loops + 1):
            for item in items:
                visit(item)


def _walk_list(
    b: Builder, items: Operand, kind: Kind, changing: Iterable[Key], visit: Visit, any_order: bool
) -> None:
    if any_order and isinstance(items, Const) and isinstance(items.value, Ref):
        b.facts.rely((kind, "changes"))
        if kind not in b.facts.changed_lists:
            known = b.heap.instances[kind][items.value.slot]
            _walk_tuple(b, tuple(map(b.heap.lift, known)), changing, visit, any_order)
            return

    def advance(cursor: Operand, key: Key, done: Label) -> None:
        with b.scope(lambda way: way is StopIteration) as exits:
            item = call_method(b, items, "_item_at", cursor)
        done.arrivals += exits.get(StopIteration, Label()).arrivals
        if b.block is not None:
            visit(item)
            b.variables[key] = arithmetic(b, "add", cursor, number(1))

    _with_cursor(b, number(0), changing, advance)


def _walk_set(
    b: Builder, items: Operand, changing: Iterable[Key], visit: Visit, any_order: bool
) -> None:
    if b.observer and not any_order:
        raise Refusal(
            f"{b.observer} cannot depend on the order in which a set is walked",
            "Use all(...), any(...) or sum(...) with a generator expression.",
        )
    members = operand_of(call_method(b, items, "__iter__"), "walked")

    def check_unchanged() -> None:
        if not b.observer:
            call_method(b, items, "_unchanged", members)

    _walk_members(b, members, changing, visit, check_unchanged)


def _walk_roster(
    b: Builder, roster: Operand, changing: Iterable[Key], visit: Visit, any_order: bool
) -> None:
    if not any_order:
        raise Refusal(
            "any number of objects is walked in order",
            "Use all(...) or any(...) with a generator expression, in a property.",
        )
    is_at_end = getattr(b.facts.routine, "form", None) == "at_end"
    for name in ("_enrolled",) if is_at_end else ("_enrolled", "_awaited"):
        members = operand_of(load_attribute(b, roster, name), "walked")
        _walk_members(b, members, changing, visit, lambda: None)


def _walk_members(
    b: Builder, members: Operand, changing: Iterable[Key], visit: Visit, after: Callable[[], None]
) -> None:
    if not members.type.kinds:
        return

    def advance(rest: Operand, key: Key, done: Label) -> None:
        inside, member_type = Label(), Type(kinds=members.type.kinds)
        b.branch(identical(b, compute(b, "size", INT, rest), number(0)), done, inside)
        b.arrive(inside)
        member = b.register(member_type)
        b.emit(ops.Compute(member, "first", (rest,)) if b.observer else ops.Choose(member, rest))
        b.variables[key] = compute(b, "without", rest.type, rest, member)
        visit(narrowed(member, member_type))
        after()

    _with_cursor(b, members, changing, advance)
