"""pytest, which runs in the worker to give one test all its fixtures, and then ends it."""

import sys
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from poolcheck.frontends.realpython.protocol import BROKEN, EXPECTED_TO_FAIL, SKIPPED
from poolcheck.frontends.realpython.runtime import failures
from poolcheck.frontends.realpython.runtime.execution import EXECUTION, Ending
from poolcheck.frontends.realpython.runtime.library import KnownLibrary
from poolcheck.frontends.realpython.runtime.lifetimes import LIFETIMES
from poolcheck.frontends.realpython.runtime.outcome import end, give_up, violate
from poolcheck.frontends.realpython.runtime.standins.threads import exit_as_python_does
from poolcheck.ir.goals import ASSERTIONS

LIBRARY = KnownLibrary(timekeepers=("_pytest",))

_UNWANTED_PLUGINS = {"rerunfailures": "flaky", "timeout": "timeout"}
"""With their markers. They would start threads or set alarms."""


def run_one_test(
    arguments: list[str], file: str, node_id: str, before_test: Callable[[], None]
) -> None:
    pytest = __import__("pytest")  # The program's own copy, with hooks.
    problems: list[str] = []

    class Driver:
        @pytest.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_cmdline_main(self, config: Any) -> None:
            # Blocked any earlier, their options would be unknown.
            for plugin, marker in _UNWANTED_PLUGINS.items():
                if config.pluginmanager.hasplugin(plugin):
                    config.pluginmanager.unregister(name=plugin)
                    config.addinivalue_line("markers", marker)

        def pytest_sessionstart(self, session: Any) -> None:
            if factory := getattr(session.config, "_tmp_path_factory", None):
                factory.getbasetemp = partial(_base_folder, factory)

        @pytest.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_collection(self, session: Any) -> None:
            session.config.args[:] = [file]

        def pytest_collectreport(self, report: Any) -> None:
            if report.failed:
                problems.append(report.longreprtext)

        @pytest.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_runtestloop(self, session: Any) -> bool:
            for item in session.items:
                if item.nodeid == node_id:
                    # Through the hook, since plugins wrap it, as for the filters of warnings.
                    item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            problems.append(f"no test is called {node_id} there; is its name the same in each run?")
            return True

        @pytest.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_runtest_protocol(self, item: Any) -> None:
            _run(pytest, item, before_test)

    status = pytest.main(arguments, [Driver()])
    said = "\n".join(problems) or f"pytest ended with status {int(status)}"
    end(Ending(BROKEN, f"the test was not found again in a process of its own: {said}"))


def _base_folder(factory: Any) -> Any:
    """Executions run side by side, so one that is first to need the folder gets its own."""
    if EXECUTION.shared and factory._basetemp is None:
        factory._basetemp = sys.modules["pathlib"].Path(sys.modules["tempfile"].mkdtemp())
    return type(factory).getbasetemp(factory)


def _run(pytest: Any, item: Any, before_test: Callable[[], None]) -> None:
    runner = sys.modules["_pytest.runner"]
    phase: Any = None

    class Judge:
        """Sees the reports of the three phases, and those of subtests."""

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
            # A TestCase reports its errors to the item, and does not raise them.
            raised = [it.value for it in (*vars(item).get("_excinfo", ()), call.excinfo) if it]
            for error in raised:
                _judge(pytest, error, is_whole_test=call is phase)
            report = (yield).get_result()
            if report.failed and not raised:  # A plugin has failed it, as for a soft assertion.
                violate(ASSERTIONS, report.longreprtext)

        @pytest.hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
        def pytest_fixture_setup(self, fixturedef: Any) -> None:
            if fixturedef.argname == "caplog" and not wants_logs:
                give_up("`caplog` has to be an argument of the test or of one of its fixtures")

    wants_logs = "caplog" in getattr(item, "fixturenames", ())
    _silence_logging(item, wants_logs)
    _expect_no_failure(item)
    item.config.pluginmanager.register(Judge())
    sys.unraisablehook = failures.unraisable
    before_test()
    LIFETIMES.freeze()
    EXECUTION.active = True
    hooks = item.ihook
    for when, more in (("setup", {}), ("call", {}), ("teardown", {"nextitem": None})):
        if when == "call" and phase and phase.excinfo:
            continue
        run = partial(getattr(hooks, f"pytest_runtest_{when}"), item=item, **more)
        phase = runner.CallInfo.from_call(run, when)
        # Fixtures rely on the report, as `tmp_path` does.
        hooks.pytest_runtest_makereport(item=item, call=phase)
    exit_as_python_does()


def _judge(pytest: Any, error: BaseException, *, is_whole_test: bool) -> None:
    unittest = sys.modules.get("unittest")
    if isinstance(error, pytest.xfail.Exception):
        if is_whole_test:
            end(Ending(SKIPPED, f"{EXPECTED_TO_FAIL}{error}"))
    elif isinstance(error, (pytest.skip.Exception, unittest.SkipTest if unittest else ())):
        if is_whole_test:
            end(Ending(SKIPPED, str(error)))
    else:
        if not isinstance(error, pytest.fail.Exception):
            failures.uncaught(error)
        # To let threads die of exceptions is not to let the test itself do so.
        violate(ASSERTIONS, failures.describe(error), failures.raised_at(error.__traceback__))


def _silence_logging(item: Any, wants_logs: bool) -> None:
    """pytest's handlers would make the order of all log records matter."""
    plugins = item.config.pluginmanager
    if plugin := plugins.get_plugin("logging-plugin"):
        root = sys.modules["logging"].root
        root.removeHandler(plugin.log_cli_handler)
        root.removeHandler(plugin.log_file_handler)
        if not wants_logs:
            plugins.unregister(plugin)
            if plugin.log_level is not None:
                root.setLevel(plugin.log_level)


def _expect_no_failure(item: Any) -> None:
    """An expected failure is one in some schedule, which only the first pytest can tell."""
    item.config.option.runxfail = True  # Set this late, it leaves `pytest.xfail` working.
    test = getattr(item, "obj", None)
    for owner in (getattr(test, "__func__", test), getattr(item, "cls", None)):
        if getattr(owner, "__unittest_expecting_failure__", False):
            setattr(owner, "__unittest_expecting_failure__", False)  # noqa: B010
