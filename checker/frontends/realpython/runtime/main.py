"""Sets the worker process up, and runs the program in it."""

import os
import posix
import signal
import sys
import traceback
from functools import partial
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

from poolcheck.frontends.realpython.protocol import BROKEN, receive
from poolcheck.frontends.realpython.rewriting.compiling import HookCompiler
from poolcheck.frontends.realpython.runtime import (
    failures,
    files,
    guards,
    hooks,
    kinds,
    places,
    special_calls,
    variables,
)
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, Ending
from poolcheck.frontends.realpython.runtime.importing import Importer
from poolcheck.frontends.realpython.runtime.libraries import (
    caches,
    futures,
    logs,
    process_pools,
    pytest_runner,
    randomness,
    registries,
    synchronization,
)
from poolcheck.frontends.realpython.runtime.library import LIBRARIES, KnownLibrary
from poolcheck.frontends.realpython.runtime.lifetimes import LIFETIMES
from poolcheck.frontends.realpython.runtime.outcome import DEPARTURE, end, give_up, leave, where
from poolcheck.frontends.realpython.runtime.recorder import Recorder
from poolcheck.frontends.realpython.runtime.scheduler import FINAL_CHECKS
from poolcheck.frontends.realpython.runtime.scratch_files import ScratchFiles
from poolcheck.frontends.realpython.runtime.snapshot import SNAPSHOT
from poolcheck.frontends.realpython.runtime.standins import chance, clock, threads
from poolcheck.frontends.realpython.runtime.standins.simple_queue import queue_module
from poolcheck.frontends.realpython.runtime.standins.thread_local import _local

_KNOWN = (
    caches,
    futures,
    logs,
    process_pools,
    pytest_runner,
    randomness,
    registries,
    synchronization,
)
_UNPICKLES = -22
"""The label of the read by which `pickle` finds a class in its module."""
_FRAMES_PER_CALL = 3
"""A call through C takes up to this many frames with the hooks, where it took one."""


class Worker:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._guard = files.FileGuard(_stop_before_changing)
        self._importer = Importer(HookCompiler(settings["cache"], self._write_to_cache))

    def install(self) -> None:
        EXECUTION.stall = self._settings["stall"]
        EXECUTION.skipped = frozenset(self._settings["skipped"])
        for library in _KNOWN:
            LIBRARIES.add(library.LIBRARY)
        wrappers = self._guard.wrappers()
        wrappers.pop("posix")(posix)
        LIBRARIES.add(KnownLibrary(after_import=wrappers))
        for part in (hooks, special_calls, clock, chance):
            part.install()
        kinds.PER_THREAD_BASES.append(_local)
        self._importer.install()
        sys.modules.update(_thread=threads.thread_module(), _queue=queue_module())
        posix.fork = guards.refuse_forking
        guards.refuse_standard_input()
        for stream in (sys.stdout, sys.stderr):
            places.ignore(stream)
        sys.unraisablehook = failures.unraisable
        sys.dont_write_bytecode = True
        sys.setrecursionlimit(sys.getrecursionlimit() * _FRAMES_PER_CALL)
        sys.addaudithook(self._audit)
        FINAL_CHECKS.extend([failures.report_unexamined_errors, LIFETIMES.look_for_garbage])
        DEPARTURE.recorder = Recorder
        # The command would remove its scratch folder too, unless it has been killed.
        DEPARTURE.clean_ups += [
            self._guard.clean_up,
            partial(files.remove, self._settings["scratch"]),
        ]
        SNAPSHOT.before += [self._save_files, _prepare_classes]
        SNAPSHOT.between.append(self._importer.preloader.catch_up)
        SNAPSHOT.in_execution += [
            variables.begin_execution,
            self._begin_execution,
            LIFETIMES.begin_execution,
        ]

    def run(self) -> NoReturn:
        settings = self._settings
        if test := settings.get("test"):
            sys.path[:] = settings["path"]
            self._guard.is_strict = False
            self._guard.own.add(os.path.join(settings["scratch"], "pytest"))
            arguments, file, node_id = test
            pytest_runner.run_one_test(
                arguments, file, node_id, lambda: setattr(self._guard, "is_strict", True)
            )
        self._guard.allows_new_folders = True
        self._run_script(settings["file"], settings["arguments"])
        threads.exit_as_python_does()

    def _run_script(self, file: str, arguments: list[str]) -> None:
        sys.argv = [file, *arguments]
        sys.path.insert(0, os.path.dirname(os.path.realpath(file)))
        script = sys.modules["__main__"] = ModuleType("__main__")
        loader = SourceFileLoader("__main__", file)
        vars(script).update(__file__=os.path.abspath(file), __loader__=loader)
        try:
            code = loader.get_code("__main__")
        except (SyntaxError, ValueError) as error:
            place = f"{file}:{getattr(error, 'lineno', None) or 1}"
            cause = getattr(error, "msg", error)
            end(Ending(BROKEN, f"{place}: {cause}\n  Correct it, so that Python can run it."))
        assert code
        EXECUTION.active = True
        try:
            exec(code, vars(script))
        except SystemExit as error:
            if error.code not in (None, 0):
                failures.uncaught(error)
        except BaseException as error:
            failures.uncaught(error)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED:
            self._guard.audit(event, arguments)
            guards.audit(event, arguments)
        elif event == "pickle.find_class" and arguments[0] in sys.modules:
            variables.read(sys.modules[arguments[0]], arguments[1], _UNPICKLES)

    def _save_files(self) -> bool:
        guard = self._guard
        guard.is_strict = guard.allows_new_folders = False
        saved = ScratchFiles(guard.own, self._settings["scratch"], SNAPSHOT.channels)
        if saved:
            SNAPSHOT.between.append(saved.restore)
        return not saved

    def _begin_execution(self) -> None:
        guard, earlier = self._guard, frozenset(self._guard.own)
        # Jobs draw the same random names, so each needs a temporary folder of its own.
        folder = os.path.join(self._settings["scratch"], f"job-{SNAPSHOT.job}")
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = folder
        else:
            LIBRARIES.after_import["tempfile"] = lambda it: vars(it).update(tempdir=folder)
        guard.is_strict = True
        DEPARTURE.clean_ups.append(lambda: guard.clean_up(kept=earlier))
        self._importer.begin_execution()
        guards.Watchdog()
        if EXECUTION.orders.record:
            EXECUTION.observer = Recorder()

    def _write_to_cache(self, path: str, content: bytes) -> None:
        """The rename keeps other processes from seeing half an entry."""
        guard = self._guard
        was_strict, guard.is_strict = guard.is_strict, False
        try:
            with open(unfinished := f"{path}.{os.getpid()}", "wb") as file:
                file.write(content)
            os.replace(unfinished, path)
        finally:
            guard.is_strict = was_strict


_AUDITED = files.AUDITED | guards.AUDITED


def _prepare_classes() -> bool:
    for cls in kinds.all_classes():
        kinds.has_finalizer(cls)  # It is classified now, so that not every execution has to.
        special_calls.watch_members(cls)
    kinds.ON_NEW_CLASS.append(special_calls.watch_members)
    return True


def _stop_before_changing(path: str) -> NoReturn:
    advice = "only what it makes with tempfile may be changed"
    give_up(f"it would change a file in every execution ({path}){where()}; {advice}", located=True)


def main() -> None:
    """The arguments are the descriptors of the channels to the search, one for each job."""
    sys._getframe(1).f_globals["__name__"] = __name__  # So that it is not taken for the program's.
    SNAPSHOT.channels = [int(each) for each in sys.argv[1:]]
    DEPARTURE.channel = SNAPSHOT.channels[0]
    for channel in SNAPSHOT.channels:
        os.set_inheritable(channel, False)
    os.dup2(1, 2)  # The program's output goes nowhere.
    signal.signal(signal.SIGTERM, lambda number, frame: leave())
    try:
        worker = Worker(receive(DEPARTURE.channel))
        worker.install()
        guards.end_with_parent()
        worker.run()
    except BaseException:
        said = f"poolcheck itself failed; please report this.\n{traceback.format_exc()}"
        leave(("error", said))
