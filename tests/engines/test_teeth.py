"""Breaks each reduction on purpose, to show that the generated programs would notice."""

import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import pytest
from support.comparison import compare_reductions
from support.concurrent_programs import concurrent_program, focused_program
from support.liveness_comparison import compare_with_networkx
from support.looping_programs import looping_program
from support.reference import TooManyStates

from poolcheck.analysis import excuses, fair_runs, footprints, movers, symmetry, updates
from poolcheck.analysis import held_locks as locks
from poolcheck.engines.explicit import cycles
from poolcheck.engines.native import executable, symmetry_code
from poolcheck.frontends.translator.facts import Facts
from poolcheck.transforms import spent_ghosts, summed_ghosts


def after(patch, owner, name, change):
    """Passes what a function returns, and its arguments, through `change`."""
    original = getattr(owner, name)
    patch(owner, name, lambda *args, **more: change(original(*args, **more), *args))


def change_mobility(patch, change):
    def changed(found, program, prints):
        return {step: change(it, prints, prints.steps[step]) for step, it in found.items()}

    after(patch, executable, "mobility", changed)


def symmetry_ignores_constants(patch):
    after(patch, symmetry, "_constants", lambda *_: set())


def symmetry_ignores_initial_values(patch):
    def blind(program, constants, first, second):
        swapped = symmetry.swap(first, second) if len(first) == len(second) else None
        return swapped and all(symmetry.renamed(it, swapped) == it for it in constants)

    patch(symmetry, "_interchangeable", blind)


def symmetry_leaves_references_behind(patch):
    def unchanged(self, f, chunk):
        f.store("%value", "%result")

    patch(symmetry_code._SymmetryCode, "_renamed", unchanged)


def twins_may_be_referred_to(patch):
    def nothing(self, f, chunk):
        pass

    patch(symmetry_code._SymmetryCode, "_targets", nothing)


def merging_takes_any_lock_for_protection(patch):
    def race(self, first, second):
        both_locking = first.locking and second.locking
        return footprints.overlap(first, second) and not (
            both_locking or first.locks or second.locks
        )

    patch(footprints.Footprints, "_race", race)


def merging_forgets_properties(patch):
    patch(movers, "reads_of", lambda invariant: [])


def merging_takes_like_threads_for_one(patch):
    after(patch, footprints, "overlap", lambda found, a, b: found and a.thread is not b.thread)


def merging_runs_through_blocking_steps(patch):
    change_mobility(patch, lambda it, prints, step: it._replace(may_block=False))


def merging_misses_release_through_an_alias(patch):
    after(
        patch, locks, "after_hold", lambda new, old, op: new if hasattr(op.lock, "value") else old
    )


def merging_lets_any_step_follow(patch):
    change_mobility(patch, lambda it, prints, step: movers.Mobility(it.right, True, it.may_block))


def any_held_lock_excuses(patch):
    after(patch, excuses, "_may_fail", lambda found, _, facts: found and not facts)


def an_excuse_on_one_side_is_enough(patch):
    def near(found, self, step):
        return found or any(map(original.__get__(self), self._footprints.steps[step].following))

    original = excuses.Excuses.at
    after(patch, excuses.Excuses, "at", near)


def a_counter_is_positive_whatever_others_take(patch):
    def shares(program, prints, counter):
        found = {}
        for routine in program.threads.values():
            found |= dict.fromkeys(routine.blocks, 0)
            alone = replace(program, threads={None: routine})
            found |= original(alone, prints, counter) or {}
        return found if counter[1].name == "busy" else original(program, prints, counter)

    original = excuses.shares_of
    patch(excuses, "shares_of", shares)


def all_updates_commute(patch):
    patch(updates.Update, "commutes_with", lambda self, other: other is not None)


def an_update_may_keep_what_it_read(patch):
    original = updates._added
    patch(updates, "_added", lambda *code: original(*code[:3], defaultdict(lambda: 1)))


def ghosts_are_summed_though_read_apart(patch):
    after(patch, summed_ghosts, "_sums_in", lambda sums, *_: [it for it in sums if len(it) > 1])


def a_flag_is_spent_though_it_matters(patch):
    patch(spent_ghosts, "_has_no_effect", lambda *_: True)


def a_flag_is_spent_by_a_counter_that_can_fall(patch):
    patch(
        spent_ghosts, "tallies", lambda it: {f for f in it.stored if f.ghost and f.type.unbounded}
    )


def ghosts_forget_what_other_ghosts_read(patch):
    original = Facts.read_ghost
    patch(Facts, "read_ghost", lambda self, name: name == "echo" and original(self, name))


def fair_merging_hides_what_waits_and_obligations_read(patch):
    patch(fair_runs, "_writes", lambda footprint, fields: False)


def work_seems_done_between_merged_steps(patch):
    patch(cycles, "keeps_work_left", lambda *_: True)


# Each with the seed of a program that shows it; the search goes on from there if that one stops to.
FAULTS = {
    symmetry_ignores_constants: 2,
    symmetry_ignores_initial_values: 46,
    symmetry_leaves_references_behind: 1,
    merging_takes_any_lock_for_protection: 242,
    merging_forgets_properties: 64,
    merging_takes_like_threads_for_one: 2,
    merging_runs_through_blocking_steps: 17,
    merging_misses_release_through_an_alias: 7882,
    merging_lets_any_step_follow: 2,
    ghosts_forget_what_other_ghosts_read: 32,
}

FOCUSED_FAULTS = {
    twins_may_be_referred_to: 10,
    any_held_lock_excuses: 3,
    an_excuse_on_one_side_is_enough: 185,
    a_counter_is_positive_whatever_others_take: 224,
    all_updates_commute: 25,
    an_update_may_keep_what_it_read: 64,
    ghosts_are_summed_though_read_apart: 77,
    a_flag_is_spent_though_it_matters: 493,
    a_flag_is_spent_by_a_counter_that_can_fall: 16,
}
LIVENESS_FAULTS = {
    fair_merging_hides_what_waits_and_obligations_read: 27,
    work_seems_done_between_merged_steps: 27,
}
PLANS = {
    fault: (seed, compare, generate)
    for faults, compare, generate in (
        (FAULTS, compare_reductions, concurrent_program),
        (FOCUSED_FAULTS, compare_reductions, focused_program),
        (LIVENESS_FAULTS, compare_with_networkx, looping_program),
    )
    for fault, seed in faults.items()
}


def first_failure(seeds, compare, generate):
    for seed in seeds:
        try:
            with suppress(TooManyStates):
                compare(generate(random.Random(seed)))
        except AssertionError:
            return seed
    return None


@pytest.mark.thorough
@pytest.mark.parametrize("fault", PLANS, ids=lambda fault: fault.__name__)
def test_a_broken_reduction_is_caught(fault, monkeypatch):
    first, *tools = PLANS[fault]
    with monkeypatch.context() as patched:
        fault(patched.setattr)
        seed = first_failure(range(first, first + 1000), *tools)
    assert seed is not None
    assert first_failure([seed], *tools) is None
