"""Judges claims in plain English by the verdicts of the properties that they come down to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, cast

from poolcheck.commands.arguments import scenario_of
from poolcheck.commands.check import check
from poolcheck.errors import UsageError
from poolcheck.frontends.python.catalog import find_model, registered
from poolcheck.frontends.python.scenario import unknown
from poolcheck.language.model import Model
from poolcheck.language.properties import declared
from poolcheck.results.extent import INTERRUPTED
from poolcheck.results.trace import Trace
from poolcheck.results.verdicts import PropertyResult, Rarity, Verdict


class Answer(StrEnum):
    """The verdict on a claim. `ONLY_IF` means that it is true once its `condition` is added."""

    TRUE = "true"
    ONLY_IF = "true only if"
    FALSE = "false"
    UNKNOWN = "inconclusive"


@dataclass(frozen=True, eq=False)
class Question:
    """One check behind a claim: does the property hold in this scenario?"""

    property: Callable[..., bool]
    scenario: str
    """A short label for `options`, which reports show. Questions with one label share a search."""
    options: Mapping[str, Any]
    variant: type[Model] | None = None
    """A model whose methods override those of the model being judged, for this question only."""
    fails: bool = False
    """Reverse the question: the answer is yes if the property is violated."""
    rarity: bool = False
    """Also measure how rare its situation or violation is."""


@dataclass(frozen=True)
class Claim:
    """A statement in plain English about a model, with the checks that decide it.

    It is true if every question in `stated` is answered yes. Failing that, it is "true only if"
    `condition` holds when every question in `weakened` is answered yes. Otherwise it is false.
    """

    name: str
    text: str
    about: type[Model]
    expected: Answer
    stated: Sequence[Question | Callable[[Any], bool]]
    """A plain function here is called with the model's class, and answers without a search."""
    weakened: Sequence[Question] = ()
    condition: str = ""
    remarks: Sequence[tuple[Question, str | Callable[[Rarity], str], str]] = ()
    """Further questions, each with what to say if the answer is yes, and if it is no. The text
    for yes may be a function, which is given the question's measured rarity."""
    legend: str = ""
    """A sentence that explains the scenario labels by example, beginning with one of them."""
    figures: Sequence[tuple[Question, str | Callable[[Rarity], str], str]] = ()
    """As `remarks`, but printed only on request."""
    headlines: Mapping[Answer, str] = field(default_factory=dict)
    """For a main claim: the sentence with which a report opens, for each answer."""
    background: str = ""
    """A paragraph that explains the terms which the claims use."""
    author: str = "the claim"
    """Who says it, for the heading of a report's column."""

    def questions(self) -> list[Question]:
        further = (question for question, _, _ in (*self.remarks, *self.figures))
        every = (*self.stated, *self.weakened, *further)
        return [each for each in every if isinstance(each, Question)]


@dataclass
class Judgement:
    """The answer to one claim, with its evidence."""

    claim: Claim
    answer: Answer
    remarks: list[str]
    scenarios: list[str]
    traces: list[Trace] = field(default_factory=list)
    rarities: dict[str, Rarity] = field(default_factory=dict)
    """The rarities that the claim's questions asked for, by scenario label."""
    figures: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        undecided = f"It was not decided whether this is so: {self.claim.text}"
        return self.claim.headlines.get(self.answer, undecided) if self.claim.headlines else ""

    @property
    def finding(self) -> str:
        """The answer as a sentence."""
        condition = f" {self.claim.condition}" if self.answer is Answer.ONLY_IF else ""
        is_expected = self.answer is self.claim.expected
        surprise = "" if is_expected else f" (Expected: {self.claim.expected}.)"
        return f"{self.answer.upper()}{condition}.{surprise}"


def legends_of(judgements: Sequence[Judgement]) -> list[str]:
    """The distinct sentences that explain the scenario labels of these claims."""
    return list(dict.fromkeys(each.claim.legend for each in judgements if each.claim.legend))


def backgrounds_of(judgements: Sequence[Judgement]) -> list[str]:
    return list(dict.fromkeys(filter(None, (each.claim.background for each in judgements))))


def claims(
    model: str | type[Model] | None = None, *, show: str | None = None, explained: bool = False
) -> list[Judgement]:
    """Judge the claims about a model. With `show`, judge only that one, and keep its traces.

    With `explained`, keep every claim's traces, each with its nearest passing run.
    """
    known = [it for load in registered("claims").values() for it in cast(Sequence[Claim], load())]
    subject, name = find_model(model or known[0].about)
    known = [claim for claim in known if issubclass(subject, claim.about)]
    if not known:
        raise UsageError(f"there are no claims about {name}\n  Run `poolcheck claims` by itself.")
    if show is not None:
        if show not in (names := [claim.name for claim in known]):
            raise unknown("claim", show, names)
        known = [claim for claim in known if claim.name == show]
    answers = _ask(
        [it for claim in known for it in claim.questions()],
        subject,
        explained or show is not None,
        explained,
    )
    return [_judge(claim, subject, answers) for claim in known]


_Answers = dict[Question, tuple[bool | None, PropertyResult]]
"""For each question: yes, no or None for undecided, and the result that this was read from."""


def _ask(questions: list[Question], subject: type[Model], traces: bool, nearest: bool) -> _Answers:
    """Answer the questions, with one search for all that share a scenario and a variant."""
    batches: dict[tuple[str, type[Model] | None], list[Question]] = defaultdict(list)
    for question in questions:
        batches[question.scenario, question.variant].append(question)
    answers: _Answers = {}
    for (_, variant), batch in batches.items():
        properties = [each.property for each in batch]
        result = check(
            scenario_of(_with_variant(variant, subject), batch[0].options),
            properties=properties,
            traces=traces,
            nearest=nearest,
            rarity=any(each.rarity for each in batch),
        )
        if INTERRUPTED in (result.stop, result.unmeasured):
            raise KeyboardInterrupt
        for question in batch:
            found = result.properties[_name(question.property)]
            yes = (found.verdict is Verdict.VIOLATED) == question.fails
            decided = found.verdict is not Verdict.INCONCLUSIVE or found.witnessed
            crashed = any(name not in map(_name, properties) for name in result.violated)
            answers[question] = (yes if decided and not crashed else None), found
    return answers


def _name(function: Callable[..., bool]) -> str:
    found = declared(function)
    assert found is not None
    return found.name


def _with_variant(variant: type[Model] | None, subject: type[Model]) -> type[Model]:
    """A class that has the subject's methods, except where the variant overrides them."""
    if variant is None or issubclass(subject, variant):
        return subject
    if issubclass(variant, subject):
        return variant
    name = f"{subject.__name__}With{variant.__name__}"
    return type(name, (variant, subject), {"__module__": subject.__module__})


def _judge(claim: Claim, subject: type[Model], answers: _Answers) -> Judgement:
    stated = [answers[it][0] if isinstance(it, Question) else it(subject) for it in claim.stated]
    weakened = [answers[question][0] for question in claim.weakened]
    if False not in stated:
        answer = Answer.UNKNOWN if None in stated else Answer.TRUE
    elif weakened and False not in weakened:
        answer = Answer.UNKNOWN if None in weakened else Answer.ONLY_IF
    else:
        answer = Answer.FALSE
    remarks, figures = (
        [text for it, yes, no in each if (text := _remark(*answers[it], yes, no))]
        for each in (claim.remarks, claim.figures)
    )
    questions = claim.questions()
    traces = {it.command: it for question in questions if (it := answers[question][1].trace)}
    scenarios = list(dict.fromkeys(question.scenario for question in questions))
    rarities = {
        question.scenario: rarity
        for question in questions
        if question.rarity and (rarity := answers[question][1].rarity)
    }
    return Judgement(claim, answer, remarks, scenarios, [*traces.values()], rarities, figures)


def _remark(
    yes: bool | None, found: PropertyResult, if_yes: str | Callable[[Rarity], str], if_no: str
) -> str:
    if not yes:
        return "" if yes is None else if_no
    if isinstance(if_yes, str):
        return if_yes
    return if_yes(found.rarity) if found.rarity else "Its rarity could not be measured."
