"""Rewrites classes so that threads stop at chosen instructions, in `Gate.java`."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from poolcheck.frontends.jvm.bytecode import Code, delegating_code, invoke_static
from poolcheck.frontends.jvm.classes import JavaType
from poolcheck.frontends.jvm.classfile import (
    PRIVATE,
    STATIC,
    SYNCHRONIZED,
    ClassFile,
    Member,
    Reference,
)
from poolcheck.frontends.jvm.descriptors import OBJECT, split, types_in
from poolcheck.frontends.jvm.sites import Site

_GATE = "poolcheck/Gate"
_SIPUSH, _DUP = 17, 89
CLOCKS = ("currentTimeMillis", "nanoTime")
_RANDOM = ("nextBoolean()Z", "nextInt(I)I", "nextInt(II)I")
_TIMED = ("sleep", "join", "parkNanos", "tryAcquireNanos", "tryAcquireSharedNanos")


def gated_classes(numbers: Mapping[Site, int], waits: Collection[Site]) -> Iterator[ClassFile]:
    """`waits` are the sites that wait on a monitor or a condition."""
    by_class: dict[JavaType, dict[tuple[str, str], list[Site]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for site in numbers:
        by_class[site.method.owner][site.method.name, site.method.descriptor].append(site)
    for of, methods in by_class.items():
        assert of.file
        file = ClassFile(of.file.to_bytes())
        for member in list(file.methods):
            if sites := methods.get((member.name, member.descriptor)):
                _gate_method(file, member, {site: numbers[site] for site in sites}, waits)
        yield file


def _gate_method(
    file: ClassFile, member: Member, numbers: Mapping[Site, int], waits: Collection[Site]
) -> None:
    inserted, kept, at_entry = dict[int, bytes](), set[int](), b""
    for site, number in numbers.items():
        call = site.op.arguments[1] if site.op.name == "invoke" else Reference("", "", "()V")
        substitute = _substitute(file, call, site in waits)
        more = substitute or _preparation(file, call)
        gate = _call(file, "at", "(II)V")
        stop = struct.pack(">BhBh", _SIPUSH, number, _SIPUSH, len(gate + more)) + gate
        if site.op.offset < 0:
            at_entry = stop
        else:
            inserted[site.op.offset] = stop + more
            kept.update([site.op.offset] * (not substitute))
    member.attributes["Code"] = Code(file, member.attributes["Code"]).edited(inserted, kept)
    if at_entry:
        # A synchronized method has to stop before it takes the monitor.
        flags = member.flags & STATIC | SYNCHRONIZED | PRIVATE
        file.methods.append(body := replace(member, flags=flags, name=f"{member.name}$locked"))
        target, types = (
            file.method(file.name, body.name, body.descriptor),
            types_in(body.descriptor),
        )
        member.flags &= ~SYNCHRONIZED
        member.attributes = {
            "Code": delegating_code(at_entry, target, types, is_static=bool(flags & STATIC))
        }


def _call(file: ClassFile, name: str, descriptor: str) -> bytes:
    return invoke_static(file.method(_GATE, name, descriptor))


def _substitute(file: ClassFile, call: Reference, is_wait: bool) -> bytes:
    """The gate's own version of a call whose result the trace decides."""
    if call.owner == "java/lang/System" and call.name in CLOCKS:
        return _call(file, *call[1:])
    if is_wait or ("Random" in call.owner and call.name + call.descriptor in _RANDOM):
        return _call(file, call.name, f"({OBJECT}{call.descriptor[1:]}")
    return b""


def _preparation(file: ClassFile, call: Reference) -> bytes:
    """Code that shows the gate a call's thread or timeout."""
    parameters, timeout = split(call.descriptor)[0], _call(file, "timeout", "(J)J")
    if call.name == "start" and parameters in ((), ("Ljava/lang/Thread;",)):
        return bytes([_DUP]) + _call(file, "starting", f"({OBJECT})V")
    if parameters[-2:] == ("J", "Ljava/util/concurrent/TimeUnit;"):
        return (
            _call(file, "setAside", f"({OBJECT})V")
            + timeout
            + _call(file, "takeBack", f"(){OBJECT}")
        )
    if call.name in _TIMED and parameters[-1:] == ("J",):
        return _call(file, "length", "(J)J") if call.name == "sleep" else timeout
    return _call(file, "parking", "()V") if call.name == "park" else b""
