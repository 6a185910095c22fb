"""Chooses the shortest time that can pass in a Java program."""

from poolcheck.frontends.jvm import classfile
from poolcheck.frontends.jvm.classes import JavaType, Unsupported

MICROSECOND, MILLISECOND = 1, 1000
_MOST_CLASSES = 100


def tick_for(entry: JavaType) -> int:
    """In microseconds. `currentTimeMillis` can follow only whole milliseconds.

    With `nanoTime` alone it is finer, since code can go wrong by rounding a duration down.
    """
    classes, words = [entry], set()
    for each in classes:
        constants = [it for it in each.file.constants if it] if each.file else []
        words |= {it[1] for it in constants if it[0] == classfile.UTF8}
        for name in (
            each.file.text_at(it[1]) for it in constants if each.file and it[0] == classfile.CLASS
        ):
            if name.startswith(("java/", "[")):
                continue
            try:
                used = each.loader.named(name)
            except Unsupported:
                continue
            if not used.is_jdk and used not in classes and len(classes) < _MOST_CLASSES:
                classes.append(used)
    is_fine = b"nanoTime" in words and not words & {b"currentTimeMillis", b"java/util/Timer"}
    return MICROSECOND if is_fine else MILLISECOND
