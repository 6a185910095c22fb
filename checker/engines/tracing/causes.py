"""Writes the account that opens a trace: what went wrong, and the decisions that led there.

It works back from the locations that the failure depends on, and from the steps that go otherwise
in the nearest run that passes. It serves models, scripts and Java alike.
"""

from poolcheck.engines.tracing.clauses import clause, deed, listing, purpose
from poolcheck.engines.tracing.contrast import Contrast
from poolcheck.engines.tracing.effects import Effects, Failure, Location, last_write
from poolcheck.engines.tracing.folding import fold
from poolcheck.engines.tracing.stale import StaleRead
from poolcheck.engines.tracing.weighing import Weighing

_MOST_TESTS, _MOST_CHANGES, _MOST_EVENTS, _SOON_AFTER = 3, 6, 2, 5


def explain(run: list[Effects], failure: Failure, passing: list[Effects] | None = None) -> str:
    """The account, a sentence or two to a line. This also folds the steps that do not matter."""
    if not run:
        return f"{failure.lead} This is so from the start, before any step.".strip()
    account = _Account(run, failure, passing or [])
    lines = [failure.lead, *account.reasons(), account.contrast()]
    fold(run, failure, account.told)
    return "\n".join(filter(None, lines))


class _Account:
    def __init__(self, run: list[Effects], failure: Failure, passing: list[Effects]) -> None:
        self._whole, self._failure = run, failure
        self._run = run[: failure.at.number] if failure.at else run
        self._contrast = Contrast(self._run, passing)
        self._weighing = Weighing(self._run, failure, self._contrast)
        self._sentences: list[tuple[int, str]] = []
        self._traced: set[Location] = set()
        self.told: set[Effects] = set()

    def reasons(self) -> list[str]:
        failure = self._failure
        for location in failure.awaited:
            self._tell_history(location, self._run[-1])
        is_used_up = bool(self._sentences)
        for location in failure.examined if len(failure.examined) <= 2 else ():
            self._tell_history(location, self._run[-1])
        for stale in self._weighing.decisive(at_least_one=not self._sentences):
            if self._weighing.acts(stale) or not is_used_up:
                self._tell_stale(stale)
        is_explained = bool(self._sentences)
        if failure.at and failure.at not in self.told:
            self._tell_last_reads(failure.at)
        for thread in self._culprits() if not (is_used_up or failure.at) else ():
            self._tell_last_decision(thread)
        self._tell_events()
        if not (is_explained or failure.at):
            self._tell_last_changes()
        if not self._sentences:
            self._tell_last_reads(self._run[-1])
        return [text for _, text in sorted(self._sentences)]

    def contrast(self) -> str:
        text, mentioned = self._contrast.sentence(self._failure, self.told)
        self.told.update(mentioned)
        return text

    def _say(self, text: str, *steps: Effects) -> None:
        self._sentences.append((steps[0].number, f"{text}."))
        self.told.update(steps)

    # Decisions that rested on a value which another thread then changed

    def _tell_stale(self, stale: StaleRead) -> None:
        read, location, acts = stale.read, stale.location, self._weighing.acts(stale)
        others = self._run[stale.write.number : acts[0].number - 1] if acts else []
        changes = [stale.write, *[it for it in others if location in it.writes][-1:]]
        changed = listing(_change(read, it, location) for it in changes)
        changed = changed.replace(f" and {stale.write.thread} ", " and ")
        if acts:
            sequel = f"{read.thread} still {listing(map(deed, acts))}"
        elif read.thread in self._failure.waits and not self._weighing.falls_asleep(stale.write):
            acts = self._vain_signals(stale)
            changed = listing([changed, *map(deed, acts)])
            sequel = f"that did not end the wait of {read.thread}"
        else:
            return self._say(f"{clause(read)}; only afterwards, {changed}", read, *changes)
        twins = [it for it in self._run[: stale.write.number] if _is_twin(it, stale)][-1:]
        also = "".join(f", as {it.thread} did at step {it.number}" for it in twins)
        text = f"{clause(read)}{purpose(read, location)}{also}; {changed}; {sequel}"
        self._say(text, read, *twins, *changes, *acts)

    def _vain_signals(self, stale: StaleRead) -> list[Effects]:
        """The writer's next use of what the reader waits on, such as a notify for another."""
        last = [it for it in self._run if it.thread == stale.read.thread][-1]
        awaited = self._failure.waits[stale.read.thread] | last.writes.keys()
        later = (it for it in self._run[stale.write.number :] if it.thread == stale.write.thread)
        return [it for it in later if not awaited.isdisjoint(it.writes)][:1]

    # Decisions that rested on a value which was current, but misleading

    def _culprits(self) -> list[str]:
        """The last threads to change what the failure depends on, or else those that wait."""
        writers = [it.thread for it in reversed(self._run) if self._failure.rests_on(it)]
        waiting = [] if self._sentences else self._failure.waits
        return list(dict.fromkeys([*waiting, *writers]))[:2]

    def _tell_last_decision(self, thread: str) -> None:
        """What the thread found, after its change, that made it do no more."""
        own = [it for it in self._run if it.thread == thread]
        changes = [place for place, it in enumerate(own) if self._failure.rests_on(it)]
        if changes and thread not in self._failure.waits:
            soon = own[changes[-1] + 1 :][:_SOON_AFTER]
            is_elsewhere = all(it.step.file != own[changes[-1]].step.file for it in soon)
            own = [] if is_elsewhere and self._sentences else soon
        may_be_own = thread in self._failure.waits
        for each in reversed(own):
            if each in self.told or self._tell_source(
                each, list(each.tests), may_be_own=may_be_own
            ):
                return

    def _tell_last_reads(self, last: Effects) -> None:
        """What the failing step and its thread's last tests read, and who gave it those values."""
        tests = [it for it in self._run if it.thread == last.thread and it.tests and it is not last]
        if not (self._failure.at and self._tell_source(last, list(last.reads))):
            for each in [*tests, last][-_MOST_TESTS:]:
                if each not in self.told:
                    self._tell_source(each, list(each.tests))

    def _tell_source(
        self, each: Effects, reads: list[Location], *, may_be_own: bool = False
    ) -> bool:
        for location in reads:
            line = (each.step.inside or each.step).source
            is_quoted = each.tests.get(location, "").strip("`") in line
            text = clause(each) + f", at `{line}`" * bool(line)
            text += "" if is_quoted else purpose(each, location)
            if self._tell_history(location, each):
                self._say(text, each)
                return True
            source = last_write(self._run, each, location)
            if source and (source.thread != each.thread or may_be_own):
                last = [it for it in self._whole[each.number :] if location in it.writes][-1:]
                sequel = [it for it in last if it.thread != each.thread and it not in self.told]
                later = "".join(f"; later, {clause(it)}" for it in sequel)
                self._say(f"{text}, because {clause(source)}{later}", each, source, *sequel)
                return True
        return False

    def _tell_history(self, location: Location, until: Effects) -> bool:
        """A counter that several threads have changed is best explained by all its changes."""
        changes = [it for it in self._run[: until.number] if location in it.counters]
        is_busy = len(changes) >= 3 and len({it.thread for it in changes}) >= 2
        is_awaited = bool(changes) and location in self._failure.awaited
        if not (is_busy or is_awaited) or location in self._traced:
            return False
        self._traced.add(location)
        shown = changes[-_MOST_CHANGES:]
        values = (
            f"{it.writes[location]} ({it.thread} in {it.step.function}, step {it.number})"
            for it in shown
        )
        text = f"{shown[0].counters[location]} became {', then '.join(values)}"
        if is_awaited and (thread := shown[-1].thread) in self._failure.finished:
            last = [it for it in self._run if it.thread == thread][-1]
            text += f". {thread} left it so, and finished after step {last.number}"
            shown.append(last)
        self._say(text, *shown)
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

    def _tell_last_changes(self) -> None:
        latest = [it for it in self._run if self._failure.rests_on(it)][-2:]
        raising = [it for it in self._run[:-1] if it.raises][-1:]
        steps = {*raising, *latest} - self.told
        for each in steps if steps or self.told or self._failure.lead else self._run[-1:]:
            self._say(clause(each), each)


def _change(read: Effects, write: Effects, location: Location) -> str:
    if read.direct and write.direct:
        return f"{write.thread} made it {write.writes[location]} at step {write.number}"
    return clause(write)


def _is_twin(each: Effects, stale: StaleRead) -> bool:
    """Whether the thread that changed the value had first made the same test of it."""
    read = stale.read
    is_alike = (each.line, each.step.action) == (read.line, read.step.action)
    return is_alike and each.thread == stale.write.thread and stale.location in read.tests
