"""A sweep as text and as JSON."""

from typing import Any

from poolcheck.commands.sweep import Sweep
from poolcheck.report.result import JSON_FORMAT
from poolcheck.report.trace import command_lines, plural
from poolcheck.results.verdicts import Verdict


def format_sweep(sweep: Sweep) -> str:
    width, total, lines = max(map(len, sweep.properties)), len(sweep.checks), []
    for name in sweep.properties:
        verdict = sweep.verdict(name)
        having = sweep.having(name, verdict)
        if verdict is Verdict.HOLDS:
            lines.append(f"  {name:{width}}  {_where_it_holds(len(having), total)}")
            continue
        word = verdict.upper() if verdict is Verdict.VIOLATED else verdict
        lines.append(f"  {name:{width}}  {word} in {len(having)} of {total}; the smallest:")
        lines.append(command_lines(f"poolcheck check {having[0]} --property {name}", "      "))
    summary = f"{sweep.verdict().capitalize()}: {plural(total, 'valid scenario')}"
    summary += f"; the model refused {sweep.refused:,} more." if sweep.refused else "."
    return "\n".join([*lines, "", summary])


def _where_it_holds(count: int, total: int) -> str:
    if count == total:
        return f"holds in all {total}"
    return f"holds in {count}; the proofs leave it out" if count else "the proofs leave it out"


def sweep_json(sweep: Sweep) -> dict[str, Any]:
    properties = {}
    for name in sweep.properties:
        if all(name in done.left_out for _, done in sweep.checks):
            continue
        failing = sweep.having(name, Verdict.VIOLATED)
        properties[name] = {
            "verdict": sweep.verdict(name),
            "violated_in": len(failing),
            "smallest": failing[0].plain() if failing else None,
        }
    scenarios = [
        {
            "options": scenario.plain(),
            "verdict": Verdict.INCONCLUSIVE if done.result is None else done.result.verdict,
            "violated": done.violated,
            "states": 0 if done.result is None else done.result.states,
            "limit": done.limit,
            "scope": None if done.result is None else done.result.scope,
            "left_out": done.left_out,
        }
        for scenario, done in sweep.checks
    ]
    return {
        "format": JSON_FORMAT,
        "verdict": sweep.verdict(),
        "refused": sweep.refused,
        "properties": properties,
        "scenarios": scenarios,
    }
