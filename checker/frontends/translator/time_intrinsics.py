"""The intrinsics that `language.clock` is written on."""

from collections.abc import Callable
from functools import partial
from typing import Any

from poolcheck.frontends.timing import site_of_rescues, site_of_wait, wait_at
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.numbers import integer, less, numeric
from poolcheck.frontends.translator.scalars import identical
from poolcheck.frontends.translator.values import (
    FALSE,
    TRUE,
    Pack,
    Refusal,
    Value,
    boolean,
    number,
)
from poolcheck.ir import ops
from poolcheck.ir.goals import NO_MISSED_WAKE_UP
from poolcheck.ir.ops import NULL, Const
from poolcheck.ir.types import FLOAT
from poolcheck.language import clock, threads


def _the_clock(b: Builder) -> Value:
    if b.observer == "a property":
        b.facts.collect((clock.Clock, "watched"))
    return b.facts.time.clock()


def _keeps_time(b: Builder) -> Value:
    time = b.facts.time
    if time.timing.stall is None and not time.is_read():
        return FALSE
    if b.instant and b.frame.function in (threads.start_wait, clock.sleep):
        b.forbid_observer("wait")
        raise Refusal(
            "no time can pass inside an atomic block", "Wait outside it, or pass timed=True."
        )
    return TRUE


def _this_wait(b: Builder) -> str:
    assert b.thread is not None
    return wait_at(b.position, b.thread.type.kinds[0].name)


def _is_by_design(b: Builder, is_sleep: Value, /) -> Value:
    if is_sleep != TRUE:
        return boolean(b.facts.time.timing.is_by_design(_this_wait(b)))
    frames = [it for it in b.frames if not it.hidden][-1:]
    return boolean(any(it.is_in_open_loop(b.position) for it in frames))


def _record_wait(b: Builder, has_run_out: Value, /) -> Value:
    b.emit(ops.Cover(site_of_wait(_this_wait(b), has_run_out=has_run_out == TRUE)))
    return NULL


def _record_rescues(b: Builder, count: Value, /) -> Value:
    for each in range(clock.MOST_RESCUES):
        is_it = identical(b, integer(b, count), number(each))
        b.when(is_it, partial(b.emit, ops.Cover(site_of_rescues(each))))
    return NULL


def _judge_rescues(b: Builder, count: Value, /) -> Value:
    if (fewest := b.facts.time.timing.fewest_rescues()) is not None:
        b.when(less(b, number(fewest), count), lambda: b.emit(ops.Hit(NO_MISSED_WAKE_UP)))
    return NULL


def _next_instant(b: Builder, after: Value, /, *, in_fields: Value = FALSE) -> Value:
    b.emit(ops.NextInstant(found := b.register(FLOAT), numeric(b, after), in_fields == TRUE))
    return found


def _shift(b: Builder, low: Value, high: Value, amount: Value, /) -> Value:
    b.emit(ops.Shift(numeric(b, low), numeric(b, high), numeric(b, amount)))
    return NULL


TIME_INTRINSICS: dict[Any, Callable[..., Value]] = {
    threads.the_clock: _the_clock,
    threads.keeps_time: _keeps_time,
    threads.timeout_bound: lambda b: b.facts.time.bound(),
    clock.next_instant: _next_instant,
    clock.shift: _shift,
    clock.spans: lambda b: Pack(tuple(Const(it, FLOAT) for it in b.facts.time.spans())),
    clock.horizon: lambda b: Const(b.facts.time.horizon(), FLOAT),
    clock.is_by_design: _is_by_design,
    clock.record_wait: _record_wait,
    clock.record_rescues: _record_rescues,
    clock.judge_rescues: _judge_rescues,
}
