"""Tables of the standard library that its C code consults with no hook."""

import copyreg
from types import ModuleType

from poolcheck.frontends.realpython.runtime.execution import address
from poolcheck.frontends.realpython.runtime.library import KnownLibrary
from poolcheck.frontends.realpython.runtime.places import READ_BY_C


def _note(*tables: object) -> None:
    READ_BY_C.update((address(table), table) for table in tables)


def _note_reducers(module: ModuleType) -> None:
    _note(copyreg.dispatch_table)


def _note_conversions(module: ModuleType) -> None:
    _note(module.adapters, module.converters)


LIBRARY = KnownLibrary(after_import={"_pickle": _note_reducers, "sqlite3": _note_conversions})
