"""The virtual clock: which timeouts can run out, and which only guard against a hang."""

import pytest
from support.threaded_scripts import EXECUTOR, FLAG, RAISE_FLAG, TWO_LOCKS, together


def beside_the_flag(*bodies, before=""):
    return together(*bodies, RAISE_FLAG, before=f"{FLAG}\n{before}")


COUNT_POLLS = "n = 0\nwhile not go: n += 1; time.sleep(0.01)\n"
KEEP_ALIVE = """
jobs, lock, alive = queue.Queue(), threading.Lock(), True
def work():
    global alive
    while True:
        try:
            jobs.get(timeout=60).set()
        except queue.Empty:
            with lock:
                if {}:
                    alive = False
                    return
threading.Thread(target=work).start()
done = threading.Event()
with lock:
    jobs.put(done) if alive else done.set()
done.wait()
"""
BEHIND_A_TIMER = together("while not go:\n    {}done.wait(3600)", RAISE_FLAG, before=FLAG)
VERDICTS = {
    "a guard": (beside_the_flag("assert done.wait(60)"), "holds"),
    "a guard on a future": (f"{EXECUTOR}pool.submit(int).result(timeout=10)", "holds"),
    "a guard that hides a hang": (
        together("assert done.wait(60)", "done.set()\ndone.clear()", before=FLAG),
        "assertions",
    ),
    "a short timeout": (beside_the_flag("assert done.wait(0.5)"), "assertions"),
    "a short sleep is no lock": (beside_the_flag("time.sleep(0.5)\nassert go"), "assertions"),
    "a long sleep outlasts the stall": (beside_the_flag("time.sleep(9)\nassert go"), "holds"),
    "until idle": (beside_the_flag("time.sleep(0.1)  # poolcheck: until idle\nassert go"), "holds"),
    "sleeps overlap": (
        together(
            *["time.sleep(5)"] * 3,
            before="t = time.time()",
            after="assert 5 <= time.time() - t < 7",
        ),
        "holds",
    ),
    "a lease": (
        together("end = time.time() + 0.5\nif time.time() < end: assert time.time() < end"),
        "assertions",
    ),
    "a pause that is neither short nor long": (
        together("t = time.time()\nassert not 0.3 < time.time() - t < 0.8"),
        "assertions",
    ),
    **{
        f"a pause between two deadlines: {window}": (
            together(
                f"t = {clock}()\nage = {clock}() - t\nassert not ({window})",
                before="from datetime import datetime, timedelta as T",
            ),
            "assertions",
        )
        for clock, window in [
            ("time.time", "0.61 < age < 0.62"),
            ("time.monotonic", "age < 0.06 and age > 0.05"),
            ("time.time_ns", "age > 7 * 10**8 and age < 8 * 10**8"),
            ("datetime.now", "T(seconds=0.5) < age < T(seconds=0.6)"),
        ]
    },
    "two pauses": (
        together("a, b, c = (time.time() for _ in 'abc')\nassert min(b - a, c - b) < 0.4"),
        "assertions",
    ),
    "pauses share the stall": (
        together("a, b, c = (time.time() for _ in 'abc')\nassert c - a < 1"),
        "holds",
    ),
    "datetime reads the clock": (
        together(
            "t = now()\ntime.sleep(60)\nassert (now() - t).seconds >= 60",
            before="from datetime import datetime\nnow = datetime.now",
        ),
        "holds",
    ),
    "so does strftime": (
        together("day = time.strftime('%j')\ntime.sleep(10**5)\nassert time.strftime('%j') != day"),
        "holds",
    ),
    "a keep-alive": (KEEP_ALIVE.format("True"), "no-deadlock"),
    "a keep-alive that looks again": (KEEP_ALIVE.format("jobs.empty()"), "holds"),
    "a wake-up lost behind a timer": (
        BEHIND_A_TIMER.format("done.clear()\n    "),
        "no-missed-wake-up",
    ),
    "a wake-up that is kept": (BEHIND_A_TIMER.format(""), "holds"),
    "long work in a loop": (
        "t = threading.Thread(target=lambda: [time.sleep(5) for _ in 'ab'])\nt.start()\nassert t.is_alive()",
        "holds",
    ),
    "a periodic sweep": (
        together(
            "while not go:\n    time.sleep(60)\n    items.clear()",
            f"items.append(1)\nassert items\n{RAISE_FLAG}",
            before=f"{FLAG}\nitems = []",
        ),
        "assertions",
    ),
    "a short timer": (
        "t = threading.Timer(0.1, lambda: 1 / 0)\nt.start()\nt.cancel()",
        "no-uncaught-exception",
    ),
    "spinning": (beside_the_flag("while not go: pass"), "holds"),
    "polling": (
        beside_the_flag("while not go: time.sleep(1)", "while not done.wait(1): pass"),
        "holds",
    ),
    "every retry expires": (
        beside_the_flag("n = 0\nwhile n < 30 and not done.wait(0.01):\n    n += 1\nassert n < 30"),
        "assertions",
    ),
    "a poll has a last round": (beside_the_flag(f"{COUNT_POLLS}assert n < 105"), "holds"),
    "a count of tries": (beside_the_flag(f"{COUNT_POLLS}assert n < 90"), "assertions"),
    "a late try": (beside_the_flag(f"{COUNT_POLLS}assert n != 7"), "assertions"),
    "a busy loop's count": (
        beside_the_flag("n = 0\nwhile not go: n += 1\nassert n < 300"),
        "assertions",
    ),
    "a poller that holds its lock after being idle": (
        together(
            "while not go:\n    with a: pass\n    time.sleep(1)",
            f"time.sleep(1)  # poolcheck: until idle\nassert not a.locked()\n{RAISE_FLAG}",
            before=f"{FLAG}\n{TWO_LOCKS}",
        ),
        "assertions",
    ),
    "polling in vain": (together("while not go: time.sleep(1)", before=FLAG), "no-deadlock"),
    "waiting until idle in vain": (
        together(
            "while not go: time.sleep(1)  # poolcheck: until idle",
            "while not go: time.sleep(1)",
            before=FLAG,
        ),
        "no-deadlock",
    ),
    "a deadline": (
        together("end = time.monotonic() + 60\nwhile time.monotonic() < end: pass"),
        "holds",
    ),
}


@pytest.mark.parametrize("case", VERDICTS)
def test_verdicts(run, case):
    source, expected = VERDICTS[case]
    options = ("--preemptions", 2) if expected == "holds" else ()
    assert run(source, *options)[0] == expected


@pytest.mark.parametrize(
    "stall, expected", [(0, "holds"), (5, "holds"), (10, "assertions"), ("any", "assertions")]
)
def test_the_stall_decides_which_timeouts_race(run, stall, expected):
    assert run(beside_the_flag("assert done.wait(9)"), "--stall", stall)[0] == expected


def test_a_pass_lists_its_guards_and_the_timeouts_that_it_needed(run, script, cli):
    source = beside_the_flag("assert done.wait(60)\nthreading.Event().wait(5)")
    _, found = run(source)
    assert (found["guards"], found["timeouts_needed"]) == (["script.py:6"], ["script.py:7"])
    assert "guards against a hang: script.py:6" in cli("run", script(source))[1]


@pytest.mark.thorough
def test_a_busy_loop_is_not_called_all_schedules(run):
    _, found = run(beside_the_flag("n = 0\nwhile not go: n += 1"))
    assert (found["coverage"], found["loops_cut"]) == ("bounded", True)


def test_nor_is_a_program_that_reads_the_clock(run):
    assert run(together("time.time()"))[1]["coverage"] == "bounded"
