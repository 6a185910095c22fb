"""One call of a method, run as ordinary Python."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from poolcheck.frontends.jvm.classes import Method, Unsupported
from poolcheck.frontends.jvm.classfile import STATIC, Reference
from poolcheck.frontends.jvm.evaluator import Evaluator
from poolcheck.frontends.jvm.flow import flow_of
from poolcheck.frontends.jvm.statics import Forbidden, is_immutable
from poolcheck.language.jdk.objects import Throwable

if TYPE_CHECKING:
    from poolcheck.frontends.jvm.concrete import Concrete


class Frame(Evaluator[Any]):
    machine: Concrete

    def __init__(self, machine: Concrete, method: Method, *, can_pause: bool) -> None:
        super().__init__(machine, method)
        self.locals: dict[int, Any] = {}
        self._can_pause = can_pause
        self._has_base = method.name != "<init>" or method.has(STATIC)
        self._next: int | None = 0
        self._result: Any = None

    @property
    def can_pause(self) -> bool:
        """Whether translated code could take over here."""
        return (
            self._can_pause
            and self._has_base
            and self.index not in flow_of(self.method.body).in_loops
        )

    def run(self) -> Any:
        body = self.method.body
        while self._next is not None:
            self.index, self._next = self._next, self._next + 1
            self.machine.tick(self)
            try:
                self.perform(body.ops[self.index])
            except Throwable as thrown:
                of = self.machine.note_thrown(thrown)
                handlers = (
                    it for it in body.handlers_at(self.index) if not it.caught or of.is_a(it.caught)
                )
                if (handler := next(handlers, None)) is None:
                    raise
                self.stack, self._next = [thrown], handler.target
        return self._result

    def _local(self, slot: int) -> Any:
        return self.locals[slot]

    def _set_local(self, slot: int, value: Any) -> None:
        self.locals[slot] = value

    def _branch(self, relation: str, of: str, target: int) -> None:
        left, right = self._pop_all((of, of))
        if of == "L":
            left, right = self.machine.same(left, right), True
        if getattr(operator, relation)(self.machine.number(left), self.machine.number(right)):
            self._next = target

    def _goto(self, target: int) -> None:
        self._next = target

    def _switch(self, cases: dict[int, int], default: int) -> None:
        self._next = cases.get(self.machine.number(self._pop()), default)

    def _return(self, of: str) -> None:
        self._next, self._result = None, None if of == "V" else self._pop(of)

    def _throw(self) -> None:
        raise self.machine.with_type(self.machine.usable(self._pop()), lambda it, _: it)

    def _result_of(self, how: str, call: Reference, arguments: list[Any]) -> Any:
        try:
            return super()._result_of(how, call, arguments)
        except Unsupported as error:
            return self._in_place_of(call, arguments, error)
        finally:
            self._has_base |= call.name == "<init>"

    def _construct(self, call: Reference, arguments: list[Any], places: list[int]) -> None:
        try:
            super()._construct(call, arguments, places)
        except Unsupported as error:
            self._put_at(places, self._in_place_of(call, arguments, error))

    def _in_place_of(self, call: Reference, arguments: list[Any], error: Unsupported) -> Any:
        """A static initializer goes on without a call that can have changed none of its objects."""
        outermost = self.method.owner.name.partition("$")[0]
        is_apart = call.owner.partition("$")[0] != outermost and all(map(is_immutable, arguments))
        if self.method.name != "<clinit>" or not is_apart or isinstance(error, Forbidden):
            raise error
        return self.machine.statics.failure(self.method.owner, error)
