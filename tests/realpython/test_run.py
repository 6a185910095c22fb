"""`poolcheck run`: how a program ends, what a pass says, and what cannot be controlled."""

import sys

import pytest
from support.threaded_scripts import BOX, EXECUTOR, FLAG, RAISE_FLAG, TWO_LOCKS, together

from poolcheck.engines.limits import LimitReached
from poolcheck.frontends.realpython.search.explorer import Explorer
from poolcheck.results.extent import Stop, StopReason

VERDICTS = {
    "a plainly false assertion": ("assert 1 == 2", "assertions"),
    "an assertion in a task": (
        f"{EXECUTOR}def task():\n    assert False\npool.submit(task)",
        "assertions",
    ),
    "an exception in a thread": (together("1 / 0"), "no-uncaught-exception"),
    "a failing exit": ("raise SystemExit(1)", "no-uncaught-exception"),
    "lock order": (together("with a, b: pass", "with b, a: pass", before=TWO_LOCKS), "no-deadlock"),
    "a daemon left waiting": (
        "threading.Thread(target=threading.Event().wait, daemon=True).start()",
        "holds",
    ),
    "a thread left waiting": (
        "threading.Thread(target=threading.Event().wait).start()",
        "no-deadlock",
    ),
    "an executor never shut down": (f"{EXECUTOR}assert pool.submit(int).result() == 0", "holds"),
    "cancelled futures": (
        f"{EXECUTOR}f = pool.submit(int)\npool.shutdown(False, cancel_futures=True)\nwait([f])",
        "no-deadlock",
    ),
    "thread-local data": (
        together(
            *["mine.n = 1\nmine.n += 1\nassert mine.n == 2"] * 2, before="mine = threading.local()"
        ),
        "holds",
    ),
    "a barrier": (
        together(
            "gate.wait()\nassert go",
            f"{RAISE_FLAG}\ngate.wait()",
            before=f"{FLAG}\ngate = threading.Barrier(2)",
        ),
        "holds",
    ),
    "inside a queue": (
        together(*["if q.queue: q.get_nowait()"] * 2, before="q = queue.Queue()\nq.put(1)"),
        "no-uncaught-exception",
    ),
    "a shared generator": (
        together("next(g)", "next(g)", before="g = (n for n in range(9))"),
        "no-uncaught-exception",
    ),
    "a clean exit": (together("pass", after="raise SystemExit(0)"), "holds"),
    "Python's own meaning": (
        together(
            "a, i = [0, 0], 0\ni, a[i] = 1, 9\nassert a == [0, 9]\ndef f(x):\n    while x: x -= 1\n    return locals()\nassert f(1) == {'x': 0}"
        ),
        "holds",
    ),
    "an item that is let go of": (
        together(
            "for it in (set() for _ in 'a'):\n    gone = weakref.ref(it)\n    del it\n    assert gone() is None",
            before="import weakref",
        ),
        "holds",
    ),
    "a late-bound loop variable": (
        f"{EXECUTOR}fs = [pool.submit(lambda: i) for i in range(2)]\nassert fs[0].result() == 1",
        "assertions",
    ),
    "an error that stays in a future": (
        f"{EXECUTOR}pool.submit(lambda: 1 / 0)",
        "no-uncaught-exception",
    ),
    "an error that is examined": (
        f"{EXECUTOR}assert pool.submit(lambda: 1 / 0).exception()",
        "holds",
    ),
    "an error in a future's callback": (
        f"{EXECUTOR}pool.submit(int).add_done_callback(lambda _: 1 / 0)",
        "no-uncaught-exception",
    ),
    "a weak reference that dies": (
        together(
            "if gone(): gone().n",
            "global box\ndel box",
            before=f"import weakref\n{BOX}\ngone = weakref.ref(box)",
        ),
        "no-uncaught-exception",
    ),
    "an entry that dies between a check and its use": (
        together(
            "cache['k'] = kept = Box()",
            "if 'k' in cache: cache['k']",
            before=f"import weakref\n{BOX}\ncache = weakref.WeakValueDictionary()",
        ),
        "no-uncaught-exception",
    ),
    "an argument that a worker still holds": (
        f"import weakref\n{EXECUTOR}{BOX}\ngone, future = weakref.ref(box), pool.submit(id, box)\n"
        "del box\nfuture.result()\nassert gone() is None",
        "assertions",
    ),
    "a subject that changes between cases": (
        together(
            "match box:\n    case Box(n=1): pass\n    case _ if int(): pass\n    case Box(n=1): assert False",
            "box.n = 1",
            before=BOX,
        ),
        "assertions",
    ),
    "an enum and a date, made in threads": (
        together("enum.Enum('E', 'A')", "time.strptime('1', '%d')", before="import enum"),
        "holds",
    ),
    "a finalizer under a lock": (
        together(
            "it = Kept()\nit.me = it\ndel it\nwith a: pass",
            before=f"{TWO_LOCKS}\nclass Kept:\n    def __del__(self):\n        with a: pass",
        ),
        "no-deadlock",
    ),
    "another order of a set": (
        together("boxes = [Box(), Box()]\nassert list(set(boxes)) == boxes", before=BOX),
        "assertions",
    ),
    "an identifier that is used again": (
        "seen = set()\nfor _ in 'ab':\n    t = threading.Thread(target=lambda: seen.add(threading.get_ident()))\n    t.start(); t.join()\nassert len(seen) == 2",
        "assertions",
    ),
    "an assertion that is expected to fail": (
        together(
            "with unittest.TestCase().assertRaises(AssertionError): assert False",
            before="import unittest",
        ),
        "holds",
    ),
    "what happens once": (
        together(
            "pass",
            before="import os, socket, uuid\nsocket.socket().close()\nuuid.uuid4(), os.cpu_count()\nexec('pass')",
        ),
        "holds",
    ),
    "random numbers": (
        together(*["random.random(), uuid.uuid4()"] * 2, before="import random, uuid"),
        "holds",
    ),
}


@pytest.mark.parametrize("case", VERDICTS)
def test_verdicts(run, case):
    source, expected = VERDICTS[case]
    assert run(source)[0] == expected


LOCKED = together(
    *["global n\nfor _ in 'ab':\n    with lock: n += 1"] * 2,
    before="n, lock = 0, threading.Lock()",
    after="assert n == 4",
)
THREE_PREEMPTIONS = together(
    "global n\nn = 1\nn = 2\nn = 3", "assert (n, n) != (1, 2)", before="n = 0"
)


def test_only_a_pass_of_all_schedules_says_that_it_holds(run, script, cli):
    assert run(LOCKED)[1]["coverage"] == "all"
    assert "Holds: " in cli("run", script(LOCKED))[1]
    assert run(LOCKED, "--preemptions", 1)[1]["coverage"] == "bounded"
    output = cli("run", script(LOCKED), "--preemptions", 1)[1]
    assert "No violation within 1 preemption: " in output and "holds" not in output.lower()


def test_the_bound_is_exact_and_is_raised_while_that_is_cheap(run):
    assert run(THREE_PREEMPTIONS, "--preemptions", 2)[0] == "holds"
    assert run(THREE_PREEMPTIONS)[1]["properties"]["assertions"]["preemptions"] == 3


def test_several_jobs_give_the_same_verdict(run):
    assert run(THREE_PREEMPTIONS, "--jobs", 3)[1]["properties"]["assertions"]["preemptions"] == 3
    assert run(LOCKED, "--jobs", 3)[1]["coverage"] == "all"


def test_a_known_violation_can_be_skipped(run):
    source = together("1 / 0", "with a, b: pass", "with b, a: pass", before=TWO_LOCKS)
    assert run(source)[0] == "no-uncaught-exception"
    assert run(source, "--skip", "no-uncaught-exception")[0] == "no-deadlock"
    assert run(source, "--skip", "no-uncaught-exception", "--skip", "no-deadlock")[0] == "holds"


@pytest.mark.parametrize("options", [("--skip", "nothing"), ("--stall", "-1"), ("--stall", "nan")])
def test_a_wrong_option_is_a_usage_error(script, cli, options):
    assert cli("run", script(LOCKED), *options)[0] == 2


def test_a_script_that_starts_no_thread_has_checked_nothing(script, cli):
    status, _, errors = cli("run", script("def test_it(): pass"))
    assert status == 2 and "started no thread" in errors


@pytest.mark.thorough
def test_the_thread_pool_of_multiprocessing(run):
    source = "from multiprocessing.pool import ThreadPool\nwith ThreadPool(1) as pool:\n    assert pool.apply(int) == 0"
    assert run(source, "--preemptions", 1)[0] == "holds"


@pytest.mark.thorough
def test_the_surplus_idle_token_is_found_from_python_3_12(run):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        released = threading.Event()
        with ThreadPoolExecutor(3) as pool:
            pool.submit(int)
            pool.submit(released.wait)
            time.sleep(0.1)  # poolcheck: until idle
            pool.submit(released.wait)
            pool.submit(released.set)
    """
    assert run(source)[0] == ("no-deadlock" if sys.version_info >= (3, 12) else "holds")


UNCONTROLLED = {
    "a socket": "import socket\nsocket.socketpair()",
    "a subprocess": "import subprocess, sys\nsubprocess.run([sys.executable, '-V'])",
    "a blocking C call": "import select\nselect.select([], [], [], 0.01)",
    "standard input": "input()",
    "time stamp": "import os, tempfile\ntime.sleep(9)\nos.path.getmtime(tempfile.mkstemp()[1])",
    "has not ended after 20,000 steps": "n = 0\nwhile True: n += 1; time.sleep(1)",
}


@pytest.mark.parametrize("what", UNCONTROLLED)
def test_what_cannot_be_controlled_is_named(run, what):
    assert what in run(together(UNCONTROLLED[what]))[0]


def test_a_file_that_only_its_finalizer_flushes_cannot_pass(run):
    before = f"import tempfile\n{FLAG}\npath = tempfile.mkstemp()[1]"
    writes, reads = (
        "file = open(path, 'w')\nfile.write('x')\n{}done.set()",
        "done.wait()\nassert open(path).read()",
    )
    assert "never closed" in run(together(writes.format(""), reads, before=before))[0]
    assert run(together(writes.format("file.close()\n"), reads, before=before))[0] == "holds"


def test_a_view_that_may_still_pin_a_bytearray_cannot_pass(run):
    bodies = "view = memoryview(data)\ndone.set()", "done.wait()\ndata.append(1)"
    assert "memoryview" in run(together(*bodies, before=f"{FLAG}\ndata = bytearray(1)"))[0]


def test_a_look_at_a_module_that_may_be_half_run_cannot_pass(run):
    bodies = "import colorsys", "if it := sys.modules.get('colorsys'): it.rgb_to_hsv"
    assert "sys.modules" in run(together(*bodies, before="import sys"))[0]


def test_a_program_that_differs_under_one_schedule_cannot_pass(run):
    varies = "for _ in range(int(open('/proc/self/stat').read().split()[0]) % 7):\n    with a: pass"
    assert "behaves differently" in run(together(varies, varies, before=TWO_LOCKS))[0]


def test_a_time_limit(run):
    source = together(*["global n\nfor _ in range(30): n += 1"] * 4, before="n = 0")
    verdict, found = run(source, "--timeout", 0.5, "--preemptions", 9)
    assert "time limit" in verdict and found["coverage"] == "incomplete"


def test_nothing_carries_over_between_executions(run):
    marks = """
        assert not (string.__all__.count(1) or "MARK" in os.environ or hasattr(threading, "mark"))
        string.__all__.append(1)
        os.environ["MARK"] = threading.mark = "1"
    """
    verdict, found = run(together(marks, before="import os, string"))
    assert verdict == "holds" and found["executions"] > 2


def test_arguments_reach_the_script(run):
    source = together("assert sys.argv[1:] == ['a b', '-x']", before="import sys")
    assert run(source, "--", "a b", "-x")[0] == "holds"


def test_a_trace_names_threads_and_lets_go_of_a_condition_that_is_waited_for(script, cli):
    waits = "threading.enumerate()\nwith changed: changed.wait()"
    output = cli(
        "run",
        script(together(waits, "with changed: pass", before="changed = threading.Condition()")),
    )[1]
    assert "starts Thread-1" in output and "locks changed" in output
    assert "holds changed" not in output and "__enter__" not in output


def test_a_trace_is_explained_saved_and_replayed(script, cli, tmp_path):
    before, body, test = "n = 0", "global n\nn += 1", "n == 2"
    path = script(together(body, body, before=before, after=f"assert {test}"), "my script é.py")
    saved, page = tmp_path / "trace.json", tmp_path / "page.html"
    status, output, _ = cli("run", path, "--save-trace", saved, "--html", page)
    cause = (
        "Thread-2 read n = 0 at step 4; Thread-1 made it 1 at step 6; Thread-2 still set n: 1 -> 1"
    )
    assert status == 1 and cause in " ".join(output.split())
    assert '"nearest":{"size"' in page.read_text("utf-8")
    status, replayed, _ = cli("replay", saved)
    assert status == 1 and replayed.split("Replay:")[0] == output.split("Replay:")[0]
    path.write_text(path.read_text("utf-8").replace("n == 2", "n >= 1"), "utf-8")
    assert cli("replay", saved)[0] == 2


@pytest.mark.parametrize("source", ["def broken(:", None])
def test_a_script_that_cannot_be_run_is_a_usage_error(script, cli, source):
    status, _, errors = cli("run", script(source) if source else "missing.py")
    assert status == 2 and ".py:" in errors


def test_a_time_limit_beyond_the_least_bound_only_ends_the_search(run, monkeypatch):
    def out_of_time(self, schedules):
        raise LimitReached(Stop(StopReason.TIME, "the time limit was reached"))

    monkeypatch.setattr(Explorer, "_is_cheap", out_of_time)
    verdict, found = run(LOCKED)
    assert (verdict, found["coverage"], found["bound"]) == ("holds", "bounded", 2)


def test_a_violation_met_by_chance_is_reported_when_the_search_grows_dear(run, monkeypatch):
    monkeypatch.setattr(Explorer, "_is_cheap", lambda self, schedules: False)
    bumps = "global n\nfor _ in range(9): n += 1"
    verdict, found = run(together(bumps, bumps, before="n = 0", after="assert n == 18"))
    assert (verdict, found["properties"]["assertions"]["minimal"]) == ("assertions", False)


def test_a_bound_is_no_longer_covered_once_there_is_a_new_timeout_to_try(run, monkeypatch):
    judge, deepen = Explorer._judge, Explorer._deepen

    def finds_a_timeout(self, outcome):
        return judge(self, outcome) or self.covered == 2

    def out_of_time_on_the_second_walk(self, schedules):
        if self._bound > 2:
            raise LimitReached(Stop(StopReason.TIME, "the time limit was reached"))
        deepen(self, schedules)

    monkeypatch.setattr(Explorer, "_judge", finds_a_timeout)
    monkeypatch.setattr(Explorer, "_deepen", out_of_time_on_the_second_walk)
    body = "for _ in range(3):\n    with a: pass"
    verdict, found = run(together(body, body, before=TWO_LOCKS))
    assert (verdict, found["covered_preemptions"]) == ("the time limit was reached", None)
