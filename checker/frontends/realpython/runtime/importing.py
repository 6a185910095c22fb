"""Makes all Python code that the program loads come with hooks, however it is loaded."""

import __future__

import ast
import builtins
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from os import fsdecode
from types import CodeType, FrameType, ModuleType
from typing import Any
from zlib import crc32

from poolcheck.frontends.realpython.protocol import Label
from poolcheck.frontends.realpython.rewriting.compiling import HookCompiler, is_rewritten
from poolcheck.frontends.realpython.rewriting.syntax import UnknownSyntax
from poolcheck.frontends.realpython.runtime import variables
from poolcheck.frontends.realpython.runtime.atomic import UNREWRITTEN
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, program_frames
from poolcheck.frontends.realpython.runtime.iteration import look
from poolcheck.frontends.realpython.runtime.library import LIBRARIES
from poolcheck.frontends.realpython.runtime.lifetimes import LIFETIMES
from poolcheck.frontends.realpython.runtime.outcome import give_up
from poolcheck.frontends.realpython.runtime.places import ATTRIBUTES
from poolcheck.frontends.realpython.runtime.preloading import Preloader
from poolcheck.frontends.realpython.runtime.standins.locks import NO_LOCK, RLock

_bootstrap: Any = sys.modules["_frozen_importlib"]
_compile, _exec, _eval = builtins.compile, builtins.exec, builtins.eval
_find_and_load, _import = _bootstrap._find_and_load, builtins.__import__
_real_find_spec = _bootstrap._find_spec
_ANNOTATIONS = __future__.annotations.compiler_flag
_LEAVES_SOURCE = ast.PyCF_ONLY_AST
_WORTH_CACHING = 80
"""Shorter generated code is rewritten faster than a file is read."""


class Importer:
    def __init__(self, compiler: HookCompiler) -> None:
        self._compiler = compiler
        self._locks: dict[str, RLock] = {}
        self.preloader = Preloader()

    def install(self) -> None:
        """Forget every module that is written in Python, so that the program imports it afresh."""
        for name, module in [*sys.modules.items()]:
            file = getattr(module, "__file__", None) or ""
            is_kept = name in UNREWRITTEN or name.partition(".")[0] in _KEPT_PACKAGES
            if file.endswith(".py") and not is_kept:
                del sys.modules[name]
                package, _, member = name.rpartition(".")
                if package in UNREWRITTEN:
                    vars(sys.modules[package]).pop(member, None)
        for alias in ("os.path", "collections.abc", "typing.io", "typing.re"):
            sys.modules.pop(alias, None)
        importer = self

        def get_code(self: SourceFileLoader, fullname: str) -> CodeType:
            path = self.get_filename(fullname)
            if type(self).source_to_code is not SourceFileLoader.source_to_code:
                return self.source_to_code(self.get_data(path), path)
            return importer.compile(self.get_data(path), path, "exec", 0, keep=True)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        _bootstrap._find_and_load = self._find_and_load
        _bootstrap._find_spec = _find_spec
        vars(builtins).update(compile=self._builtin_compile, exec=self._exec, eval=self._eval)

    def begin_execution(self) -> None:
        self.preloader.begin_execution(late := EXECUTION.knowledge.late)
        for package in sorted({name.partition(".")[0] for name in late}):
            self._locks[package] = RLock()
            self._locks[package]._gate.label = crc32(package.encode()) % 2**30
        builtins.__import__ = self._import

    def compile(self, source: Any, file: str, mode: str, flags: int, *, keep: bool) -> CodeType:
        was_active, EXECUTION.active = EXECUTION.active, False
        try:
            return self._compiler.compile(source, file, mode, flags, keep=keep)
        except UnknownSyntax as unknown:
            place = f"{file}:{unknown.line}"
            give_up(
                f"{place} has syntax that is newer than poolcheck ({unknown.what})", located=True
            )
        finally:
            EXECUTION.active = was_active

    # The built-ins that take source

    def _builtin_compile(
        self,
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        optimize: int = -1,
        **more: Any,
    ) -> Any:
        if not dont_inherit:
            flags |= sys._getframe(1).f_code.co_flags & _ANNOTATIONS
        if warnings := sys.modules.get("warnings"):
            look(vars(warnings).get("filters"), _FILTERS, title="reads")
        if flags & _LEAVES_SOURCE or mode == "func_type":
            return _compile(source, filename, mode, flags, True, optimize, **more)
        return self._generated(source, fsdecode(filename), mode, flags)

    def _generated(self, source: Any, file: str, mode: str, flags: int) -> CodeType:
        if isinstance(source, (bytearray, memoryview)):
            source = bytes(source)
        if not isinstance(source, (str, bytes, ast.AST)):
            raise TypeError("the source must be a string, bytes, AST or code object")
        # Only what a library generates as it is imported is the same in every run.
        is_long = not isinstance(source, ast.AST) and len(source) > _WORTH_CACHING
        return self.compile(source, file, mode, flags, keep=is_long and EXECUTION.import_depth > 0)

    def _exec(self, source: Any, /, globals: Any = None, locals: Any = None, **more: Any) -> None:
        _exec(*self._prepared(source, "exec", globals, locals, sys._getframe(1)), **more)

    def _eval(self, source: Any, /, globals: Any = None, locals: Any = None) -> Any:
        if isinstance(source, (str, bytes)):
            source = source.lstrip(" \t" if isinstance(source, str) else b" \t")  # type: ignore[arg-type]
        return _eval(*self._prepared(source, "eval", globals, locals, sys._getframe(1)))

    def _prepared(
        self, source: Any, mode: str, globals: Any, locals: Any, caller: FrameType
    ) -> tuple[CodeType, Any, Any]:
        if globals is None:
            globals = caller.f_globals
            locals = variables.locals_of(caller) if locals is None else locals
        if not isinstance(source, CodeType):
            flags = caller.f_code.co_flags & _ANNOTATIONS
            source = self._generated(source, "<string>", mode, flags)
        elif not is_rewritten(source) and not source.co_filename.startswith("<frozen"):
            cause = "has no source, so it cannot be given poolcheck's hooks"
            EXECUTION.note("doubts", f"{source.co_filename} {cause}")
        if locals is not None and locals is not globals and not EXECUTION.import_depth:
            variables.OWN_LOCALS.add(source)
        return source, globals, locals

    # Imports

    def _find_and_load(self, name: str, import_: Any) -> Any:
        is_new = name not in sys.modules
        with self._importing(name, is_new):
            if name not in sys.modules and (module := self.preloader.reveal(name)):
                return module
            module = _find_and_load(name, import_)
            if is_new and (adjust := LIBRARIES.after_import.get(name)):
                adjust(module)
        return module

    @contextmanager
    def _importing(self, name: str, is_new: bool) -> Iterator[None]:
        execution = EXECUTION
        if execution.shared:
            _read_import_state()
            if is_new:
                execution.learn("late", name)
            with self._locks.get(name.partition(".")[0]) or NO_LOCK:
                yield
            return
        was_active, execution.active = execution.active, False
        execution.import_depth += 1
        try:
            yield
        finally:
            execution.import_depth -= 1
            # The module may have started a thread, after which hooks stay on.
            execution.active = was_active or execution.shared
            if was_active and is_new and not execution.shared:
                LIFETIMES.freeze()

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """Whichever thread comes first runs a module, so all of them take its package's lock."""
        _read_import_state()
        home = (globals or {}).get("__package__") or "" if level else name
        with self._locks.get(home.partition(".")[0]) or NO_LOCK:
            module = _import(name, globals, locals, fromlist, level)
        if "*" in (fromlist or ()):
            look(module, _STAR, ATTRIBUTES, "imports all of")
            look(vars(module).get("__all__"), _STAR - 1, title="reads")
        for member in fromlist or ():
            if member in variables.WATCHED:
                importer = next(program_frames()).f_code.co_qualname
                variables.read(module, member, crc32(f"{importer} {member}".encode()) % 2**30)
        return module


def _find_spec(*arguments: Any, **keywords: Any) -> Any:
    if EXECUTION.shared:
        _read_import_state()
    return _real_find_spec(*arguments, **keywords)


def _read_import_state() -> None:
    for number, name in enumerate(("modules", "path", "meta_path")):
        site = _IMPORTS - 2 * number
        look(getattr(variables.read(sys, name, site), name), site - 1, title="imports through")


_IMPORTS: Label = -10
_STAR: Label = -24
_FILTERS: Label = -26
_KEPT_PACKAGES = ("poolcheck", "encodings", "greenlet")
