"""Collects the source files that a page's steps refer to, for its source panel."""

import linecache
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from poolcheck.results.trace import TraceStep


class Sources:
    def __init__(self, steps: Iterable[TraceStep]) -> None:
        quoted: dict[str, dict[int, str]] = defaultdict(dict)
        for step in steps:
            quoted[step.file][step.line] = step.source
        self._numbers = {file: number for number, file in enumerate(quoted)}
        self.listings = [_listing(file, lines) for file, lines in quoted.items()]

    def number(self, step: TraceStep) -> int:
        return self._numbers[step.file]


def _listing(file: str, quoted: dict[int, str]) -> dict[str, Any]:
    """The file's lines, for display.

    If the file is gone or no longer matches the trace, only the lines saved in the steps are given.
    """
    linecache.checkcache(file)
    lines = {number: text.rstrip() for number, text in enumerate(linecache.getlines(file), 1)}
    whole = all(it in lines and lines[it].strip() == text.strip() for it, text in quoted.items())
    return {
        "known": any(quoted.values()) or bool(lines),
        "name": PurePath(file).name,
        "whole": whole,
        "lines": sorted((lines if whole else quoted).items()),
    }
