"""`poolcheck check` on Java, as a user calls it."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

import poolcheck
from poolcheck import UsageError, Verdict

PROGRAMS = Path(__file__).with_name("programs")
THREADS = PROGRAMS / "Threads.java"
CASES = re.findall(r"// => (.*)\n\s*static class (\w+)", THREADS.read_text("utf-8"))
EXECUTOR = "java.util.concurrent.ThreadPoolExecutor"
NEWER = os.environ.get("POOLCHECK_TEST_NEWER_JDK")
thorough = pytest.mark.thorough
pytestmark = pytest.mark.usefixtures("jdk")


@pytest.fixture(scope="module")
def classes(jdk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    jdk.compile("-g", THREADS, PROGRAMS / "Pools.java", into=folder, doing="the tests")
    return folder


@pytest.mark.parametrize(("expected", "name"), CASES, ids=[name for _, name in CASES])
def test_a_program_gets_its_verdict(cli, classes, expected, name):
    status, output, errors = cli(
        "check", f"Threads${name}", "--classpath", classes, "--json", "--jobs", 1
    )
    kind, _, detail = expected.partition(": ")
    found = json.loads(output)
    if kind == "refused":
        assert status == 2 and detail in errors and "Threads.java:" in errors, output
    elif kind == "inconclusive":
        assert status == 3 and detail in found["limit"], output
    else:
        violated = {name for name, it in found["properties"].items() if it["verdict"] != "holds"}
        assert violated == set(kind.split()) - {"holds"} and status == bool(violated)


@pytest.mark.parametrize(
    ("name", "options", "violated"),
    [
        ("LeavesLate", {}, {"no-orphan", "one-fate", "accepted-runs", "terminated-means-empty"}),
        ("LeavesInTime", {}, set()),
        ("StartsTooSoon", {}, {"no-data-race"}),
        ("Fixed", {"close": "none"}, set()),
        ("Fixed", {}, {"no-orphan", "one-fate"}),
        ("OverGrows", {}, {"within-max"}),
    ],
)
def test_a_pool_gets_its_verdict(classes, name, options, violated):
    result = poolcheck.check(f"Pools${name}", options, classpath=classes, jobs=1, traces=False)
    assert set(result.violated) >= violated and bool(result) == (not violated), str(result)


def test_statistics_are_listed_and_the_pool_is_proved(classes):
    result = poolcheck.check("Pools$Fixed", classpath=classes, submitters="any", close="none")
    assert result and result.scope == "any"
    result = poolcheck.check("Pools$LeavesInTime", classpath=classes, properties=["one-fate"])
    assert result.notes == ["Left out as statistics, since nothing depends on them: completed."]


SCENARIOS = [
    {"close": "shutdown-now"},
    {"core": 0, "max": 2, "queue": 0, "close": "both", "submitters": 1, "tasks": 2},
    {"policy": "caller-runs", "close": "from-task"},
    {"policy": "discard-oldest", "core": 0},
    {"fault": ["task-throws", "factory-null"], "close": "none"},
    {"fault": "start-throws", "core_timeout": True, "submitters": 1, "tasks": 2},
    {"equal_tasks": True, "submitters": 1, "tasks": 2, "core": 0, "queue": 2},
    {"remove": 2, "sleeper": 1, "close": "shutdown-now", "submitters": 1, "tasks": 2},
]
NEEDS_NEWER = pytest.mark.skipif(not NEWER, reason="it needs a JDK newer than 17")


@pytest.mark.parametrize(
    ("options", "home"),
    [
        ({}, None),
        *(pytest.param(it, None, marks=thorough) for it in SCENARIOS),
        *(pytest.param(it, NEWER, marks=[thorough, NEEDS_NEWER]) for it in SCENARIOS[:2]),
    ],
    ids=str,
)
def test_the_jdks_executor_has_the_outcomes_of_its_model(options, home):
    settings = {"outcomes": True, "traces": False, "jobs": 1, "skip": ["progress"]}
    model = poolcheck.check("jdk17", options, sticky_interrupt=True, **settings)
    real = poolcheck.check(EXECUTOR, options, java_home=home, **settings)
    assert model.outcomes and real.outcomes == model.outcomes
    assert set(real.violated) == set(model.violated)


@pytest.mark.parametrize(
    "arguments",
    [
        "Pools$LeavesLate --property one-fate",
        "Threads$LostWakeUp",
        *(
            pytest.param(it, marks=thorough)
            for it in (
                f"{EXECUTOR} --property one-fate",
                f"{EXECUTOR} --property one-fate --fault start-throws --close none",
                "Threads$PlainFlag",
                "Threads$LostUpdate",
                "Threads$OppositeOrders",
                "Threads$HeldUp",
                "Threads$CheckThenAct",
            )
        ),
    ],
)
def test_a_trace_is_reproduced_on_the_jvm(cli, classes, tmp_path, arguments):
    saved = tmp_path / "trace.json"
    assert cli("check", *arguments.split(), "--classpath", classes, "--save-trace", saved)[0] == 1
    status, output, errors = cli("replay", saved, "--jvm")
    assert status == 1 and "Reproduced:" in output, output + errors


@thorough
def test_a_spurious_trace_is_not_reproduced(cli, classes, tmp_path):
    """The stand-in for a priority queue breaks ties in any way, and the real one in only one."""
    saved = tmp_path / "trace.json"
    cli("check", "Threads$Ties", "--classpath", classes, "--save-trace", saved)
    status, output, _ = cli("replay", saved, "--jvm")
    assert status == 3 and "Not reproduced:" in output


RACY = """package demo;
// poolcheck expect no-data-race
public class Racy {
\tstatic int größe;
    public static void main(String[] args) { new Thread(() -> größe++).start(); größe = 2; }
}
"""


def test_every_form_of_input_gives_the_same_verdict(jdk, cli, tmp_path):
    source = tmp_path / "my sources" / "demo" / "Racy.java"
    source.parent.mkdir(parents=True)
    source.write_bytes(RACY.replace("\n", "\r\n").encode("utf-8-sig"))
    trace = poolcheck.check(str(source)).properties["no-data-race"].trace
    assert {step.line for step in trace.steps} == {5} and "größe = 2" in trace.steps[-1].source
    assert cli("regress", tmp_path, "--jobs", 1)[0] == 0
    assert [it.name for it in tmp_path.rglob("*.*")] == ["Racy.java"]
    source.write_text(RACY, "utf-8")
    jdk.compile(source, into=tmp_path / "classes", doing="the test")
    with zipfile.ZipFile(tmp_path / "all.jar", "w") as jar:
        jar.write(tmp_path / "classes/demo/Racy.class", "demo/Racy.class")
    for target in (
        "my sources",
        "classes",
        "classes/demo/Racy.class",
        "all.jar",
        "all.jar:demo.Racy",
    ):
        assert poolcheck.check(str(tmp_path / target)).violated == ["no-data-race"]
    assert poolcheck.check("demo.Racy", classpath=tmp_path / "*").violated == ["no-data-race"]
    source.write_text(RACY.replace("static int", "static volatile int"), "utf-8")
    assert poolcheck.check(str(source)).verdict is Verdict.HOLDS


def test_bad_input_is_named(classes, tmp_path):
    (tmp_path / "Broken.class").write_bytes(b"\xca\xfe\xba\xbe\0\0")
    (tmp_path / "text.jar").write_text("no zip")
    shutil.copy(classes / "Threads.class", tmp_path)
    for target, message in (
        (tmp_path / "Broken.class", "no valid class file"),
        (tmp_path / "text.jar", "it is no jar"),
        (tmp_path / "Threads.class", "no way to start Threads"),
        (tmp_path / "Missing.java", "cannot read it"),
        (classes, "several of its classes can be started"),
        ("java.util.Nothing", "java.util.Nothing is not found"),
    ):
        with pytest.raises(UsageError, match=message):
            poolcheck.check(str(target))


def test_steps_show_what_is_locked(classes):
    rows = poolcheck.steps("Pools$LeavesLate", classpath=classes)
    assert {tuple(row.locks) for row in rows if row.operation == "read threads"} == {("pool",)}
    assert [row.locks for row in rows if row.operation == "task.run()"] == [[]]


def test_an_ending_in_capitals_is_named_as_the_cause(cli, tmp_path):
    (file := tmp_path / "Mine.JAVA").write_text("class Mine {}")
    status, _, errors = cli("check", file)
    assert status == 2 and "needs the ending .java" in errors
