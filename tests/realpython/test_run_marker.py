"""Tests under pytest: those that are marked `poolcheck`, and those that `--poolcheck` picks."""

import json
import subprocess
import sys
import textwrap

import pytest

pytest_plugins = ["pytester"]

thorough = pytest.mark.thorough

PRELUDE = """
import logging, os, threading, unittest, warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
import pytest

class Counter:
    def __init__(self):
        self.count, self.lock = 0, threading.Lock()

    def bump(self):
        with self.lock if LOCKED else threading.Lock():
            self.count += 1

def both(work):
    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

def race():
    both((counter := Counter()).bump)
    return counter.count
"""

RECORDER = """
import json

def pytest_terminal_summary(terminalreporter):
    found = {}
    for outcome in ("passed", "skipped", "xfailed", "xpassed", "failed", "error"):
        for report in terminalreporter.stats.get(outcome, ()):
            is_checked = outcome == "passed" and "poolcheck" in dict(report.user_properties)
            said = str(report.longrepr).splitlines()[0].strip() if report.failed else outcome
            found[report.nodeid.rpartition("::")[2]] = "holds" if is_checked else said
    terminalreporter.write_line("\\nRECORDED " + json.dumps(found))
"""

VIOLATED = "violated: assertions"


def write(path, source, *, locked=False, marked=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    mark = "pytestmark = pytest.mark.poolcheck\n" * marked
    path.write_text(f"LOCKED = {locked}\n{PRELUDE}\n{mark}{textwrap.dedent(source)}")


@pytest.fixture(scope="module")
def rewritten_pytest(tmp_path_factory):
    """Rewriting pytest, which is done once, could use up a check's time limit."""
    folder = tmp_path_factory.mktemp("first")
    write(folder / "test_it.py", "def test_one(): race()\ndef test_two(): race()")
    command = [sys.executable, "-m", "pytest", "--poolcheck-timeout=15"]
    subprocess.run(command, cwd=folder, capture_output=True)


@pytest.fixture
def run(tmp_path, rewritten_pytest):
    """Gives what became of each test, by its name. The output is kept in `run.output`."""
    (tmp_path / "recorder.py").write_text(RECORDER)

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-precorder", "--strict-markers"]
        command += ["--poolcheck-timeout=15", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        print(output := done.stdout + done.stderr)
        run.output = output
        return json.loads(output.partition("\nRECORDED ")[2].splitlines()[0])

    return run


@pytest.fixture
def outcomes(run, tmp_path):
    def outcomes(source, *arguments, **how):
        write(tmp_path / "test_it.py", source, **how)
        return run(*arguments)

    return outcomes


SHAPES = {
    "fixtures": """
        @pytest.fixture(scope="session")
        def uses():
            return []

        @pytest.fixture
        def counter():
            yield (counter := Counter())
            assert counter.count == 2

        def test(counter, uses, tmp_path, monkeypatch):
            monkeypatch.setenv("SOME_NAME", "set")
            both(counter.bump)
            uses.append(1)
            with open(tmp_path / "log", "a") as file:
                file.write(os.environ["SOME_NAME"])
            assert uses == [1] and (tmp_path / "log").read_text() == "set"
    """,
    "subtest": """
        class Case(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.expected = 2

            def setUp(self):
                self.count = race()

            def test(self):
                with self.subTest("one"):
                    self.assertEqual(self.count, self.expected)
    """,
    "autouse of the session": """
        shared = Counter()

        @pytest.fixture(scope="session", autouse=True)
        def afterwards():
            yield
            assert shared.count == 2

        def test():
            both(shared.bump)
    """,
    "a folder that is made after a thread": """
        def test(tmp_path_factory):
            count = race()
            (tmp_path_factory.mktemp("one", numbered=False) / "count").write_text("")
            assert count == 2
    """,
    "caplog": """
        def test(caplog):
            both(lambda: logging.getLogger("it").warning("once"))
            logging.getLogger("it").warning("%d", race())
            assert caplog.messages == ["once", "once", "2"]
    """,
    "capsys": """
        def test(capsys):
            print(race())
            assert capsys.readouterr().out == "2\\n"
    """,
    "capfd": """
        def test(capfd):
            os.write(1, b"%d" % race())
            assert capfd.readouterr().out == "2"
    """,
    "mock": """
        @mock.patch("os.getlogin")
        def test(getlogin):
            os.getlogin(race())
            getlogin.assert_called_once_with(2)
    """,
    "setup functions": """
        def setup_module():
            global expected
            expected = 2

        class TestIt:
            def setup_method(self):
                self.counter = Counter()

            def teardown_method(self):
                assert self.counter.count == expected

            def test(self):
                both(self.counter.bump)
    """,
    "tearDownClass": """
        class Case(unittest.TestCase):
            counter = Counter()

            @classmethod
            def tearDownClass(cls):
                assert cls.counter.count == 2

            def test(self):
                both(self.counter.bump)
    """,
    "addCleanup": """
        class Case(unittest.TestCase):
            def test(self):
                self.addCleanup(self.assertEqual, race(), 2)
    """,
    "subtests fixture": """
        def test(subtests):
            with subtests.test("skipped"):
                pytest.skip()
            with subtests.test("counted"):
                if race() != 2:
                    pytest.fail("lost")
    """,
    "a warning that is an error": """
        @pytest.mark.filterwarnings("error")
        @pytest.mark.poolcheck(skip="no-uncaught-exception")
        def test():
            if race() != 2:
                warnings.warn("lost")
    """,
    "an expected exception": """
        def test():
            with pytest.raises(ZeroDivisionError):
                1 / (race() - 2)
    """,
    "a thread started on import": """
        counted = race()

        def test():
            assert counted == 2
    """,
}
QUICK = ("fixtures", "subtest")


@pytest.mark.thorough
@pytest.mark.parametrize(
    "shape", [it if it in QUICK else pytest.param(it, marks=thorough) for it in SHAPES]
)
def test_a_race_fails_and_its_locked_twin_passes(shape, run, tmp_path):
    for name, locked in (("racy", False), ("locked", True)):
        source = SHAPES[shape].replace("def test(", f"def test_{name}(")
        write(tmp_path / f"test_{name}.py", source, locked=locked)
    assert run() == {"test_racy": VIOLATED, "test_locked": "holds"}
    assert "assertions is violated" in run.output and "count = 0" in run.output


def test_a_marked_test_without_a_verdict_fails_even_if_it_is_expected_to(outcomes):
    found = outcomes("""
        @pytest.mark.xfail
        @pytest.mark.poolcheck(preemption=1)
        def test_misspelt(): pass

        @pytest.mark.poolcheck(skip="nothing")
        def test_unknown_property(): pass

        async def test_coroutine(): pass
    """)
    assert "unexpected keyword argument 'preemption'" in found["test_misspelt"]
    assert "there is no property 'nothing'" in found["test_unknown_property"]
    assert "coroutine" in found["test_coroutine"]


def test_the_option_checks_the_tests_that_use_threads(outcomes, run):
    source = """
        @pytest.fixture
        def counted():
            return race()

        def test_in_a_fixture(counted, monkeypatch):
            monkeypatch.setattr("subprocess.Popen", None)
            assert counted == 2

        def test_no_thread(): pass
        def test_fails_anyway(): assert race() == 3, "as usual"
    """
    found = outcomes(source, "--poolcheck", marked=False)
    assert found["test_in_a_fixture"] == VIOLATED and found["test_no_thread"] == "passed"
    assert "AssertionError: as usual" in run.output
    assert "poolcheck: 1 test checked" in run.output


@thorough
@pytest.mark.parametrize("arguments", [[], ["-n2"]])
@pytest.mark.parametrize("locked", [False, True])
def test_the_option_sees_threads_of_earlier_tests_and_of_teardowns(outcomes, locked, arguments):
    source = """
        @pytest.fixture(scope="module")
        def pool():
            with ThreadPoolExecutor(1) as pool:
                yield pool

        @pytest.mark.parametrize("round", [1, 2])
        def test_pool(pool, round):
            future = pool.submit((counter := Counter()).bump)
            counter.bump()
            future.result()
            assert counter.count == 2

        def test_no_thread(): pass

        @pytest.fixture
        def afterwards():
            yield
            assert race() == 2

        def test_teardown(afterwards): pass
    """
    found = outcomes(source, "--poolcheck", *arguments, marked=False, locked=locked)
    assert found.pop("test_no_thread") == "passed"
    assert [*found.values()] == ["holds" if locked else VIOLATED] * 3


@thorough
def test_skips_and_expected_failures(outcomes):
    found = outcomes("""
        @pytest.mark.skip
        def test_skip_mark(): assert False

        def test_skip_call(): pytest.skip("not here")
        def test_xfail_call(): pytest.xfail("not yet")

        @pytest.mark.xfail(strict=True, raises=AssertionError)
        def test_known_race(): assert race() == 2

        @pytest.mark.xfail(strict=True)
        def test_mended(): assert race() > 0

        class Case(unittest.TestCase):
            @unittest.skip("not here")
            def test_skip_decorator(self): self.fail()

            def test_skip_method(self): self.skipTest("not here")

            @unittest.expectedFailure
            def test_expected(self): self.assertEqual(race(), 2)

            @unittest.expectedFailure
            def test_unexpected(self): self.assertTrue(race())
    """)
    assert {found.pop(it) for it in [*found] if "skip" in it} == {"skipped"}
    assert found == {
        "test_xfail_call": "xfailed",
        "test_known_race": "xfailed",
        "test_mended": "[XPASS(strict)]",
        "test_expected": "xfailed",
        "test_unexpected": "Unexpected success",
    }


@thorough
def test_settings_and_parameters(outcomes):
    found = outcomes("""
        @pytest.mark.parametrize("least", [1, 2], ids=["a b", "c[d]"])
        def test_least(least): assert race() >= least

        def test_dies(): both(lambda: 1 / 0)

        @pytest.mark.poolcheck(skip=["no-uncaught-exception"])
        def test_may_die(): both(lambda: 1 / 0)

        @pytest.mark.poolcheck(skip=["no-uncaught-exception"])
        def test_dies_itself(): 1 / (race() - 1)

        @pytest.mark.poolcheck(preemptions=0)
        def test_unpreempted(): assert race() == 2
    """)
    assert found == {
        "test_least[a b]": "holds",
        "test_least[c[d]]": VIOLATED,
        "test_dies": "violated: no-uncaught-exception",
        "test_may_die": "holds",
        "test_dies_itself": VIOLATED,
        "test_unpreempted": "holds",
    }


@thorough
@pytest.mark.parametrize("arguments", [["-n2"], ["-pno:logging", "--"]])
def test_a_project_in_another_folder(arguments, run, tmp_path):
    project = tmp_path / "my project"
    for name, locked in (("racy", False), ("locked", True)):
        source = f"def test_{name}(expected): assert race() == expected"
        write(project / "all tests" / "deep" / f"test_{name}.py", source, locked=locked)
    (project / "pytest.ini").write_text(
        "[pytest]\naddopts = --strict-config\nfaulthandler_timeout = 100\nfilterwarnings = error\n"
    )
    (project / "all tests" / "conftest.py").write_text(
        "import pytest\n@pytest.fixture\ndef expected(): return 2\n"
    )
    found = run(*arguments, "my project/all tests")
    assert found == {"test_racy": VIOLATED, "test_locked": "holds"}


@thorough
def test_a_failure_that_a_plugin_puts_into_the_report_counts(outcomes, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import pytest\n"
        "@pytest.hookimpl(hookwrapper=True)\n"
        "def pytest_runtest_makereport(item):\n"
        "    report = (yield).get_result()\n"
        "    if getattr(item, 'count', 2) != 2:\n"
        "        report.outcome, report.longrepr = 'failed', 'softly'\n"
    )
    assert outcomes("def test(request): request.node.count = race()") == {"test": VIOLATED}


@thorough
def test_a_test_can_walk_its_stack(outcomes):
    """As soft assertions do. It meets a metaclass of `typing` that has `__getattribute__`."""
    assert outcomes("import inspect\ndef test(): race(), inspect.stack()") == {"test": "holds"}


@thorough
def test_caplog_that_is_asked_for_too_late_gives_no_verdict(outcomes):
    found = outcomes("def test(request): request.getfixturevalue('caplog')")
    assert found["test"].startswith("inconclusive: `caplog` has to be an argument")


def test_a_marked_test_that_starts_no_thread_passes_with_a_warning(pytester):
    pytester.makepyfile("import pytest\n@pytest.mark.poolcheck\ndef test_it(): pass")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, warnings=1)
    result.stdout.fnmatch_lines(["*started no thread to check*"])


def test_a_tests_own_guard_is_not_ended_early(pytester):
    pytester.makepyfile("""
        import pytest, threading

        @pytest.mark.poolcheck
        def test_it():
            release, seen, over = (threading.Event() for _ in range(3))
            threading.Thread(target=lambda: (release.wait(10), over.set())).start()
            threading.Thread(target=lambda: over.is_set() or seen.set()).start()
            assert seen.wait(10)
            release.set()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
