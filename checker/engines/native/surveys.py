"""Generates the functions behind the instructions that look at a whole state.

Those are `Idle`, `NextInstant` and `Shift`.
"""

from collections.abc import Iterator

from poolcheck.engines.native.abi import FRAME_SIZE, MAX_ATTEMPTS, SPURIOUS, Frame
from poolcheck.engines.native.emitter import Function
from poolcheck.engines.native.layout import Codec, Layout
from poolcheck.engines.native.module import Module, moves_symbol
from poolcheck.ir.instants import EARLIEST, INFINITY, Dial
from poolcheck.ir.program import MAX_SPIN

_PROBING = -1
"""`Frame.MERGE` in the frame with which `idle` tries other threads. It also rules out merging."""


def survey_functions(module: Module) -> Iterator[str]:
    layout = module.layout
    if "idle" in module.surveys:
        yield _idle(module)
        yield _gets_on(layout.words)
    if "shift" in module.surveys:
        yield _shift(layout)
    for name in sorted(module.surveys & {"next_instant", "next_in_fields"}):
        yield _next(name, _timed_variables(layout, in_fields=name == "next_in_fields"))


def _timed_variables(layout: Layout, *, in_fields: bool) -> list[tuple[Codec, int]]:
    """Each one's codec and offset. An unused one holds no instant."""
    chunks = [chunk for own in layout.threads.values() for chunk in own.chunks if not in_fields]
    variables = [it for chunk in chunks for it in chunk.variables]
    variables += [it for cells in layout.fields.values() for it in cells]
    return [
        (it.codec, it.offset(slot))
        for it in variables
        if it.codec.dials
        for slot in range(len(it.chunk.offsets))
    ]


def _instant(f: Function, dial: Dial, value: str) -> str:
    """As `Dial.instant`, with 0 for None."""
    offset = f.apply("sub", value, dial.earliest)
    is_instant = f.test("ule", offset, dial.latest - dial.earliest)
    scaled = f.apply("udiv", f.apply("mul", offset, dial.microseconds), dial.units)
    return f.select(is_instant, f.apply("add", scaled, EARLIEST), 0)


def _next(name: str, variables: list[tuple[Codec, int]]) -> str:
    f, least = Function(f"internal i64 @{name}(ptr %state, i64 %after)"), str(INFINITY)
    for codec, offset in variables:
        value = f.decode(codec, f.read("%state", offset, codec.mask))
        for instant in [_instant(f, dial, value) for dial in codec.dials]:
            nearer = f.select(f.test("slt", instant, least), instant, least)
            least = f.select(f.test("sgt", instant, "%after"), nearer, least)
    f.do(f"ret i64 {least}")
    return f.text()


def _shift(layout: Layout) -> str:
    f = Function("internal void @shift(ptr %state, i64 %low, i64 %high, i64 %amount)")
    for codec, offset in _timed_variables(layout, in_fields=False):
        code = f.read("%state", offset, codec.mask)
        value = f.decode(codec, code)
        for dial in codec.dials:
            instant = _instant(f, dial, value)
            amount = f.apply("sdiv", f.apply("mul", "%amount", dial.units), dial.microseconds)
            amount = f.select(f.test("sle", instant, "%high"), amount, 0)
            code = f.apply("add", code, f.select(f.test("sge", instant, "%low"), amount, 0))
        f.write("%state", offset, codec.mask, code)
    f.do("ret void")
    return f.text()


def _idle(module: Module) -> str:
    layout = module.layout
    f = Function("internal i64 @idle(ptr %state, i64 %self, ptr %frame)")
    f.do(f"%probe = alloca i64, i64 {FRAME_SIZE}")
    f.leave_if(f.test("eq", f.load(f.setting(Frame.MERGE)), _PROBING), "busy")
    f.store(_PROBING, f.at("%probe", Frame.MERGE))
    f.store(f.load(f.setting(Frame.COVERAGE)), f.at("%probe", Frame.COVERAGE))
    for column in (Frame.HITS, Frame.BOUND, Frame.FAULT):
        f.store(0, f.at("%probe", column))
    answer = "1"
    for kind, own in layout.threads.items():
        steps = layout.program.threads[kind].steps
        awaited = module.tables.name([0, *(int(not step.daemon) for step in steps)])
        for thread in layout.refs(kind):
            number = layout.number(thread)
            counter = f.read("%state", own.counter.offset(thread.slot), own.counter.codec.mask)
            counter = f.select(f.test("eq", "%self", number), 0, counter)
            onward = f.fresh()
            f.leave_if(f.test("eq", counter, 0), onward)
            arguments = f"ptr @{moves_symbol(kind)}, ptr %state, i64 {number}, ptr %probe"
            f.branch(f.let(f"call i1 @gets_on({arguments})"), "busy", onward)
            f.label(onward)
            answer = f.select(f.test("ne", f.load(f.at(awaited, counter)), 0), 2, answer)
    f.do(f"ret i64 {answer}")
    f.label("busy")
    f.do("ret i64 0")
    return f.text()


def _gets_on(words: int) -> str:
    """Whether a thread can move, other than by spinning. One that meets a limit can."""
    f = Function("internal i1 @gets_on(ptr %moves, ptr %start, i64 %thread, ptr %frame)")
    state, record = f.copy_of("%start", words), f.let(f"alloca i64, i64 {words + 1}")
    for name in ("steps", "attempts"):
        f.do(f"%{name} = alloca i64")
        f.store(0, f"%{name}")
    f.store(0, f.setting(Frame.KNOWN))
    f.goto("attempt")

    f.label("attempt")
    f.store(0, f.setting(Frame.CHOSE))
    written = f.let(f"call i64 %moves(ptr {state}, i64 %thread, ptr {record}, ptr %frame)")
    stopped = f.apply("or", f.load(f.setting(Frame.BOUND)), f.load(f.setting(Frame.FAULT)))
    f.leave_if(f.test("ne", stopped, 0), "yes")
    f.leave_if(f.test("sgt", f.update("%attempts", "add", 1), MAX_ATTEMPTS), "yes")
    flags = f.select(f.test("ne", written, 0), f.load(record), SPURIOUS)
    f.leave_if(f.test("eq", f.apply("and", flags, SPURIOUS), 0), "moved")
    f.leave_if(f.test("ne", f.load(f.setting(Frame.KNOWN)), 0), "attempt")
    f.do(f"ret i1 {f.test('ne', f.load('%steps'), 0)}")

    f.label("moved")
    f.leave_if(f.test("ne", f.load(f.setting(Frame.CHOSE)), 0), "yes")
    difference = "0"
    for word in range(words):
        value = f.load(f.at(record, word + 1))
        f.store(value, f.at(state, word))
        changed = f.apply("xor", value, f.load(f.at("%start", word)))
        difference = f.apply("or", difference, changed)
    f.leave_if(f.test("eq", difference, 0), "no")
    f.branch(f.test("slt", f.update("%steps", "add", 1), MAX_SPIN), "attempt", "yes")
    for label, answer in (("yes", "true"), ("no", "false")):
        f.label(label)
        f.do(f"ret i1 {answer}")
    return f.text()
