"""The preemptions that a run is said to have are those that a reader can count in it."""

from itertools import pairwise

import pytest
from hypothesis import given, note, settings
from support.concurrent_programs import concurrent_programs
from support.loading import check_loaded, load
from support.tiny import tiny

import poolcheck
from poolcheck.commands.settings import Settings

BUY = "if self.x < 1:\n    with self.lock:\n        self.x += 1"
GHOSTS = "mark: Ghost[int] = 0\nbefore: Ghost[int] = 0\ncopy: Ghost[int] = 0\n"


def trace_of(path, name="it", **settings):
    return poolcheck.check(path, nearest=True, **settings).properties[name].trace


def assert_countable(run):
    before_loop = run.steps[: run.loop_from - 1] if run.loop_from else run.steps
    assert run.preemptions == sum(step.preempts for step in before_loop)
    assert not any(step.preempts for step in run.steps[:1])
    assert not any(b.preempts and a.thread == b.thread for a, b in pairwise(run.steps))


def test_a_thread_that_only_starts_to_run_preempts_nobody(model_file):
    members = "@at_end\ndef it(self):\n    return self.x <= 1"
    trace = trace_of(model_file(tiny(BUY, BUY, members=members)))
    assert (trace.preemptions, trace.nearest.preemptions) == (1, 0)
    assert_countable(trace.nearest)


def test_a_hidden_step_is_shown_if_the_violation_needs_a_switch_to_it(model_file):
    """The property reads only the copy, but the mark has to be set between two steps of t0."""
    copier = """
        with atomic():
            self.x = 1
            self.before = self.mark
        with atomic():
            self.x = 2
            self.copy = self.mark - self.before
    """
    members = GHOSTS + "@sometimes\ndef it(self):\n    return self.copy == 1"
    trace = trace_of(model_file(tiny(copier, "self.mark = 1", members=members)))
    assert [(it.thread, it.preempts) for it in trace.steps] == [
        ("t0", False),
        ("t1", True),
        ("t0", False),
    ]
    assert (trace.preemptions, trace.steps[1].action) == (1, "ghost mark: 0 -> 1")


@pytest.mark.parametrize(
    ("model", "name", "options"),
    [
        ("jdk6", "window", {"submitters": 1, "core": 0}),
        ("jdk17", "terminates", {}),
        ("ants-over-capacity", "within-max", {}),
    ],
)
def test_in_pools(model, name, options):
    trace = trace_of(model, name, properties=name, **options)
    assert_countable(trace)
    assert_countable(trace.nearest)


@settings(max_examples=25)
@given(concurrent_programs)
def test_in_generated_programs(source):
    note(source)
    result = check_loaded(*load(source), Settings(nearest=True, jobs=1))
    for trace in filter(None, (it.trace for it in result.properties.values())):
        for run in filter(None, (trace, trace.nearest)):
            assert_countable(run)
