"""The post's claims, and the defects of the JDK 6 pool with the traces that show them."""

import json
import re

import pytest

import poolcheck

ANSWERS = {
    "window": "true",
    "harmless": "true",
    "no-orphan": "true",
    "two-ways": "false",
    "second-branch": "false",
    "below-core": "true only if",
    "at-core": "true only if",
    "recheck-needed": "true",
    "two-cases": "false",
    "rollback": "true",
    "no-threads": "true only if",
    "same-methods": "true",
    "queue-full": "true only if",
}


def test_claims_have_the_known_answers(cli):
    status, output, _ = cli("claims", "--json")
    found = json.loads(output)["claims"]
    assert [(each["name"], each["verdict"]) for each in found] == list(ANSWERS.items())
    assert [len(each["remarks"]) for each in found] == [3, 3, 2, 3, 2, 0, 0, 1, 3, 0, 0, 0, 0]
    assert status == 0


@pytest.mark.thorough
def test_claims_lead_with_answers_that_follow_the_verdicts(cli):
    _, output, _ = cli("claims", "--show", "harmless", "jdk6-no-replacement")
    assert "The window does harm" in output and "does no harm:" not in output.partition("says")[0]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("mutant", "claim", "answer"),
    [
        ("no-replacement", "harmless", "false"),
        ("no-recheck", "window", "false"),
        ("no-recheck", "no-threads", "false"),
        ("no-core-floor", "no-threads", "false"),
        ("no-rollback", "rollback", "false"),
        ("no-locked-size-check", "below-core", "true"),
        ("no-locked-size-check", "queue-full", "false"),
        ("no-cascade", "window", "true"),
    ],
)
def test_a_mutant_changes_the_verdicts_that_it_should(cli, mutant, claim, answer):
    status, output, _ = cli("claims", f"jdk6-{mutant}", "--show", claim, "--json")
    assert [each["verdict"] for each in json.loads(output)["claims"]] == [answer]
    assert status == (answer != ANSWERS[claim])


def test_methods_that_differ_in_more_than_their_bound_are_told_apart(model_file):
    path = model_file("""
        from poolcheck.models.jdk6 import Jdk6

        class Lopsided(Jdk6):
            def add_if_under_maximum_pool_size(self, first_task):
                return False
    """)
    assert [each.answer for each in poolcheck.claims(path, show="same-methods")] == ["false"]


DEFECTS = [
    ("jdk6", {"close": "shutdown-now"}, "stop-interrupts", 1,
     r"read run_state = RUNNING .* made it STOP .*start\(\).*lost, as the thread has not started"),
    ("jdk6", {"tasks": 2, "max": 2, "queue": 0, "close": "none"}, "keeps-core", 1,
     r"worker-1 read pool_size = 2 .* worker-2 made it 1 .* set pool_size: 1 -> 0"),
    ("jdk6", {"fault": "factory-null"}, "one-fate", 0, r"offer\(task-1\).*factory returns nothing"),
    ("jdk6", {"fault": "factory-null"}, "terminates", 0, r"SHUTDOWN.*factory returns nothing"),
    ("jdk6", {"tasks": 2, "core": 0, "policy": "discard-oldest"}, "no-discard-after-shutdown", 1,
     r"read run_state = RUNNING .* made it SHUTDOWN .* discard_oldest\(\) -> task-1"),
    ("jdk6", {"tasks": 2, "core": 0, "queue": 2, "equal_tasks": True}, "one-fate", 1,
     r"remove\(task-2\) -> True at step \d+ \(takes out task-1, which is equal"),
    ("jdk6-ga", {"close": "from-task"}, "no-stray-interrupt", 0,
     r"worker-1 called worker-1.interrupt\(\)"),
    ("jdk6", {"fault": "start-throws"}, "terminates", 0, r"start\(\) at step \d+ \(raises StartFailed"),
]  # fmt: skip


@pytest.mark.thorough
@pytest.mark.parametrize(("model", "options", "name", "preemptions", "cause"), DEFECTS)
def test_a_defect_is_found_and_explained(model, options, name, preemptions, cause):
    trace = poolcheck.check(model, options, submitters=1, properties=name).properties[name].trace
    assert re.search(cause, trace.cause, re.DOTALL), trace.cause
    assert (trace.preemptions, trace.minimal) == (preemptions, True)
    assert max(map(len, str(trace).splitlines())) <= 100


def test_later_releases_mend_their_defects():
    assert poolcheck.check("jdk6-late", submitters=1, close="shutdown-now")
    assert poolcheck.check("jdk6", submitters=1, close="from-task")


def test_an_unbounded_queue_and_the_discard_policy():
    result = poolcheck.check(
        "jdk6", submitters=1, tasks=6, queue="unbounded", close="none", outcomes=True
    )
    assert result.outcomes == ["run,run,run,run,run,run|RUNNING"]
    dropping, aborting = (
        poolcheck.check("jdk6", policy=it, outcomes=True) for it in ("discard", "abort")
    )
    assert dropping.outcomes == aborting.outcomes


def test_steps_show_which_checks_are_unlocked():
    rows = [row for row in poolcheck.steps("jdk6") if row.function == "execute"]
    assert [(row.operation, row.locks, row.stale) for row in rows] == [
        ("read pool_size", [], True),
        ("read run_state", [], True),
        ("queue.offer()", [], False),
        ("read run_state", [], True),
        ("read pool_size", [], True),
    ]
    rows = [row for row in poolcheck.steps("jdk6") if row.function == "add_if_under_core_pool_size"]
    assert [(row.reads, row.locks, row.stale) for row in rows if row.reads] == [
        (["pool_size"], ["main_lock"], False),
        (["run_state"], ["main_lock"], False),
    ]
    [interrupt] = [row for row in poolcheck.steps("jdk6") if row.function == "interrupt"]
    assert interrupt.locks == ["main_lock", "run_lock"]
