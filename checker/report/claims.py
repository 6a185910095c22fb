"""Judged claims as text and as JSON."""

from itertools import zip_longest
from textwrap import wrap
from typing import Any

from poolcheck.commands.claims import Answer, Judgement, backgrounds_of, legends_of
from poolcheck.report.rarity import rarity_json
from poolcheck.report.result import JSON_FORMAT, trace_json
from poolcheck.report.trace import WIDTH, format_trace, paragraph

_NAME_WIDTH, _CLAIM_WIDTH = 14, 39
_FINDING_WIDTH = WIDTH - _NAME_WIDTH - _CLAIM_WIDTH - 5


def format_claims(judgements: list[Judgement], model: str, *, details: bool, full: bool) -> str:
    """With `details`, each claim has its figures and scenarios."""
    parts = [format_trace(trace, full=full) for each in judgements for trace in each.traces]
    parts.append("\n".join(paragraph(it.headline, "", "  ") for it in judgements if it.headline))
    parts += map(paragraph, backgrounds_of(judgements))
    parts.append(_row(["claim"], [f"what {judgements[0].claim.author} says"], ["what we found"]))
    for each in judgements:
        finding = [" ".join([each.finding, *each.remarks])]
        if details:
            # NUL stands in for the spaces inside a label, so that wrapping does not split it.
            labels = "; ".join(it.replace(" ", "\0") for it in each.scenarios)
            finding += [*each.figures, f"Checked in: {labels or 'the source text'}."]
        lines = [line for text in finding for line in wrap(text, _FINDING_WIDTH)]
        parts.append(_row([each.claim.name], wrap(each.claim.text, _CLAIM_WIDTH), lines))
    command = f"poolcheck claims {model}".strip()
    if details:
        parts += (paragraph(f"The scenario {it}") for it in legends_of(judgements))
    else:
        parts.append(
            f"Figures and scenarios: {command} --details\n"
            f"The runs behind one claim: {command} --show NAME"
        )
    return "\n\n".join(filter(None, parts))


def _row(*columns: list[str]) -> str:
    rows = (
        f"{name:{_NAME_WIDTH}}  {claim:{_CLAIM_WIDTH}}   {finding}".replace("\0", " ").rstrip()
        for name, claim, finding in zip_longest(*columns, fillvalue="")
    )
    return "\n".join(rows)


def claims_json(judgements: list[Judgement]) -> dict[str, Any]:
    return {
        "format": JSON_FORMAT,
        "as_expected": all(each.answer is each.claim.expected for each in judgements),
        "summary": [each.headline for each in judgements if each.headline],
        "claims": [
            {
                "name": each.claim.name,
                "claim": each.claim.text,
                "verdict": each.answer,
                "expected": each.claim.expected,
                "condition": each.claim.condition if each.answer is Answer.ONLY_IF else None,
                "remarks": [*each.remarks, *each.figures],
                "scenarios": each.scenarios,
                "rarity": {name: rarity_json(it) for name, it in each.rarities.items()},
                "traces": [{"property": it.property, **trace_json(it)} for it in each.traces],
            }
            for each in judgements
        ],
    }
