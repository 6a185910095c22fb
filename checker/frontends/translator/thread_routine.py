"""Translates the life of one kind of thread, from its start to each way in which it can end."""

from contextlib import suppress
from functools import partial

from poolcheck.frontends.translator.attributes import call_method, load_attribute
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.comparisons import truth
from poolcheck.frontends.translator.facts import class_member
from poolcheck.frontends.translator.source import position_of
from poolcheck.frontends.translator.values import TRUE
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label, narrowed
from poolcheck.ir.goals import NO_UNCAUGHT
from poolcheck.ir.position import Position
from poolcheck.ir.program import Routine
from poolcheck.ir.types import Kind, reference
from poolcheck.language.core import ExpectedError, marked


def translate_thread(b: Builder, kind: Kind, excused: tuple[type[BaseException], ...]) -> None:
    """Ending with one of the `excused` exceptions is no violation of no-uncaught-exception."""
    me = b.register(reference(kind))
    b.thread = narrowed(me, me.type)
    body = class_member(b.heap.classes[kind], "run")
    if marked(body, "primitive") and (target := b.facts.attribute(kind, "_target")):
        body = getattr(target.example, "function", getattr(target.example, "value", None))
    first = b.facts.guest.start_of(b.heap.classes[kind]) if b.facts.guest else position_of(body)
    b.position = Position("", 0) if kind.is_clock else first or b.position
    b.step(ops.StepKind.INTERNAL, probe="before")
    with b.setting(instant=True, quiet=True):
        daemon = truth(b, load_attribute(b, b.thread, "daemon"))

    # The flag cannot change once the thread has started. If it may be either, the code is there
    # twice, so that the step at which a thread stands always tells whether it is a daemon.
    as_daemon, otherwise = Label(), Label()
    b.branch(daemon, as_daemon, otherwise)
    for label in (as_daemon, otherwise):
        b.arm(label, partial(_run, b, (ExpectedError, *excused)), Label())
    for start, _, _ in as_daemon.arrivals:
        for block in Routine(b.entry if daemon == TRUE else start, []).walk():
            if isinstance(block.end, ops.Step):
                block.end.daemon = True


def _run(b: Builder, excused: tuple[type[BaseException], ...]) -> None:
    assert b.thread is not None
    with b.scope(lambda way: isinstance(way, type)) as exits:
        call_method(b, b.thread, "_main")
    for exception, label in exits.items():
        assert isinstance(exception, type)
        with suppress(DeadEnd):
            b.arrive(label)
            b.remark("the thread ends")
            if not issubclass(exception, excused):
                b.emit(ops.Hit(NO_UNCAUGHT))
