"""The prover, against the reference interpreter, and broken on purpose."""

import os
import random

import pytest
from support.crowds import assert_covered, compare_with_real_states, crowd_program, program_of

from poolcheck.commands.arguments import scenario_of
from poolcheck.engines.proof import engine, fixpoint, moves, pieces, resting, running, surroundings

FOUR = ["no-orphan", "one-fate", "terminates", "within-max"]


@pytest.mark.parametrize(
    "options",
    [
        {"core": 0},
        pytest.param({"queue": "unbounded"}, marks=pytest.mark.thorough),
        pytest.param({"queue": 0, "close": "shutdown-now"}, marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_real_states_of_a_pool_lie_in_the_fixpoint(options):
    program = program_of(scenario_of("jdk6", {"submitters": "any", **options}), FOUR)
    assert not assert_covered(program, most=200_000).alarms


def test_generated_programs_are_covered_and_no_violation_is_proved_away():
    count = int(os.environ.get("POOLCHECK_TEST_PROGRAMS", "12"))
    compared = [compare_with_real_states(crowd_program(random.Random(n))) for n in range(count)]
    proved, unproved = map(sum, zip(*filter(None, compared), strict=True))
    assert proved > count and unproved > count / 2


def surplus_is_dropped(patch):
    original = fixpoint._parts_of
    patch(fixpoint, "_parts_of", lambda sure: [(fewer, 0) for fewer, _ in original(sure)])


def a_grown_crowd_is_not_expanded_again(patch):
    def grow(self, hub, sure, crowd):
        if sure in self.crowds[hub]:
            self.crowds[hub][sure] = crowd
        else:
            original(self, hub, sure, crowd)

    original = fixpoint.Fixpoint._grow
    patch(fixpoint.Fixpoint, "_grow", grow)


def the_crowd_is_in_no_set(patch):
    original = surroundings.Surroundings.counts
    patch(surroundings.Surroundings, "counts", lambda *given: (original(*given)[0], 0))


def a_copy_of_a_set_has_only_loaded_members(patch):
    patch(pieces.Pieces, "renumbered", lambda self, cluster, renumbering: [cluster])


def a_move_is_the_same_next_to_any_hub(patch):
    patch(running.Run, "sees_records", property(lambda self: False, lambda *_: None), raising=False)


def a_walk_ends_with_the_loaded_members(patch):
    patch(running.Run, "walk", lambda self, rest, situation: len(self._members(rest)))


def a_count_is_that_of_the_loaded_records(patch):
    patch(running.Run, "calls", lambda self, index: sum(it[index] for it in self.heap))


def the_crowd_is_gone_at_the_end(patch):
    original = resting.Resting.at_rest
    patch(resting.Resting, "at_rest", lambda self, hub, sure, crowd: original(self, hub, sure, 0))


def runs_always_end(patch):
    patch(engine, "recurring_outcomes", lambda *_: set())


def choices_have_one_way(patch):
    patch(moves.Run, "choose", lambda self, options: 0)


# Each with the seed of a program that shows it; the search goes on from there if that one stops to.
FAULTS = {
    surplus_is_dropped: 2,
    a_grown_crowd_is_not_expanded_again: 2,
    the_crowd_is_in_no_set: 3,
    a_copy_of_a_set_has_only_loaded_members: 1,
    a_move_is_the_same_next_to_any_hub: 2,
    a_walk_ends_with_the_loaded_members: 1,
    a_count_is_that_of_the_loaded_records: 67,
    the_crowd_is_gone_at_the_end: 4,
    runs_always_end: 95,
    choices_have_one_way: 5,
}


def first_failure(seeds):
    for seed in seeds:
        try:
            compare_with_real_states(crowd_program(random.Random(seed)))
        except AssertionError:
            return seed
    return None


@pytest.mark.thorough
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_broken_prover_is_caught(fault, monkeypatch):
    with monkeypatch.context() as patched:
        fault(patched.setattr)
        seed = first_failure(range(FAULTS[fault], FAULTS[fault] + 500))
    assert seed is not None
    assert first_failure([seed]) is None
