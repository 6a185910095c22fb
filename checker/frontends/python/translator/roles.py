"""Says which classes and fields of the model language have a role in the IR.

This is the one place where a field's name decides its meaning. Everything after the front end
reads `Field.role` and `Kind.collection`.
"""

from poolcheck.ir.types import CollectionRole, FieldRole, Kind
from poolcheck.language.containers import Sequence, Set
from poolcheck.language.crowds import Roster
from poolcheck.language.locks import Lock
from poolcheck.language.threads import Thread

CELLS = "_cells"
"""The name under which a sequence's array of items is kept among its attributes."""

_FIELD_ROLES: dict[tuple[type, str], FieldRole] = {
    (Sequence, "_length"): FieldRole.LENGTH,
    (Set, "_members"): FieldRole.MEMBERS,
    (Roster, "_enrolled"): FieldRole.ROSTER,
    (Lock, "_owner"): FieldRole.LOCK_OWNER,
    (Lock, "_reentries"): FieldRole.LOCK_REENTRIES,
    (Thread, "_started"): FieldRole.STARTED,
    (Thread, "_interrupted"): FieldRole.INTERRUPTED,
}

_VALUE_NAMES = ("value", "members", "cells")
"""In any primitive, a field of such a name is shown under the name of the primitive itself."""


def field_role(kind: Kind, cls: type, name: str) -> FieldRole:
    for base in cls.__mro__:
        if role := _FIELD_ROLES.get((base, name)):
            return role
    is_value = kind.primitive and name.lstrip("_") in _VALUE_NAMES
    return FieldRole.VALUE if is_value else FieldRole.PLAIN


def collection_role(cls: type) -> CollectionRole | None:
    if issubclass(cls, Sequence):
        return CollectionRole.SEQUENCE
    return CollectionRole.SET if issubclass(cls, Set) else None
