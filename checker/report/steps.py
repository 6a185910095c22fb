"""The list of a model's steps, as text."""

from itertools import groupby
from pathlib import PurePath
from typing import TYPE_CHECKING

from poolcheck.report.trace import command_lines, paragraph, plural

if TYPE_CHECKING:
    from poolcheck.passes.step_table import StepRow


def format_steps(scenario: str, rows: "list[StepRow]") -> str:
    lines = [command_lines(scenario, "Steps of ")]
    for (file, function), in_function in groupby(rows, key=lambda row: (row.file, row.function)):
        members = list(in_function)
        threads = ", ".join(dict.fromkeys(thread for row in members for thread in row.threads))
        lines += [
            "",
            paragraph(f"{function} ({PurePath(file).name}), run by {threads}", "", "    "),
        ]
        for (line, source), on_line in groupby(members, key=lambda row: (row.line, row.source)):
            lines.append(paragraph(source, f"{line:>5}  ", " " * 11))
            lines += map(_row, on_line)
    unlocked = [row for row in rows if not row.locks]
    summary = (
        f"{plural(len(rows), 'step')}, {len(unlocked)} of them unlocked. "
        f"! marks {plural(sum(row.stale for row in unlocked), 'unlocked check')} whose value "
        "another thread can change before it is acted on; ~ marks the same under a lock that the "
        "writer does not take. Code that this scenario cannot reach is left out."
    )
    return "\n".join([*lines, "", paragraph(summary)])


def _row(row: "StepRow") -> str:
    mark = ("~" if row.locks else "!") if row.stale else " "
    locks = f"under {', '.join(row.locks)}" if row.locks else "unlocked"
    parts = [
        f"{verb} {', '.join(names)}"
        for verb, names in (("reads", row.reads), ("writes", row.writes))
        if names
    ]
    plain = row.operation.startswith(("read ", "write ")) and parts
    said = (
        "; ".join(parts) if plain else f"{row.operation}{': ' if parts else ''}{'; '.join(parts)}"
    )
    return paragraph(said + (" (can go stale)" if row.stale else ""), f"{'':7}{mark} {locks:26} ")
