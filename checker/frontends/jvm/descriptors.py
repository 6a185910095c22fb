"""Type descriptors, such as `(ILjava/lang/String;)V` (JVM specification, section 4.3)."""

import re
from functools import cache

PRIMITIVES = {
    "Z": "boolean", "B": "byte", "C": "char", "S": "short",
    "I": "int", "J": "long", "F": "float", "D": "double",
}  # fmt: skip
BOX_CLASSES = {
    code: f"java/lang/{({'C': 'Character', 'I': 'Integer'}).get(code, name.title())}"
    for code, name in PRIMITIVES.items()
}
OBJECT, STRING = "Ljava/lang/Object;", "Ljava/lang/String;"


def types_in(descriptor: str) -> list[str]:
    """The types in a method descriptor: those of the parameters, and then that of the result."""
    return re.findall(r"\[*(?:L[^;]+;|[A-Z])", descriptor)


@cache
def split(descriptor: str) -> tuple[tuple[str, ...], str]:
    *parameters, result = types_in(descriptor)
    return tuple(parameters), result


def is_wide(descriptor: str) -> bool:
    """Whether a value of the type takes two slots."""
    return descriptor in ("J", "D")


def is_reference(descriptor: str) -> bool:
    return descriptor[0] in "L["


def class_in(descriptor: str) -> str:
    """The internal name of a reference type. That of an array is its descriptor."""
    return descriptor[1:-1] if descriptor[0] == "L" else descriptor


def descriptor_of(cls: str) -> str:
    return cls if cls[0] == "[" else f"L{cls};"


def simple_name(descriptor: str) -> str:
    if descriptor[0] == "[":
        return f"{simple_name(descriptor[1:])}[]"
    last = class_in(descriptor).rpartition("/")[2]
    inner = last.rpartition("$")[2].lstrip("0123456789")
    return PRIMITIVES.get(descriptor) or inner or last


@cache
def signature(name: str, descriptor: str) -> str:
    """As stand-ins and messages write a method: `offer(Object,long,TimeUnit)`."""
    return f"{name}({','.join(map(simple_name, split(descriptor)[0]))})"
