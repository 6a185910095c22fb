"""A method's code, in the few operations that `Evaluator` carries out."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from poolcheck.language.intrinsics import Foreign

Item: TypeAlias = tuple[Any, ...]
"""An operation's name and its arguments; or "label" and a key; or "at", an offset and a line."""


class Op(NamedTuple):
    name: str
    """That of the `Evaluator`'s method, without its underscore."""
    arguments: tuple[Any, ...]
    offset: int
    """Of the bytecode instruction that it comes from."""
    line: int

    @property
    def targets(self) -> list[int]:
        if self.name == "switch":
            return [*self.arguments[0].values(), self.arguments[1]]
        return [self.arguments[-1]] if self.name in ("branch", "goto") else []

    @property
    def falls_through(self) -> bool:
        return self.name not in ("goto", "switch", "return", "throw", "refuse")


class Handler(NamedTuple):
    start: Any
    end: Any
    target: Any
    caught: str
    """The exception's class, or "" for any."""


@dataclass(eq=False)
class Uninitialized(Foreign):
    """What `new` pushes. The object itself is made when its constructor is called."""

    cls: str


@dataclass(eq=False)
class Body:
    """Jumps and handlers refer to operations by their index."""

    ops: list[Op]
    handlers: list[Handler]

    def handlers_at(self, index: int) -> list[Handler]:
        return [each for each in self.handlers if each.start <= index < each.end]


def assemble(items: Iterable[Item], handlers: Sequence[Handler] = (), line: int = 0) -> Body:
    """Jumps and handlers are given by the keys of labels."""
    places: dict[Hashable, int] = {}
    ops, offset = list[Op](), -1
    for name, *arguments in items:
        if name == "label":
            places[arguments[0]] = len(ops)
        elif name == "at":
            offset, line = arguments
        else:
            ops.append(Op(name, tuple(arguments), offset, line))
    for index, op in enumerate(ops):
        if op.targets:
            *first, last = op.arguments
            if op.name == "switch":
                first = [{key: places[it] for key, it in first[0].items()}]
            ops[index] = op._replace(arguments=(*first, places[last]))
    placed = (
        Handler(places[it.start], places[it.end], places[it.target], it.caught) for it in handlers
    )
    # javac lets a handler cover its own first instructions, which cannot throw here.
    trimmed = (
        it._replace(end=it.target) if it.start <= it.target < it.end else it for it in placed
    )
    return Body(ops, list(trimmed))
