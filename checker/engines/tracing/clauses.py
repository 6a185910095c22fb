"""Rewords a step's description for the sentences that open a trace. This only inflects English."""

import re
from collections.abc import Iterable

from poolcheck.engines.tracing.effects import Effects, Location

CHECKED_HERE = "is checked here"
_PLAIN_TEST = re.compile(r"`[\w.]+(\([^()]*\))?`")

_PAST = {
    "reads": "read",
    "lets": "let",
    "is": "was",
    "holds": "held",
    "goes": "went",
    "runs": "ran",
    "wakes": "woke",
    "sets": "set",
    "locks": "locked",
    "unlocks": "unlocked",
    "waits": "waited",
    "walks": "walked",
    "raises": "raised",
    "creates": "created",
    "chooses": "chose",
    "enters": "entered",
    "leaves": "left",
    "starts": "started",
    "joins": "joined",
    "notifies": "notified",
    "sleeps": "slept",
    "times": "timed",
    "sees": "saw",
    "tests": "tested",
    "updates": "updated",
    "deletes": "deleted",
    "unpacks": "unpacked",
    "finds": "found",
    "comes": "came",
    "ghost": "set ghost",
}
"""The past tense of the verbs that begin a step's description, for the opening sentence."""


def deed(effects: Effects, *, numbered: bool = True) -> str:
    """Such as "called queue.poll() -> None at step 4 (timed out)"."""
    first, *rest = effects.step.action.split("; ")
    rest = [it for it in rest if it not in effects.ghosts.values()]
    aside = f" ({', '.join(rest)})" if rest else ""
    verb, _, subject = first.partition(" ")
    if verb in _PAST:
        first = f"{_PAST[verb]} {subject}".strip()
    elif first.endswith(CHECKED_HERE):
        first = f"got to where {first.removesuffix(' here')}"
    elif "(" in verb:
        first = f"called {first}"
    elif " -> " in first:
        first = f"found {first}"
    else:
        first = f"got to `{first}`"
    return f"{first}{f' at step {effects.number}' * numbered}{aside}"


def clause(effects: Effects, *, numbered: bool = True) -> str:
    return f"{effects.thread} {deed(effects, numbered=numbered)}"


def purpose(read: Effects, location: Location) -> str:
    test = read.tests.get(location, "")
    # A test that is nothing but this read or call would only repeat it.
    subject = test.strip("`").removeprefix("self.").partition("(")[0].rpartition(".")[2]
    is_repeat = subject in read.step.action and _PLAIN_TEST.fullmatch(test)
    return f", to decide {test}" if test and not is_repeat else ""


def listing(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def place(line: int, function: str, source: str) -> str:
    where = f"line {line} of {function}"
    return f"`{source.partition('  #')[0]}` ({where})" if source else where
