"""The functions of the standard library that the translator handles itself.

Those that can be written in the model language are found through `stand_ins`.
"""

import ast
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from poolcheck.frontends.translator.attributes import call_method, load_attribute
from poolcheck.frontends.translator.boxes import both_opened, in_form, opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.classes import branch_on_class, classes_in, with_class
from poolcheck.frontends.translator.collections import (
    copy_of,
    generate,
    new_deque,
    new_mapping,
    new_tuple,
)
from poolcheck.frontends.translator.comparisons import as_boolean, truth
from poolcheck.frontends.translator.construction import construct
from poolcheck.frontends.translator.facts import MISSING, class_member
from poolcheck.frontends.translator.floats import as_float, is_float, negated, truncated
from poolcheck.frontends.translator.forms import Form, Mixed
from poolcheck.frontends.translator.heap import compares_by_identity
from poolcheck.frontends.translator.loops import iterate
from poolcheck.frontends.translator.numbers import (
    arithmetic,
    integer,
    is_number,
    less,
    numeric,
)
from poolcheck.frontends.translator.ordering import ordered
from poolcheck.frontends.translator.scalars import (
    compute,
    each_kind,
    identical,
    if_none,
    negate,
)
from poolcheck.frontends.translator.stand_ins import BUILT_IN
from poolcheck.frontends.translator.text import joined, known
from poolcheck.frontends.translator.values import (
    FALSE,
    SOME_TEXT,
    TRUE,
    Pack,
    Refusal,
    Static,
    Value,
    boolean,
    is_data,
    is_iterator,
    is_text,
    keywords_of,
    number,
    operand_of,
)
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.ir.types import BOOL, FLOAT, INT, Kind
from poolcheck.language.standard import functions


def _len(b: Builder, items: Value, /) -> Value:
    def of_content(content: Value) -> Value:
        if isinstance(content, Pack) and content.tag in ("tuple", "keywords"):
            return number(len(content.items))
        if isinstance(content, Pack) and content.tag == "view":
            return _len(b, content.items[0])
        length = call_method(b, content, "__len__")
        is_plain = isinstance(length, (Var, Const)) and length.type == INT
        return length if is_plain else _int(b, length)

    return opened(b, items, of_content)


def _extreme(
    largest: bool, b: Builder, first: Value, /, *rest: Value, key: Value = NULL, **default: Value
) -> Value:
    if default.keys() - {"default"}:
        raise Refusal("min() and max() take only key= and default=", "Correct the keyword.")
    if not rest or key != NULL:
        items = Pack((first, *rest)) if rest else first
        with b.setting(quiet=True):
            return b.call(
                Static(functions.extreme), items, key, boolean(largest), *default.values()
            )
    left, right = (numeric(b, it) if is_number(it) else it for it in (first, rest[0]))
    best = b.either(
        ordered(b, ast.Gt if largest else ast.Lt, right, left), lambda: right, lambda: left
    )
    return _extreme(largest, b, best, *rest[1:]) if rest[1:] else best


def _abs(b: Builder, value: Value, /) -> Value:
    given = arithmetic(b, "add", value, number(0))
    return b.either(less(b, given, number(0)), lambda: minus(b, given), lambda: given)


def minus(b: Builder, value: Value) -> Operand:
    given = numeric(b, value)
    return negated(b, given) if is_float(given) else arithmetic(b, "sub", number(0), given)


def _int(b: Builder, value: Value = FALSE, /) -> Value:
    def of_content(content: Value) -> Value:
        if is_text(content):
            return _parsed(b, int, content)
        given = numeric(b, content)
        return truncated(b, given) if is_float(given) else arithmetic(b, "add", given, number(0))

    return opened(b, value, of_content)


def _float(b: Builder, value: Value = FALSE, /) -> Value:
    if not is_text(value):
        return as_float(b, numeric(b, value))
    b.facts.time.note_numbers(parsed := _parsed(b, float, value))
    return parsed


def _parsed(b: Builder, cls: type, text: Value) -> Value:
    try:
        return b.heap.lift(cls(known(b, text)))
    except ValueError:
        b.throw(ValueError, "the text is no number")
        raise DeadEnd from None


def _rounded(upwards: bool, b: Builder, value: Value, /) -> Value:
    given = minus(b, value) if upwards else value
    floor = _int(b, arithmetic(b, "floordiv", given, number(1)))
    return minus(b, floor) if upwards else floor


def _round(b: Builder, value: Value, places: Value = NULL, /) -> Value:
    """Halves go to the even neighbour."""
    if not is_float(given := numeric(b, value)):
        return _int(b, given)
    if not isinstance(places, Const) or places.value not in (None, *range(7)):
        raise Refusal("round() needs a constant number of places, from 0 to 6", "Write it out.")
    unit = Const(10 ** (6 - int(str(places.value or 0))), FLOAT)
    whole = _int(b, arithmetic(b, "floordiv", given, unit))
    twice = arithmetic(b, "mul", arithmetic(b, "mod", given, unit), number(2))
    nudged = compute(b, "add", FLOAT, twice, arithmetic(b, "mod", whole, number(2)))
    nearest = arithmetic(b, "add", whole, compute(b, "lt", BOOL, unit, nudged))
    return nearest if places == NULL else arithmetic(b, "mul", nearest, unit)


def _range(
    b: Builder, first: Value, stop: Value | None = None, stride: Value | None = None, /
) -> Value:
    stride = integer(b, stride or number(1))
    b.when(identical(b, stride, number(0)), lambda: b.throw(ValueError, "the stride is 0"))
    start = integer(b, first) if stop else number(0)
    return Pack((start, integer(b, stop or first), stride), "range")


def _enumerate(b: Builder, items: Value, /, start: Value | None = None) -> Value:
    return b.once(Pack((items, _int(b, start or number(0))), "enumerate"))


def _zip(b: Builder, first: Value, /, *others: Value, strict: Value = FALSE) -> Value:
    if not isinstance(strict, Const):
        raise Refusal("zip needs `strict` as a constant", "Write True or False.")
    return b.once(Pack((first, *others), "zip", bool(strict.value)))


def _iter(b: Builder, items: Value, sentinel: Value | None = None, /) -> Value:
    return b.call(Static(functions.calls_until), items, sentinel) if sentinel else b.once(items)


def _super(b: Builder, cls: Value | None = None, receiver: Value | None = None, /) -> Value:
    if cls and receiver:
        return Pack((cls, receiver), "super")
    function, receiver = b.frame.function, b.frame.receiver
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    if receiver is None or "__class__" not in cells:
        raise Refusal("super() works only in a method", "Call the base class's function by name.")
    return Pack((Static(cells["__class__"].cell_contents), receiver), "super")


def _isinstance(b: Builder, value: Value, classes: Value, /) -> Value:
    return as_boolean(b, partial(branch_on_class, b, value, classes))


def _issubclass(b: Builder, cls: Value, classes: Value, /) -> Value:
    return opened(b, cls, lambda it: boolean(issubclass(classes_in(it)[0], classes_in(classes))))


def _type(b: Builder, value: Value, /) -> Value:
    return with_class(b, value, lambda it: Static(it if b.frame.hidden else BUILT_IN.get(it, it)))


def _id(b: Builder, value: Value, /) -> Value:
    """The object itself, which serves as a key just as well."""
    kinds = operand_of(value, "given to id()").type.kinds
    if not kinds or any(
        it.template or not compares_by_identity(b.heap.classes[it]) for it in kinds
    ):
        raise Refusal("id() works only on objects that do not define __eq__", "Give it a number.")
    return value


def _callable(b: Builder, value: Value, /) -> Value:
    return with_class(b, value, lambda it: boolean(class_member(it, "__call__") is not MISSING))


def _getattr(b: Builder, owner: Value, name: Value, default: Value | None = None, /) -> Value:
    def of_content(content: Value, text: Value) -> Value:
        attribute = known(b, text)
        if default is None:
            return load_attribute(b, content, attribute)
        return b.either(
            truth(b, _hasattr(b, content, text)),
            lambda: load_attribute(b, content, attribute),
            lambda: default,
        )

    return both_opened(b, owner, name, of_content)


def _hasattr(b: Builder, owner: Value, name: Value, /) -> Value:
    def of_object(instance: Operand, kind: Kind) -> Value:
        if b.heap.classes[kind] is functions.Local:
            return b.call(Static(functions.Local.has), instance, name)
        in_class = class_member(b.heap.classes[kind], known(b, name)) is not MISSING
        return boolean(in_class or b.facts.attribute(kind, known(b, name)))

    def of_content(content: Value) -> Value:
        if isinstance(content, (Var, Const)) and not content.type.scalar:
            return if_none(b, content, lambda: FALSE, lambda it: each_kind(b, it, of_object))
        if isinstance(content, Static) and not is_text(content):
            return boolean(hasattr(content.value, known(b, name)))
        is_named = known(b, name) == "__name__" and not is_data(content)
        return with_class(b, content, lambda it: boolean(is_named or hasattr(it, known(b, name))))

    return opened(b, owner, of_content)


def _the_argument(node: ast.Call, most: int = 1) -> ast.expr:
    if not 0 < len(node.args) <= most or node.keywords:
        name = ast.unparse(node.func)
        raise Refusal(f"{name}() cannot be called with these arguments", "Give the items first.")
    return node.args[0]


def _sum(b: Builder, node: ast.Call) -> Value:
    items, key = _the_argument(node, 2), (next(b.numbers), "total")
    name, forms = f"sum {node.lineno}:{node.col_offset}", b.facts.forms
    first = numeric(b, b.evaluate(node.args[1]) if node.args[1:] else number(0))
    b.variables[key] = in_form(b, first, forms[b.frame.function, name])

    def visit(item: Value) -> None:
        total = arithmetic(b, "add", b.held(key), item)
        if is_float(total) and not is_float(b.held(key)):
            b.facts.reform(b.frame.function, name, Mixed(form=Form.FLOAT))
        b.variables[key] = total

    generate(b, items, [key], visit, any_order=bool(b.observer))
    return b.held(key)


def _quantify(wanted: bool, b: Builder, call: ast.Call) -> Value:
    """Translate `any` (if `wanted` is True) or `all`.

    In a property it does not stop early, so that nothing depends on the order of the items.
    """
    node, key = _the_argument(call), (next(b.numbers), "found")
    b.variables[key] = FALSE
    stops_early = not b.observer and not isinstance(node, (ast.ListComp, ast.SetComp))

    def stop() -> None:
        b.variables[key] = TRUE
        b.leave("break")

    def visit(item: Value) -> None:
        matches = truth(b, item) if wanted else negate(b, truth(b, item))
        if stops_early:
            b.when(matches, stop)
        else:
            b.variables[key] = compute(b, "or", BOOL, b.held(key), matches)

    generate(b, node, [key], visit, any_order=bool(b.observer))
    return b.held(key) if wanted else negate(b, b.held(key))


def _next(b: Builder, call: ast.Call) -> Value:
    """Of an object that has `__next__`, or the first item of an iterator."""
    node, done = _the_argument(call, 2), Label()
    iterator = None if isinstance(node, ast.GeneratorExp) else b.evaluate(node)
    default = [b.evaluate(each) for each in call.args[1:]]
    if iterator and not is_iterator(iterator):
        return call_method(b, iterator, "__next__")
    with b.scope(lambda way: way == "found") as exits:
        if iterator:
            iterate(b, iterator, [], partial(b.leave, "found"))
        else:
            generate(b, node, [], partial(b.leave, "found"))
        if default:
            b.goto(done, default[0])
        else:
            b.throw(StopIteration)
    done.arrivals += exits.get("found", Label()).arrivals
    return b.arrive(done)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "builtins.len": _len,
    "builtins.min": partial(_extreme, False),
    "builtins.max": partial(_extreme, True),
    "builtins.abs": _abs,
    "builtins.int": _int,
    "builtins.float": _float,
    "builtins.round": _round,
    "builtins.bool": lambda b, value=FALSE, /: truth(b, value),
    "builtins.str": lambda b, *value: joined(b, value),
    "builtins.repr": lambda b, value, /: SOME_TEXT,
    "builtins.id": _id,
    "builtins.range": _range,
    "builtins.enumerate": _enumerate,
    "builtins.zip": _zip,
    "builtins.reversed": lambda b, items, /: b.once(Pack((items,), "reversed")),
    "builtins.iter": _iter,
    "builtins.frozenset": lambda b, items=None, /: copy_of(set, b, items),
    "types.SimpleNamespace": lambda b, **fields: construct(
        b, functions.SimpleNamespace, [], fields
    ),
    "builtins.super": _super,
    "builtins.isinstance": _isinstance,
    "builtins.issubclass": _issubclass,
    "builtins.type": _type,
    "builtins.callable": _callable,
    "builtins.getattr": _getattr,
    "builtins.hasattr": _hasattr,
    "builtins.list": lambda b, items=None, /: copy_of(list, b, items),
    "builtins.set": lambda b, items=None, /: copy_of(set, b, items),
    "builtins.tuple": new_tuple,
    "builtins.dict": partial(new_mapping, dict),
    "collections.deque": new_deque,
    "collections.defaultdict": partial(new_mapping, defaultdict),
    "collections.OrderedDict": partial(new_mapping, OrderedDict),
    "collections.Counter": partial(new_mapping, Counter),
    "math.floor": partial(_rounded, False),
    "math.ceil": partial(_rounded, True),
    "functools.partial": lambda b, function, /, *given, **named: Pack(
        (function, Pack(given), keywords_of(named)), "partial"
    ),
    "contextlib.suppress": lambda b, *classes: Pack(classes, "suppress"),
    "contextlib.nullcontext": lambda b: Pack((), "suppress"),
    "logging.getLogger": lambda b, name=None: Static(import_module("logging").getLogger()),
    "traceback.format_exc": lambda b: SOME_TEXT,
    "builtins.Random.random": lambda b: Pack((), "random"),
}

OVER_SYNTAX: dict[Any, Callable[[Builder, ast.Call], Value]] = {
    any: partial(_quantify, True),
    all: partial(_quantify, False),
    sum: _sum,
    next: _next,
}
"""The built-ins that can stop a generator expression early, or need no list of its items."""

ORDER_FREE = (set, sorted, min, max, len, Counter)
"""Without a `key=`, their results do not depend on the order of their items."""

NO_EFFECT = ("builtins.print", "traceback.print_exc", "_warnings.warn", "pprint.pprint")
"""Besides these, all of `logging`."""
