"""Saving traces and replaying them."""

import json
import shutil
from pathlib import Path

import pytest
from support.tiny import tiny

import poolcheck
from poolcheck.trace.record import load_traces

RACE = tiny(*["self.x += 1"] * 2, members="@at_end\ndef both(self):\n    return self.x == 2")


def test_a_saved_trace_replays_to_the_same_steps(tmp_path, cli):
    saved = tmp_path / "trace.json"
    options = ["--close=both", "--max=2", "--queue=0", "--fault=task-throws", "--json"]
    found = json.loads(cli("check", "jdk6", *options, "--save-trace", saved)[1])["properties"]
    status, output, _ = cli("replay", saved, "--json")
    assert status == 1
    assert json.loads(output)["properties"] == {
        it: found[it] for it in ("stop-interrupts", "keeps-core")
    }


def test_a_trace_and_its_model_can_be_moved_together(tmp_path, model_file, cli, monkeypatch):
    (tmp_path / "old" / "traces").mkdir(parents=True)
    model_file(RACE, "old/model.py")
    monkeypatch.chdir(tmp_path)
    assert (
        "poolcheck replay old/traces/t.json"
        in cli("check", "old/model.py", "--save-trace", "old/traces/t.json")[1]
    )
    shutil.move("old", "new")
    assert [len(trace.steps) for trace in poolcheck.replay("new/traces/t.json")] == [4]


def test_after_a_fix_the_trace_is_shown_as_saved_and_not_confirmed(tmp_path, model_file, cli):
    cli("check", model_file(RACE), "--save-trace", tmp_path / "t.json")
    model_file(RACE.replace("self.x += 1", "with self.lock: self.x += 1"))
    status, output, errors = cli("replay", tmp_path / "t.json")
    assert status == 2
    assert "t0 read x = 0 at step 1; t1 made it 1 at step 3" in output
    assert "after step 1, t1 cannot take that step" in errors


@pytest.mark.parametrize(
    "change", [{"schedule": [1]}, {"steps": [{}]}, {"model": 3}, {"property": "other"}]
)
def test_a_tampered_trace_is_refused(change, tmp_path, model_file, cli):
    saved = tmp_path / "t.json"
    cli("check", model_file(RACE), "--save-trace", saved)
    content = json.loads(saved.read_text())
    content["traces"][0] |= change
    saved.write_text(json.dumps(content))
    status, _, errors = cli("replay", saved)
    assert status == 2
    assert errors.startswith(f"error: {saved}: ")


def test_a_trace_of_format_1_opens_whole_and_replays():
    path = Path(__file__).with_name("data") / "trace-format-1.json"
    [saved], [replayed] = load_traces(path), poolcheck.replay(path)
    assert (saved.property, len(saved.steps), saved.preemptions) == ("stop-interrupts", 23, 1)
    assert [it.action for it in replayed.steps] == [it.action for it in saved.steps]


def test_a_trace_names_the_members_of_a_set_the_same_way_in_every_run(model_file):
    source = tiny(
        "assert self.group.pop().n != 3",
        setup="self.group = {Item(n) for n in range(8)}",
        before="class Item:\n    def __init__(self, n):\n        self.n = n",
    )
    traces = [poolcheck.check(model_file(source)).properties["assertions"].trace for _ in range(4)]
    assert {trace.schedule[-1][1][0] for trace in traces} == {"item-4"}
