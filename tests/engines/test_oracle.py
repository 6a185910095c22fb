"""The JDK 6 models against the results of a separately written SPIN model."""

import json
import os
import re
from collections import Counter, defaultdict
from functools import cache

import pytest
from support.places import DATA

from poolcheck.commands.pipeline import run_check
from poolcheck.commands.settings import Settings
from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS, NO_REDUCTIONS
from poolcheck.frontends.python.catalog import find_model
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.subject import ModelSubject
from poolcheck.report.result import result_json

ROWS = [json.loads(line) for line in DATA.joinpath("jdk6-oracle.jsonl").read_text().splitlines()]
EVERY_NTH_PROOF = 1 if os.environ.get("POOLCHECK_TEST_PROGRAMS") else 12
PROPERTIES = [
    "no-orphan",
    "queue-always-served",
    "one-fate",
    "accepted-runs",
    "terminates",
    "within-max",
    "no-run-after-termination",
    "terminated-means-empty",
    "no-stray-interrupt",
    "no-discard-after-shutdown",
    "stop-interrupts",
    "keeps-core",
]


def name_of(row):
    return f"{row['model']} {row['args']}"


def assert_matches(result, row):
    verdicts = {name: each["verdict"] for name, each in result["properties"].items()}
    assert verdicts == {it: "violated" if it in row["violated"] else "holds" for it in PROPERTIES}
    assert result["outcomes"] == row["outcomes"]


def quick_sample(rows):
    """Keep each model's first row and every fifth after it, and mark the others `thorough`."""
    seen = Counter()
    for row in rows:
        yield pytest.param(row, marks=[pytest.mark.thorough] if seen[row["model"]] % 5 else [])
        seen[row["model"]] += 1


@pytest.mark.thorough
@pytest.mark.parametrize("row", list(quick_sample(ROWS)), ids=name_of)
def test_verdicts_and_outcomes_match_with_and_without_reductions(row):
    options = {
        flag: value or True for flag, value in re.findall(r"--(\S+) ?([^-\s]\S*)?", row["args"])
    }
    scenario = Scenario.of(*find_model(row["model"]), options)
    selected = select_properties(scenario.model, PROPERTIES)
    subject = ModelSubject(scenario, selected)
    subject.translate = cache(subject.translate)  # It takes longer than both searches.
    for reductions in (ALL_REDUCTIONS, NO_REDUCTIONS):
        settings = Settings(reductions, outcomes=True, traces=reductions is ALL_REDUCTIONS)
        assert_matches(result_json(run_check(subject, settings)), row)


@pytest.mark.parametrize("row", ROWS[::20], ids=name_of)
def test_the_command_line_gives_the_same(row, cli):
    selection = [f"--property={name}" for name in PROPERTIES]
    more = ["--no-reduce"] * (len(row["args"]) % 2)
    status, output, _ = cli(
        "check", row["model"], *row["args"].split(), *selection, *more, "--outcomes", "--json"
    )
    assert_matches(json.loads(output), row)
    assert status == bool(row["violated"])


def violations_by_pool():
    """For each pool and way of closing it, the properties that some number of callers violates."""
    found = defaultdict(set)
    for row in ROWS:
        pool = re.sub(r"--(submitters|tasks) \d+ ?", "", row["args"])
        found[f"{row['model']} {pool}"].update(row["violated"])
    return [(pool, sorted(names)) for pool, names in found.items() if names]


@pytest.mark.thorough
@pytest.mark.parametrize(("pool", "violated"), violations_by_pool()[::EVERY_NTH_PROOF])
def test_no_violation_is_proved_away(pool, violated, cli):
    selection = [f"--property={name}" for name in violated]
    status, output, _ = cli("check", *pool.split(), "--submitters=any", *selection, "--json")
    found = json.loads(output)["properties"]
    assert status == 1 and all(found[name].get("trace") for name in violated)
