"""Spares each execution the modules of the standard library that are imported while threads exist.

Such a module is run once, in the process that forks the executions, and then hidden. It appears,
with all that it imported, when the program imports it.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from poolcheck.frontends.realpython.runtime.atomic import ACTS_WHEN_IMPORTED

_PIPE_SIZE = 4096


class _Acts(BaseException):
    """A module that is being preloaded imports one that cannot be."""


def can_be_preloaded(name: str) -> bool:
    package = name.partition(".")[0]
    return package in sys.stdlib_module_names and ACTS_WHEN_IMPORTED.isdisjoint((name, package))


class Preloader:
    def __init__(self) -> None:
        self._hidden: dict[str, dict[str, ModuleType]] = {}
        """By a module's name: itself, and the others that were loaded along with it."""
        self._tried: set[str] = set()
        self._is_busy = False
        self._finders: list[object] = []
        self._requests, self._to_server = os.pipe()
        os.set_blocking(self._requests, False)
        os.set_blocking(self._to_server, False)

    def begin_execution(self, names: Iterable[str]) -> None:
        """What the server has not preloaded yet is preloaded here, with the same result."""
        self._finders = [*sys.meta_path]
        for name in sorted(set(names) - self._tried):
            with suppress(BlockingIOError):
                os.write(self._to_server, f"{name} ".encode())
            self._preload(name)

    def catch_up(self) -> None:
        """In the server, between executions."""
        asked = b""
        with suppress(BlockingIOError):
            while True:
                asked += os.read(self._requests, _PIPE_SIZE)
        for name in sorted(set(asked.decode().split()) - self._tried):
            self._preload(name)

    def reveal(self, name: str) -> ModuleType | None:
        if self._is_busy and not can_be_preloaded(name):
            raise _Acts
        # A finder that the program has added since must get its say.
        brought = (
            self._hidden.get(name, {}) if self._is_busy or sys.meta_path == self._finders else {}
        )
        new = {it: module for it, module in brought.items() if it not in sys.modules}
        sys.modules.update(new)
        for each, module in new.items():
            package, _, member = each.rpartition(".")
            if package in sys.modules:
                vars(sys.modules[package]).setdefault(member, module)
        return brought.get(name)

    def _preload(self, name: str) -> None:
        self._tried.add(name)
        if not can_be_preloaded(name):
            return
        before, self._is_busy = set(sys.modules), True
        with suppress(Exception, _Acts):  # The program's own import then shows the error.
            import_module(name)
        self._is_busy = False
        brought = {it: sys.modules[it] for it in sys.modules.keys() - before}
        for new in sorted(brought, reverse=True):
            self._hidden.setdefault(new, brought)
            module = sys.modules.pop(new)
            package, _, member = new.rpartition(".")
            if package in sys.modules and vars(sys.modules[package]).get(member) is module:
                del vars(sys.modules[package])[member]
