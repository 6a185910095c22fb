"""Text.

Text that is put together while the model runs is mostly a name or a message, and costs nothing.
Only once some code looks at such text does the translator keep the numbers that it was made from.
"""

import re
from collections.abc import Sequence

from poolcheck.frontends.translator.boxes import may_be_boxed, opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.scalars import compute, identical
from poolcheck.frontends.translator.values import (
    FALSE,
    SOME_TEXT,
    TEXT_OR_EMPTY,
    TRUE,
    Pack,
    Refusal,
    Static,
    UnknownText,
    Value,
    boolean,
    number,
    operand_of,
)
from poolcheck.ir.ops import Const, Operand, Var
from poolcheck.ir.types import BOOL, INT, NONE

_MATTERS = "text matters"
_NUMBER = r"(0|-?[1-9]\d*)"


def is_known(value: Value) -> bool:
    return isinstance(value, Static) and isinstance(value.value, str)


def joined(b: Builder, parts: Sequence[Value]) -> Value:
    """The concatenation of `str(part)` for each part."""
    if not b.facts.collected(_MATTERS):
        return SOME_TEXT if _has_words(parts) else TEXT_OR_EMPTY
    for place, part in enumerate(parts):
        if may_be_boxed(b, part):
            before, after = parts[:place], parts[place + 1 :]
            return opened(b, part, lambda it: joined(b, [*before, it, *after]))  # noqa: B023
    pieces, numbers = [""], list[Value]()
    for part in [each for whole in parts for each in _spread(b, whole)]:
        if (words := _in_words(b, part)) is not None:
            pieces[-1] += words
        elif isinstance(part, Var) and part.type == INT:
            pieces.append("")
            numbers.append(part)
        else:
            return SOME_TEXT if _has_words(parts) else TEXT_OR_EMPTY
    return Pack(tuple(numbers), "text", tuple(pieces)) if numbers else Static(pieces[0])


def _has_words(parts: Sequence[Value]) -> bool:
    return any(
        isinstance(it, Static) and it.value != "" and it is not TEXT_OR_EMPTY for it in parts
    )


def _spread(b: Builder, part: Value) -> list[Value]:
    if isinstance(part, Pack) and part.tag == "exception" and part.record is not KeyError:
        arguments = arguments_of(b, part).items
        return _spread(b, arguments[0]) if len(arguments) == 1 else [part]
    if not isinstance(part, Pack) or part.tag != "text":
        return [part]
    pairs = zip(part.record, (*part.items, Static("")), strict=True)
    return [each for piece, item in pairs for each in (Static(piece), item)]


def arguments_of(b: Builder, exception: Pack) -> Pack:
    """Exceptions carry their arguments only in a program that asks for them."""
    if not b.facts.collected("exception arguments"):
        b.facts.collect("exception arguments")
        b.facts.start_again()
    return Pack(exception.items)


def _in_words(b: Builder, part: Value) -> str | None:
    if isinstance(part, Static) and isinstance(part.value, str):
        return part.value
    if isinstance(part, Const) and part.type in (INT, BOOL, NONE):
        return str(bool(part.value) if part.type == BOOL else part.value)
    return None


def _look_at(b: Builder, *texts: Value) -> None:
    if any(isinstance(it, Static) and isinstance(it.value, UnknownText) for it in texts):
        if not b.facts.collected(_MATTERS):
            b.facts.collect(_MATTERS)
            b.facts.start_again()
        raise Refusal(
            "this text is put together from more than whole numbers and other text",
            "Use a tuple of its parts instead.",
        )


def is_true(b: Builder, text: Value) -> bool:
    if text is SOME_TEXT or isinstance(text, Pack):
        return True
    return bool(known(b, text))


def known(b: Builder, text: Value) -> str:
    _look_at(b, text)
    if not isinstance(text, Static) or not isinstance(text.value, str):
        raise Refusal(
            "this needs text that is known in advance", "Use a tuple of its parts instead."
        )
    return text.value


def equal_texts(b: Builder, left: Value, right: Value) -> Operand:
    _look_at(b, left, right)
    if isinstance(left, Static) and isinstance(right, Static):
        return boolean(left.value == right.value)
    if isinstance(left, Static):
        left, right = right, left
    assert isinstance(left, Pack)
    pieces: tuple[str, ...] = left.record
    if any(not piece or re.search(r"^\d|\d$", piece) for piece in pieces[1:-1]):
        raise Refusal("the numbers in this text run together", "Put a separator between them.")
    others: Sequence[Value]
    if isinstance(right, Static):
        if not (match := re.fullmatch(_NUMBER.join(map(re.escape, pieces)), right.value)):
            return FALSE
        others = [number(int(each)) for each in match.groups()]
    elif isinstance(right, Pack) and right.record == pieces:
        others = right.items
    else:
        assert isinstance(right, Pack)
        if len({re.sub(r"[-\d]", "", "".join(it)) for it in (pieces, right.record)}) > 1:
            return FALSE
        raise Refusal("texts of two different forms are compared", "Use tuples instead.")
    same: Operand = TRUE
    for mine, other in zip(left.items, others, strict=True):
        matches = identical(b, operand_of(mine, "compared"), operand_of(other, "compared"))
        same = compute(b, "and", BOOL, same, matches)
    return same


def call_on_text(b: Builder, text: Value, method: str, arguments: Sequence[Value]) -> Value:
    """A method of `str`."""
    if method in ("format", "join"):
        pieces = known(b, text).split("{}") if method == "format" and is_known(text) else []
        if len(pieces) != len(arguments) + 1 or "{" in "".join(pieces):
            return TEXT_OR_EMPTY
        pairs = zip(pieces, (*arguments, Static("")), strict=True)
        return joined(b, [each for piece, item in pairs for each in (Static(piece), item)])
    if isinstance(text, Pack) and method == "startswith" and len(arguments) == 1:
        start, head = known(b, arguments[0]), text.record[0]
        if head.startswith(start) or not start.startswith(head):
            return boolean(head.startswith(start))
    given = [_constant(b, each) for each in arguments]
    result = getattr(known(b, text), method)(*given)
    return b.heap.lift(tuple(result) if isinstance(result, list) else result)


def _constant(b: Builder, value: Value) -> object:
    if isinstance(value, Pack) and value.tag in ("tuple", "slice"):
        items = tuple(_constant(b, each) for each in value.items)
        return items if value.tag == "tuple" else slice(*items)
    if isinstance(value, Const) and value.type in (INT, NONE):
        return value.value
    return known(b, value)
