"""Runs the search from end to end: learns where threads can switch, and covers the schedules."""

from collections import defaultdict, deque
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from poolcheck.engines.limits import LimitReached, Limits
from poolcheck.frontends.realpython.protocol import (
    DIFFERS,
    FINISHED,
    NO_MISSED_WAKE_UP,
    POINTLESS,
    UNCONTROLLED,
    Knowledge,
    Orders,
    Outcome,
)
from poolcheck.frontends.realpython.request import LEAST_PREEMPTIONS, MEANINGS, Request
from poolcheck.frontends.realpython.search.events import Diverged, History
from poolcheck.frontends.realpython.search.schedules import Edge, Schedules
from poolcheck.frontends.realpython.search.timing import Timing
from poolcheck.frontends.realpython.search.wake_ups import MissedWakeUp, WakeUps
from poolcheck.frontends.realpython.workers import Workers
from poolcheck.results.extent import Stop, StopReason

_BATCH, _QUIET_WARM_UPS, _SAMPLES = 4, 12, 100
"""Counts of random schedules."""
_CHEAP_EXECUTIONS, _CHEAP_STEPS, _CHEAP_STATES, _DEEPEST = 300, 30_000, 60_000, 10
"""Beyond the least bound, the search stops once it has got to one of these in all."""
_NAMES_ONLY = ("watched", "on_classes")
"""Facts that add no step. Executions that were made without them wrote no such name, and stand."""


class Finding(NamedTuple):
    """An execution that ends the search."""

    outcome: Outcome
    knowledge: Knowledge
    preemptions: int | None
    """None if a random schedule has shown it."""
    missed_wake_up: MissedWakeUp | None = None

    @property
    def ending(self) -> str:
        return NO_MISSED_WAKE_UP if self.missed_wake_up else self.outcome.ending


class _Found(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class _Restart(Exception):
    """There are new switch points, so the events so far mean nothing."""


class _WalkAgain(Exception):
    """There are new moves to try, from states that have been visited."""


class Explorer:
    def __init__(
        self,
        request: Request,
        workers: Workers,
        limits: Limits,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self._request, self._workers, self._limits = request, workers, limits
        self._progress = progress
        self.knowledge = Knowledge()
        self.timing, self.wake_ups = (
            Timing(request.stall, self.knowledge, request.file if request.test else ""),
            WakeUps(),
        )
        self.notes: dict[str, set[str]] = defaultdict(set)
        self.covered: int | None = None
        """Every schedule with at most this many preemptions has been covered."""
        self.is_exhaustive = self.has_threads = False
        self.states = 0
        self._killers: dict[str, set[str]] = defaultdict(set)
        self._by_chance: Finding | None = None
        self._excused: list[Finding] = []
        """Failures after a guard ended early, which count if that turns out to be no guard."""
        self._history = History()
        self._bound = 0
        self._seeds, self._samples_left = count(), _SAMPLES

    def explore(self) -> Finding | None:
        """None if every schedule that was covered ends well."""
        try:
            while True:
                try:
                    self._warm_up()
                    self._search_within_the_time_limit()
                    return self._by_chance if self._request.preemptions is None else None
                except _Restart:
                    self._workers.discard()
        except _Found as found:
            is_stopped = found.finding.ending == UNCONTROLLED
            return self._by_chance if is_stopped and self._by_chance else found.finding
        except LimitReached as reached:
            if self._by_chance and reached.stop.reason is StopReason.TIME:
                return self._by_chance
            raise

    def judge_alone(self, outcome: Outcome) -> Finding | None:
        """For a program that has ended before it started a thread, and so has one schedule."""
        self._learn(outcome)
        if outcome.ending not in (FINISHED, *self._request.skipped):
            return Finding(outcome, self.knowledge, 0)
        self.covered, self.is_exhaustive = 0, True
        return None

    def _warm_up(self) -> None:
        """Random schedules find most races, which spares the search from starting again."""
        workers, quiet = self._workers, 0
        while self._learn(outcome := workers.run(Orders(), self.knowledge)):
            pass
        self._history, self._excused, self.covered, self._bound = History(), [], None, 0
        self.wake_ups = WakeUps()  # Its runs could not be repeated with the new switch points.
        self._judge(outcome)
        while quiet < _QUIET_WARM_UPS:
            quiet = 0 if self._try_at_random() else quiet + _BATCH

    def _try_at_random(self) -> set[str]:
        """Gives the sorts of fact that were new. The batch does not depend on the jobs."""
        workers, knowledge, learnt = self._workers, Knowledge(self.knowledge.saved()), set()
        for _ in range(_BATCH):
            workers.submit(Orders(seed=next(self._seeds)), knowledge)
        for outcome in [workers.next_outcome() for _ in range(_BATCH)]:
            learnt |= self._learn(outcome)
            if outcome.ending in self._violations() and not outcome.news:
                self._by_chance = self._by_chance or Finding(outcome, knowledge, None)
        return learnt

    def _sample_if_dear(self) -> None:
        """Before a long search, random schedules may well meet a violation sooner."""
        if self._workers.received > _CHEAP_EXECUTIONS // 2:
            while self._samples_left and not self._by_chance:
                self._samples_left -= _BATCH
                if self._try_at_random().difference(_NAMES_ONLY):
                    raise _Restart

    def _violations(self) -> set[str]:
        return set(MEANINGS).difference(self._request.skipped)

    def _search_within_the_time_limit(self) -> None:
        """Beyond the least bound, running out of time only ends the search."""
        try:
            self._search()
        except LimitReached as reached:
            is_extra = (
                self._request.preemptions is None and (self.covered or 0) >= LEAST_PREEMPTIONS
            )
            if not is_extra or reached.stop.reason is not StopReason.TIME:
                raise

    def _search(self) -> None:
        self._absorb(self._settled(Orders()))
        while True:
            try:
                return self._deepen(Schedules(self._history, self.timing, self._pause))
            except _WalkAgain:
                self._workers.discard()

    def _deepen(self, schedules: Schedules) -> None:
        wanted = self._request.preemptions
        while True:
            self._bound = schedules.preemptions
            is_extra = wanted is None and self._bound > LEAST_PREEMPTIONS
            if wanted is None and not is_extra:
                self._sample_if_dear()
            is_covered = self._cover(schedules, while_cheap=is_extra)
            self.states = len(schedules.visited)
            if not is_covered:
                return
            if schedules.is_stale:
                raise _WalkAgain
            self.is_exhaustive = schedules.is_exhausted
            self.covered = max(self._bound, self.covered or 0)
            if self.is_exhaustive:
                self.covered = max(self.covered, LEAST_PREEMPTIONS if wanted is None else wanted)
                return
            schedules.raise_bound()
            if wanted is not None and self._bound >= wanted:
                # Whether that was all there is can often be told without another execution.
                if self.states < _CHEAP_STATES and not schedules.next_unknown(set()):
                    self.is_exhaustive = self._is_all(schedules)
                return

    def _is_all(self, schedules: Schedules) -> bool:
        while not schedules.is_exhausted and len(schedules.visited) < _CHEAP_STATES:
            schedules.raise_bound()
            if schedules.next_unknown(set()):
                return False
        return schedules.is_exhausted and not schedules.is_stale

    def _cover(self, schedules: Schedules, *, while_cheap: bool) -> bool:
        workers = self._workers
        under_way: deque[tuple[Edge, object]] = deque()
        # With more than one job, each has a request waiting, and so is never idle.
        window = 2 * workers.jobs if workers.jobs > 1 else 1
        while True:
            # With a violation in hand, the search goes on only for one with fewer preemptions.
            has_violation = self._by_chance and self._request.preemptions is None
            if (while_cheap or has_violation) and not self._is_cheap(schedules):
                workers.discard()
                return False
            while len(under_way) < window:
                if not (found := schedules.next_unknown({key for _, key in under_way})):
                    break
                under_way.append(found)
                workers.submit(schedules.orders_for(found[0]), self.knowledge)
            if not under_way:
                return True
            edge, key = under_way.popleft()
            self.states = len(schedules.visited)
            if self._check_news(outcome := workers.next_outcome()):
                under_way.append((edge, key))
                workers.submit(schedules.orders_for(edge), self.knowledge)
                continue
            self._absorb(outcome)
            if not schedules.take(edge):
                raise LimitReached(Stop(StopReason.UNCONTROLLED, DIFFERS))
            self._pause()

    def _is_cheap(self, schedules: Schedules) -> bool:
        workers = self._workers
        return (
            workers.received <= _CHEAP_EXECUTIONS
            and workers.steps <= _CHEAP_STEPS
            and len(schedules.visited) <= _CHEAP_STATES
            and schedules.preemptions <= _DEEPEST
        )

    def _settled(self, orders: Orders) -> Outcome:
        while self._check_news(outcome := self._workers.run(orders, self.knowledge)):
            pass
        return outcome

    def _check_news(self, outcome: Outcome) -> bool:
        """True if the execution has to be repeated. Raises _Restart if all of them have."""
        learnt = self._learn(outcome)
        if learnt.difference(_NAMES_ONLY):
            raise _Restart
        return bool(outcome.news)

    def _learn(self, outcome: Outcome) -> set[str]:
        """Gives the sorts of fact that were new."""
        news = [*outcome.news]
        for life, killer in outcome.deaths:
            (killers := self._killers[life]).add(killer)
            if len({each.partition(" ")[0] for each in killers}) > 1:
                news += [("mortal", each) for each in killers]
        learnt = {which for which, fact in news if fact not in getattr(self.knowledge, which)}
        for which, fact in news:
            getattr(self.knowledge, which).add(fact)
        for topic, texts in outcome.notes.items():
            self.notes[topic].update(texts)
        self.has_threads |= len(outcome.operations) > 1
        return learnt

    def _absorb(self, outcome: Outcome) -> None:
        must_walk_again = self._judge(outcome)
        try:
            self._history.add(outcome)
        except Diverged:
            raise LimitReached(Stop(StopReason.UNCONTROLLED, DIFFERS)) from None
        if must_walk_again:
            self.covered = None  # The new moves belong to the lower bounds too.
            raise _WalkAgain

    def _judge(self, outcome: Outcome) -> bool:
        """Raises _Found if the execution ends the search. Otherwise as `Timing.learn_from`."""
        timing, skipped = self.timing, self._request.skipped
        finding = Finding(outcome, self.knowledge, self._bound)
        known = len(timing.by_design)
        must_walk_again = outcome.ending != UNCONTROLLED and timing.learn_from(outcome)
        if outcome.ending == FINISHED:
            if (missed := self.wake_ups.compare(outcome)) and NO_MISSED_WAKE_UP not in skipped:
                raise _Found(Finding(missed.outcome, self.knowledge, self._bound, missed))
        elif outcome.ending not in (POINTLESS, *skipped):
            if outcome.ending == UNCONTROLLED or timing.counts(outcome):
                raise _Found(finding)
            self._excused.append(finding)
        for excused in self._excused if len(timing.by_design) > known else ():
            if timing.counts(excused.outcome):
                raise _Found(excused)
        return must_walk_again

    def _pause(self) -> None:
        self._limits.enforce()
        if self._progress:
            self._progress(self._workers.received, self.covered or 0)
