"""How a front end for another language joins in a translation.

The model is then only a driver, which calls that language's code. Traces show none of its lines.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from poolcheck.frontends.translator.values import Value
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program, Routine
from poolcheck.language.intrinsics import Foreign
from poolcheck.language.properties import Property
from poolcheck.results.verdicts import UnusedCode

if TYPE_CHECKING:
    from poolcheck.frontends.translator.builder import Builder
    from poolcheck.frontends.translator.facts import Facts


class Guest(Foreign, ABC):
    tick: int
    """The microseconds in the shortest time that can pass."""
    queries: Sequence[Property] = ()
    """Not checked, but what they read must be kept: the model's `outcome` reads it too."""
    notes: Sequence[str] = ()
    """What a verdict has to add about the translation. It is known after `finish`."""

    @abstractmethod
    def call(self, b: Builder, name: str, /, *arguments: Value) -> Value:
        """Translate a call of a method of a `Foreign` object."""

    @abstractmethod
    def start_of(self, thread: type) -> Position:
        """Where such a thread stands before it enters any of the guest's code."""

    @abstractmethod
    def finish(self, program: Program, facts: Facts, queries: Sequence[Routine]) -> None:
        """Change the whole program in place, before the passes that all programs go through."""

    @abstractmethod
    def unused_code(self, covered: Collection[Position | str]) -> list[UnusedCode]: ...
