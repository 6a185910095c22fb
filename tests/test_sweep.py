"""`sweep`, and the Hypothesis strategy that covers the same scenarios."""

import json

import pytest
from hypothesis import Phase, find, settings
from support.counter import COUNTER

import poolcheck
from poolcheck.strategies import scenarios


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
        "smallest": {"threads": 2, "rounds": 1, "careful": False},
    }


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
