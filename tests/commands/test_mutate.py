"""`mutate`."""

import json

import pytest
from support.counter import COUNTER

from poolcheck.commands.batch.work import Work, perform
from poolcheck.frontends.translator.mutation import mutations_of
from poolcheck.frontends.translator.source import source_of
from poolcheck.models.jdk6 import Jdk6


def test_each_mutant_is_killed_or_survives(model_file, cli):
    status, output, _ = cli("mutate", model_file(COUNTER), "--json", "--jobs=1")
    fates = {it["change"]: it["killed_by"] or it["fate"] for it in json.loads(output)["mutants"]}
    assert status == 0
    assert fates == {
        "never take `if careful`": ["adds-up"],
        "always take `if careful`": "survived",
        "delete `add_carefully()`": ["adds-up"],
        "drop `with lock`": ["adds-up"],
        "delete `spare = 1`": "survived",
        "move `spare = 1` before its lock": "survived",
        "swap `spare = 1` with the next": "survived",
        "delete `value += 1`": ["adds-up"],
        "move `value += 1` after its lock": ["adds-up"],
    }


@pytest.mark.parametrize(
    ("method", "change"),
    [
        (Jdk6.execute, "delete `ensure_queued_task_handled(command)`"),
        (
            Jdk6.ensure_queued_task_handled,
            "never take `if state != RUNNING and queue.remove(command)`",
        ),
        (Jdk6.try_terminate, "delete `replace_last_worker()`"),
    ],
)
def test_the_recheck_the_rollback_and_the_replacement_are_fatal_to_lose(method, change):
    [mutation] = [each for each in mutations_of(source_of(method)) if each.change == change]
    assert "one-fate" in perform(Work("jdk6", {"core": 0}, mutation=mutation), None, None).violated
