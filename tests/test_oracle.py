"""The JDK 6 models against the results of a separately written SPIN model."""

import json
from pathlib import Path

import pytest

ROWS = [
    json.loads(line)
    for line in Path(__file__)
    .with_name("data")
    .joinpath("jdk6-oracle.jsonl")
    .read_text()
    .splitlines()
]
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


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['model']} {row['args']}")
def test_verdicts_and_outcomes_match_with_and_without_reductions(row, cli):
    selection = [f"--property={name}" for name in PROPERTIES]
    command = ["check", row["model"], *row["args"].split(), *selection, "--outcomes", "--json"]
    for more in ([], ["--no-reduce"]):
        status, output, _ = cli(*command, "--jobs=1", *more)
        result = json.loads(output)
        verdicts = {name: each["verdict"] for name, each in result["properties"].items()}
        assert verdicts == {
            it: "violated" if it in row["violated"] else "holds" for it in PROPERTIES
        }
        assert result["outcomes"] == row["outcomes"]
        assert status == bool(row["violated"])
