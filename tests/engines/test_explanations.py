"""The sentences that open a trace, its folding, and its names."""

import json
import re
from textwrap import dedent

import pytest
from support.tiny import tiny

import poolcheck


def trace_of(model, **options):
    result = poolcheck.check(model, jobs=1, **options)
    return result.properties[result.violated[0]].trace


@pytest.mark.parametrize(
    ("model", "facts"),
    [
        (
            "jdk-execute-vs-shutdown",
            [
                "task-1 is stranded",
                "to decide `self.run_state != jdk6.RUNNING`",
                "still called queue.offer",
            ],
        ),
        ("jdk-shrink-below-core", ["as worker-2 did", "ran out early"]),
        (
            "cpython-cancel-futures-unnotified",
            [
                "submitter-1 waits for ever at `self.event.wait()`",
                "made it CANCELLED",
                "event.set()",
            ],
        ),
        (
            "jetty-no-idle-thread",
            ["then 1 (worker-2 in retire", "`return self.threads.get() == 0`"],
        ),
        ("tokio-idle-count-underflow", ["idle = -1", "then 0 (submitter-1 in execute"]),
        ("bs-destructor-lost-wakeup", ["(nobody is waiting); only afterwards, worker called"]),
    ],
)
def test_the_opening_names_the_cause(model, facts):
    cause = trace_of(model).cause
    assert [fact for fact in facts if fact not in cause] == [], cause


def test_a_deadlock_says_who_holds_each_lock(model_file):
    nested = "with self.{}:\n    with self.{}:\n        pass"
    source = tiny(
        nested.format("lock", "other"), nested.format("other", "lock"), members="other: Lock"
    )
    lead = trace_of(model_file(source)).cause.splitlines()[0]
    assert "t0 waits for ever at `with self.other:`" in lead
    assert "for other, which t1 holds" in lead and "for lock, which t0 holds" in lead


def test_a_long_trace_is_folded_around_what_its_opening_mentions(cli):
    arguments = ("check", "jdk-shrink-below-core", "--property", "keeps-core")
    folded, full = cli(*arguments)[1], cli(*arguments, "--full")[1]
    assert len(folded.splitlines()) < 0.7 * len(full.splitlines()) and "  ...  " not in full
    trace = trace_of("jdk-shrink-below-core")
    mentioned = [it for it in trace.steps if re.search(rf"step {it.number}\b", trace.cause)]
    assert mentioned and not any(it.folded for it in mentioned)
    assert not any(it.file.endswith("task.py") for it in trace.steps)


NAMES = """
    from typing import NamedTuple

    class Counts(NamedTuple):
        threads: int
        idle: int

    class Worker:
        def __init__(self, pool):
            self.pool = pool

        def loop(self):
            self.pool.taken[1].append(5)
            self.pool.idle.append(self)
            self.pool.counts = Counts(0, 1)

    class Names(Model):
        def setup(self):
            self.idle, self.taken, self.counts = [], [[], []], Counts(0, 0)
            spawn(self.main)

        def main(self):
            spawn(Worker(self).loop, name="worker").join()
            self.idle = []
            assert not self.counts.idle
"""


def test_names_tell_things_apart_and_a_saved_trace_still_replays(model_file, cli, tmp_path):
    path, saved = model_file(NAMES), tmp_path / "trace.json"
    _, output, _ = cli("check", path, "--save-trace", saved)
    for name in (
        "worker-thread-1",
        "taken[1].append(5)",
        "sets counts.idle: 0 -> 1",
        "reads idle ",
    ):
        assert name in output
    assert "idle = idle" not in output and "fails an assertion at `assert not" in output
    [trace] = poolcheck.replay(saved)
    assert {name for name, _ in trace.schedule} == {"main", "worker-2"}


def test_a_scripts_failure_is_shown_at_its_own_line(cli, tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        "import json, threading\n"
        "def parse():\n"
        "    json.loads('[')\n"
        "threading.Thread(target=parse, name='parser').start()\n"
    )
    found = json.loads(cli("run", script, "--json", "--jobs", 1)[1])
    trace = found["properties"]["no-uncaught-exception"]
    last = trace["trace"][-1]
    assert (last["source"], last["inside"]["function"]) == ("json.loads('[')", "raw_decode")
    assert trace["cause"].startswith("parser raises JSONDecodeError")


MODELS = {
    "a leaked permit": (
        ["self.slots.acquire()\nif self.x:\n    return\nself.x = 1\nself.slots.release()"] * 3,
        "self.slots = Semaphore(1)",
        ["slots.permits became", "left it so, and finished"],
    ),
    "a retry that never reads again": (
        ["seen = self.count.get()\nwhile not self.count.compare_and_set(seen, seen + 1):\n    pass"]
        * 2,
        "self.count = Atomic(0)",
        ["called count.get() -> 0 at step 1", "still called count.compare_and_set(0, 1) -> False"],
    ),
}


@pytest.mark.parametrize("bug", MODELS)
def test_a_models_opening(model_file, bug):
    threads, setup, facts = MODELS[bug]
    cause = trace_of(model_file(tiny(*threads, setup=setup))).cause
    assert [fact for fact in facts if fact not in cause] == [], cause


SCRIPTS = {
    "an exception that a future passes on": (
        """
        from concurrent.futures import ThreadPoolExecutor
        items = {1: 2}
        def look():
            if 1 in items:
                return items[1]
        with ThreadPoolExecutor(1, "pool") as pool:
            future = pool.submit(look)
            items.clear()
            future.result()
        """,
        ["pool_0 raises KeyError", "reaches MainThread at `future.result()`", "`1 in items`"],
        ["items.clear()"],
    ),
    "a missing task_done": (
        """
        import queue, threading
        jobs = queue.Queue()
        def work():
            while True:
                if jobs.get():
                    jobs.task_done()
        threading.Thread(target=work, daemon=True).start()
        jobs.put(0)
        jobs.put(1)
        jobs.join()
        """,
        ["jobs.unfinished_tasks became 1", "then 2", "then 1"],
        ["jobs.put(0)", "jobs.get()", "jobs.get()", "jobs.get()"],
    ),
    "opposite orders": (
        """
        import threading
        a, b = threading.Lock(), threading.Lock()
        def both(first, second):
            with first, second:
                pass
        threading.Thread(target=both, args=(a, b)).start()
        both(b, a)
        """,
        ["which MainThread holds", "which Thread-1 holds"],
        ["locks a", "locks b"],
    ),
}


@pytest.mark.parametrize("bug", SCRIPTS)
def test_a_scripts_opening_and_its_decisive_steps(cli, tmp_path, bug):
    source, facts, actions = SCRIPTS[bug]
    (script := tmp_path / "mine.py").write_text(dedent(source))
    found = json.loads(cli("run", script, "--json", "--jobs", 1)[1])["properties"].values()
    [trace] = [it for it in found if "cause" in it]
    assert [fact for fact in facts if fact not in trace["cause"]] == [], trace["cause"]
    shown = [it["action"] for it in trace["trace"] if not it["folded"]]
    for action in actions:
        assert sum(it.startswith(action) for it in shown) >= actions.count(action), shown
