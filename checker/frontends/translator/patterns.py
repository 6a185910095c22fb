"""The `match` statement."""

import ast
from collections import deque
from contextlib import suppress
from functools import partial

from poolcheck.frontends.translator.attributes import load_attribute
from poolcheck.frontends.translator.boxes import opened
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.classes import branch_on_class, classes_in
from poolcheck.frontends.translator.comparisons import contains, equal, same
from poolcheck.frontends.translator.names import assign_name
from poolcheck.frontends.translator.numbers import integer, less
from poolcheck.frontends.translator.operators import subscript
from poolcheck.frontends.translator.scalars import identical
from poolcheck.frontends.translator.scopes import assigned_names
from poolcheck.frontends.translator.unsupported import unsupported
from poolcheck.frontends.translator.values import Pack, Refusal, Static, Value, number
from poolcheck.ir.builder import UNASSIGNED, DeadEnd, Label, Unusable
from poolcheck.ir.ops import NULL, Operand

_SEQUENCES = Pack(tuple(map(Static, (tuple, list, deque))))
_MATCH_THEMSELVES = (bool, int, float, str, tuple, list, dict, set)


def match_statement(b: Builder, node: ast.Match) -> None:
    """The whole statement is translated for each shape of a boxed subject."""
    opened(b, b.evaluate(node.subject), partial(_cases, b, node.cases))


def _cases(b: Builder, cases: list[ast.match_case], subject: Value) -> None:
    done = Label()
    with suppress(DeadEnd):
        for case in cases:
            fails = Label()
            with suppress(DeadEnd):
                _require_whole(b, case.pattern, subject, fails)
                if case.guard:
                    b.test(case.guard, passes := Label(), fails)
                    b.arrive(passes)
                b.execute(case.body)
                b.goto(done)
            b.arrive(fails)
        b.goto(done)
    b.arrive(done)


def _require_whole(b: Builder, pattern: ast.pattern, subject: Value, fails: Label) -> None:
    """A pattern that fails binds none of its names."""
    keys = [(b.frame.number, name) for name in assigned_names(pattern)]
    before, mismatch = {key: b.variables.get(key, UNASSIGNED) for key in keys}, Label()
    b.locate(pattern)
    try:
        with b.setting(doubtful=True, site=pattern):
            _require(b, pattern, subject, mismatch)
    finally:
        fails.arrivals += [(block, known | before, NULL) for block, known, _ in mismatch.arrivals]


def _check(b: Builder, condition: Operand, fails: Label) -> None:
    b.branch(condition, passes := Label(), fails)
    b.arrive(passes)


def _instance_of(b: Builder, subject: Value, classes: Value, fails: Label) -> Value:
    """Gives the subject with the type that it is then known to have."""
    key, passes = (next(b.numbers), "subject"), Label()
    b.variables[key] = subject
    branch_on_class(b, subject, classes, passes, fails)
    b.arrive(passes)
    narrower = b.variables.pop(key)
    assert not isinstance(narrower, Unusable)
    return narrower


def _require(b: Builder, pattern: ast.pattern, subject: Value, fails: Label) -> None:
    """Go on, with the pattern's names bound, only if it matches."""
    match pattern:
        case ast.MatchValue():
            _check(b, equal(b, subject, b.evaluate(pattern.value)), fails)
        case ast.MatchSingleton():
            _check(b, same(b, subject, b.heap.lift(pattern.value)), fails)
        case ast.MatchAs():
            if pattern.pattern:
                _require(b, pattern.pattern, subject, fails)
            if pattern.name:
                assign_name(b, pattern.name, subject)
        case ast.MatchOr():
            passes = Label()
            with suppress(DeadEnd):
                for option in pattern.patterns:
                    with suppress(DeadEnd):
                        _require(b, option, subject, other := Label())
                        b.goto(passes)
                    b.arrive(other)
                b.goto(fails)
            b.arrive(passes)
        case ast.MatchSequence():
            sequence = _instance_of(b, subject, _SEQUENCES, fails)
            opened(b, sequence, lambda it: _require_items(b, pattern.patterns, it, fails))
        case ast.MatchMapping(rest=None):
            mapping = _instance_of(b, subject, Static(dict), fails)
            for node, part in zip(pattern.keys, pattern.patterns, strict=True):
                _check(b, contains(b, mapping, key := b.evaluate(node)), fails)
                _require(b, part, subscript(b, mapping, key), fails)
        case ast.MatchClass():
            _require_fields(b, pattern, subject, fails)
        case _:
            raise unsupported(pattern)


def _require_items(b: Builder, patterns: list[ast.pattern], sequence: Value, fails: Label) -> None:
    count, length = len(patterns), integer(b, b.call(Static(len), sequence))
    star = next((n for n, it in enumerate(patterns) if isinstance(it, ast.MatchStar)), None)
    fits = (
        identical(b, length, number(count)) if star is None else less(b, number(count - 2), length)
    )
    _check(b, fits, fails)
    for place, pattern in enumerate(patterns):
        if not isinstance(pattern, ast.MatchStar):
            index = place if star is None or place < star else place - count
            _require(b, pattern, subscript(b, sequence, number(index)), fails)
        elif pattern.name:
            end = number(place + 1 - count) if place + 1 < count else NULL
            rest = subscript(b, sequence, Pack((number(place), end, NULL), "slice"))
            assign_name(b, pattern.name, b.call(Static(list), rest))


def _require_fields(b: Builder, pattern: ast.MatchClass, subject: Value, fails: Label) -> None:
    named = b.evaluate(pattern.cls)
    instance, [cls] = _instance_of(b, subject, named, fails), classes_in(named)
    if cls in _MATCH_THEMSELVES and pattern.patterns:
        _require(b, pattern.patterns[0], instance, fails)
        return
    names = getattr(cls, "__match_args__", ())
    if len(pattern.patterns) > len(names):
        raise Refusal(
            f"{cls.__name__}() takes {len(names)} patterns by position", "Name the fields."
        )
    pairs = zip(pattern.kwd_attrs, pattern.kwd_patterns, strict=True)
    for name, part in (*zip(names, pattern.patterns, strict=False), *pairs):
        _require(b, part, load_attribute(b, instance, name), fails)
