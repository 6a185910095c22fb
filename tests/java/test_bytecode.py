"""Java code gives the JVM's results, both before any thread has started and after."""

import re
from pathlib import Path
from random import Random

import pytest
from support.java_programs import java_class

import poolcheck

LIBRARY = Path(__file__).with_name("programs") / "Library.java"
CASES = re.findall(r"public static void (\w+)\(", LIBRARY.read_text("utf-8"))
QUICK = {"classes", "exceptions", "lambdasAndBoxes", "atomics", "lists", "blockingQueues"}
WAYS = {"Alone": "", "Threaded": "Thread other = new Thread(); other.start(); other.join();"}


def mains(bodies):
    """Each ends with an exception, which shows that it was run to its end."""
    return "\n".join(
        f"class {name}{way} {{ public static void main(String[] args) throws Exception {{"
        f" {start} {body} throw new IllegalCallerException(); }} }}"
        for name, body in bodies.items()
        for way, start in WAYS.items()
    )


def build(jdk, folder, text, *sources):
    (folder / "Mains.java").write_text(text, "utf-8")
    jdk.compile("-g", folder / "Mains.java", *sources, into=folder / "classes", doing="the tests")
    return folder / "classes"


def run_on_jvm(jdk, folder, text, statements, *sources):
    main = (
        "class All "
        f"{{ public static void main(String[] args) throws Exception {{ {statements} }} }}"
    )
    classes = build(jdk, folder, text + main, *sources)
    return jdk.run("java", "-ea", "-cp", classes, "All", doing="running the tests on the JVM")


def assert_runs_to_its_end(jdk, classes, name):
    result = poolcheck.check(name, classpath=classes, java_home=jdk.home, jobs=1)
    assert result.violated == ["no-uncaught-exception"] and not result.stop, str(result)
    assert "IllegalCallerException" in str(result.properties["no-uncaught-exception"].trace)


@pytest.fixture(scope="module")
def library(jdk, tmp_path_factory):
    folder, bodies = tmp_path_factory.mktemp("library"), {it: f"Library.{it}();" for it in CASES}
    run_on_jvm(jdk, folder, mains(bodies), " ".join(bodies.values()), LIBRARY)
    return folder / "classes"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "case", [it if it in QUICK else pytest.param(it, marks=pytest.mark.thorough) for it in CASES]
)
def test_the_library_behaves_as_on_the_jvm(jdk, library, case, way):
    assert_runs_to_its_end(jdk, library, case + way)


def compare_generated(jdk, folder, seeds):
    names = [f"Generated{seed}" for seed in seeds]
    text = "\n".join(map(java_class, map(Random, seeds), names))
    printed = run_on_jvm(
        jdk, folder, text, "".join(f"System.out.println({it}.run());" for it in names)
    )
    results = zip(names, printed.split(), strict=True)
    classes = build(
        jdk, folder, text + mains({it: f"assert {it}.run() == {hash}L;" for it, hash in results})
    )
    for name in names:
        for way in WAYS:
            assert_runs_to_its_end(jdk, classes, name + way)


@pytest.mark.parametrize(
    "seeds", [range(3), pytest.param(range(3, 20), marks=pytest.mark.thorough)], ids=str
)
def test_generated_programs_agree_with_the_jvm(jdk, tmp_path, seeds):
    compare_generated(jdk, tmp_path, seeds)
