"""Bugs of real pools, written as ordinary scripts, fail and then pass once corrected."""

from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "scripts"
# The property, words that the trace must have, and the fewest preemptions.
BUGS = {
    "blocked_submitter": ("no-deadlock", "of receive", 1),
    "core_zero_force_queue": ("no-deadlock", "future.result()", 2),
    "destructor_lost_wakeup": ("no-deadlock", "of close", 1),
    "execute_vs_shutdown": ("assertions", "AssertionError: an accepted task never ran", 1),
    "idle_count_underflow": ("assertions", "self.idle = -1", 1),
    "missed_interrupt": ("no-deadlock", "of sleep_until_interrupted", 0),
    "no_idle_thread": ("no-deadlock", "sets pool.threads: 2 -> 1", 2),
    "nonsticky_last_task": ("assertions", "ran = ['first']", 2),
    "over_capacity": ("assertions", "AssertionError: more tasks run at once", 2),
    "shrink_below_core": ("assertions", "self.size = 0", 2),
    "submit_vs_exit": ("assertions", "AssertionError: an accepted task never ran", 2),
}


@pytest.mark.parametrize("name", BUGS)
def test_the_bug_is_found(cli, name):
    about, words, preemptions = BUGS[name]
    status, output, errors = cli("run", SCRIPTS / f"{name}.py")
    assert status == 1, errors
    said = " ".join(output.split())
    assert said.startswith(f"{about} is violated")
    assert words in said
    assert f". {preemptions} preemption" in said


@pytest.mark.thorough
@pytest.mark.parametrize("name", BUGS)
def test_the_correction_passes(cli, name):
    status, output, errors = cli("run", SCRIPTS / f"{name}.py", "fixed")
    assert status == 0, output + errors
