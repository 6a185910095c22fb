"""Refuses the enumerations whose members would not behave as the numbers that stand for them."""

import re
from enum import KEEP, Enum, Flag

from poolcheck.frontends.translator.source import in_standard_library
from poolcheck.frontends.translator.values import Refusal

OPERATOR = re.compile(
    "__(eq|ne|[lg][te]|int|index|neg|pos|abs|invert"
    "|[ri]?(add|sub|mul|floordiv|mod|and|x?or|[lr]shift))__"
)
_FLAG_HOOKS = ("__bool__", "__len__", "__new_member__", "_missing_")


def check_enum(cls: type[Enum]) -> None:
    is_flag = issubclass(cls, Flag)
    for base in (each for each in cls.__mro__ if not in_standard_library(each)):
        for name, member in vars(base).items():
            special = OPERATOR.fullmatch(name) or (is_flag and name in _FLAG_HOOKS)
            # Python copies Flag's operators into each of its subclasses.
            if special and member is not getattr(Flag, name, None):
                raise Refusal(f"{cls.__name__} defines {name}", "Use a plain method instead.")
    members = cls.__members__.values()
    if any(isinstance(it, int) and it.value != int(it) for it in members):
        raise Refusal(
            f"a member of {cls.__name__} has a value other than its number",
            "Give each member a plain int.",
        )
    if is_flag and (vars(cls)["_boundary_"] is not KEEP or any(it.value < 0 for it in members)):
        raise Refusal(
            f"{cls.__name__} has a boundary of its own, or a negative member",
            "Use a plain IntFlag, with members from 0 up.",
        )
