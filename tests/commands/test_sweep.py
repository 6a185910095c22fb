"""`sweep`, and the Hypothesis strategy that covers the same scenarios."""

import json

import pytest
from hypothesis import Phase, find, settings
from support.counter import COUNTER
from support.tiny import tiny

import poolcheck
from poolcheck.strategies import scenarios

GENERAL = {"fairness": "weak", "stall": 1.0, "early-timeouts": None}


def swept(cli, *arguments):
    status, output, _ = cli("sweep", *arguments, "--json")
    return status, json.loads(output)


def test_it_names_the_smallest_failure_and_skips_invalid_scenarios(model_file, cli):
    status, found = swept(
        cli, model_file(COUNTER), "--threads=1..3", "--rounds=3,1,2", "--no-careful"
    )
    assert (status, len(found["scenarios"])) == (1, 8)
    assert found["properties"]["adds-up"] == {
        "verdict": "violated",
        "violated_in": 5,
        "smallest": {"threads": 2, "rounds": 1, "careful": False} | GENERAL,
    }


@pytest.mark.thorough
def test_scenarios_that_share_a_translation_get_their_own_verdicts(cli):
    ranges = [
        "--submitters=1",
        "--tasks=2",
        "--core=0..2",
        "--max=1..2",
        "--queue=0,1,2",
        "--close=none",
    ]
    _, found = swept(cli, "jdk6-no-replacement", *ranges, "--jobs=1")
    assert len({tuple(each["violated"]) for each in found["scenarios"]}) > 2
    for each in found["scenarios"]:
        alone = poolcheck.check("jdk6-no-replacement", each["options"], traces=False)
        assert (each["violated"], each["verdict"]) == (alone.violated, alone.verdict)


def test_a_size_that_has_to_be_a_constant_still_works(model_file, cli):
    source = COUNTER.replace("range(self.rounds)", "range(0, 2, self.rounds)")
    _, found = swept(cli, model_file(source), "--rounds=1..2", "--jobs=1")
    assert [each["verdict"] for each in found["scenarios"]] == ["violated", "violated"]


@pytest.mark.parametrize(
    ("given", "flag", "values"),
    [
        (["--policy=all"], "policy", ["abort", "caller-runs", "discard", "discard-oldest"]),
        (["--queue=unbounded,1"], "queue", [1, "unbounded"]),
        (
            ["--fault=task-throws", "--fault=factory-null"],
            "fault",
            [["factory-null", "task-throws"]],
        ),
        (["--fault=task-throws,factory-null"], "fault", [["task-throws"], ["factory-null"]]),
    ],
)
def test_ways_to_give_several_values(given, flag, values, cli):
    _, found = swept(
        cli, "jdk6", "--submitters=1", "--close=none", *given, "--jobs=1", "--property=within-max"
    )
    assert [each["options"][flag] for each in found["scenarios"]] == values


def test_hypothesis_draws_valid_scenarios_and_shrinks_to_the_smallest_failure(model_file):
    path = model_file(COUNTER)
    strategy = scenarios(path, threads=range(1, 4), rounds=range(1, 4), careful="all")
    shrinking = settings(phases=[Phase.generate, Phase.shrink])
    smallest = find(
        strategy, lambda options: not poolcheck.check(path, **options), settings=shrinking
    )
    assert smallest == {"threads": 2, "rounds": 1, "careful": False}


@pytest.mark.parametrize(
    ("declared", "written", "read"),
    [
        ("LIMIT = 0", "global LIMIT; LIMIT", "LIMIT"),
        ("LIMITS = [0]", "LIMITS[0]", "LIMITS[0]"),
        ("", "type(self).limit", "self.limit"),
        ("class Settings: limit = 0", "Settings.limit", "Settings.limit"),
        ("class Box: pass\nBOX = Box()", "BOX.limit", "BOX.limit"),
        ("import string", "string.limit", "string.limit"),
    ],
)
def test_a_size_that_setup_puts_outside_the_model_is_not_shared(
    declared, written, read, model_file, cli
):
    setup, members = f"{written} = self.n", "n: int = option(1)"
    path = model_file(tiny(f"assert {read} < 3", setup=setup, members=members, before=declared))
    _, found = swept(cli, path, "--n=1..4", "--jobs=1")
    assert [each["verdict"] for each in found["scenarios"]] == ["holds"] * 2 + ["violated"] * 2


def test_an_accident_in_setup_is_not_taken_for_a_refusal(model_file, cli):
    path = model_file(tiny("pass", setup="(first,) = range(self.n)", members="n: int = option(1)"))
    assert cli("sweep", path, "--n=1..2")[0] == 2
