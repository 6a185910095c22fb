"""Each command's result as a page: a table of verdicts, which links to the traces."""

import linecache
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from poolcheck.commands.claims import Answer, Judgement, backgrounds_of, legends_of
from poolcheck.commands.regress import Cell, Row
from poolcheck.report.extent import format_effort, format_extent, format_timeouts, format_verdict
from poolcheck.report.page.content import Entry, Page, Tone
from poolcheck.report.rarity import SCHEDULER, format_rarity
from poolcheck.report.trace import plural
from poolcheck.results.trace import Trace
from poolcheck.results.verdicts import PropertyResult, Result, UnusedCode, Verdict

_TONES: dict[Verdict, Tone] = {
    Verdict.HOLDS: "good",
    Verdict.VIOLATED: "bad",
    Verdict.INCONCLUSIVE: "unsure",
}
_CELLS: dict[Cell, tuple[Tone, str]] = {
    Cell.HOLDS: ("good", "\N{CHECK MARK}"),
    Cell.KNOWN: ("known", "x"),
    Cell.BROKEN: ("bad", "!"),
    Cell.MENDED: ("bad", "+"),
    Cell.UNKNOWN: ("unsure", "?"),
}
_DECLARED = "The model declares this violation."
_CHANGED = "This verdict has changed: the model expects the property to hold in this scenario."


def check_page(result: Result, *, witnesses: bool = False) -> Page:
    """The page for one check. It opens on the first violation, if there is one.

    With `witnesses`, a check that holds opens on the trace of a `sometimes` property.
    """
    page = Page(f"{format_verdict(result).capitalize()}: {result.scenario}", _TONES[result.verdict])
    page.notes = [f"{format_extent(result)}: {format_effort(result)}.", *format_timeouts(result)]
    page.notes += result.notes
    if result.outcomes is not None:
        page.listings[plural(len(result.outcomes), "outcome")] = result.outcomes
    if result.never_ran and result.verdict is Verdict.HOLDS:
        page.listings["Never ran in this scenario, and so was not checked"] = [
            line for code in result.never_ran for line in _unused_lines(code)
        ]
    if result.unmeasured:
        page.notes.append(f"Not every rarity or trace was worked out, as {result.unmeasured}.")
    if any(each.rarity for each in result.properties.values()):
        page.notes.append(SCHEDULER)
    page.columns = ["Property", "Verdict", "Meaning", "Trace"]
    for each in sorted(result.properties.values(), key=lambda it: it.name not in result.violated):
        links = []
        if each.trace:
            opens = each.trace.violation or (witnesses and result.verdict is Verdict.HOLDS)
            links = [page.add(each.trace, result.scenario, _rarity(each), opens=opens)]
        verdict = format_verdict(result, each) + (f" ({each.note})" if each.note else "")
        meaning = " ".join([each.meaning, *_rarity(each)[:1]])
        entries = [Entry(each.name), Entry(verdict, _TONES[each.verdict]), Entry(meaning)]
        page.rows.append([*entries, Entry(traces=links)])
    return page


def _unused_lines(code: UnusedCode) -> Iterator[str]:
    yield f"{PurePath(code.file).name}, in {code.function}" + " (all of it)" * code.whole
    for line in code.lines:
        yield f"{line:>6}  {linecache.getline(code.file, line).strip()}"


def _rarity(found: PropertyResult) -> list[str]:
    return [format_rarity(found.rarity), SCHEDULER] if found.rarity else []


def traces_page(title: str, traces: Sequence[Trace]) -> Page:
    page = Page(title, columns=["Property", "Verdict", "Meaning", "Trace"])
    for trace in sorted(traces, key=lambda it: not it.violation):
        link = Entry(
            traces=[page.add(trace, trace.scenario or trace.command or title, [], opens=True)]
        )
        verdict = Entry("violated", "bad") if trace.violation else Entry("reached", "good")
        page.rows.append([Entry(trace.property), verdict, Entry(trace.meaning), link])
    return page


def claims_page(judgements: Sequence[Judgement]) -> Page:
    surprises = [each for each in judgements if each.answer is not each.claim.expected]
    title = f"{plural(len(judgements), 'claim')}: {len(judgements) - len(surprises)} as expected"
    page = Page(title, "bad" if surprises else "good")
    page.leads = [each.headline for each in judgements if each.headline]
    page.notes = [
        *backgrounds_of(judgements),
        *(f"The scenario {it}" for it in legends_of(judgements)),
    ]
    page.columns = [
        "Claim",
        f"What {judgements[0].claim.author} says",
        "Verdict",
        "What we found",
        "Scenarios",
        "Traces",
    ]
    for each in judgements:
        claim, expected = each.claim, each.answer is each.claim.expected
        opens = len(judgements) == 1 or not expected
        links = [page.add(it, it.scenario, [], opens=opens) for it in each.traces]
        condition = [f"Only if {claim.condition}."] if each.answer is Answer.ONLY_IF else []
        verdict = Entry(each.answer, "good" if each.answer is Answer.TRUE else "known")
        if not expected:
            tone: Tone = "unsure" if each.answer is Answer.UNKNOWN else "bad"
            verdict = Entry(f"{each.answer} (expected: {claim.expected})", tone)
        text = Entry(" ".join([*condition, *each.remarks, *each.figures]))
        scenarios = Entry("\n".join(each.scenarios).replace(" ", "\N{NO-BREAK SPACE}") or "source")
        page.rows.append(
            [Entry(claim.name), Entry(claim.text), verdict, text, scenarios, Entry(traces=links)]
        )
    return page


def regress_page(rows: Sequence[Row]) -> Page:
    cells = [cell for row in rows for cell in row.cells.values()]
    changed = cells.count(Cell.BROKEN) + cells.count(Cell.MENDED)
    unknown = cells.count(Cell.UNKNOWN)
    title = (
        f"{plural(len(rows), 'scenario')}: {len(cells) - changed - unknown:,} verdicts as "
        f"expected, {changed} changed" + (f", {unknown} not decided" if unknown else "")
    )
    page = Page(title, "bad" if changed else "unsure" if unknown else "good")
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    page.columns = ["Scenario", *names]
    page.legend = [Entry(cell, *look) for cell, look in _CELLS.items()]
    for row in sorted(rows, key=lambda it: set(it.cells.values()) <= {Cell.HOLDS, Cell.KNOWN}):
        page.rows.append([Entry(row.label), *(_regress_entry(page, row, it) for it in names)])
        if Cell.UNKNOWN in row.cells.values() and (why := row.done.error or row.done.limit):
            page.notes.append(f"{row.label}: {why}")
    return page


def _regress_entry(page: Page, row: Row, name: str) -> Entry:
    cell, found = row.cells.get(name), row.done.properties.get(name)
    if cell is None:
        return Entry()
    entry = Entry(cell, *_CELLS[cell])
    if found and found.trace and found.trace.violation:
        remarks = [_DECLARED if cell is Cell.KNOWN else _CHANGED]
        entry.traces = [page.add(found.trace, row.label, remarks, opens=cell is Cell.BROKEN)]
    return entry
