"""State counts that arithmetic gives, bounds, limits, jobs and random runs."""

import json
import math
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support.comparison import search
from support.loading import load
from support.tiny import tiny

import poolcheck
from poolcheck.engines import resources as machine
from poolcheck.engines.explicit import exhaustive, shortest
from poolcheck.engines.explicit.job import Job
from poolcheck.engines.explicit.reductions import NO_REDUCTIONS
from poolcheck.engines.limits import Limits
from poolcheck.engines.native.executable import Compiler, MachineCode
from poolcheck.frontends.python.translation import translate_model

HUGE = ["jdk6", "--submitters=12", "--max=3", "--queue=3"]


def counters(threads, writes):
    """Threads that share nothing. Each is at its start, at one of its writes or at its end."""
    body = "\n        ".join(f"cell.value = {n + 1}" for n in range(writes))
    return f"""
from poolcheck import *

class Cell:
    value = 0

class Counters(Model):
    def setup(self):
        for _ in range({threads}):
            spawn(self.count, Cell())

    def count(self, cell):
        {body}
"""


@pytest.mark.parametrize(
    ("reduction", "states"),
    [
        ({}, 7**4),
        ({"symmetry": True}, math.comb(7 + 4 - 1, 4)),
        ({"merging": True}, 2**4),
    ],
)
def test_state_counts(reduction, states):
    compiler = Compiler(translate_model(*load(counters(4, 5))).program, Limits())
    assert search(compiler, NO_REDUCTIONS._replace(**reduction))[1].states == states


@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_no_state_is_lost_as_the_table_grows_or_among_jobs(jobs, monkeypatch):
    monkeypatch.setattr(exhaustive, "_SUCCESSORS", 1)  # So that outboxes fill up.
    compiler = Compiler(translate_model(*load(counters(6, 7))).program, Limits())
    _, found = search(compiler, NO_REDUCTIONS, jobs)
    assert (found.states, found.transitions) == (9**6, 6 * 8 * 9**5)


def test_optimizing_in_mid_search_changes_nothing(monkeypatch, tmp_path):
    # Optimized code that another test left in the cache would be used from the start.
    monkeypatch.setenv("POOLCHECK_CACHE", str(tmp_path))
    events = []

    def record(cls, name):
        original = getattr(cls, name)

        def recording(*arguments):
            events.append(name)
            return original(*arguments)

        monkeypatch.setattr(cls, name, recording)

    record(MachineCode, "optimize")
    record(Job, "link")
    record(exhaustive, "optimize_if_worthwhile")  # The search calls this once in every round.

    def run():
        options = {"submitters": 3, "max": 2, "close": "both"}
        result = poolcheck.check("jdk6", options, outcomes=True, jobs=1, traces=False)
        return result.states, result.transitions, result.outcomes, result.violated

    monkeypatch.setattr("poolcheck.engines.explicit.upkeep._SECONDS_PER_BYTE_TO_OPTIMIZE", math.inf)
    quick = run()
    assert "optimize" not in events
    monkeypatch.setattr("poolcheck.engines.explicit.upkeep._SECONDS_PER_BYTE_TO_OPTIMIZE", 1e-8)
    assert run() == quick
    # The job switched to the optimized code, and the search then went on for more rounds.
    after = events[len(events) - events[::-1].index("optimize") :]
    assert after[:2] == ["link", "optimize_if_worthwhile"]


@pytest.mark.thorough
@pytest.mark.parametrize("most_states", [shortest.MAX_STATES, 0])
def test_traces_do_not_depend_on_the_number_of_jobs(most_states, monkeypatch):
    monkeypatch.setattr(shortest, "MAX_STATES", most_states)
    monkeypatch.setattr("poolcheck.engines.explicit.exhaustive._WORTH_THREADS", 0)
    results = [
        poolcheck.check("jdk6", submitters=2, max=2, queue=0, close="both", jobs=n)
        for n in (1, 2, 3)
    ]
    assert results[0].violated == ["stop-interrupts", "keeps-core"]
    assert results[0].properties["keeps-core"].trace.minimal == bool(most_states)
    assert all(
        (it.states, it.properties) == (results[0].states, results[0].properties) for it in results
    )


NODE = "class Node:\n    def __init__(self, link):\n        self.link = link"


@pytest.mark.parametrize(
    ("body", "setup"),
    [
        ("while self.y < 300:\n    self.y += 7\nself.x = self.y - 300", ""),
        (
            "self.y = -5\nself.y = self.y * self.y * self.y * 100000\nself.x = -self.y // 12500000",
            "",
        ),
        (
            "for n in range(40):\n    self.items.append(n)\nself.x = self.items[39] - 38",
            "self.items = []",
        ),
        (
            "n = 0\nwhile n != 9:\n    self.head = Node(self.head)\n    n += 1\nself.x = 1",
            "self.head = None",
        ),
    ],
)
def test_a_bound_is_widened_rather_than_wrapped(body, setup, model_file):
    members = "@at_end\ndef exact(self):\n    return self.x == 1"
    assert poolcheck.check(model_file(tiny(body, setup=setup, members=members, before=NODE)))


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        pytest.param(
            "self.x += 1", "`x` left its range of 65,536 values", marks=pytest.mark.thorough
        ),
        ("self.x = self.x * 1000 + 1", "beyond 2**61"),
        ("self.items.append(0)", "grew past 256 items"),
        ("self.head = Node(self.head)", "more than 24 objects of kind `node`"),
    ],
)
def test_growth_without_end_is_inconclusive_and_named(body, limit, model_file):
    source = tiny(
        f"while True:\n    {body}", setup="self.items = []\nself.head = None", before=NODE
    )
    result = poolcheck.check(model_file(source))
    assert {each.verdict for each in result.properties.values()} == {"inconclusive"}
    assert limit in result.limit


def test_garbage_does_not_count_as_growth(model_file):
    body = (
        "while True:\n    first = Node(None)\n    first.link = Node(first)\n    self.head = first"
    )
    result = poolcheck.check(model_file(tiny(body, setup="self.head = None", before=NODE)))
    assert result.limit is None and result.violated == ["progress"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_time_limit_is_inconclusive_unless_a_violation_was_found(jobs, cli):
    command = ["check", *HUGE, f"--jobs={jobs}", "--json", "--property=within-max"]
    for seconds in (0.4, 1.6, 6.4):  # On a slow machine, compiling alone can use up a short limit.
        status, output, _ = cli(*command, f"--timeout={seconds}")
        result = json.loads(output)
        if result["states"]:
            break
    assert (status, result["properties"]) == (3, {"within-max": {"verdict": "inconclusive"}})
    assert result["states"] > 0 and "time limit" in result["limit"]
    command += [f"--timeout={4 * seconds}", "--core=0", "--property=queue-always-served"]
    status, output, _ = cli(*command)
    found = json.loads(output)["properties"]
    assert (status, found["within-max"]["verdict"]) == (1, "inconclusive")
    assert found["queue-always-served"]["trace"]


def start(*arguments, through=()):
    command = [*through, sys.executable, "-m", "poolcheck", "check", *arguments, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_the_whole_process_keeps_to_its_memory_limit():
    options = ["--no-reduce", "--max-memory=260M", "--close=none", "--property=within-max"]
    # A process inherits its parent's peak, so it is measured from a small one in between.
    measure = (
        "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
        "print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    )
    with start(*HUGE, *options, through=[sys.executable, "-c", measure]) as child:
        output, errors = child.communicate()
    result, (status, peak) = json.loads(output), map(int, errors.split())
    assert status == 3
    assert result["states"] > 100_000 and "memory limit of 260M" in result["limit"]
    assert peak * (1 if sys.platform == "darwin" else 1024) <= 260 * 2**20


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_is_inconclusive(jobs):
    with start(*HUGE, f"--jobs={jobs}", "--property=within-max") as child:
        while sum(psutil.Process(child.pid).cpu_times()[:2]) < 3:
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        output, errors = child.communicate(timeout=60)
    result = json.loads(output)
    assert (child.returncode, errors, result["verdict"]) == (3, b"", "inconclusive")
    assert result["states"] > 0 and result["limit"] == "it was interrupted"


@pytest.mark.parametrize(
    ("entry", "folder", "names"),
    [
        ("0::/a/b", "a", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/a/b",
            "memory/a",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_container_limit_on_any_enclosing_group_counts(entry, folder, names, tmp_path):
    (tmp_path / "cgroup").write_text(f"9:pids:/\n{entry}\n")
    for group, limit in ((tmp_path / folder, "1000"), (tmp_path / folder / "b", "max")):
        group.mkdir(parents=True)
        (group / names[0]).write_text(limit)
        (group / names[1]).write_text("700")
        (group / "memory.stat").write_text(f"{names[2]} 200\n")
    assert machine.available_memory(tmp_path, tmp_path) == 500


def test_random_runs_find_a_bug_in_a_scenario_too_large_to_finish():
    def run(seed):
        options = {"submitters": 12, "max": 3, "close": "shutdown-now"}
        result = poolcheck.check(
            "jdk6", options, properties="stop-interrupts", random=10**6, seed=seed
        )
        return result.properties["stop-interrupts"].trace

    first = run(1)
    assert "lost, as the thread has not started" in first.cause
    assert first == run(1)


def test_random_runs_never_say_holds(model_file):
    members = "@sometimes\ndef reached(self):\n    return self.x == 1"
    result = poolcheck.check(model_file(tiny("self.x = 1", members=members)), random=100)
    assert {each.verdict for each in result.properties.values()} == {"inconclusive"}
    assert "only 100 random runs" in result.limit


def states_of(model_file, *threads, members="", **options):
    result = poolcheck.check(model_file(tiny(*threads, members=members)), **options)
    assert result
    return result.states


def test_an_invariant_costs_no_states_where_a_lock_or_a_call_excuses_it(model_file):
    members = """
        def blink(self):
            with self.lock:
                self.x = 1
                self.x = 0

        @always
        def dark(self):
            return self.x == 0 or self.lock.locked()

        @always
        def dark_between_calls(self):
            return self.x == 0 or in_flight(self.blink) > 0
    """
    threads = ["self.blink()", "self.blink()"]
    alone = states_of(model_file, *threads, members=members, properties="no-deadlock")
    assert states_of(model_file, *threads, members=members) == alone == 3 * 3


def test_increments_commute(model_file):
    twice = "with atomic():\n    self.x += 1\nwith atomic():\n    self.x += 2"
    assert states_of(model_file, twice, twice, twice) == 2**3


@pytest.mark.parametrize(
    ("claim", "states"),
    [
        ("self.wins + self.losses == 1", 2),
        ("self.wins == 1 or self.losses == 1", 3),
        ("not self.owed or self.wins + self.losses > 0", 2),
        ("not self.owed or self.losses == 1 or self.wins == 1", 5),
    ],
)
def test_ghosts_keep_only_what_a_property_can_tell(model_file, claim, states):
    members = f"""
        wins: Ghost[int] = 0
        losses: Ghost[int] = 0
        owed: Ghost[bool] = False

        @at_end
        def settled(self):
            return {claim}
    """
    thread = """
        if maybe():
            self.wins += 1
        else:
            self.losses += 1
        choice = maybe()
        self.owed = choice
    """
    assert states_of(model_file, thread, members=members, properties="settled") == states


STRANDS = ("jdk17", {"submitters": 2, "jobs": 1})


@pytest.mark.thorough
def test_a_long_search_reports_violations_early_and_stops_paying_for_them(monkeypatch):
    whole = poolcheck.check(STRANDS[0], **STRANDS[1])
    monkeypatch.setattr(exhaustive, "_LONG", 0)
    monkeypatch.setattr(exhaustive, "_NEARLY_DONE", 0)
    early = []
    result = poolcheck.check(STRANDS[0], **STRANDS[1], on_violation=early.append)
    assert (
        sorted(it.name for it in early) == sorted(whole.violated) and "no-orphan" in whole.violated
    )
    assert result.states < whole.states and result.stop is None
    for name, each in whole.properties.items():
        found = result.properties[name]
        assert found.verdict is each.verdict
        assert (found.trace and found.trace.preemptions) == (each.trace and each.trace.preemptions)


def test_a_trace_that_was_shown_early_is_not_shown_again(monkeypatch, cli):
    monkeypatch.setattr(exhaustive, "_LONG", 0)
    monkeypatch.setattr(exhaustive, "_NEARLY_DONE", 0)
    status, output, _ = cli("check", "jdk6", "--max", "2", "--queue", "0")
    assert status == 1 and output.count("keeps-core is violated") == 1
    assert "The search for other violations goes on." in output and "VIOLATED" in output


def test_a_state_that_is_reached_before_a_restart_still_counts(model_file, monkeypatch):
    monkeypatch.setattr(exhaustive, "_LONG", 0)
    monkeypatch.setattr(exhaustive, "_NEARLY_DONE", 0)
    members = """
        @always
        def untouched(self):
            return self.x == 0

        @sometimes
        def begun(self):
            return self.x == 1
    """
    counts = "while self.{0} < 5:\n    self.{0} += 1"
    result = poolcheck.check(model_file(tiny(*map(counts.format, "xy"), members=members)))
    assert result.violated == ["untouched"]
    assert result.properties["begun"].verdict is poolcheck.Verdict.HOLDS
