"""Stand-ins for Java's library, in the model language.

A Java class that has no stand-in is read from its bytecode. So is a method that a stand-in lacks,
until it touches a field of the real class, which is refused. Each stand-in runs in two ways: as
ordinary Python before the first thread starts, and translated after that.
"""

from poolcheck.language.jdk import (
    atomics,
    handles,
    lists,
    locks,
    maps,
    parking,
    queues,
    sets,
    synchronizers,
    system,
    texts,
    threads,
)

__all__ = [
    "atomics",
    "handles",
    "lists",
    "locks",
    "maps",
    "parking",
    "queues",
    "sets",
    "synchronizers",
    "system",
    "texts",
    "threads",
]
