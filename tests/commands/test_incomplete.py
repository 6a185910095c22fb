"""A check that cannot give all that was asked for says so, and never passes."""

import pytest
from support.tiny import tiny

import poolcheck
from poolcheck import UsageError, Verdict


def test_an_interrupt_while_listing_outcomes_is_inconclusive(model_file):
    source = tiny("self.x = 1", members="def outcome(self):\n    raise KeyboardInterrupt")
    result = poolcheck.check(model_file(source), outcomes=True)
    assert (result.verdict, result.outcomes) == (Verdict.INCONCLUSIVE, None)
    assert result.limit == "it was interrupted while listing outcomes"


def test_random_runs_stop_at_the_time_limit(model_file):
    result = poolcheck.check(model_file(tiny("self.x = 1")), random=2**60, timeout=1.5)
    assert result.verdict is Verdict.INCONCLUSIVE and "time limit" in result.limit


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"random": 10, "outcomes": True}, "--outcomes needs a complete search"),
        ({"random": 10, "rarity": True}, "--rarity needs a complete search"),
        ({"random": 0}, "--random 0 is out of range"),
        ({"timeout": "soon"}, "timeout cannot be 'soon'"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(keywords, message, model_file):
    with pytest.raises(UsageError, match=message):
        poolcheck.check(model_file(tiny("self.x = 1")), **keywords)


def test_a_model_with_no_claims_does_not_pass_them(model_file):
    with pytest.raises(UsageError, match="there are no claims about"):
        poolcheck.claims(model_file(tiny("self.x = 1")))


def test_a_passing_page_names_the_code_that_never_ran(model_file, cli, tmp_path):
    model = model_file(tiny("if self.y:\n    self.x = 1", "self.y = 0"))
    assert cli("check", model, "--html", tmp_path / "page.html")[0] == 0
    assert "Never ran in this scenario" in (tmp_path / "page.html").read_text("utf-8")
