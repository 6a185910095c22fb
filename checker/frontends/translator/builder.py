"""The state of one routine's translation: what Python adds to `ir.builder.RoutineBuilder`.

That is the stack of inlined calls, the objects under construction, and the routing of `return`,
`break`, `continue` and exceptions. The other modules take a `Builder` as their argument `b`.
"""

from __future__ import annotations

import ast
import itertools
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

from poolcheck.errors import Problem
from poolcheck.frontends.translator.facts import Facts, Watch
from poolcheck.frontends.translator.forms import Form, Mixed, common_types
from poolcheck.frontends.translator.source import Source
from poolcheck.frontends.translator.values import (
    UNKNOWN,
    Mismatch,
    Pack,
    Refusal,
    Value,
    leaves,
    with_leaves,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label, RoutineBuilder, Unusable, narrowed
from poolcheck.ir.ops import NULL, Block, Const, Operand, StepKind, Var
from poolcheck.ir.position import Position
from poolcheck.ir.types import Kind, Type
from poolcheck.language.core import Interrupted
from poolcheck.language.properties import Property

MAX_CALLS = 100_000
"""The most calls to inline in one routine. A few lines of source can need exponentially many."""
GHOSTS = -1
"""A reserved first part of a `Key`.

The variable (GHOSTS, name) exists if the current step may already have assigned the ghost field of
that name.
"""

PUBLISHED = "is published"
"""The variable of this name exists for a construction whose fields have been stored."""

Key: TypeAlias = tuple[int, Hashable]
"""Identifies a variable: the number of the inlined call or construction that owns it, and its name.
"""
Way: TypeAlias = str | type[BaseException] | None
"""How control leaves a block: "return", "break", "continue", an exception's class, or None if it
runs off the end.
"""
Variables: TypeAlias = dict[Key, Value | Unusable]


class ShownCall(NamedTuple):
    """How to describe every step inside a call of a primitive or of an atomic function."""

    kind: StepKind = StepKind.INTERNAL
    operation: str = ""
    note: ops.CallNote | None = None


NO_CALL = ShownCall()


@dataclass(eq=False)
class InlinedCall:
    """A call whose body is being translated in place. `Builder.frames` is a stack of these."""

    number: int
    function: FunctionType
    source: Source
    receiver: Value | None
    site: Hashable
    hidden: bool
    """The function is a primitive's, so traces show the call rather than its lines."""
    watches: list[Watch] = field(default_factory=list)
    branches: dict[ast.AST, list[Watch]] = field(default_factory=dict)
    shared: frozenset[str] = frozenset()
    """The variables that are kept in objects, since nested functions see them change."""
    at_yield: Callable[[Value], None] | None = None
    """For a generator: translates the body of the loop or the `with` statement that uses it."""
    called_at: Position | None = None
    ownership: int = 0
    """0 for poolcheck's code or the JDK's. Otherwise, the more it is the user's, the higher."""

    def is_in_open_loop(self, position: Position) -> bool:
        """Whether that line is in a loop with no set number of rounds."""
        loops = (node for node in ast.walk(self.source.tree) if isinstance(node, ast.While))
        return any(it.lineno <= position.line <= (it.end_lineno or 0) for it in loops)


@dataclass(eq=False)
class Construction:
    """An object whose constructor is running. Until it ends, its fields are variables."""

    number: int
    kind: Kind
    target: Var
    depth: int
    loops: int


@dataclass(eq=False)
class ExitScope:
    """A construct that intercepts some ways of leaving a block, as a loop does `break`.

    `exits` collects the jumps for each way.
    """

    catches: Callable[[Way], bool]
    exits: dict[Way, Label] = field(default_factory=dict)


class _Settings:
    """Sets some of a builder's attributes for the length of a `with` block."""

    __slots__ = ("_attributes", "_before")

    def __init__(self, attributes: dict[str, Any], settings: dict[str, Any]) -> None:
        self._attributes = attributes
        self._before = {name: attributes[name] for name in settings}
        attributes.update(settings)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self._attributes.update(self._before)


class Builder(RoutineBuilder[Key, Value]):
    """The abstract methods let modules that import this one recurse into each other."""

    def __init__(self, facts: Facts, position: Position) -> None:
        super().__init__(position, NULL)
        self.facts = facts
        self.heap = facts.heap
        self.frames: list[InlinedCall] = []
        self.scopes: list[ExitScope] = []
        self.problems: list[Problem] = []
        self.numbers = itertools.count()
        self.thread: Operand | None = None
        self.constructions: list[Construction] = []
        self.fresh: set[int] = set()
        """The registers that refer to objects whose constructors are still running."""
        self.nonzero: set[int] = set()
        self.steps = 0
        self.locks_taken = 0
        self.loops = 0
        self.site: Hashable = None
        """The syntax node of the current call.

        Objects created at different sites get different kinds.
        """
        self.handling: tuple[type[BaseException], Value] | None = None
        """The exception that a bare `raise` would raise again."""
        self.doubtful = False
        """The code is for one of several types that a value may have, and may never run.

        A Mismatch in it is then an error only if the search gets there.
        """
        self.has_gaps = False
        """Some code was refused, and so left out."""
        self.order_is_free = False
        """The result does not depend on the order in which a set is walked."""
        self.claim: Key | None = None
        """In an assert or a property: the variable that says whether it has compared times."""
        self.shown_call = NO_CALL
        self.watched_call: tuple[InlinedCall, Property] | None = None
        self.instant = False
        """The code is inside an atomic step, so `step` does nothing."""
        self.quiet = False
        """Traces do not show this code's accesses and calls."""
        self.locking = False
        self.asserting = False
        self.observer = ""
        """Names the code being translated if it must not change the model's state, such as "a
        property". Empty for ordinary code.
        """

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def test(self, node: ast.expr, yes: Label, no: Label) -> None: ...

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt], /) -> None: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def call(self, callee: Value, /, *arguments: Value, **keywords: Value) -> Value: ...

    @abstractmethod
    def once(self, items: Value) -> Value: ...

    @abstractmethod
    def consume(self, iterator: Pack, visit: Callable[[Value], None]) -> Value | None:
        """Run a generator. For any other iterator, give what it goes through."""

    @abstractmethod
    def in_form(self, value: Value, form: Form) -> Value: ...

    @property
    def frame(self) -> InlinedCall:
        return self.frames[-1]

    @property
    def hidden(self) -> bool:
        return bool(self.observer) or self.quiet or not self.frames or self.frame.hidden

    @property
    def unpublished(self) -> list[Construction]:
        """The objects under construction whose fields are still held in variables."""
        return [it for it in self.constructions if (it.number, PUBLISHED) not in self.variables]

    def is_own(self, kind: Kind) -> bool:
        """Whether the observer that is being translated has made such objects for itself."""
        return self.facts.made_by.get(kind) == self.observer

    def origin(self) -> Position | None:
        frames = self.frames
        most = max((it.ownership for it in frames), default=0)
        visible = [place for place, it in enumerate(frames) if not it.hidden]
        if not most or frames[visible[-1]].ownership == most:
            return None
        return frames[max(it for it in visible if frames[it].ownership == most) + 1].called_at

    def locate(self, node: ast.AST) -> None:
        if not self.frame.hidden:
            self.position = self.frame.source.position(node)

    def setting(self, **settings: Any) -> _Settings:
        """Set some of the builder's attributes for the length of a `with` block."""
        return _Settings(vars(self), settings)

    def complain(self, refusal: Refusal) -> None:
        self.has_gaps = True
        if refusal.cause:
            self.problems.append(Problem(self.position, refusal.cause, refusal.repair))

    def attempt(self, body: Callable[[], Value | None]) -> Value | Refusal:
        """Translate code that may never run. If it is refused, running it is the error."""
        if self.block is None:
            raise DeadEnd
        start, variables, first = self.block, dict(self.variables), len(self.blocks)
        self.end(ops.Jump(inside := self.new_block()), inside)
        try:
            return body() or NULL
        except Refusal as refusal:
            if not refusal.cause:
                raise
            self.discarded.update(self.blocks[first:])
            self.block, self.variables = start, variables
            if isinstance(refusal, Mismatch) and refusal.exception:
                self.throw(refusal.exception, refusal.cause.removeprefix("type error: "))
            else:
                self.end(ops.Fault(self.position, refusal.cause, refusal.repair))
            return refusal

    def give_up(self, cause: str) -> None:
        """End the path at a limit of the checker, which leaves the verdict inconclusive."""
        self.end(ops.Fault(self.position, cause, "", is_limit=True))

    def forbid_observer(self, action: str) -> None:
        if self.observer:
            raise Refusal(f"{self.observer} cannot {action}", "It may only look at the state.")

    # Steps

    def step(self, kind: StepKind, operation: str = "", probe: ops.Probe = None) -> None:
        """Let other threads in here, unless this code is part of a larger step."""
        if self.instant:
            return
        if self.frames and self.frame.hidden:
            kind, operation = self.shown_call.kind, self.shown_call.operation
        self.begin_step(kind, operation, probe)
        self.steps += 1
        self.variables = {key: it for key, it in self.variables.items() if key[0] != GHOSTS}
        if self.shown_call.note:
            self.emit(self.shown_call.note)

    @contextmanager
    def one_step(
        self, kind: StepKind, operation: str = "", probe: ops.Probe = None
    ) -> Iterator[None]:
        """Make all that is translated in the `with` block a single step."""
        self.step(kind, operation, probe)
        with self.setting(instant=True):
            yield

    def remark(self, text: str, *operands: Operand, notable: bool = False, tag: str = "") -> None:
        if not self.observer:
            self.emit(ops.Remark(text, operands, notable, tag))

    # Variables and control flow

    def held(self, key: Key) -> Operand:
        """The value of a variable that the translator made for itself, such as a loop's cursor."""
        value = self.variables[key]
        assert isinstance(value, (Var, Const))
        return value

    def narrow(self, operand: Operand, known: Type) -> Operand:
        """Give the operand the smaller type `known`, in every variable that holds it."""
        result = narrowed(operand, known)
        if isinstance(operand, Var):
            for key, value in self.variables.items():
                if isinstance(value, Var) and value.number == operand.number:
                    self.variables[key] = result
        return result

    @contextmanager
    def scope(self, catches: Callable[[Way], bool]) -> Iterator[dict[Way, Label]]:
        scope = ExitScope(catches)
        with self.setting(scopes=[*self.scopes, scope]), suppress(DeadEnd):
            yield scope.exits

    def leave(self, way: Way, value: Value = NULL) -> None:
        scope = next((scope for scope in reversed(self.scopes) if scope.catches(way)), None)
        if scope is not None:
            self.goto(scope.exits.setdefault(way, Label()), value)
        elif isinstance(way, type):
            self.throw(way)

    def catching(self, way: str, body: Callable[[], None]) -> None:
        """Translate the body, then go on, whether it runs to its end or leaves by `way`."""
        with self.scope(lambda each: each == way) as exits:
            body()
            self.leave(way)
        self.arrive(exits.get(way, Label()))

    def throw(
        self, exception: type[BaseException], why: str = "", value: Value | None = None
    ) -> None:
        text = f"{exception.__name__}: {why}" if why else exception.__name__
        catcher = next((each for each in reversed(self.scopes) if each.catches(exception)), None)
        if self.observer and catcher is None:
            repair = "Make it total: rule out None first, or override the method that raises."
            self.end(ops.Fault(self.position, f"{self.observer} raised {text}", repair))
            return
        if (
            not (exception is StopIteration and self.frames and self.frame.hidden)
            and not self.observer
        ):
            where = self.origin() or self.position
            self.emit(ops.RaiseNote(exception.__name__, why, exception is Interrupted, where))
        self.leave(exception, value or plain_exception(exception))

    @contextmanager
    def observing(self, observer: str) -> Iterator[None]:
        """Translate code that only inspects the state. It adds no step, and may not raise."""
        with self.setting(observer=observer, instant=True, scopes=[], position=self.position):
            yield

    def protect(self, body: Callable[[], None], cleanup: Callable[[Way, Value], None]) -> None:
        """Translate try/finally: the body, then a copy of the cleanup for each way out of it."""
        fell_through, done = Label(), Label()
        with self.scope(lambda way: True) as exits:
            body()
            self.goto(fell_through)
        self.arm(fell_through, lambda: cleanup(None, NULL), done)
        for way, label in exits.items():
            with suppress(DeadEnd):
                value = self.arrive(label)
                cleanup(way, value)
                self.leave(way, value)
        self.arrive(done)

    def arrive(self, label: Label) -> Value:
        """First it brings the values that were sent into one form, if their types differ."""
        arrivals = label.arrivals
        if any(value is not arrivals[0][2] for _, _, value in arrivals):
            arrivals = [each for each in arrivals if each[0] not in self.discarded]
            types = common_types([value for _, _, value in arrivals] or [NULL])
            if isinstance(types, Unusable):
                label = Label()
                for self.block, self.variables, value in arrivals:
                    if isinstance(types, Mixed):
                        self.goto(label, self.in_form(value, types.form))
                    else:
                        self.goto(label, UNKNOWN)
        return super().arrive(label)

    def merge(self, blocks: list[Block], values: list[Value]) -> Value | Unusable:
        types = common_types(values)
        if isinstance(types, Unusable):
            return types
        columns = zip(zip(*map(leaves, values), strict=True), types, strict=True)
        merged = [self.merge_operands(blocks, column, joined) for column, joined in columns]
        return with_leaves(values[0], iter(merged))

    def unusable_result(self, result: Unusable) -> Refusal:
        return Refusal(f"the result {result.cause}", result.repair)


def plain_exception(cls: type[BaseException]) -> Pack:
    return Pack((), "exception", cls)
