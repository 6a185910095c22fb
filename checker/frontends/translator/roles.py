"""Says which classes and fields of the model language have a role in the IR.

This is the one place where a field's name decides its meaning. Everything after the front end
reads `Field.role` and `Kind.collection`.
"""

from poolcheck.ir.types import CollectionRole, FieldRole, Kind
from poolcheck.language.clock import Clock, TimeoutBound
from poolcheck.language.crowds import Roster
from poolcheck.language.locks import Lock
from poolcheck.language.standard.mappings import Dict
from poolcheck.language.standard.sequences import Cells, Sequence, Walked
from poolcheck.language.standard.sets import Set, ValueSet
from poolcheck.language.threads import Thread

CELLS, VALUE_CELLS = "_cells", "_value_cells"
"""The names under which a collection's arrays are kept among its attributes."""

_FIELD_ROLES: dict[tuple[type, str], FieldRole] = {
    (Cells, "_length"): FieldRole.LENGTH,
    (Walked, "_walkers"): FieldRole.BOOKKEEPING,
    (Thread, "_patience"): FieldRole.BOOKKEEPING,
    (Thread, "_wait_length"): FieldRole.BOOKKEEPING,
    (Thread, "_may_hurry"): FieldRole.BOOKKEEPING,
    (Set, "_members"): FieldRole.MEMBERS,
    (Roster, "_enrolled"): FieldRole.ROSTER,
    (Lock, "_owner"): FieldRole.LOCK_OWNER,
    (Lock, "_reentries"): FieldRole.LOCK_REENTRIES,
    (Thread, "_started"): FieldRole.STARTED,
    (Thread, "_interrupted"): FieldRole.INTERRUPTED,
}

_COLLECTIONS = {
    Sequence: CollectionRole.SEQUENCE,
    Set: CollectionRole.SET,
    ValueSet: CollectionRole.VALUE_SET,
    Dict: CollectionRole.MAPPING,
}

_VALUE_NAMES = ("value", "members", "cells")
"""In any primitive, a field of such a name is shown under the name of the primitive itself."""


def field_role(kind: Kind, cls: type, name: str) -> FieldRole:
    if cls in (Clock, TimeoutBound):
        return FieldRole.BOOKKEEPING
    for base in cls.__mro__:
        if role := _FIELD_ROLES.get((base, name)):
            return role
    is_value = kind.primitive and name.lstrip("_") in _VALUE_NAMES
    return FieldRole.VALUE if is_value else FieldRole.PLAIN


def collection_role(cls: type) -> CollectionRole | None:
    return next((role for base, role in _COLLECTIONS.items() if issubclass(cls, base)), None)
