"""`--submitters any`, and any number of a plain model's threads, as a user meets them."""

import json

import pytest

import poolcheck
from poolcheck import Verdict
from poolcheck.testing import assert_holds, assert_violates

ROOM = """
from poolcheck import *

class Room(Model):
    guests: int = option(1, least=1, unlimited=True)
    inside: int = 0
    door: Lock

    def setup(self):
        self.seats = Semaphore({seats})
        spawn_many(self.guests, self.visit)

    def visit(self):
        self.seats.acquire()
        with self.door:
            self.inside += 1
        self.stay()
        with self.door:
            self.inside -= 1
        self.seats.release()

    def stay(self):
        with self.door:
            pass

    @always
    def fits(self):
        return {claim}
"""


def room(model_file, seats, claim="self.inside <= 4", more=""):
    return model_file(ROOM.format(seats=seats, claim=claim) + more)


@pytest.mark.parametrize("needed", [1, 5, pytest.param(6, marks=pytest.mark.thorough)])
def test_a_bug_that_needs_k_threads_is_found_and_its_twin_is_proved(model_file, needed):
    claim = f"self.inside < {needed}"
    result = poolcheck.check(room(model_file, needed, claim), guests="any")
    assert result.violated == ["fits"]
    assert result.properties["fits"].trace.options["guests"] == needed
    twin = poolcheck.check(room(model_file, needed - 1, claim), guests="any", properties="fits")
    assert twin and twin.scope == "any"


def test_a_count_of_calls_is_not_taken_to_be_small(model_file):
    path = room(model_file, 2, "in_flight(self.visit) <= 2")
    assert poolcheck.check(path, guests="any").properties["fits"].note == "with --guests 3"


def test_a_proof_says_what_it_covers_and_what_it_leaves_out(cli):
    status, output, _ = cli("check", "jdk6", "--submitters", "any")
    assert status == 0 and "Proved for any number of submitters and tasks" in output
    assert "Left out: progress, as a proof does not cover liveness." in output
    status, output, _ = cli("check", "jdk6", "--submitters=any", "--property=progress", "--json")
    found = json.loads(output)
    assert (status, found["scope"], found["left_out"]) == (3, "any", {})
    assert "liveness" in found["properties"]["progress"]["note"]


def test_an_alarm_ends_as_the_smallest_real_trace(cli, tmp_path):
    saved, any_number = tmp_path / "trace.json", ("--submitters", "any", "--property", "no-orphan")
    status, output, _ = cli("check", "jdk6-no-recheck", *any_number, "--save-trace", saved)
    assert status == 1 and "VIOLATED (with --submitters 2 --tasks 1)" in output
    assert cli("replay", saved)[0] == 1


@pytest.mark.parametrize(
    ("seats", "claim", "reason"),
    [
        (10**6, "True", "grows with the number of threads (model.py:"),
        (1, "self.inside <= self.guests", "`guests` is read, and is `any` (model.py:29)"),
        (1, "in_flight(self.visit) % 9 < 9", "is not just compared with a number (model.py:29)"),
    ],
)
def test_where_the_method_does_not_apply_the_line_is_named(
    model_file, monkeypatch, seats, claim, reason
):
    monkeypatch.setattr("poolcheck.commands.proving._WITHOUT_A_PROOF", (100, 2))
    result = poolcheck.check(room(model_file, seats, claim), guests="any", properties="fits")
    assert result.verdict is Verdict.INCONCLUSIVE
    assert reason in f"{result.limit} {result.properties['fits'].note}"


def test_small_sizes_are_searched_where_there_is_no_proof():
    result = poolcheck.check("jetty-no-idle-thread", submitters="any", properties="one-fate")
    assert result.violated == ["one-fate"] and "singles out" in result.limit


def test_a_run_that_cannot_end_is_not_proved_to_end_well(model_file):
    more = """
    def stay(self):
        while True:
            self.door.locked()

    @at_end
    def empties(self):
        return self.inside == 0
    """
    result = poolcheck.check(room(model_file, 1, more=more), guests="any", properties="empties")
    assert result.violated == ["empties"]


POOL = """
from poolcheck import *
from poolcheck.models import *

class Direct(OpenPool):
    def execute(self, task):
        task.run()
        {then}

    def worker_count(self):
        return 0

@always(default=False)
def begun_or_none(pool: Direct):
    return not (any(it.runs == 0 for it in pool.tasks) and finished(pool.execute) and in_flight(pool.execute) == 0)
"""


@pytest.mark.parametrize(
    ("then", "name"),
    [
        ("wait_until(False)", "one-fate"),
        ("raise ValueError", "one-fate"),
        ("pass", "begun-or-none"),
    ],
)
def test_tasks_that_are_yet_to_be_submitted_count(model_file, then, name):
    result = poolcheck.check(model_file(POOL.format(then=then)), submitters="any", properties=name)
    assert name in result.violated


def test_regress_sweep_and_the_assertions_take_any(model_file, cli):
    path = room(model_file, 2, more="\n    expected = [expect(guests='any')]\n")
    assert cli("regress", path)[0] == 0
    status, output, _ = cli("sweep", path, "--guests", "1,any")
    assert status == 0 and "holds in 1; the proofs leave it out" in output
    assert assert_holds(path, guests="any").left_out.keys() == {"progress"}
    assert_violates(room(model_file, 2, "self.inside < 2"), "fits", guests="any")


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "jdk6", "--tasks", "any"),
        ("check", "jdk6", "--core", "any"),
        ("check", "jdk6", "--submitters", "any", "--outcomes"),
        ("check", "jdk6", "--submitters", "any", "--core", "2"),
        ("graph", "jdk6", "--submitters", "any", "--states"),
        ("conform", "jdk6", "--submitters", "any"),
    ],
    ids=" ".join,
)
def test_what_needs_a_number_is_refused(cli, arguments):
    status, _, error = cli(*arguments)
    assert status == 2 and "--" in error and "itself failed" not in error


def test_a_limit_stops_a_proof():
    result = poolcheck.check(
        "jdk6", submitters="any", core=2, max=3, timeout=1, properties="one-fate"
    )
    assert result.verdict is Verdict.INCONCLUSIVE and "time limit" in result.limit


def test_a_safety_property_that_the_method_cannot_decide_is_no_pass(model_file, monkeypatch):
    monkeypatch.setattr("poolcheck.commands.proving._WITHOUT_A_PROOF", (1000, 4))
    true, false = (f"in_flight(self.visit) % 9 < {most}" for most in (9, 4))
    assert poolcheck.check(room(model_file, 1, true), guests="any").verdict is Verdict.INCONCLUSIVE
    assert poolcheck.check(room(model_file, 1, false), guests="any").violated == ["fits"]
