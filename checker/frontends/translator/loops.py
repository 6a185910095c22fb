"""Loops, and walking over whatever can be walked."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import EnumType
from functools import partial

from poolcheck.frontends.translator.attributes import call_method, load_attribute
from poolcheck.frontends.translator.boxes import may_be_boxed, opened
from poolcheck.frontends.translator.builder import Builder, Key, Variables
from poolcheck.frontends.translator.comparisons import forget_values
from poolcheck.frontends.translator.facts import has_instant
from poolcheck.frontends.translator.forms import common_types
from poolcheck.frontends.translator.heap import items_of
from poolcheck.frontends.translator.numbers import arithmetic, integer, less
from poolcheck.frontends.translator.scalars import (
    compute,
    each_kind,
    identical,
    if_none,
    negate,
    select,
)
from poolcheck.frontends.translator.values import (
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    is_tuple,
    leaves,
    number,
    operand_of,
    with_leaves,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import UNASSIGNED, DeadEnd, Label, Unusable, narrowed, same_source
from poolcheck.ir.ops import NULL, Const, Operand, StepKind, Var
from poolcheck.ir.types import INT, Kind, Ref, Type
from poolcheck.language.crowds import Roster
from poolcheck.language.standard.sequences import Cells, List, Walked
from poolcheck.language.standard.sets import Set, ValueSet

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
    changing = list(changing)
    any_order |= bool(b.observer) and b.order_is_free and b.frame.at_yield is not None
    if may_be_boxed(b, items):
        walk = partial(
            iterate, b, changing=changing, visit=visit, any_order=any_order, copying=copying
        )
        opened(b, items, walk)
    elif isinstance(items, Pack) and items.tag == "iterator":
        with b.setting(order_is_free=b.order_is_free or any_order):
            rest = b.consume(items, visit)
        if rest:
            iterate(b, rest, changing, visit, any_order=any_order, copying=copying)
    elif isinstance(items, Pack) and items.tag == "tuple":
        _walk_tuple(b, items.items, changing, visit, any_order)
    elif isinstance(items, Pack) and items.tag == "range":
        _count(b, items, changing, visit)
    elif isinstance(items, Pack) and items.tag == "keywords":
        _walk_tuple(b, tuple(map(Static, items.record)), changing, visit, False)
    elif isinstance(items, Pack) and items.tag in ("enumerate", "zip"):
        _enumerate(b, items, changing, visit, copying)
    elif isinstance(items, Pack) and items.tag == "reversed":
        opened(b, items.items[0], lambda content: _walk_backwards(b, content, changing, visit))
    elif isinstance(items, Pack) and items.tag == "members":
        _walk_members(b, operand_of(items.items[0], "walked"), changing, visit, in_one_order=True)
    elif isinstance(items, Pack) and items.tag == "view":
        mapping, method = operand_of(items.items[0], "walked"), items.items[1]
        assert isinstance(method, Static)
        _walk_cells(b, mapping, method.value, changing, visit, is_watched=not copying)
    elif isinstance(items, Static) and isinstance(items.value, (str, EnumType)):
        _walk_tuple(b, tuple(map(b.heap.lift, items.value)), changing, visit, False)
    elif isinstance(items, (Var, Const)) and not items.type.scalar:

        def walk_one(collection: Operand, kind: Kind) -> None:
            cls = b.heap.classes[kind]
            if cls is Set:
                _walk_set(b, collection, changing, visit, any_order)
            elif cls is Roster:
                _walk_roster(b, collection, changing, visit, any_order)
            elif not issubclass(cls, Cells):
                raise _not_iterable(collection)
            elif cls is ValueSet and not b.observer and not (copying and any_order):
                _walk_values(b, collection, changing, visit, is_watched=not copying)
            elif cls is ValueSet and not any_order:
                raise _depends_on_order(b)
            elif known := _constant_items(b, collection, kind) if any_order else None:
                _walk_tuple(b, known, changing, visit, any_order)
            else:
                is_watched = issubclass(cls, Walked) and not copying
                _walk_cells(b, collection, "_item_at", changing, visit, is_watched=is_watched)

        if_none(b, items, lambda: b.throw(TypeError), lambda it: each_kind(b, it, walk_one))
    else:
        raise _not_iterable(items)


def _not_iterable(items: Value) -> Refusal:
    return Mismatch(
        f"a loop cannot run over {describe(items)}",
        "Loop over a range, a tuple, a list, a deque, a set or a dict.",
    )


def _depends_on_order(b: Builder) -> Refusal:
    return Refusal(
        f"{b.observer} cannot depend on the order in which a set is walked",
        "Use all(...), any(...), sum(...) or sorted(...).",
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
    rising = less(b, number(0), stride)

    def advance(cursor: Operand, key: Key, done: Label) -> None:
        inside = Label()
        goes_on = b.either(rising, lambda: less(b, cursor, stop), lambda: less(b, stop, cursor))
        b.branch(operand_of(goes_on, "tested"), inside, done)
        b.arrive(inside)
        visit(cursor)
        b.variables[key] = arithmetic(b, "add", cursor, stride)

    _with_cursor(b, arithmetic(b, "add", start, number(0)), changing, advance)


def _enumerate(
    b: Builder, arguments: Pack, changing: Iterable[Key], visit: Visit, copying: bool
) -> None:
    """Also for `zip`, which indexes copies of all but its first argument."""
    key, is_zip = (next(b.numbers), "count"), arguments.tag == "zip"
    first, *others = arguments.items
    b.variables[key] = number(0) if is_zip else others[0]
    for place, other in enumerate(others if is_zip else ()):
        with b.setting(site=(b.position, place)):
            others[place] = b.call(Static(list), other)

    def differ() -> None:
        b.throw(ValueError, "zip() is given sequences of different lengths")

    def numbered(item: Value) -> None:
        count, row = b.held(key), [item]
        with b.setting(instant=True, quiet=True):
            for other in others if is_zip else ():
                is_over = negate(b, less(b, count, call_method(b, other, "__len__")))
                b.when(is_over, differ if arguments.record else lambda: b.leave(way))
                row.append(call_method(b, other, "__getitem__", count))
        visit(Pack(tuple(row) if is_zip else (count, item)))
        b.variables[key] = arithmetic(b, "add", count, number(1))

    way = f"end of zip {key[0]}"
    b.catching(way, lambda: iterate(b, first, [key, *changing], numbered, copying=copying))
    with b.setting(instant=True, quiet=True):
        for other in others if is_zip and arguments.record else ():
            b.when(less(b, b.held(key), call_method(b, other, "__len__")), differ)


def _walk_tuple(
    b: Builder, items: tuple[Value, ...], changing: Iterable[Key], visit: Visit, any_order: bool
) -> None:
    refs = {it.value for it in items if isinstance(it, Const) and isinstance(it.value, Ref)}
    if any_order and 1 < len(refs) == len(items) <= MAX_UNORDERED:
        kinds = tuple(sorted({ref.kind for ref in refs}, key=lambda kind: kind.number))
        members = Const(frozenset(refs), Type(kinds=kinds, is_set=True))
        _walk_members(b, members, changing, visit)
    elif len(items) > 1 and not isinstance(common_types(items), Unusable):
        cases = list(enumerate(items))
        bounds = Pack((number(0), number(len(items)), number(1)), "range")
        _count(b, bounds, changing, lambda at: visit(select(b, operand_of(at, ""), cases)))
    else:
        with b.setting(loops=b.loops + 1):
            for item in items:
                visit(item)


def _constant_items(b: Builder, items: Operand, kind: Kind) -> tuple[Value, ...] | None:
    """The items of a collection that nothing changes."""
    b.facts.rely((kind, "changes"))
    if (
        not isinstance(items, Const)
        or not isinstance(items.value, Ref)
        or kind in b.facts.changed_lists
    ):
        return None
    known = tuple(map(b.heap.lift, items_of(b.heap.instances[kind][items.value.slot])))
    return None if any(map(has_instant, known)) else known


def _fetch(
    b: Builder, items: Operand, method: str, cursor: Operand, done: Label, is_watched: bool
) -> Value:
    """Call the method that gives a loop's next item. If there is none, jump to `done`."""
    item: Value = NULL
    with b.scope(lambda way: way is StopIteration) as exits:
        if is_watched:
            with b.one_step(StepKind.NEXT_ITEM, f"{describe(items)}.__next__()"):
                call_method(b, items, "_check_walk")
                item = call_method(b, items, method, cursor)
        else:
            item = call_method(b, items, method, cursor)
    done.arrivals += forget_values(exits.get(StopIteration, Label())).arrivals
    if b.block is None:
        raise DeadEnd
    return item


def _watching(b: Builder, items: Operand, is_watched: bool, walk: Callable[[], None]) -> None:
    """Make a change to the collection raise an exception in the loop."""
    if not is_watched:
        walk()
        return
    is_nested = call_method(b, items, "_begin_walk")

    def end(*_: object) -> None:
        with b.setting(instant=True, quiet=True):
            call_method(b, items, "_end_walk", is_nested)

    b.protect(walk, end)


def _walk_cells(
    b: Builder,
    items: Operand,
    method: str,
    changing: Iterable[Key],
    visit: Visit,
    *,
    is_watched: bool,
) -> None:
    is_watched = is_watched and not b.observer

    def advance(cursor: Operand, key: Key, done: Label) -> None:
        visit(_fetch(b, items, method, cursor, done, is_watched))
        b.variables[key] = arithmetic(b, "add", cursor, number(1))

    _watching(b, items, is_watched, lambda: _with_cursor(b, number(0), changing, advance))


def _walk_values(
    b: Builder, items: Operand, changing: Iterable[Key], visit: Visit, *, is_watched: bool
) -> None:
    def advance(visited: Operand, key: Key, done: Label) -> None:
        found = _fetch(b, items, "_unvisited", visited, done, is_watched)
        assert isinstance(found, Pack)
        member, b.variables[key] = found.items
        visit(member)

    _watching(b, items, is_watched, lambda: _with_cursor(b, number(0), changing, advance))


def _walk_backwards(b: Builder, items: Value, changing: Iterable[Key], visit: Visit) -> None:
    if is_tuple(items):
        _walk_tuple(b, items.items[::-1], changing, visit, False)
        return
    kinds = items.type.kinds if isinstance(items, (Var, Const)) else ()
    if not kinds or any(b.heap.classes[kind] is not List for kind in kinds):
        with b.setting(site=(b.position, "reversed")):
            items = b.call(Static(list), items)
    sequence = operand_of(items, "reversed")

    def advance(cursor: Operand, key: Key, done: Label) -> None:
        visit(_fetch(b, sequence, "_item_before", cursor, done, False))
        b.variables[key] = arithmetic(b, "sub", cursor, number(1))

    _with_cursor(b, integer(b, call_method(b, sequence, "__len__")), changing, advance)


def _walk_set(
    b: Builder, items: Operand, changing: Iterable[Key], visit: Visit, any_order: bool
) -> None:
    if b.observer and not any_order:
        raise _depends_on_order(b)
    members = operand_of(call_method(b, items, "__iter__"), "walked")

    def visit_and_check(member: Value) -> None:
        visit(member)
        if not b.observer:
            call_method(b, items, "_unchanged", members)

    _walk_members(b, members, changing, visit_and_check)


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
        _walk_members(b, members, changing, visit)


def _walk_members(
    b: Builder,
    members: Operand,
    changing: Iterable[Key],
    visit: Visit,
    *,
    in_one_order: bool = False,
) -> None:
    if not members.type.kinds:
        return

    def advance(rest: Operand, key: Key, done: Label) -> None:
        inside, member_type = Label(), Type(kinds=members.type.kinds)
        b.branch(identical(b, compute(b, "size", INT, rest), number(0)), done, inside)
        b.arrive(inside)
        member = b.register(member_type)
        is_fixed = b.observer or in_one_order
        b.emit(ops.Compute(member, "first", (rest,)) if is_fixed else ops.Choose(member, rest))
        b.variables[key] = compute(b, "without", rest.type, rest, member)
        visit(narrowed(member, member_type))

    _with_cursor(b, members, changing, advance)
