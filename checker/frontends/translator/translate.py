"""Translates a model that has been set up, and its selected properties, into a program."""

import ast
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType

from poolcheck.errors import ModelError, Problem
from poolcheck.frontends.recursion import room_to_recurse
from poolcheck.frontends.timing import Timing
from poolcheck.frontends.translator import boxes, calls, expressions, generators, statements
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.facts import Facts, Watch
from poolcheck.frontends.translator.forms import Form
from poolcheck.frontends.translator.heap import Heap
from poolcheck.frontends.translator.mutation import Mutation, mutated
from poolcheck.frontends.translator.probes import check_property
from poolcheck.frontends.translator.source import position_of
from poolcheck.frontends.translator.thread_routine import translate_thread
from poolcheck.frontends.translator.values import Pack, Refusal, Retranslate, Value
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.goals import (
    ASSERTIONS,
    BUILT_IN_MEANINGS,
    MISSED_WAKE_UP_MEANING,
    NO_MISSED_WAKE_UP,
    NO_UNCAUGHT,
    Goal,
    Moment,
    Trigger,
)
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program, Routine
from poolcheck.ir.types import Kind
from poolcheck.language.properties import Property
from poolcheck.language.threads import Thread

NOWHERE = Position("<model>", 0)


class _Translator(Builder):
    """Connects the Builder's abstract methods to the modules that implement them."""

    def evaluate(self, node: ast.expr) -> Value:
        return expressions.evaluate(self, node)

    def test(self, node: ast.expr, yes: Label, no: Label) -> None:
        expressions.test(self, node, yes, no)

    def execute(self, body: Sequence[ast.stmt], /) -> None:
        statements.execute(self, body)

    def assign(self, target: ast.expr, value: Value) -> None:
        statements.assign(self, target, value)

    def once(self, items: Value) -> Value:
        return generators.once(self, items)

    def consume(self, iterator: Pack, visit: Callable[[Value], None]) -> Value | None:
        items = generators.used_up(self, iterator)
        if not isinstance(items, Pack) or items.tag != "generator":
            return items
        generators.run_generator(self, items, visit)
        return None

    def in_form(self, value: Value, form: Form) -> Value:
        return boxes.in_form(self, value, form)

    def call(self, callee: Value, /, *arguments: Value, **keywords: Value) -> Value:
        return calls.call(self, callee, list(arguments), keywords)


def translate(
    model: object,
    threads: list[Thread],
    properties: Sequence[Property],
    *,
    keep_ghosts: bool,
    open_sizes: bool,
    unwinds: bool,
    mutation: Mutation | None,
    timing: Timing,
) -> tuple[Program, Facts]:
    try:
        facts = Facts(
            Heap(model, threads),
            keep_ghosts=keep_ghosts,
            open_sizes=open_sizes,
            unwinds=unwinds,
            rewrite=partial(mutated, mutation=mutation),
            timing=timing,
            checked={each.name for each in properties},
        )
    except Refusal as refusal:
        raise ModelError(Problem(None, refusal.cause, refusal.repair)) from None
    properties = [*properties, *(each.trigger for each in properties if each.trigger)]
    for each in properties:
        if isinstance(method := each.before or each.after, FunctionType):
            facts.watch(Watch("before" if each.before else "after", method, check=each))
        elif each.function:
            facts.stale[each] = None
    queries = facts.guest.queries if facts.guest else ()
    facts.stale |= dict.fromkeys(queries)
    running = [facts.heap.ref(thread) for thread in threads]
    for ref in running:
        facts.start(ref.kind)

    # A thread that dies of a failed assert is reported once: by `assertions`, if that is checked.
    names = {each.name for each in properties}
    excused = () if NO_UNCAUGHT in names and ASSERTIONS not in names else (AssertionError,)

    routines: dict[Hashable, Routine] = {}
    problems: dict[Hashable, list[Problem]] = {}
    gaps: dict[Hashable, bool] = {}
    with room_to_recurse():
        while facts.stale:
            # Order the work to avoid translating twice. Properties come first, since they are small
            # and add watches to the threads' code. Then come threads that have not been translated
            # yet, since they change the most facts.
            key = min(
                facts.stale,
                key=lambda routine: (not isinstance(routine, Property), routine in routines),
            )
            del facts.stale[key]
            b = _translate_routine(facts, key, excused)
            routines[key], problems[key], gaps[key] = (
                Routine(b.entry, b.registers),
                b.problems,
                b.has_gaps,
            )
    if found := {each: None for group in problems.values() for each in group}:
        raise ModelError(*sorted(found, key=lambda each: each.position or NOWHERE))
    assert not any(gaps.values()), "code was left out, and nothing was reported"

    goals = {name: _built_in_goal(name) for name in (ASSERTIONS, NO_UNCAUGHT)}
    goals |= {each.name: _goal(each, routines.get(each)) for each in properties}
    if facts.time.running:
        running.append(facts.time.running)
        goals[NO_MISSED_WAKE_UP] = Goal(NO_MISSED_WAKE_UP, "step", meaning=MISSED_WAKE_UP_MEANING)
    code = {kind: routines[kind] for kind in facts.started}
    program = Program(facts.heap.kinds, code, running, list(goals.values()))
    if facts.guest:
        facts.guest.finish(program, facts, [routines[each] for each in queries])
    return program, facts


def _built_in_goal(name: str) -> Goal:
    return Goal(name, "step", meaning=BUILT_IN_MEANINGS[name])


def _goal(of: Property, routine: Routine | None) -> Goal:
    moment: Moment = "end" if of.form == "at_end" else "state" if routine else "step"
    trigger = Trigger(of.trigger.name, of.when.__name__) if of.trigger and of.when else None
    watched = getattr(of.before or of.after, "__name__", "")
    return Goal(
        of.name,
        "mark" if of.is_liveness else moment,
        routine,
        of.form,
        of.meaning,
        watched,
        trigger,
    )


def _translate_routine(
    facts: Facts, key: Hashable, excused: tuple[type[BaseException], ...]
) -> Builder:
    facts.begin(key)
    b = _Translator(facts, NOWHERE)
    try:
        with suppress(DeadEnd, Retranslate):
            if isinstance(key, Kind):
                translate_thread(b, key, excused)
            elif isinstance(key, Property):
                b.position = position_of(key.function) or NOWHERE
                check_property(b, key, {})
    except Refusal as refusal:
        b.complain(refusal)
    except (OverflowError, RecursionError):
        repair = "Every call is copied into its caller: call large methods from fewer places."
        raise ModelError(Problem(b.position, "the model's code is too large", repair)) from None
    return b
