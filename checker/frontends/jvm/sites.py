"""Marks where each instruction begins and ends, so that a trace can be forced on a JVM."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from poolcheck.frontends.jvm.body import Op
from poolcheck.frontends.jvm.classes import Method

MARKED = {
    "invoke",
    "monitor",
    "load_cell",
    "store_cell",
    "get_field",
    "put_field",
    "get_static",
    "put_static",
}
"""The operations that can touch shared state."""


class Site(NamedTuple):
    method: Method
    place: int

    @property
    def op(self) -> Op:
        return self.method.body.ops[self.place]


class Mark(NamedTuple):
    site: Site
    depth: int
    """How many calls are under way."""
    begins: bool


@dataclass
class Sites:
    marks: dict[str, Mark] = field(default_factory=dict)
    """By the site of an `ops.Cover`."""
    stepping: set[Site] = field(default_factory=set)
    """Those before which another thread can get in."""

    def name(self, mark: Mark) -> str:
        self.marks[name := f"instruction {len(self.marks)}"] = mark
        return name


recorded_sites: ContextVar[Sites | None] = ContextVar("recorded_sites", default=None)
