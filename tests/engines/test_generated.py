"""Generated programs, run in two or three independent ways."""

import os

import pytest
from hypothesis import given, note, reject, settings
from support.comparison import MOST_STATES, compare_reductions, compare_states, outcomes_of, search
from support.concurrent_programs import concurrent_programs, focused_programs
from support.data_programs import data_programs
from support.idiom_programs import idiom_programs
from support.loading import check_loaded, load
from support.reference import TooManyStates, explore, fewest_preemptions_and_steps
from support.sequential_programs import sequential_programs

from poolcheck.commands.settings import Settings
from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS
from poolcheck.engines.limits import Limits
from poolcheck.engines.native.executable import Compiler
from poolcheck.frontends.python.translation import translate_model


def compare_with_cpython(source):
    scenario, selected = load(source)
    plain, _ = scenario.set_up()
    plain.main()
    model = translate_model(scenario, selected)
    _, found = search(Compiler(model.program, Limits()), ALL_REDUCTIONS)
    assert outcomes_of(model, explore(model.program).ends) == [plain.outcome()]
    assert outcomes_of(model, found.ends()) == [plain.outcome()]


def compare_traces(source):
    scenario, selected = load(source)
    program = translate_model(scenario, selected, unwinds=True).program
    explore(program, MOST_STATES // 3)
    for name, each in check_loaded(scenario, selected, Settings()).properties.items():
        if each.trace and not each.trace.minimal:
            assert "run for ever" in each.trace.cause
            continue
        found = each.trace and (each.trace.preemptions, len(each.trace.schedule))
        assert found == fewest_preemptions_and_steps(program, name), name


def unless_too_large(compare, source, *arguments):
    note(source)
    try:
        compare(source, *arguments)
    except TooManyStates:
        reject()


@settings(max_examples=80)
@given(sequential_programs)
def test_interpreter_and_native_code_agree_with_cpython(source):
    note(source)
    compare_with_cpython(source)


@pytest.mark.thorough
@settings(max_examples=30)
@given(data_programs)
def test_collections_text_and_functions_agree_with_cpython(source):
    note(source)
    compare_with_cpython(source)


@settings(max_examples=60)
@given(concurrent_programs)
def test_native_code_reaches_exactly_the_interpreters_states(source):
    unless_too_large(compare_states, source, 1 + len(source) % 3)


@settings(max_examples=int(os.environ.get("POOLCHECK_TEST_PROGRAMS", "150")))
@given(concurrent_programs | focused_programs)
def test_each_reduction_keeps_verdicts_outcomes_and_coverage(source):
    unless_too_large(compare_reductions, source)


@pytest.mark.thorough
@settings(max_examples=40)
@given(idiom_programs)
def test_the_engines_agree_on_collections_functions_and_the_clock(source):
    unless_too_large(compare_states, source)
    unless_too_large(compare_reductions, source)


@pytest.mark.thorough
@settings(max_examples=30)
@given(concurrent_programs)
def test_traces_have_the_fewest_preemptions_and_then_steps(source):
    unless_too_large(compare_traces, source)
