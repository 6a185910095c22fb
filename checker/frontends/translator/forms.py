"""How a variable or a field holds values of more than one type."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from poolcheck.frontends.translator.values import UNKNOWN, Value, describe, leaves, shape
from poolcheck.ir.builder import Unusable
from poolcheck.ir.ops import Const, Var
from poolcheck.ir.types import FLOAT, NONE, NOTHING, Type


class Form(IntEnum):
    PLAIN = 0
    FLOAT = 1
    """Whole numbers are converted to floats."""
    BOXED = 2
    """Whatever is not an object or None is put in a box. See `boxes`."""


@dataclass(frozen=True)
class Mixed(Unusable):
    """Values that can share a variable only if it takes another form."""

    form: Form = Form.BOXED


def common_types(values: Sequence[Value]) -> list[Type] | Unusable:
    """For each leaf (see `values.leaves`), the smallest type that fits it in all the values."""
    types = [leaf.type for leaf in leaves(values[0])]
    for value in values[1:]:
        joined = [known.join(leaf.type) for known, leaf in zip(types, leaves(value), strict=False)]
        types = [each for each in joined if each is not None]
        if shape(value) != shape(values[0]) or len(types) < len(joined):
            if UNKNOWN in values:
                return Unusable()
            cause = f"is {describe(values[0])} on one path and {describe(value)} on another"
            return Mixed(cause, "Keep to one type.", _form_for(values))
    return types


def _form_for(values: Sequence[Value]) -> Form:
    types = [it.type if isinstance(it, (Var, Const)) else None for it in values]
    are_numbers = all(it and (it.numeric or it in (NONE, NOTHING)) for it in types)
    has_float = any(it and it.required() == FLOAT for it in types)
    return Form.FLOAT if are_numbers and has_float else Form.BOXED
