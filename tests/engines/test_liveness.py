import json
import os

import pytest
from hypothesis import given, note, reject, settings
from support.liveness_comparison import compare_with_networkx
from support.looping_programs import looping_programs
from support.reference import TooManyStates
from support.tiny import tiny

import poolcheck
from poolcheck import ModelError, Verdict
from poolcheck.engines.temporal.exploration import explore

SPIN = "while self.x == 0:\n    pass"
LOCKED_SPIN = "while self.x == 0:\n    with self.lock:\n        pass"
POLITE = """
    while True:
        self.{mine} = 1
        if self.{other} == 0:
            break
        self.{mine} = 0
    self.{mine} = 0
"""
LIVELOCK = tiny(POLITE.format(mine="x", other="y"), POLITE.format(mine="y", other="x"))


def violated_under(model, name, **options):
    results = {
        it: poolcheck.check(model, fairness=it, **options) for it in ("none", "weak", "strong")
    }
    assert all(it.properties[name].verdict is not Verdict.INCONCLUSIVE for it in results.values())
    return " ".join(fairness for fairness, it in results.items() if name in it.violated)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (tiny("self.x = 1", "self.y = 1"), ""),
        (tiny(SPIN, "self.x = 1"), "none"),
        (tiny(LOCKED_SPIN, "with self.lock:\n    self.x = 1"), "none weak"),
        (LIVELOCK, "none weak strong"),
    ],
    ids=["straight", "spin-wait", "starved at a lock", "livelock"],
)
def test_progress_under_each_fairness(model_file, source, expected):
    assert violated_under(model_file(source), "progress") == expected


def test_a_livelock_is_found_by_default_with_its_loop_marked(model_file, cli, tmp_path):
    status, output, _ = cli("check", model_file(LIVELOCK), "--save-trace", tmp_path / "trace.json")
    assert status == 1 and "the loop begins" in output and "for ever >>>" in output
    status, output, _ = cli("replay", tmp_path / "trace.json", "--json")
    found = json.loads(output)["properties"]["progress"]
    assert status == 1
    assert {step["thread"] for step in found["trace"][found["loop_from"] - 1 :]} == {"t0", "t1"}


def test_an_unfair_loop_does_not_replay_under_fairness(model_file, cli, tmp_path):
    saved = tmp_path / "trace.json"
    cli("check", model_file(tiny(SPIN, "self.x = 1")), "--fairness", "none", "--save-trace", saved)
    assert cli("replay", saved)[0] == 1
    saved.write_text(saved.read_text().replace('"none"', '"weak"'))
    assert cli("replay", saved)[0] == 2


def test_idle_polling_is_no_livelock_until_work_is_left(model_file):
    members = "def poll(self):\n    while True:\n        self.y = 1 - self.y\n"
    source = tiny("self.x = 1", setup="spawn(self.poll, daemon=True)", members=members)
    assert poolcheck.check(model_file(source))
    owing = source + "\n    def has_work_left(self):\n        return self.x == 1\n"
    assert poolcheck.check(model_file(owing, "owing.py")).violated == ["progress"]


TAKING_TURNS = """
    class Turns(Model):
        holder: Thread | None = None

        def setup(self):
            for _ in range(2):
                spawn(self.work)

        def work(self):
            while True:
                with atomic():
                    if self.holder is current_thread():
                        return
                    self.holder = current_thread()
"""


def test_symmetry_hides_no_fair_loop(model_file, monkeypatch):
    """Among sorted states, the thread in one place makes every move of this loop."""

    def forgetful(*arguments, **keywords):
        graph = explore(*arguments, **keywords)
        graph.renamed[:] = range(len(graph.threads))
        return graph

    path = model_file(TAKING_TURNS)
    assert violated_under(path, "progress") == "none weak strong"
    monkeypatch.setattr("poolcheck.engines.temporal.engine.explore", forgetful)
    assert poolcheck.check(path, traces=False)


def test_eventually_and_leads_to_fail_in_runs_that_end(model_file):
    members = """
        def asked(self):
            return self.x == 1

        @leads_to(when=asked)
        def answered(self):
            return self.y == 1

        @eventually
        def is_asked(self):
            return self.x == 1
    """
    answer = "if self.x == 1:\n    self.y = 1"
    result = poolcheck.check(model_file(tiny("self.x = 1", answer, members=members)))
    assert result.violated == ["answered"]
    trace = result.properties["answered"].trace
    assert trace.loop_from is None and trace.cause.startswith("asked is true after step 2,")
    patient = "wait_until(self.x == 1)\nself.y = 1"
    assert poolcheck.check(model_file(tiny("self.x = 1", patient, members=members), "patient.py"))
    never = poolcheck.check(model_file(tiny("self.x = 2", members=members), "never.py"))
    assert never.violated == ["is-asked"]
    assert never.properties["answered"].note == "trivially: asked is never true"


def test_a_trigger_follows_an_override(model_file):
    members = """
        def asked(self):
            return False

        @leads_to(when=asked)
        def answered(self):
            return self.y == 1
    """
    variant = "class Variant(Tiny):\n    def asked(self):\n        return self.x == 1\n"
    path = model_file(tiny("self.x = 1", members=members) + variant)
    assert poolcheck.check(f"{path}:Variant").violated == ["answered"]


@pytest.mark.parametrize("decorator", ["leads_to", "leads_to()", "eventually(after=thread_0)"])
def test_a_misdeclared_property_is_refused(model_file, decorator):
    members = f"@{decorator}\ndef wrong(self):\n    return False"
    with pytest.raises(ModelError):
        poolcheck.check(model_file(tiny("self.x = 1", members=members)))


ASKED = "def asked(self):\n    return self.x == 1\n"
ASKED += "@leads_to(when=asked)\ndef answered(self):\n    return self.x == 1\n"


@pytest.mark.parametrize(
    "mistake",
    [
        {"members": "fairness = Fairness.NONE"},
        {"members": "fairness = 'none'"},
        {"members": "assumed_fairness = 'weak'"},
        {"members": "has_work_left = True"},
        {"before": "def has_work_left(model):\n    return True"},
        {"setup": "self.assumed_fairness = Fairness.NONE"},
        {"setup": "self.has_work_left = self.thread_0"},
        {"setup": "self.asked = self.thread_0", "members": ASKED},
        {"setup": "self.answered = self.thread_0", "members": ASKED},
    ],
    ids=str,
)
def test_a_declaration_that_would_be_ignored_is_refused(model_file, mistake):
    with pytest.raises(ModelError):
        poolcheck.check(model_file(tiny("self.x = 1", **mistake)))


def test_a_trigger_is_not_said_never_to_have_run(model_file):
    result = poolcheck.check(model_file(tiny("self.x = 1", members=ASKED)))
    assert result and result.never_ran == []


def test_a_limit_or_a_sample_never_gives_holds(model_file, monkeypatch):
    path = model_file(tiny(SPIN, "self.x = 1"))
    assert poolcheck.check(path, random=5).properties["progress"].verdict is Verdict.INCONCLUSIVE
    monkeypatch.setattr("poolcheck.engines.temporal.exploration._MOST_EDGES", 2)
    result = poolcheck.check(path)
    assert result.verdict is Verdict.INCONCLUSIVE and "endless runs" in result.limit
    assert result.properties["no-deadlock"].verdict is Verdict.HOLDS


@pytest.mark.parametrize("model", ["jdk6", "jdk17"])
def test_unbounded_resubmission_needs_an_unfair_scheduler(model):
    options = {"submitters": 1, "tasks": 2, "queue": 0, "policy": "discard-oldest", "close": "none"}
    assert violated_under(model, "progress", properties="progress", **options) == "none"


def test_a_trap_is_found_though_symmetry_stores_none_of_its_own_states(model_file):
    """Sorting may put the live node in a slot that allocation never uses again."""
    members = """
        node = None

        @at_end
        def finishes(self):
            return self.x == 1
    """
    for value in range(4):
        before = f"class Node:\n    def __init__(self):\n        self.value = {value}"
        churn = "while True:\n    self.node = Node()\n    self.node.value += 1"
        source = tiny(
            churn, "self.x = 0", "self.x = 0", "self.x = 0", members=members, before=before
        )
        result = poolcheck.check(model_file(source, f"churn{value}.py"), properties="finishes")
        assert result.violated == ["finishes"]


def test_a_large_graph_is_judged_with_merged_steps_or_in_part(model_file, monkeypatch):
    monkeypatch.setattr("poolcheck.engines.temporal.engine._SMALL", 1)
    monkeypatch.setattr("poolcheck.engines.temporal.engine._ENOUGH_FOR_A_TRACE", 1)
    assert violated_under(model_file(tiny(SPIN, "self.x = 1")), "progress") == "none"
    counts = "while self.y < 300:\n    self.y += 1\nself.x = 1"
    found = poolcheck.check(model_file(tiny(SPIN, counts), "long.py"), fairness="none")
    assert found.violated == ["progress"] and not found.properties["progress"].trace.minimal


@pytest.mark.thorough
@settings(max_examples=int(os.environ.get("POOLCHECK_TEST_PROGRAMS", "16")))
@given(looping_programs)
def test_generated_programs_agree_with_networkx(source):
    note(source)
    try:
        compare_with_networkx(source)
    except TooManyStates:
        reject()
