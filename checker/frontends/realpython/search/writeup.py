"""Makes a trace of a recorded execution. It shows the steps on what several threads share."""

import linecache
import re
from collections import defaultdict
from pathlib import PurePath
from typing import Any

from poolcheck.engines.tracing.causes import explain
from poolcheck.engines.tracing.clauses import listing, place
from poolcheck.engines.tracing.effects import Effects, Failure
from poolcheck.engines.tracing.stale import mark_stale_reads
from poolcheck.frontends.realpython.protocol import (
    FINISHED,
    NO_MISSED_WAKE_UP,
    VALUE_BEGINS,
    VALUE_ENDS,
    Outcome,
)
from poolcheck.frontends.realpython.request import MEANINGS
from poolcheck.frontends.realpython.rewriting.compiling import is_users
from poolcheck.ir.goals import ASSERTIONS, NO_DEADLOCK
from poolcheck.results.environment import environment
from poolcheck.results.trace import SourceLine, Trace, TraceStep

_VALUE = re.compile(f"{VALUE_BEGINS}(.*?){VALUE_ENDS}", re.DOTALL)
_MOST_CHARACTERS, _MOST_IN_A_MESSAGE = 40, 600
_DECISIVE_READS = 3
_TEST = re.compile(r"(?:if|elif|while|assert)\b\s*(.*?):?(?:  #.*)?")
_NUMBER = re.compile(r"-?\d+")


class Writeup:
    def __init__(self, outcome: Outcome, like: "Writeup | None" = None) -> None:
        """As long as the execution agrees with that of `like`, the same steps are shown."""
        assert outcome.recording
        self._outcome = outcome
        self._environment = environment(map(tuple, outcome.recording["environment"]))
        self._recording: dict[str, Any] = self._plain(outcome.recording | {"environment": []})
        self._shared = self._shared_places()
        self.run = self._shown(like or self)

    def trace(self, name: str, lead: str = "", passing: list[Effects] | None = None) -> Trace:
        """`lead` opens the account of its cause. `passing` is the nearest run that passes."""
        outcome, threads = self._outcome, self._recording["threads"]
        run = [*self.run]
        detail = self._environment.hide_pieces(outcome.detail)[:_MOST_IN_A_MESSAGE]
        failing = next((it for it, thread in threads.items() if thread["is_current"]), "")
        fails = outcome.ending not in (FINISHED, NO_DEADLOCK)
        if fails:
            action = (
                "fails an assertion" if name == ASSERTIONS else f"raises {detail.partition(':')[0]}"
            )
            step = _step(failing, action, self._recording["failure"])
            step.number = len(run) + 1
            run.append(Effects(step))
        mark_stale_reads(run)
        names = {thread["id"]: title for title, thread in threads.items()}
        failure = self._failure(run, detail, name) if fails else self._waiting(run, name)
        failure.lead = f"{lead} {failure.lead}".strip()
        cause = "" if outcome.ending == FINISHED and not lead else explain(run, failure, passing)
        touched = {title for each in run for title in each.step.changes}
        return Trace(
            property=name,
            meaning=MEANINGS[name],
            violation=True,
            cause=cause,
            steps=[each.step for each in run],
            values=[detail, *self._values_on(run[-1].step)] if fails else [],
            threads={it: self._standing(thread, fails) for it, thread in threads.items()},
            preemptions=sum(each.step.preempts for each in run),
            minimal=False,
            schedule=[(names[it.thread], [it.thread, it.way]) for it in outcome.steps[1:]],
            start={it: value for it, value in self._recording["start"].items() if it in touched},
        )

    def _plain(self, data: Any) -> Any:
        """With each of the program's values shortened, once any secret in it has been hidden."""

        def shortened(found: re.Match[str]) -> str:
            text = self._environment.hide_pieces(found[1], _MOST_CHARACTERS)
            return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."

        if isinstance(data, dict):
            return {self._plain(key): self._plain(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self._plain(each) for each in data]
        return _VALUE.sub(shortened, data) if isinstance(data, str) else data

    def _shared_places(self) -> set[int]:
        entries = self._recording["entries"]
        users: dict[int, set[str]] = defaultdict(set)
        changed: set[int] = set()
        for entry in entries:
            changed.update(entry["writes"], entry["gates"])
            for at in (*entry["reads"], *entry["writes"], *entry["gates"]):
                users[at].add(entry["thread"])
        shared = {
            place
            for place in changed
            if len(users[place]) > 1 or len(self._recording["threads"]) == 1
        }
        return shared | (changed & self._read_in_last_calls())

    def _shown(self, like: "Writeup") -> list[Effects]:
        shared = like._shared
        run: list[Effects] = []
        preempts = False
        others = iter(like._recording["entries"])
        for entry in self._recording["entries"]:
            if shared is like._shared and entry != next(others, None):
                shared = like._shared | self._shared
            preempts |= entry["preempts"]
            places = (*entry["reads"], *entry["writes"], *entry["gates"])
            if not (
                entry.get("shown")
                or entry["action"].startswith("joins")
                or shared.intersection(places)
            ):
                continue
            step = _step(entry["thread"], entry["action"], entry["stack"])
            if run and step.action.startswith("walks") and _is_repeat(step, run[-1].step):
                continue
            step.number, step.changes = len(run) + 1, entry.get("changes", {})
            step.locks = [title for place, title in entry["locks"] if place in shared]
            step.released = [title for title in entry.get("released", ()) if title in step.locks]
            # A switch to a thread whose steps are all hidden, and back, shows as none.
            step.preempts = preempts and bool(run) and run[-1].step.thread != step.thread
            preempts = False
            effects = Effects(
                step, None, entry["reads"], entry["writes"], entry.get("direct", False)
            )
            effects.notable = entry.get("notable", False)
            effects.is_early = step.timed_out = entry.get("early", False)
            if test := _TEST.fullmatch((step.inside or step).source):
                effects.tests = dict.fromkeys(effects.reads, f"`{test[1]}`")
            for title, value in step.changes.items():
                if _NUMBER.fullmatch(value or ""):
                    effects.counters = dict.fromkeys(effects.writes, title)
            run.append(effects)
        return run

    def _read_in_last_calls(self) -> set[int]:
        """What the threads that wait or fail have read at their last line of the user's own.

        It explains the failure even if no other thread touches it.
        """
        found: set[int] = set()
        for title, thread in self._recording["threads"].items():
            stack = self._recording["failure"] if thread["is_current"] else []
            if (stack := stack or thread["stack"]) and thread["state"] != "finished":
                own = (it for it in self._recording["entries"][::-1] if it["thread"] == title)
                for entry in own:
                    if _own(entry["stack"]) != _own(stack):
                        break
                    found.update(entry["reads"], entry["gates"])
        return found

    def _failure(self, run: list[Effects], detail: str, name: str) -> Failure:
        last = run[-1].step
        reading = [it for it in run if it.thread == last.thread and it.reads]
        at = (last.inside or last).line
        decisive = [it for it in reading if (it.step.inside or it.step).line == at] or reading[-1:]
        where = f" at {_where(last)}" if last.line else ""
        if inside := last.inside:
            where += f", inside {inside.function} ({PurePath(inside.file).name}:{inside.line})"
        if name == ASSERTIONS:
            values = self._values_on(last)
            lead = f"fails an assertion{where}{f', with {listing(values)}' if values else ''}"
        else:
            lead = f"raises {detail.splitlines()[0]},{where}".rstrip(",")
        return Failure(f"{last.thread} {lead}.", {it for each in decisive for it in each.reads})

    def _waiting(self, run: list[Effects], name: str) -> Failure:
        threads = self._recording["threads"]
        stuck = {it: thread for it, thread in threads.items() if _is_stuck(thread, len(threads))}
        failure = Failure("")
        for title in stuck:
            reads = [it.reads for it in run if it.thread == title and it.reads]
            failure.examined.update(*reads[-_DECISIVE_READS:])
            failure.waits[title] = {it for each in reads[-1:] for it in each}
        if name != NO_MISSED_WAKE_UP and self._outcome.ending != FINISHED:
            placed = {it: thread for it, thread in stuck.items() if thread["stack"]} or stuck
            failure.lead = " ".join(f"{it} {self._wait(each)}." for it, each in placed.items())
        return failure

    def _wait(self, thread: dict[str, Any]) -> str:
        text = f"{'polls' if thread['state'] == 'polls' else 'waits'} for ever"
        if not thread["stack"]:
            return f"{text} for other threads to end"
        text += f" at {_where(_step('', '', thread['stack']))}"
        for holder, other in self._recording["threads"].items():
            if lock := other["held"].get(thread["gate"]):
                who = "it holds itself" if other is thread else f"{holder} holds"
                text += f", for {lock}, which {who}"
        return text

    def _standing(self, thread: dict[str, Any], fails: bool) -> str:
        state, stack = thread["state"], thread["stack"]
        if thread["is_current"] and fails:
            state, stack = "fails", self._recording["failure"]
        elif state == "can go on" and self._outcome.ending == NO_DEADLOCK:
            state = "waits"
        if state != "finished" and stack:
            step = _step("", "", stack)
            state += f" at line {step.line} of {step.function}: {step.source}"
        return f"holds {', '.join(thread['locks'])}; {state}" if thread["locks"] else state

    def _values_on(self, failing: TraceStep) -> list[str]:
        """Those of the expressions on the line that failed."""
        source = (failing.inside or failing).source
        mentioned = set(re.findall(r"[^\W\d]\w*(?:\.\w+)?", source))
        mentioned |= {each.partition(".")[0] for each in mentioned}
        values = self._recording["values"]
        return [f"{it} = {values[it]}" for it in values if it in mentioned and values[it] != it]


def _is_stuck(thread: dict[str, Any], threads: int) -> bool:
    return not thread["daemon"] and (thread["state"] in ("waits", "polls") or threads == 1)


def _is_repeat(step: TraceStep, last: TraceStep) -> bool:
    is_alike = (step.thread, step.action, step.line) == (last.thread, last.action, last.line)
    return is_alike and step.inside == last.inside


def _line(position: Any) -> SourceLine:
    file, line, function = position
    linecache.checkcache(file)
    return SourceLine(file, line, function, linecache.getline(file, line).strip())


def _own(stack: list[Any]) -> Any:
    return next((it for it in stack if is_users(it[0])), stack[0] if stack else ("", 0, ""))


def _where(step: TraceStep) -> str:
    function = PurePath(step.file).name if step.function == "<module>" else step.function
    return place(step.line, function, step.source)


def _step(thread: str, action: str, stack: list[Any]) -> TraceStep:
    """It is placed at the innermost line of the user's own, if there is one."""
    own = _own(stack)
    inside = _line(stack[0]) if stack and own is not stack[0] else None
    return TraceStep(0, thread, action, **vars(_line(own)), inside=inside)
