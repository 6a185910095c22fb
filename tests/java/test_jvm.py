"""The bundled models against the JDK's own classes, and the commands when things go wrong."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from java import LOCK_POOL, MONITOR_POOL
from poolcheck.commands.replay import model_of
from poolcheck.frontends.java.conformance import reproduce, session_for
from poolcheck.results.trace_file import load_traces

thorough = pytest.mark.thorough
ADMIT = "if (size < max) addWorker();"
SPINNING = LOCK_POOL.in_java(
    ADMIT,
    'try { new java.io.File(System.getenv("MARK")).createNewFile(); } catch (Exception e) {}\n'
    "for (int n = max; n > 0; ) {}",
)


def saved_trace(cli, folder, *arguments):
    path = folder / "trace.json"
    assert cli("check", *arguments, "--save-trace", path)[0] == 1
    return path


@thorough
@pytest.mark.parametrize("which", ["default", "newer"])
def test_jdk17_conforms_in_every_declared_scenario(cli, jdk, which):
    home = jdk.home if which == "default" else os.environ.get("POOLCHECK_TEST_NEWER_JDK")
    if not home:
        pytest.skip("POOLCHECK_TEST_NEWER_JDK names no second JDK")
    status, out, _ = cli("conform", "jdk17", "--java-home", home, "--json")
    found = json.loads(out)
    assert (status, found["verdict"], found["difference"]) == (0, "conforms", None)
    assert found["schedules"] >= 2000 and found["sites"] > 100
    for each in found["scenarios"]:
        assert each["branches"][0] == each["branches"][1] > 0 == each["cut_short"]
    labels = " ".join(it["scenario"] for it in found["scenarios"])
    closes = ("none", "shutdown-now", "both", "from-task")
    assert all(f"--close {it}" in labels for it in closes)
    assert all(f"--policy {it}" in labels for it in ("caller-runs", "discard ", "discard-oldest"))


@thorough
def test_the_missing_recheck_is_pointed_at(cli, jdk):
    status, out, _ = cli("conform", "jdk17-no-recheck")
    difference = " ".join(out[out.index("The first difference") :].split())
    assert status == 1
    assert "the class does an operation that the model lacks" in difference
    assert (
        "return self.queue.offer(command) class: ctl.get() in execute (ThreadPoolEx" in difference
    )


ONE_BY_TWO = "jdk17 --submitters 1 --tasks 2 --core 0 --property"
DEFECTS = [
    pytest.param(
        f"{ONE_BY_TWO} no-discard-after-shutdown --policy discard-oldest",
        "discarded,rejected|terminated",
        id="dropped after shutdown",
    ),
    pytest.param(
        f"{ONE_BY_TWO} one-fate --queue 2 --equal-tasks",
        "pending,run+rejected|terminated",
        id="equal tasks",
        marks=thorough,
    ),
    pytest.param(
        "jdk-schedule-vs-shutdown --property no-deadlock",
        "pending|terminated",
        id="schedule",
        marks=thorough,
    ),
]


@pytest.mark.thorough
@pytest.mark.parametrize(("check", "outcome"), DEFECTS)
def test_a_defect_is_reproduced_every_time(cli, jdk, tmp_path, check, outcome):
    [trace] = load_traces(saved_trace(cli, tmp_path, *check.split()))
    compiled = model_of(trace, None, tmp_path)
    with session_for(compiled.scenario.model, compiled.scenario.name, jdk, None) as session:
        runs = [reproduce(compiled, trace, session) for _ in range(20)]
    assert [(it.difference, it.outcome) for it in runs] == [(None, outcome)] * 20
    assert len(runs[0].steps) == len(trace.steps)


@thorough
@pytest.mark.parametrize(("check", "outcome"), DEFECTS)
def test_replay_says_that_it_is_reproduced(cli, jdk, tmp_path, check, outcome):
    status, out, _ = cli("replay", saved_trace(cli, tmp_path, *check.split()), "--jvm")
    verdict = " ".join(out[out.index("Reproduced: java.util.concurrent.") :].split())
    assert status == 1 and verdict.endswith(f"it ends in {outcome}.")


def test_the_trace_of_a_mutant_is_not_reproduced(cli, jdk, tmp_path):
    check = "jdk17-no-recheck --submitters 1 --core 0 --close none --property no-orphan"
    status, out, _ = cli("replay", saved_trace(cli, tmp_path, *check.split()), "--jvm", "--json")
    found = json.loads(out)
    assert (status, found["reproduced"]) == (3, False)
    assert found["properties"]["no-orphan"]["jvm"]["difference"]["java"]["action"] == "ctl.get()"


@thorough
def test_a_class_that_repairs_the_fault_after_the_trace_has_not_reproduced_it(cli, jdk, tmp_path):
    """The trace ends as the first execute returns, and the second begins as the repair does."""
    pair = LOCK_POOL.in_model("elif self.size < self.max:\n            self.add_worker()", "")
    model, *source = pair.in_java(ADMIT, "if (!closed) addWorker();").save(tmp_path)
    options = ("--submitters", 1, "--tasks", 2, "--close", "none", "--property", "no-orphan")
    status, out, _ = cli("replay", saved_trace(cli, tmp_path, model, *options), "--jvm", *source)
    assert status == 3
    assert "steps of the trace of no-orphan, but then parts from the model" in " ".join(out.split())


def test_without_a_jdk_it_says_so(cli, monkeypatch, tmp_path):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, err = cli("conform", "jdk17")
    assert status == 2 and "this needs a JDK, and none was found" in err
    status, out, _ = cli("conform", "jdk17", "--java-home", tmp_path, "--json")
    assert status == 2 and f"{tmp_path} is not one" in json.loads(out)["error"]


def test_a_model_of_no_class_asks_for_the_source(cli, jdk):
    status, _, err = cli("conform", "jdk6")
    assert status == 2 and "--source FILE.java" in err


UNFIT = {
    "LockPool.java:24: error: cannot find symbol": LOCK_POOL.in_java(ADMIT, "missing();"),
    "touches no field, lock or queue": LOCK_POOL.in_java(LOCK_POOL.java, "public class Empty {}"),
    "the scenario needs a public method shutdown": LOCK_POOL.in_java("shutdown()", "close()"),
    "no constructor takes only sizes": LOCK_POOL.in_java("int core", "String name"),
    "the model has no number --threads": MONITOR_POOL.in_model('["max",', '["threads",'),
    "cannot be set up: it blocks or spins in <init> (LockPool.java:18)": LOCK_POOL.in_java(
        "this.max = max;", "this.max = max; new java.util.concurrent.CompletableFuture<>().join();"
    ),
    "has a thread that cannot be paused: reaper": LOCK_POOL.in_java(
        "this.max = max;", 'this.max = max; new java.util.Timer("reaper");'
    ),
    "this use of Thread::interrupt cannot be paused": LOCK_POOL.in_java(
        ADMIT, "java.util.List.<Thread>of().forEach(Thread::interrupt);"
    ),
    "LockPool.java:24: this use of VarHandle::fullFence": LOCK_POOL.in_java(
        ADMIT, "java.lang.invoke.VarHandle.fullFence();"
    ),
}


@thorough
@pytest.mark.parametrize("message", UNFIT)
def test_an_unfit_class_is_refused(cli, jdk, tmp_path, message):
    status, _, err = cli(*UNFIT[message].command(tmp_path))
    assert status == 2 and message in err
    assert "poolcheck-" not in err  # The user's file is named, and not the copy.


@thorough
def test_a_source_as_windows_saves_it(cli, jdk, tmp_path):
    """With a helper in a file of its own, an old class file of that, and oddly named threads."""
    folder = tmp_path / "mes piscines été"
    pair = MONITOR_POOL.in_model('name="worker"', r'name="ouvrière, n°\t100%"').in_java(
        "/** A", "class Unrelated {}\n/** Déjà vu: a",
        "            phase = Phase.STOPPED;", "phase = Phase.STOPPED; Aide.compte();",
    )  # fmt: skip
    command = pair.given("--max 2 --close shutdown-now").command(folder)
    source, helper = folder / pair.file, folder / "Aide.java"
    source.write_text(pair.java, "utf-8-sig", newline="\r\n")
    helper.write_text("class Aide { static int été;\nstatic void compte() { été++; } }", "utf-8")
    (folder / "Aide.class").write_bytes(b"stale")
    status, out, _ = cli(*command, "--json")
    java = json.loads(out)["difference"]["java"]
    assert (status, java["file"], java["line"]) == (1, "Aide.java", 2)
    assert (java["action"], java["source"]) == (
        "writes été = 1",
        "static void compte() { été++; } }",
    )
    helper.write_text("class Aide { static void compte() {} }", "utf-8")
    assert cli(*command)[0] == 0


def test_running_out_of_time_is_no_pass(cli, jdk):
    status, out, _ = cli("conform", "jdk17", "--timeout", 0.5)
    assert status == 3 and "Conforms" not in out
    assert "the time limit of 0.5 s was reached" in " ".join(out.split())


@thorough
def test_a_model_that_never_ends_is_no_pass(cli, jdk, tmp_path):
    pair = LOCK_POOL.in_java("closed = true;", "while (!closed) {}")
    pair = pair.in_model("self.closed = True", "while not self.closed:\n            pass")
    pair = pair.in_model("self.size = before + 1", "self.size = before + 1; self.closed = False")
    pair = pair.in_java("size = before + 1;", "size = before + 1; closed = false;")
    status, out, _ = cli(*pair.given("--random 2").command(tmp_path))
    assert status == 3 and "no run came to an end within 600 steps" in " ".join(out.split())


def eventually(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def stuck_command(folder):
    """Gives poolcheck's process and its JVM's, once a thread of the class has begun to spin."""
    environment = {**os.environ, "MARK": str(folder / "mark"), "TMPDIR": str(folder)}
    command = [sys.executable, "-m", "poolcheck", *SPINNING.command(folder)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert eventually((folder / "mark").exists, 60)
            [jvm] = [it for it in psutil.Process(process.pid).children() if it.name() == "java"]
            yield process, jvm
        finally:
            process.kill()


@thorough
def test_ctrl_c_ends_the_jvm(jdk, tmp_path):
    with stuck_command(tmp_path) as (process, jvm):
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 3 and process.stdout.read().startswith("Inconclusive")
        assert is_gone(jvm)


@thorough
def test_the_jvm_does_not_outlive_a_killed_command(jdk, tmp_path):
    with stuck_command(tmp_path) as (process, jvm):
        process.kill()
        assert eventually(lambda: is_gone(jvm), 3)


@pytest.mark.parametrize(
    ("pair", "folder"),
    [
        pytest.param(MONITOR_POOL, ".", marks=thorough),
        pytest.param(LOCK_POOL, ".", marks=thorough),
        (LOCK_POOL, "demo"),
    ],
    ids=["no package", "at the root", "in the package"],
)
def test_a_module_declaration_is_ignored(cli, jdk, tmp_path, pair, folder):
    pair = pair.in_java("public class", "class Uses { Helper helper; }\npublic class")
    command = pair.given("--random 2").command(tmp_path)
    package = "package demo; " if "/" in pair.file else ""
    helper = (tmp_path / pair.file).with_name("Helper.java")
    helper.write_text(f"{package}class Helper {{}}")
    (tmp_path / folder / "module-info.java").write_text("module demo { requires absent; }")
    status, _, err = cli(*command)
    assert status == 0, err
    helper.write_text(f"{package}class Helper {{ Absent absent; }}")
    assert f"{helper}:1" in cli(*command)[2]
