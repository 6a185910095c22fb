"""The values that expressions have during translation.

Only numbers and references exist at run time. Functions, classes, text and the structure of tuples
are resolved by the translator. Where it cannot know which of them a variable holds, see `boxes`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from types import FunctionType
from typing import Any, Literal, TypeAlias, TypeGuard

from poolcheck.ir.ops import Const, Operand, Shown, TupleOf, Var
from poolcheck.ir.types import BOOL, INT, Ref, Type, reference


class Refusal(Exception):
    """Raised for code that cannot be translated, with the cause and the repair to show the user.

    An empty cause means that an earlier error explains this one, so it is not reported.
    """

    def __init__(self, cause: str = "", repair: str = "") -> None:
        self.cause = cause
        self.repair = repair


class Mismatch(Refusal):
    """An operation does not fit the type of a value. See `Builder.doubtful`."""

    def __init__(self, cause: str, repair: str, exception: type[Exception] | None = None) -> None:
        """`exception` is what Python raises here, if that is certain."""
        super().__init__(cause, repair)
        self.exception = exception


class Retranslate(Exception):
    """A fact has changed that the code translated so far contradicts."""


@dataclass(frozen=True, eq=False)
class Static:
    """A Python object that is known during translation, such as a function, a class or a string."""

    value: Any


@dataclass(frozen=True)
class BoundMethod:
    """A function together with the value of its `self`."""

    function: FunctionType
    receiver: Value


Tag: TypeAlias = Literal[
    "tuple", "keywords", "closure", "partial", "exception", "text", "context", "view", "members",
    "range", "enumerate", "super", "slice", "reversed", "zip", "suppress", "random",
    "generator", "iterator",
]  # fmt: skip


@dataclass(frozen=True)
class Pack:
    """A value with parts. The tag says what they are.

    tuple       its items; `record` is the class of a NamedTuple
    keywords    the values of `**kwargs`; `record` has their names
    closure     what a nested function has captured; `record` is the `NestedFunction`
    partial     a function, a tuple of arguments, and keywords
    exception   its arguments, if any code reads them; `record` is its class
    text        the numbers in an f-string; `record` has the pieces around them
    generator   a function, a tuple with its receiver if it has one, its arguments, and keywords
    iterator    what it goes through; see `generators.once`
    context     the iterator of a generator function under `@contextmanager`
    zip         its arguments; `record` is whether it is strict
    view        a mapping, and the name of its method that gives the item at an index
    members     a set of references, to be walked in one order only

    Any other tag names a built-in, and the parts are its arguments.
    """

    items: tuple[Value, ...]
    tag: Tag = "tuple"
    record: Any = None


Value: TypeAlias = Var | Const | Static | BoundMethod | Pack

TRUE = Const(1, BOOL)
FALSE = Const(0, BOOL)
UNKNOWN = Static(object())
"""The value of an expression that was refused. Whatever fails on it is not reported."""
NO_KEYWORDS = Pack((), "keywords", ())


@dataclass(frozen=True)
class BuiltInMethod:
    """A method of a value that is no object. It has to be called at once."""

    name: str
    translate: Callable[..., Value]


class UnknownText:
    """Text that is put together while the model runs. It can be a name or a message."""


SOME_TEXT, TEXT_OR_EMPTY = Static(UnknownText()), Static(UnknownText())


def keywords_of(given: Mapping[str, Value]) -> Pack:
    return Pack(tuple(given.values()), "keywords", tuple(given))


def is_tuple(value: Value) -> TypeGuard[Pack]:
    return isinstance(value, Pack) and value.tag == "tuple"


def is_iterator(value: Value) -> bool:
    return isinstance(value, Pack) and value.tag == "iterator"


def runs_code(items: Value) -> bool:
    """Whether going through the items runs a generator."""
    if not isinstance(items, Pack) or items.tag not in (
        "generator",
        "iterator",
        "enumerate",
        "zip",
    ):
        return False
    return items.tag == "generator" or any(map(runs_code, items.items))


def is_text(value: Value) -> bool:
    if isinstance(value, Static):
        return isinstance(value.value, (str, UnknownText))
    return isinstance(value, Pack) and value.tag == "text"


def number(value: int) -> Const:
    return Const(value, INT)


def boolean(value: object) -> Const:
    return TRUE if value else FALSE


def pointer(ref: Ref) -> Const:
    return Const(ref, reference(ref.kind))


def leaves(value: Value) -> list[Operand]:
    """The run-time operands inside a value, from left to right.

    For `(a, (b, c))` they are a, b, c.
    """
    if isinstance(value, (Var, Const)):
        return [value]
    if isinstance(value, Pack):
        return [leaf for item in value.items for leaf in leaves(item)]
    return leaves(value.receiver) if isinstance(value, BoundMethod) else []


def shape(value: Value) -> Hashable:
    """A key that is equal for two values if they differ only in their `leaves`."""
    if isinstance(value, Static):
        known = value.value
        return "static", known if isinstance(known, (str, bytes)) else id(known)
    if isinstance(value, Pack):
        return value.tag, value.record, *map(shape, value.items)
    return (value.function, shape(value.receiver)) if isinstance(value, BoundMethod) else None


def with_leaves(value: Value, new: Iterator[Operand]) -> Value:
    """A value of the same shape, with its leaves taken from `new`."""
    if isinstance(value, Pack):
        return Pack(tuple(with_leaves(item, new) for item in value.items), value.tag, value.record)
    if isinstance(value, BoundMethod):
        return BoundMethod(value.function, with_leaves(value.receiver, new))
    return value if isinstance(value, Static) else next(new)


def describe_type(of: Type) -> str:
    names = [of.scalar.name] if of.scalar else [kind.name for kind in of.kinds]
    return " | ".join([*dict.fromkeys(names), *(["None"] if of.optional else [])])


def describe(value: Value) -> str:
    """What a refusal calls the value. For UNKNOWN it raises a refusal that is not reported."""
    if value is UNKNOWN:
        raise Refusal
    if is_text(value):
        return "text"
    if isinstance(value, Static):
        name = getattr(value.value, "__name__", None)
        return f"`{name}`" if isinstance(name, str) else f"a {type(value.value).__name__}"
    if isinstance(value, BoundMethod):
        return f"the method `{value.function.__name__}`"
    if isinstance(value, Pack):
        if isinstance(value.record, type):
            return value.record.__name__
        return {"closure": "a function", "iterator": "an iterator", "keywords": "**kwargs"}.get(
            value.tag, f"a {value.tag}"
        )
    return describe_type(value.type)


def is_data(value: Value) -> bool:
    """Whether the value is an operand or a tuple of operands, and so can be kept in fields."""
    if isinstance(value, Pack):
        return value.tag == "tuple" and all(map(is_data, value.items))
    return isinstance(value, (Var, Const))


def shown(value: Value) -> Shown:
    """The value in the form that a note takes."""
    if isinstance(value, (Var, Const)):
        return value
    if is_data(value) and isinstance(value, Pack):
        return TupleOf(tuple(map(shown, value.items)))
    return TupleOf(tuple(leaves(value)), template_of(value, (f"{{{n}}}" for n in count())))


def template_of(value: Value, places: Iterator[str]) -> str:
    """The value as a trace shows it: a format string, with one of the places for each leaf."""
    if isinstance(value, (Var, Const)):
        return next(places)
    if isinstance(value, Static):
        known = value.value
        words = repr(known) if isinstance(known, (str, bytes)) else type(known).__name__
        return escaped("'...'" if is_text(value) and words[0] == "U" else _name_of(known, words))
    if isinstance(value, BoundMethod):
        owner, kinds = template_of(value.receiver, places), leaves(value.receiver)[:1]
        is_model = any(kind.is_root for leaf in kinds for kind in leaf.type.kinds)
        return value.function.__name__ if is_model else f"{owner}.{value.function.__name__}"
    parts = [template_of(item, places) for item in value.items]
    if value.tag == "closure":
        return _name_of(value.record.function, "")
    if value.tag == "text":
        pairs = zip(map(escaped, value.record), [*parts, ""], strict=True)
        return f"'{''.join(piece + part for piece, part in pairs)}'"
    if value.tag == "keywords":
        parts = [f"{name}={part}" for name, part in zip(value.record, parts, strict=True)]
    if value.tag == "partial":
        parts = [parts[0], *(part[1:-1] for part in parts[1:] if part != "()")]
    name = "" if value.tag in ("tuple", "keywords") else value.tag
    return f"{getattr(value.record, '__name__', name)}({', '.join(parts)})"


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _name_of(known: object, otherwise: str) -> str:
    return str(getattr(known, "__name__", otherwise)).strip("<>")


def operand_of(value: Value, purpose: str) -> Operand:
    if isinstance(value, (Var, Const)):
        return value
    raise Mismatch(f"{describe(value)} cannot be {purpose}", "Give a number or an object.")
