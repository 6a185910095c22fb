"""Carries out the calls that log or build a message. The text itself is not worked out."""

import re
from abc import ABC
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from poolcheck.frontends.jvm.classes import JavaType, Method
from poolcheck.frontends.jvm.classfile import Reference
from poolcheck.frontends.jvm.descriptors import OBJECT, STRING, is_reference, signature, split
from poolcheck.frontends.jvm.linking import find
from poolcheck.frontends.jvm.machine import Machine, V
from poolcheck.frontends.jvm.messages import BUILDER, BUILDERS, is_messenger
from poolcheck.language.jdk import texts
from poolcheck.language.jdk.declarations import CHANGES, READS, StandIn
from poolcheck.language.jdk.objects import Messenger, Text, Unknown, UnknownText

_SWITCHED_OFF = ("debug", "trace", "fine", "config", "entering", "exiting")
"""Levels of logging that are off by default, so that their arguments are not looked at."""
_CHANGING = ("append", "insert", "delete", "replace", "set", "reverse", "repeat", "ensure", "trim")
_FORMATTING = ("format", "formatted", "printf")
_CONVERSION = re.compile(r"%(?:(\d+)\$)?([-#+ 0,(<]*)\d*(?:\.\d+)?([bBhHsScCdoxXeEfgGaAtTn%])")
_CHECKS = dict.fromkeys("doxX", texts.expect_integer) | dict.fromkeys("eEfgG", texts.expect_real)


class Messaging(Machine[V], ABC):
    def message(self, how: str, call: Reference, arguments: Sequence[V]) -> V:
        if how == "static":
            self._use_arguments(call, None, arguments)
            return self._result(call)

        def on(receiver: V, of: JavaType) -> V:
            own = None if of.is_jdk else find(of, signature(*call[1:]), call.descriptor)
            if how == "virtual" and isinstance(own, Method) and not is_messenger(own.owner.name):
                return self.run(own, [receiver, *arguments[1:]])
            thing = self.known(receiver)
            if call.owner == "java/lang/String" and type(thing) is Unknown:
                self.stop(f"this depends on {thing.what}")
            self._use_arguments(call, receiver, arguments[1:])
            if of.stand_in is texts.StringBuilder:
                use = CHANGES if call.name.startswith(_CHANGING) else READS
                shown = call._replace(descriptor="()V")
                self.run_stand_in(StandIn(texts.StringBuilder.use, use), shown, [receiver], False)
            is_chained = call.owner in BUILDERS and call.descriptor.endswith(f")L{call.owner};")
            return receiver if is_chained else self._result(call)

        return self.with_type(arguments[0], on)

    def new_messenger(self, cls: str, announce: Callable[[V], None]) -> None:
        if cls != BUILDER:
            announce(self.lift(self.constants.messenger))
        elif self.shares_builders():
            self.construct(self.loader.type_of(texts.StringBuilder), (), announce)
        else:
            announce(self.lift(self.constants.local_builder))

    def call_on_unknown(self, call: Reference, arguments: Sequence[V]) -> V:
        thing = self.known(arguments[0])
        assert isinstance(thing, Unknown)
        result, is_text = split(call.descriptor)[1], isinstance(thing, UnknownText)
        is_monitor_call = call.name in ("wait", "notify", "notifyAll")
        if isinstance(thing, Messenger) and not is_text and not is_monitor_call:
            return self.message("virtual", call, arguments)
        is_shown = call.name == "toString" or call.owner.startswith("java/time/")
        if result == STRING and (is_text or is_shown):
            return self.some_text()
        if is_text and not is_reference(result) and result != "V":
            self._check_indexes(call, arguments[0], arguments[1:])
            return self.unknown(thing.what)
        self.stop(f"this depends on {thing.what}")

    def put_into_text(self, values: Sequence[V], types: Sequence[str]) -> None:
        for value, of in zip(values, types, strict=True):
            if of[0] == "L" and of != STRING:
                self._help(texts.text_of, value)

    def count_arguments(self, call: Reference, before: Sequence[V], count: int) -> None:
        if any(index >= count for index, _ in self._conversions(call, before)):
            self.throw("java.util.MissingFormatArgumentException")

    def use_argument(self, call: Reference, before: Sequence[V], index: int, value: V) -> None:
        for used, letter in self._conversions(call, before):
            if used == index and letter in _CHECKS:
                self._help(_CHECKS[letter], value)
        if not call.name.startswith(_SWITCHED_OFF):
            self.put_into_text([value], [OBJECT])

    def call_to_string(self, value: V, /) -> None:
        def on(it: V, of: JavaType) -> V:
            target = find(of, "toString()")
            is_idle = isinstance(target, StandIn) and target.function is texts.plain_text
            if not is_idle and not (of.stand_in and issubclass(of.stand_in, (Unknown, Text))):
                self.invoke(it, "toString()")
            return self.lift(None)

        self.with_type(value, on)

    def _use_arguments(self, call: Reference, receiver: V | None, given: Sequence[V]) -> None:
        if call.name.startswith((*_SWITCHED_OFF, "getLog")):
            return
        parameters = split(call.descriptor)[0]
        if receiver is not None and call.owner in (*BUILDERS, "java/lang/String"):
            self._check_indexes(call, receiver, given)
        for value, of in zip(given, parameters, strict=True):
            if of[0] == "[":
                self._help(texts.text_of_cells, value)
            elif of == "Ljava/util/function/Supplier;":
                self._help(texts.text_of_supplied, value)
            elif of == "Ljava/lang/Iterable;":
                self._help(texts.text_of, value)
            elif of in (OBJECT, "Ljava/lang/CharSequence;"):
                self.put_into_text([value], [of])

    def _check_indexes(self, call: Reference, text: V, given: Sequence[V]) -> None:
        if (caller := self.caller()) and caller.owner.is_jdk:
            return
        numbers = [it for it, of in zip(given, split(call.descriptor)[0], strict=True) if of == "I"]
        if call.name in ("setLength", "repeat"):
            self._help(texts.expect_natural, numbers[-1])
        elif call.name.endswith(("CharAt", "charAt", "codePointAt")):
            self.doubt("an index into text may be out of bounds")
        elif call.name in ("insert", "delete", "replace", "substring", "subSequence") and numbers:
            self._help(texts.expect_within, text, *numbers[: 2 if "sub" in call.name else 1])

    def _conversions(self, call: Reference, before: Sequence[V]) -> Iterator[tuple[int, str]]:
        """For each conversion of a format, such as `%d`, its argument's index and its letter."""
        is_format = call.owner.startswith("java/") and call.name in _FORMATTING
        text = self.known(before[0]) if is_format else None
        following = index = 0
        outline = text.outline if isinstance(text, (Text, UnknownText)) else ""
        if isinstance(text, Text) and "%" in _CONVERSION.sub("", outline):
            self.throw("java.util.UnknownFormatConversionException")
        for position, flags, letter in _CONVERSION.findall(outline):
            if letter in "%n":
                continue
            if position:
                index = int(position) - 1
            elif "<" not in flags:
                index, following = following, following + 1
            yield index, letter

    def _help(self, function: Any, *arguments: V) -> None:
        call = Reference("java/lang/String", "valueOf", f"({OBJECT * len(arguments)})V")
        self.run_stand_in(StandIn(function), call, arguments, True)

    def _result(self, call: Reference) -> V:
        result = split(call.descriptor)[1]
        if result == "V":
            return self.lift(None)
        if result == "Z" and call.name.startswith("is") and call.owner not in BUILDERS:
            return self.lift(False)
        if result == STRING:
            return self.some_text()
        if result[0] == "L":
            return self.lift(self.constants.messenger)
        return self.unknown(f"the result of {signature(*call[1:])}")
