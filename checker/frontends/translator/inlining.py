"""Translates a call by translating the function's body in its place."""

from collections.abc import Callable
from functools import lru_cache
from inspect import Parameter, Signature, signature
from types import FunctionType

from poolcheck.frontends.translator import probes
from poolcheck.frontends.translator.annotations import check_type, function_annotations
from poolcheck.frontends.translator.builder import (
    MAX_CALLS,
    NO_CALL,
    Builder,
    InlinedCall,
    ShownCall,
)
from poolcheck.frontends.translator.closures import NestedFunction
from poolcheck.frontends.translator.names import enter_scope
from poolcheck.frontends.translator.values import (
    TRUE,
    Mismatch,
    Pack,
    Static,
    Value,
    is_data,
    keywords_of,
    runs_code,
    shown,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Label
from poolcheck.ir.ops import NULL, Const, Operand, Var
from poolcheck.language import threads
from poolcheck.language.core import marked

MAX_RECURSION = 4
"""How many calls of one function may be under way at once."""
MAX_DEPTH = 120


def inline(
    b: Builder,
    callee: FunctionType | Pack,
    receiver: Value | None,
    arguments: list[Value],
    keywords: dict[str, Value],
    at_yield: Callable[[Value], None] | None = None,
) -> Value:
    """The callee is a function, or a closure."""
    captured: dict[str, Value] = {}
    defaults: dict[str, Value] = {}
    if isinstance(callee, Pack):
        nested: NestedFunction = callee.record
        function, source, shared = nested.function, nested.source, nested.shared
        captured = dict(zip(nested.captured, callee.items, strict=False))
        defaults = dict(zip(nested.defaults, callee.items[len(captured) :], strict=True))
    else:
        function, source, shared = callee, b.facts.source(callee), frozenset[str]()
    if source.yields and at_yield is None:
        code = callee if isinstance(callee, Pack) else Static(callee)
        parts = (
            code,
            Pack((receiver,) if receiver else ()),
            Pack(tuple(arguments)),
            keywords_of(keywords),
        )
        return b.once(Pack(parts, "generator"))
    hidden = marked(function, "primitive") or b.facts.guest is not None
    if hidden and marked(function, "atomic"):  # Other threads can get in while a generator runs.
        arguments = [b.call(Static(list), it) if runs_code(it) else it for it in arguments]
    frame = InlinedCall(next(b.numbers), function, source, receiver, b.site, hidden)
    frame.shared, frame.at_yield, frame.called_at = shared, at_yield, b.position
    module = function.__module__ or ""
    is_own = module in b.facts.own_modules or not module.startswith("poolcheck.")
    frame.ownership = int(is_own and not hidden)
    if frame.number > MAX_CALLS:
        raise OverflowError
    _limit_recursion(b, frame)
    given = [*([receiver] if receiver else []), *arguments]
    parameters = _bind(b, function, given, keywords, defaults)

    is_atomic = marked(function, "atomic")
    is_shown = not b.hidden and (hidden or is_atomic)
    call = b.shown_call if hidden else NO_CALL
    if is_shown:
        call = _shown_call(function, receiver, arguments, keywords)
    steps_before, locks_before, instant = b.steps, b.locks_taken, b.instant
    if is_shown and call.note and instant and not b.constructions:
        b.emit(call.note)

    with b.setting(
        shown_call=call,
        locking=b.locking or marked(function, "locking"),
        position=b.position,
        frames=[*b.frames, frame],
        handling=None,
        instant=instant,
    ):
        if is_atomic:
            b.step(call.kind, call.operation)
            b.instant = True
        b.locate(frame.source.tree)
        enter_scope(b, parameters, captured)
        result = _run_body(b, frame)

    b.variables = {key: value for key, value in b.variables.items() if key[0] != frame.number}
    if is_shown and call.note and (instant or b.steps > steps_before):
        only_locks = (
            function.__name__ == "acquire" and result is TRUE and b.locks_taken > locks_before
        )
        if function_annotations(function).get("return") is not None and not only_locks:
            b.emit(ops.ResultNote(function.__name__, shown(result)))
    return result


def _run_body(b: Builder, frame: InlinedCall) -> Value:
    def body() -> None:
        b.execute(frame.source.tree.body)
        if b.block is not None:
            b.leave("return", NULL)

    with b.scope(lambda way: way == "return") as exits:
        if watches := probes.watches_on(b, frame):
            probes.run_watched(b, watches, body)
        else:
            body()
    return b.arrive(exits.get("return", Label()))


def _limit_recursion(b: Builder, frame: InlinedCall) -> None:
    same = [it for it in b.frames if it.function is frame.function]
    if sum(_kinds(it.receiver) == _kinds(frame.receiver) for it in same) >= MAX_RECURSION:
        b.give_up(f"{frame.function.__name__} recurses more than {MAX_RECURSION} deep")
        raise DeadEnd
    if len(b.frames) > MAX_DEPTH:
        b.give_up(f"calls nest more than {MAX_DEPTH} deep")
        raise DeadEnd


def _kinds(receiver: Value | None) -> object:
    return receiver.type.kinds if isinstance(receiver, (Var, Const)) else None


@lru_cache(maxsize=2048)
def _signature(function: FunctionType) -> Signature:
    return signature(function, follow_wrapped=False)


def _bind(
    b: Builder,
    function: FunctionType,
    arguments: list[Value],
    keywords: dict[str, Value],
    defaults: dict[str, Value],
) -> dict[str, Value]:
    declared = _signature(function)
    try:
        given = declared.bind(*arguments, **keywords).arguments
    except TypeError as error:
        names = ", ".join(name for name in declared.parameters if name != "self")
        cause = f"{function.__qualname__}(): {error}"
        is_certain = not marked(function, "primitive")
        raise Mismatch(cause, f"It takes ({names}).", TypeError if is_certain else None) from None
    values: dict[str, Value] = {}
    for name, parameter in declared.parameters.items():
        if parameter.kind is Parameter.VAR_KEYWORD:
            values[name] = keywords_of(given.get(name, {}))
        elif parameter.kind is Parameter.VAR_POSITIONAL:
            values[name] = Pack(given.get(name, ()))
        elif name in given:
            values[name] = given[name]
            if not b.frames or not b.frame.hidden:
                annotation = function_annotations(function).get(name, object)
                check_type(b.heap, given[name], annotation, f"`{name}` of {function.__name__}")
        else:
            values[name] = defaults.get(name) or b.heap.lift(parameter.default, name)
            if not marked(function, "primitive"):
                b.facts.time.note_numbers(values[name])
    return values


_SPELLINGS = {"__enter__": "acquire", "__exit__": "release"}


def _shown_call(
    function: FunctionType,
    receiver: Value | None,
    arguments: list[Value],
    keywords: dict[str, Value],
) -> ShownCall:
    """How a call of a primitive or atomic function appears in traces and in the list of steps."""
    name = function.__name__
    owner: Operand = receiver if isinstance(receiver, (Var, Const)) else NULL
    prefix = f"{owner.type.kinds[0].name}." if owner.type.kinds else ""
    if receiver is None and "<locals>" not in function.__qualname__:
        name = function.__qualname__
    if name in _SPELLINGS:
        name, arguments = _SPELLINGS[name], []
    if name.startswith("_") and not name.endswith("__"):
        # A `for` loop advances by calling a collection's private methods.
        kind = ops.StepKind.NEXT_ITEM if prefix else ops.StepKind.CALL
        return ShownCall(kind, f"{prefix}__next__()")
    given = [*(("", value) for value in arguments), *keywords.items()]
    # A new thread's name says what it runs.
    given = [it for it in given if is_data(it[1]) or function is not threads.spawn]
    noted = tuple(ops.Argument(shown(value), key) for key, value in given)
    qualifier, _, method = name.rpartition(".")
    note = ops.CallNote(method, owner, noted, qualifier)
    return ShownCall(ops.StepKind.CALL, f"{prefix}{name}()", note)
