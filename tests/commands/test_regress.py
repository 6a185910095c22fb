"""`regress`, and JUnit files."""

import json
from xml.etree import ElementTree

import pytest
from support.counter import COUNTER, expecting
from support.tiny import tiny


@pytest.mark.parametrize(
    ("expectation", "status", "cell"),
    [
        ("expect()", 0, "holds"),
        ("expect('adds-up', careful=False)", 0, "violated as expected"),
        ("expect(careful=False)", 1, "newly violated"),
        ("expect('adds_up')", 1, "no longer violated"),
    ],
)
def test_any_change_in_either_direction_fails(expectation, status, cell, model_file, cli, tmp_path):
    found = cli(
        "regress", model_file(expecting(expectation)), "--json", "--junit", tmp_path / "j.xml"
    )
    [scenario] = json.loads(found[1])["scenarios"]
    assert (found[0], scenario["properties"]["adds-up"]["status"]) == (status, cell)
    failures = ElementTree.parse(tmp_path / "j.xml").findall(".//failure")
    assert [each.get("message") for each in failures] == [cell] * status


def test_a_new_violation_comes_with_its_trace(model_file, cli):
    _, output, _ = cli(
        "regress", model_file(expecting("expect()", "expect(careful=False)")), "--jobs=2"
    )
    assert "count-1 read value = 0 at step 1" in output
    assert "! . . ." in output and "9 verdicts as expected, 1 changed" in output


def test_an_undecided_verdict_is_not_a_pass(model_file, cli, tmp_path):
    path = model_file(tiny("while True:\n    self.x = self.x * 1000 + 1"))
    assert cli("regress", path, "--junit", tmp_path / "j.xml")[0] == 3
    assert ElementTree.parse(tmp_path / "j.xml").getroot().get("errors") == "4"


def test_a_folder_gives_every_model_and_expectations_are_not_inherited(model_file, tmp_path, cli):
    (tmp_path / "deeper").mkdir()
    model_file(expecting("expect('adds-up', careful=False)"), "deeper/base.py")
    (tmp_path / "deeper/child.py").write_text(
        "from base import Counter\nclass Child(Counter): pass"
    )
    (tmp_path / "test_it.py").write_text("class Test(object): raise SystemExit")
    status, output, _ = cli("regress", tmp_path, "--json", "--jobs=1")
    found = [
        (it["model"].rpartition(":")[2], it["options"]["careful"])
        for it in json.loads(output)["scenarios"]
    ]
    assert (status, found) == (0, [("Counter", False), ("Child", True)])


@pytest.mark.parametrize(
    "source",
    [
        expecting("expect('adds-down')"),
        expecting("expect(thread=2)"),
        tiny("open()"),
        "x = 1",
        f"{COUNTER}    expect = [expect()]",
        f"{COUNTER}\nexpected = [expect()]",
        f"{COUNTER}\nclass Outer:\n    class Inner(Counter): pass",
    ],
)
def test_a_faulty_model_or_expectation_is_an_error(source, model_file, cli):
    assert cli("regress", model_file(source))[0] == 2


def test_check_writes_junit_in_which_a_models_text_stays_text(model_file, tmp_path, cli):
    path = model_file(tiny("assert self.x, '<b>&]]>\\x01'"), "a <&> b.py")
    assert cli("check", path, "--junit", tmp_path / "j.xml")[0] == 1
    suite = ElementTree.parse(tmp_path / "j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("4", "1")
    assert "<b>&]]>" in suite.find(".//failure").text


def test_work_is_not_lost_with_its_process(model_file, tmp_path, cli):
    dying = f"""
import multiprocessing, os
if multiprocessing.parent_process():
    os._exit(1)
{COUNTER}
    expected = [expect(), expect(threads=1), expect('adds-up', careful=False)]
"""
    status, output, _ = cli("regress", model_file(dying), "--jobs=2")
    assert (status, output.splitlines()[-1]) == (
        0,
        "3 scenarios: 15 verdicts as expected, 0 changed.",
    )


def test_a_property_in_the_folder_that_no_model_imports_is_refused(model_file, tmp_path, cli):
    model_file(COUNTER, "base.py")
    model_file(
        "from base import Counter\n@always\ndef never(it: Counter):\n    return False", "more.py"
    )
    assert cli("check", tmp_path / "base.py", "--junit", tmp_path / "old.xml")[0] == 0
    status, _, errors = cli("regress", tmp_path, "--junit", tmp_path / "old.xml")
    assert status == 2 and "applies to none of the models" in errors
    assert not (tmp_path / "old.xml").exists()
