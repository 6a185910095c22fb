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
        raising = self._raising_step() if fails and name != ASSERTIONS else None
        if fails:
            action = (
                "fails an assertion" if name == ASSERTIONS else f"raises {detail.partition(':')[0]}"
            )
            is_passed_on = self._recording["passed_on"] != self._recording["failure"]
            failing = raising.thread if raising and not is_passed_on else failing
            step = _step(failing, action, self._recording["passed_on"])
            step.number = len(run) + 1
            run.append(Effects(step))
        mark_stale_reads(run)
        names = {thread["id"]: title for title, thread in threads.items()}
        failure = self._failure(run, detail, name, raising) if fails else self._waiting(run, name)
        failure.finished = {it for it, each in threads.items() if each["state"] == "finished"}
        failure.lead = f"{lead} {failure.lead}".strip()
        cause = "" if outcome.ending == FINISHED and not lead else explain(run, failure, passing)
        touched = {title for each in run for title in each.step.changes}
        return Trace(
            property=name,
            meaning=MEANINGS[name],
            violation=True,
            cause=cause,
            steps=[each.step for each in run],
            values=[detail, *self._values_on()] if fails else [],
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
        awaited = {it["gate"] for it in self._recording["threads"].values()}
        return shared | (changed & (awaited | self._read_in_last_calls()))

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
                    counted = [entry["count"]] if "count" in entry else effects.writes
                    effects.counters = dict.fromkeys(counted, title)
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
                    if thread["state"] != "waits" or entry["stack"][:1] != [_own(stack)]:
                        found.update(entry["reads"], entry["gates"])
        return found

    def _raising_step(self) -> Effects | None:
        """The last step at the line of the user's own from which the exception comes."""
        file, line, _ = _own(self._recording["failure"])
        there = [it for it in self.run if (it.step.file, it.step.line) == (file, line)]
        own = [it for it in there if it.thread == there[-1].thread]
        if raising := next((it for it in reversed(own) if it.reads or it.writes), None):
            raising.raises = True
        return raising

    def _failure(
        self, run: list[Effects], detail: str, name: str, raising: Effects | None
    ) -> Failure:
        last, first = run[-1].step, _step("", "", self._recording["failure"])
        where = f" at {_where(first)}" if first.line else ""
        if inside := first.inside:
            where += f", inside {inside.function} ({PurePath(inside.file).name}:{inside.line})"
        if name == ASSERTIONS:
            values = self._values_on()
            lead = (
                f"{last.thread} fails an "
                f"assertion{where}{f', with {listing(values)}' if values else ''}."
            )
        else:
            is_passed_on = (first.file, first.line) != (last.file, last.line)
            who = raising.thread if raising else "Another thread" if is_passed_on else last.thread
            lead = f"{who} raises {detail.splitlines()[0]},{where}".rstrip(",") + "."
            lead += f" It reaches {last.thread} at {_where(last)}." if is_passed_on else ""
        if raising:
            return Failure(lead, set(raising.reads), at=raising)
        reading = [it for it in run if it.thread == last.thread and it.reads]
        decisive = [it for it in reading if it.line == run[-1].line] or reading[-1:]
        return Failure(lead, {it for each in decisive for it in each.reads})

    def _waiting(self, run: list[Effects], name: str) -> Failure:
        threads = self._recording["threads"]
        stuck = {it: thread for it, thread in threads.items() if _is_stuck(thread, len(threads))}
        failure = Failure("")
        joining = {it.thread: it.step.action.startswith("joins") for it in run}
        stuck = dict(sorted(stuck.items(), key=lambda pair: joining.get(pair[0], False)))
        for title in [it for it in stuck if not joining.get(it)] or stuck:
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
            state, stack = "fails", self._recording["passed_on"]
        elif state == "can go on" and self._outcome.ending == NO_DEADLOCK:
            state = "waits"
        if state != "finished" and stack:
            step = _step("", "", stack)
            state += f" at line {step.line} of {step.function}: {step.source}"
        return f"holds {', '.join(thread['locks'])}; {state}" if thread["locks"] else state

    def _values_on(self) -> list[str]:
        """Those of the expressions on the line that failed."""
        source = "".join(_line(it).source for it in self._recording["failure"][:1])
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
