"""Writes the account that opens a trace: what went wrong, and the decisions that led there.

It works back from the locations that the failure depends on, and from the steps that go otherwise
in the nearest run that passes. It serves models, scripts and Java alike.
"""

import re

from poolcheck.engines.tracing.clauses import clause, deed, listing
from poolcheck.engines.tracing.contrast import Contrast
from poolcheck.engines.tracing.effects import Effects, Failure, Location, last_write
from poolcheck.engines.tracing.folding import fold
from poolcheck.engines.tracing.stale import StaleRead, stale_reads
from poolcheck.results.trace import TraceStep

_PLAIN_TEST = re.compile(r"`[\w.]+(\([^()]*\))?`")
_MOST_STALE, _MOST_CHANGES, _MOST_EVENTS, _SOON_AFTER = 3, 6, 2, 5
_LEAST_WEIGHT, _NEARLY_AS_HEAVY, _SURE_WEIGHT = 4, 2, 7
"""A further stale read is told if it is nearly as heavy as the first, or heavy in any case."""


def explain(run: list[Effects], failure: Failure, passing: list[Effects] | None = None) -> str:
    """The account, a sentence or two to a line. This also folds the steps that do not matter."""
    if not run:
        return f"{failure.lead} This is so from the start, before any step.".strip()
    account = _Account(run, failure, Contrast(run, passing or []))
    lines = [failure.lead, *account.reasons(), account.contrast()]
    fold(run, failure, account.told)
    return "\n".join(filter(None, lines))


class _Account:
    def __init__(self, run: list[Effects], failure: Failure, contrast: Contrast) -> None:
        self._run, self._failure, self._contrast = run, failure, contrast
        self._awaited = {it for locations in failure.waits.values() for it in locations}
        self._sentences: list[tuple[int, str]] = []
        self._traced: set[Location] = set()
        self.told: set[Effects] = set()

    def reasons(self) -> list[str]:
        for location in self._failure.examined if len(self._failure.examined) <= 2 else ():
            self._tell_history(location, self._run[-1])
        for stale in self._decisive_stale_reads():
            self._tell_stale(stale)
        is_race = bool(self._sentences)
        for thread in self._culprits():
            self._tell_last_decision(thread)
        self._tell_events()
        if not is_race:
            latest = [it for it in self._run if self._matters(it)][-2:]
            raising = [it for it in self._run[:-1] if it.raises][-1:]
            steps = {*raising, *latest} - self.told or (
                [] if self.told or self._failure.lead else self._run[-1:]
            )
            for each in steps:
                self._say(clause(each), each)
        if not self._sentences:
            self._tell_sources(self._run[-1].thread)
        return [text for _, text in sorted(self._sentences)]

    def contrast(self) -> str:
        text, mentioned = self._contrast.sentence(self._failure.waits, self.told)
        self.told.update(mentioned)
        return text

    def _say(self, text: str, *steps: Effects) -> None:
        self._sentences.append((steps[0].number, f"{text}."))
        self.told.update(steps)

    def _matters(self, each: Effects) -> bool:
        writes = each.writes.keys() - each.ghosts.keys()
        return not each.probe and not self._failure.examined.isdisjoint(writes)

    # Decisions that rested on a value which another thread then changed

    def _decisive_stale_reads(self) -> list[StaleRead]:
        weighed = [(self._weight(it), it) for it in stale_reads(self._run) if self._counts(it)]
        weighed.sort(key=lambda pair: (pair[0], pair[1].read.number), reverse=True)
        chosen: list[StaleRead] = []
        for weight, each in weighed:
            if (chosen or self._sentences) and weight < _LEAST_WEIGHT:
                break
            if chosen and weight < min(_SURE_WEIGHT, weighed[0][0] - _NEARLY_AS_HEAVY):
                break
            if not any(self._overlap(each, other) for other in chosen):
                chosen.append(each)
        return chosen[:_MOST_STALE]

    def _counts(self, stale: StaleRead) -> bool:
        """The reader must act on the old value, or else miss for good a change that matters."""
        if acts := self._acts(stale):
            # If it is doing the same again, and will test again, it has begun another round.
            own = (it.step for it in self._run[: stale.read.number] if it.thread == acts[-1].thread)
            return stale.is_final or all(_at(it) != _at(acts[-1].step) for it in own)
        value = next(
            it.writes[stale.location] for it in self._run[::-1] if stale.location in it.writes
        )
        matters = self._falls_asleep(stale.write) or (
            stale.location in self._failure.examined and self._contrast.differs_at(stale.read)
        )
        is_missed = stale.is_final and value != stale.read.reads[stale.location]
        return is_missed and (matters or stale.read.thread in self._failure.waits)

    def _acts(self, stale: StaleRead) -> list[Effects]:
        """What the reader goes on to change: the step that counts most, and any just before it."""
        writers = [it for it in stale.later if not it.probe and it.writes.keys() - it.ghosts.keys()]
        decisive = (it for it in writers if stale.location in it.writes or self._matters(it))
        if (last := next(decisive, None)) is None:
            return writers[:1]
        return [it for it in writers if last.number - 1 <= it.number <= last.number]

    def _overlap(self, one: StaleRead, other: StaleRead) -> bool:
        return one.read.thread == other.read.thread and (
            one.location == other.location
            or one.read is other.read
            or one.write is other.write
            or not (self._acts(one) or self._acts(other))
        )

    def _falls_asleep(self, each: Effects) -> bool:
        rest = self._run[each.number :]
        return each.thread in self._failure.waits and all(it.thread != each.thread for it in rest)

    def _weight(self, stale: StaleRead) -> int:
        read, location, later = stale.read, stale.location, stale.later
        return (
            2 * (location in read.tests)
            + 2 * stale.is_final
            + 2 * (location in self._failure.examined)
            + 2 * any(map(self._matters, later))
            + 2 * any(location in it.writes for it in later)
            + 2 * (read.thread in self._failure.waits)
            + 5 * self._falls_asleep(stale.write)
            + 3 * self._contrast.differs_at(read)
            + any(it.writes and not it.probe for it in later)
            - 2 * (location in self._awaited and read.thread in self._failure.waits)
        )

    def _tell_stale(self, stale: StaleRead) -> None:
        read, location = stale.read, stale.location
        acts = self._acts(stale)
        end = acts[0].number - 1 if acts else len(self._run)
        others = self._run[stale.write.number : end]
        changes = [stale.write, *[it for it in others if location in it.writes and acts][-1:]]
        changed = listing(self._change(read, it, location) for it in changes)
        changed = changed.replace(f" and {stale.write.thread} ", " and ")
        if acts:
            sequel = f"{read.thread} still {listing(map(deed, acts))}"
        elif read.thread in self._failure.waits and not self._falls_asleep(stale.write):
            sequel = f"that did not end the wait of {read.thread}"
        else:
            return self._say(f"{clause(read)}; only afterwards, {changed}", read, *changes)
        twins = [it for it in self._run[: stale.write.number] if _is_twin(it, stale)][-1:]
        also = "".join(f", as {it.thread} did at step {it.number}" for it in twins)
        text = f"{clause(read)}{_purpose(read, location)}{also}; {changed}; {sequel}"
        self._say(text, read, *twins, *changes, *acts)

    def _change(self, read: Effects, write: Effects, location: Location) -> str:
        if read.direct and write.direct:
            return f"{write.thread} made it {write.writes[location]} at step {write.number}"
        return clause(write)

    # Decisions that rested on a value which was current, but misleading

    def _culprits(self) -> list[str]:
        """The last threads to change what the failure depends on, or else those that wait."""
        writers = [it.thread for it in reversed(self._run) if self._matters(it)]
        waiting = [] if self._sentences else self._failure.waits
        return list(dict.fromkeys([*waiting, *writers]))[:2]

    def _tell_last_decision(self, thread: str) -> None:
        """What the thread found, after its change, that made it do no more."""
        own = [it for it in self._run if it.thread == thread]
        changes = [place for place, it in enumerate(own) if self._matters(it)]
        if changes and thread not in self._failure.waits:
            soon = own[changes[-1] + 1 :][:_SOON_AFTER]
            is_elsewhere = all(it.step.file != own[changes[-1]].step.file for it in soon)
            own = [] if is_elsewhere and self._sentences else soon
        for each in reversed(own):
            if each in self.told:
                return
            for location in each.tests:
                source = last_write(self._run, each, location)
                line = (each.step.inside or each.step).source
                purpose = (
                    "" if each.tests[location].strip("`") in line else _purpose(each, location)
                )
                text = f"{clause(each)}{f', at `{line}`' if line else ''}{purpose}"
                if self._tell_history(location, each):
                    return self._say(text, each)
                if source and (source.thread != thread or thread in self._failure.waits):
                    rest = self._run[each.number :]
                    last = [it for it in rest if location in it.writes][-1:]
                    sequel = [it for it in last if it.thread != thread and it not in self.told]
                    text += f", because {clause(source)}"
                    text += "".join(f"; later, {clause(it)}" for it in sequel)
                    return self._say(text, each, source, *sequel)

    def _tell_sources(self, thread: str) -> None:
        """For want of anything better: the thread's last tests, and who gave it those values."""
        tests = [it for it in self._run if it.thread == thread and it.tests][-_MOST_STALE:]
        for each in tests:
            sources = (last_write(self._run, each, it) for it in each.tests)
            if source := next((it for it in sources if it and it.thread != thread), None):
                self._say(f"{clause(each)}, because {clause(source)}", each, source)

    def _tell_history(self, location: Location, until: Effects) -> bool:
        """A counter that several threads have changed is best explained by all its changes."""
        changes = [it for it in self._run[: until.number] if location in it.counters]
        if len(changes) < 3 or len({it.thread for it in changes}) < 2 or location in self._traced:
            return False
        self._traced.add(location)
        shown = changes[-_MOST_CHANGES:]
        values = (
            f"{it.writes[location]} ({it.thread} in {it.step.function}, step {it.number})"
            for it in shown
        )
        self._say(f"{shown[0].counters[location]} became {', then '.join(values)}", *shown)
        return True

    def _tell_events(self) -> None:
        early = [it for it in self._run if it.is_early and it not in self.told][-_MOST_EVENTS:]
        if early:
            what = "A timeout" if len(early) == 1 else "Timeouts"
            steps = "; ".join(map(clause, early))
            self._say(
                f"{what} ran out early, while other threads could still move: {steps}", *early
            )
        for each in [it for it in self._run if it.notable][-_MOST_EVENTS:]:
            if each not in self.told and not (each is self._run[-1] and self._failure.lead):
                self._say(clause(each), each)


def _at(step: TraceStep) -> tuple[str, int]:
    return (step.inside or step).file, (step.inside or step).line


def _is_twin(each: Effects, stale: StaleRead) -> bool:
    """Whether the thread that changed the value had first made the same test of it."""
    read, location = stale.read, stale.location
    is_alike = each.step.action == read.step.action and each.tests.get(
        location, 0
    ) == read.tests.get(location)
    return is_alike and each.thread == stale.write.thread


def _purpose(read: Effects, location: Location) -> str:
    test = read.tests.get(location)
    # A test that is nothing but this read or call would only repeat it.
    subject = (test or "").strip("`").removeprefix("self.").partition("(")[0].rpartition(".")[2]
    says_more = test and not (subject in read.step.action and _PLAIN_TEST.fullmatch(test))
    return f", to decide {test}" if says_more else ""
