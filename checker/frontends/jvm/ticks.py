"""Chooses the shortest time that can pass in a Java program."""

from contextlib import suppress

from poolcheck.frontends.jvm import classfile
from poolcheck.frontends.jvm.classes import JavaType, Unsupported

MICROSECOND, MILLISECOND = 1, 1000
_MOST_CLASSES = 100


def tick_for(entry: JavaType) -> int:
    """In microseconds. `currentTimeMillis` can follow only whole milliseconds.

    With `nanoTime` alone it is finer, since code can go wrong by rounding a duration down.
    """
    classes, words = [entry], set()
    for file in (each.file for each in classes if each.file):
        for number, (tag, *_) in ((n, it) for n, it in enumerate(file.constants) if it):
            if tag in (classfile.METHOD, classfile.INTERFACE_METHOD, classfile.FIELD):
                owner, name, _ = file.reference_at(number)
                words |= {owner, name}
                if not owner.startswith(("java/", "[")) and len(classes) < _MOST_CLASSES:
                    with suppress(Unsupported):
                        used = entry.loader.named(owner)
                        classes += [used] * (used not in classes)
    is_fine = "nanoTime" in words and not words & {"currentTimeMillis", "java/util/Timer"}
    return MICROSECOND if is_fine else MILLISECOND
