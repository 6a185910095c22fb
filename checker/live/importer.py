"""Imports for the checked program: its own modules afresh in each execution, and rewritten.

Modules that are not controlled are imported once, as usual, and keep the real `threading`.
"""

import builtins
import importlib
import importlib.util
import itertools
import os
import site
import sys
import sysconfig
import weakref
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from poolcheck.ir.program import ASSERTIONS
from poolcheck.live import accesses, uses
from poolcheck.live.calls import call
from poolcheck.live.identity import serial, with_steady_hash
from poolcheck.live.kinds import CONTROLLED, remember
from poolcheck.live.knowledge import KNOWN, REAL_QUEUE, WATCHED
from poolcheck.live.loops import Loop
from poolcheck.live.rewrite import compile_with_hooks
from poolcheck.live.scheduler import end
from poolcheck.live.standins.clock import until_idle
from poolcheck.live.standins.locks import Lock, RLock
from poolcheck.live.standins.modules import STAND_INS
from poolcheck.live.world import Ending, W

_FUTURES = (
    "concurrent",
    "concurrent.futures._base",
    "concurrent.futures",
    "concurrent.futures.thread",
)
_INSTALLED = tuple(
    os.path.join(os.path.realpath(it), "")
    for it in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
)


def _fails(*message: object) -> NoReturn:
    """Even if the error would be caught, as an executor's future catches it."""
    frame = sys._getframe(1)
    said = f"AssertionError: {message[0]}" if message else "AssertionError"
    end(Ending(ASSERTIONS, said, frame, frame.f_lineno))


_HOOKS = {
    **{
        name: getattr(accesses, name)
        for name in (
            "read",
            "initialize",
            "write",
            "opened",
            "read_global",
            "write_global",
            "read_cell",
            "write_cell",
        )
    },
    **{
        name: getattr(uses, name)
        for name in ("tested", "consumed", "entered", "operate", "indexed", "iterated", "delegated")
    },
    "augmented": uses.Augmented,
    "watched": WATCHED,
    "call": call,
    "class": with_steady_hash,
    "loop": Loop,
    "fails": _fails,
    "until_idle": until_idle,
}


class Importer:
    def __init__(self, packages: Sequence[str]) -> None:
        self._packages = [*packages, *_FUTURES[1:2], *_FUTURES[3:]]
        self._builtins = vars(builtins) | {f"_pc_{name}": it for name, it in _HOOKS.items()}
        self._builtins |= {"__import__": self._import, "id": serial}
        self._specs: dict[str, ModuleSpec | None] = {}
        """None for a module that is not controlled."""
        self._code: dict[str, CodeType] = {}
        self._kept: dict[str, tuple[ModuleType, dict[str, Any]]] = {}
        self._exit_handlers: list[Any] = []
        self._foreign: dict[str, list[tuple[Any, Any]]] = {}
        CONTROLLED.add(serial.__module__)

    def code_of(self, name: str, file: str) -> CodeType:
        if name not in self._code:
            CONTROLLED.add(name)
            self._code[name] = compile_with_hooks(Path(file).read_bytes(), file, name)
        return self._code[name]

    def run_file(self, name: str, file: str) -> ModuleType:
        module = ModuleType(name)
        vars(module).update(__file__=file, __package__=name.rpartition(".")[0] or None)
        return self._run(module, self.code_of(name, file))

    def prepare(self) -> None:
        """`concurrent.futures` is loaded once and reset, since loading takes longer than a run."""
        self.load(_FUTURES[-1])
        self._exit_handlers = W.scratch["before joining"][:]
        self.load("concurrent.futures").ThreadPoolExecutor  # noqa: B018 (it is imported lazily)
        for name in _FUTURES:
            module = W.modules[name]
            self._kept[name] = module, dict(vars(module))
            for member in vars(module).values():
                if isinstance(member, type) and member.__module__ == name:
                    remember(member)

    def _reset(self) -> None:
        for name, (module, members) in self._kept.items():
            W.modules[name] = module
            if vars(module) != members:
                vars(module).clear()
                vars(module).update(members)
        pools = vars(W.modules[_FUTURES[-1]])
        pools.update(_threads_queues=weakref.WeakKeyDictionary(), _global_shutdown_lock=Lock())
        pools["ThreadPoolExecutor"]._counter = itertools.count().__next__
        W.scratch.setdefault("before joining", []).extend(self._exit_handlers)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level:
            name = importlib.util.resolve_name("." * level + name, globals.get("__package__"))
        module = self.load(name)
        if not fromlist:
            return self.load(name.partition(".")[0])
        if "__path__" in vars(module):
            for part in getattr(module, "__all__", ()) if "*" in fromlist else fromlist:
                if not hasattr(module, part):
                    try:
                        self.load(f"{name}.{part}")
                    except ModuleNotFoundError as error:
                        if error.name != f"{name}.{part}":
                            raise
        return module

    def load(self, name: str) -> ModuleType:
        if name in STAND_INS and not (name == "queue" and REAL_QUEUE in KNOWN.features):
            return STAND_INS[name]
        if name in self._kept:
            if name not in W.modules:
                self._reset()
            return W.modules[name]
        parent = self.load(name.rpartition(".")[0]) if "." in name else None
        if name in W.modules and ("importing", name) not in W.scratch:
            return W.modules[name]
        if name not in self._specs:
            self._specs[name] = self._controlled_spec(name, parent)
        if (spec := self._specs[name]) is None:
            return self._load_foreign(name)
        # Once threads exist, which of them runs the module depends on the schedule.
        with W.scratch.setdefault(("importing", name), RLock()):
            if name not in W.modules:
                code = self.code_of(name, spec.origin) if spec.origin else None
                self._run(importlib.util.module_from_spec(spec), code)
                if parent:
                    accesses.keep_for_undoing(parent, name.rpartition(".")[2])
                    setattr(parent, name.rpartition(".")[2], W.modules[name])
        if not W.shared:
            W.scratch.pop(("importing", name), None)
        return W.modules[name]

    def _run(self, module: ModuleType, code: CodeType | None) -> ModuleType:
        name = module.__name__
        vars(module)["__builtins__"] = self._builtins
        W.modules[name] = module
        if name not in _FUTURES and name != "queue":
            W.undo.append(partial(_put_back, name, sys.modules.get(name)))
            sys.modules[name] = module
        try:
            if code:
                exec(code, vars(module))
        except Exception:
            if name != "__main__":
                del W.modules[name]
            raise
        return module

    def _controlled_spec(self, name: str, parent: ModuleType | None) -> ModuleSpec | None:
        path = getattr(parent, "__path__", None)
        if parent and path is None:
            return None
        finders = (it for it in sys.meta_path if hasattr(it, "find_spec"))
        spec = next(filter(None, (it.find_spec(name, path) for it in finders)), None)
        if (
            spec is None
            and (parent is None or parent.__name__ in W.modules)
            and name not in sys.modules
        ):
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)
        if spec is None or not (isinstance(spec.loader, SourceFileLoader) or spec.origin is None):
            return None
        places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
        own = not any(os.path.realpath(it).startswith(_INSTALLED) for it in places)
        named = any(f"{name}.".startswith(f"{it}.") for it in self._packages)
        is_ours = name.partition(".")[0] == "poolcheck"
        return spec if named or name in (*_FUTURES, "queue") or (own and not is_ours) else None

    def _load_foreign(self, name: str) -> ModuleType:
        """What the program can see at the top of another's module is put back afterwards."""
        module = sys.modules.get(name) or importlib.import_module(name)
        if name not in self._foreign:
            members = [] if name.partition(".")[0] in sys.stdlib_module_names else [vars(module)]
            members += [
                it
                for key, it in (members[0].items() if members else ())
                if type(it) in (list, dict, set) and not key.startswith("__")
            ]
            self._foreign[name] = [(it, it.copy()) for it in members]
        if self._foreign[name] and ("restores", name) not in W.scratch:
            W.scratch["restores", name] = True
            W.undo += [partial(refill, *pair) for pair in self._foreign[name]]
        return module


def refill(container: Any, before: Any) -> None:
    kept = (
        {key: it for key, it in container.items() if isinstance(it, ModuleType)}
        if isinstance(container, dict)
        else {}
    )
    container.clear()
    container.extend(before) if isinstance(container, list) else container.update(before)
    if kept:  # Submodules that have been imported since.
        container.update(kept | before)


def _put_back(name: str, module: ModuleType | None) -> None:
    if module is None:
        sys.modules.pop(name, None)
    else:
        sys.modules[name] = module
