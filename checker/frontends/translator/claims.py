"""Excuses a claim about how long something took, in a run where threads were held up for long.

The clock tries such runs to find races with long timeouts. No code could be on time in them.
"""

from collections.abc import Callable
from contextlib import suppress

from poolcheck.frontends.translator.attributes import read
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.scalars import compute
from poolcheck.frontends.translator.values import FALSE, operand_of
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.types import BOOL
from poolcheck.language.clock import Clock


def judge_claim(b: Builder, test: Callable[[Label], None], passed: Label, failed: Label) -> None:
    """`test` translates an assert or a property, which jumps to the given label if it fails."""
    if (b.frames and b.frame.hidden) or not b.facts.time.is_read():
        test(failed)
        return
    key, doubted = (next(b.numbers), "has compared times"), Label()
    b.variables[key] = FALSE
    with b.setting(claim=key), suppress(DeadEnd):
        test(doubted)
    with suppress(DeadEnd):
        b.arrive(doubted)
        is_excused = b.held(key)
        if is_excused != FALSE:
            b.facts.collect((Clock, "excuses"))
            attribute = b.facts.attribute(b.facts.time.clock().type.kinds[0], "has_paused")
            assert attribute is not None
            with b.setting(instant=True, quiet=True):
                has_paused = operand_of(read(b, b.facts.time.clock(), attribute), "tested")
            is_excused = compute(b, "and", BOOL, is_excused, has_paused)
        b.branch(is_excused, passed, failed)
