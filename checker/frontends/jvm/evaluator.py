"""Carries out the operations of one call of a method, on its operand stack."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic

from poolcheck.frontends.jvm.body import Op, Uninitialized
from poolcheck.frontends.jvm.classes import JavaField, JavaType, Method
from poolcheck.frontends.jvm.classfile import STATIC, Reference
from poolcheck.frontends.jvm.descriptors import is_wide, split
from poolcheck.frontends.jvm.machine import Machine, V
from poolcheck.frontends.jvm.messages import holds_messenger


class Evaluator(ABC, Generic[V]):
    """As in the JVM, a long takes two slots. The upper one holds null."""

    def __init__(self, machine: Machine[V], method: Method) -> None:
        self.machine, self.method = machine, method
        self.stack: list[V] = []
        self.index = 0

    def receive(self, arguments: Sequence[V]) -> None:
        slot = 0
        types = ("L",) * (not self.method.has(STATIC)) + split(self.method.descriptor)[0]
        for value, of in zip(arguments, types, strict=True):
            self._set_local(slot, value)
            slot += 1 + is_wide(of)

    def perform(self, op: Op) -> None:
        getattr(self, f"_{op.name}")(*op.arguments)

    @abstractmethod
    def _local(self, slot: int) -> V: ...

    @abstractmethod
    def _set_local(self, slot: int, value: V) -> None: ...

    @abstractmethod
    def _branch(self, relation: str, of: str, target: int) -> None: ...

    @abstractmethod
    def _goto(self, target: int) -> None: ...

    @abstractmethod
    def _switch(self, cases: dict[int, int], default: int) -> None: ...

    @abstractmethod
    def _return(self, of: str) -> None: ...

    @abstractmethod
    def _throw(self) -> None: ...

    def _push(self, value: V, of: str = "L") -> None:
        if of != "V":
            self.stack += [value, self.machine.lift(None)] if is_wide(of) else [value]

    def _pop(self, of: str = "L") -> V:
        if is_wide(of):
            self.stack.pop()
        return self.stack.pop()

    def _pop_all(self, types: Sequence[str]) -> list[V]:
        return [self._pop(of) for of in reversed(types)][::-1]

    def _shuffle(self, count: int, order: list[int]) -> None:
        taken = self.stack[-count:]
        self.stack[-count:] = [taken[place] for place in order]

    def _load(self, slot: int, of: str) -> None:
        self._push(self._local(slot), of)

    def _store(self, slot: int, of: str) -> None:
        self._set_local(slot, self._pop(of))

    def _number(self, value: Any) -> None:
        self._push(self.machine.lift(value), "J" if value.type.scalar.bits == 64 else "I")

    def _null(self) -> None:
        self._push(self.machine.lift(None))

    def _text(self, value: str) -> None:
        self._push(self.machine.lift(self.machine.constants.text(value)))

    def _class_literal(self, name: str) -> None:
        of = self.machine.loader.named(name)
        self._push(self.machine.lift(self.machine.constants.class_object(of)))

    def _singleton(self, of: JavaType) -> None:
        constants = self.machine.constants
        self._push(self.machine.lift(constants.once(of, lambda: constants.blank(of))))

    def _unknown(self, what: str, slots: int, of: str) -> None:
        del self.stack[len(self.stack) - slots :]
        self._push(self.machine.unknown(what), of)

    def _refuse(self, what: str) -> None:
        self.machine.refuse(what)

    def _arithmetic(self, name: str, of: str) -> None:
        left, right = self._pop_all((of, "I" if "sh" in name else of))
        self._push(self.machine.arithmetic(name, of, left, right), of)

    def _convert(self, of: str, to: str) -> None:
        value = self._pop(of)
        if to == "I":
            value = self.machine.arithmetic("or", "I", value, self.machine.lift(0))
        self._push(self.machine.coerce(value, to), to)

    def _concatenate(self, pieces: list[str], types: Sequence[str]) -> None:
        self.machine.put_into_text(values := self._pop_all(types), types)
        self._push(self.machine.concatenate(pieces, values, types))

    def _message_arguments(self, call: Reference, count: int) -> None:
        self._pop()
        self.machine.count_arguments(call, self.stack[-1:], count)
        self._push(self.machine.unknown("a message's arguments"))

    def _message_argument(self, call: Reference, index: int) -> None:
        value = self._pop_all("LIL")[-1]
        self.machine.use_argument(call, self.stack[-2:-1], index, value)

    def _field(self, named: Reference | JavaField) -> JavaField:
        if isinstance(named, JavaField):
            return named
        return self.machine.loader.named(named.owner).field(named.name)

    def _get_static(self, named: Reference) -> None:
        if holds_messenger(named) and named.descriptor[0] == "L":
            self._push(self.machine.lift(self.machine.constants.messenger))
        else:
            self._push(self.machine.load_field(self._field(named)), named.descriptor)

    def _put_static(self, named: Reference) -> None:
        self.machine.store_field(self._field(named), self._pop(named.descriptor))

    def _get_field(self, named: Reference | JavaField) -> None:
        self._push(self.machine.load_field(self._field(named), self._pop()), named.descriptor)

    def _put_field(self, named: Reference | JavaField) -> None:
        owner, value = self._pop_all(("L", named.descriptor))
        self.machine.store_field(self._field(named), value, owner)

    def _new_array(self, name: str) -> None:
        self._push(self.machine.array(self.machine.loader.named(name), self._pop()))

    def _length(self) -> None:
        self._push(self.machine.length(self._pop()))

    def _load_cell(self, of: str) -> None:
        self._push(self.machine.load_cell(*self._pop_all("LI")), of)

    def _store_cell(self, of: str) -> None:
        self.machine.store_cell(*self._pop_all(("L", "I", of)))

    def _cast(self, cls: str) -> None:
        self._push(self.machine.cast(self._pop(), cls))

    def _instance_of(self, cls: str) -> None:
        self._push(self.machine.is_instance(self._pop(), cls))

    def _monitor(self, enters: bool) -> None:
        self.machine.monitor(self._pop(), enters)

    def _new(self, token: Uninitialized) -> None:
        self._push(self.machine.lift(token))

    def _create(self, constructor: Method) -> None:
        captured = self._pop_all(split(constructor.descriptor)[0])

        def run(made: V) -> None:
            self.machine.run(constructor, [made, *captured])

        self._push(self.machine.construct(constructor.owner, captured, run))

    def _call(self, method: Method) -> None:
        parameters, result = split(method.descriptor)
        self._push(self.machine.run(method, self._pop_all(parameters)), result)

    def _invoke(self, how: str, call: Reference) -> None:
        parameters, result = split(call.descriptor)
        arguments = self._pop_all(("L",) * (how != "static") + parameters)
        token = self.machine.known(arguments[0]) if call.name == "<init>" else None
        if isinstance(token, Uninitialized):
            places = [n for n, it in enumerate(self.stack) if self.machine.known(it) is token]
            self._construct(call, arguments[1:], places)
        else:
            self._push(self._result_of(how, call, arguments), result)

    def _result_of(self, how: str, call: Reference, arguments: list[V]) -> V:
        return self.machine.call(how, call, arguments)

    def _construct(self, call: Reference, arguments: list[V], places: list[int]) -> None:
        self.machine.new(call, arguments, lambda made: self._put_at(places, made))

    def _put_at(self, places: list[int], value: V) -> None:
        for place in places:
            self.stack[place] = value
