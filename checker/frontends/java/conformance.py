"""Compares a model with its Java class: on many schedules, or on that of one trace."""

import random
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from poolcheck.engines.interpreter.state import State
from poolcheck.engines.limits import LimitReached, Limits
from poolcheck.engines.tracing.replay import Diverged
from poolcheck.errors import UsageError
from poolcheck.frontends.java.comparison import Comparison, Mismatch
from poolcheck.frontends.java.coverage import BRANCH, STEP, Coverage
from poolcheck.frontends.java.findings import (
    Agreed,
    Conformance,
    Difference,
    LocatedAction,
    Reproduction,
    ScenarioRuns,
)
from poolcheck.frontends.java.runs import MAX_STEPS, Action, Run, Stepper
from poolcheck.frontends.java.session import JavaFailure, JavaOperation, Log, Session, open_session
from poolcheck.frontends.jvm.toolchain import Jdk
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.translation import ModelSource, ModelTranslation, translate_model
from poolcheck.ir.position import Position
from poolcheck.language.java import JavaClass, JavaDriver
from poolcheck.language.model import Model
from poolcheck.results.trace import Trace

_RUNS_COMPARED_MIDWAY = 16
"""How many of a scenario's runs also have their status compared part of the way through.

Each point of comparison costs another run on the JVM, so not all runs get this.
"""
_ENDS = "nothing more: the thread ends after this line"


def declarations(model: type[Model], name: str) -> tuple[JavaClass, JavaDriver]:
    if model.java_driver is None:
        raise UsageError(f"{name} has no scenario in Java\n  Derive the model from Pool.")
    return model.java, model.java_driver


def session_for(
    model: type[Model], name: str, jdk: Jdk, source: Path | None, classpath: str | None = None
) -> AbstractContextManager[Session]:
    java, driver = declarations(model, name)
    if not (java.name or source):
        raise UsageError(
            f"{name} does not describe a class of today's JDK\n"
            "  Give the class's source with --source FILE.java."
        )
    return open_session(jdk, java, driver, source, classpath)


class Pairing:
    """A model in one scenario, together with the JVM session that runs its Java class."""

    def __init__(self, translation: ModelTranslation, session: Session) -> None:
        self._translation, self._session = translation, session
        java, self._driver = declarations(translation.scenario.model, translation.scenario.name)
        self.stepper = Stepper(translation.program, java)
        self._options = translation.scenario.plain()

    def compare(self, run: Run) -> tuple[Log, Difference | None]:
        log, comparison = self._session.force(run, self._options), Comparison(run)
        outcome = self.outcome(run.state) if run.has_outcome else None
        mismatch = comparison.first_mismatch(log, outcome)
        return log, self._explain(run, log, comparison, mismatch) if mismatch else None

    def compare_midway(self, run: Run, counts: Iterable[int]) -> Difference | None:
        """Stop the class after each of these numbers of steps, and compare its status.

        The status is the part of an outcome after the first "|", such as "terminated". Unlike the
        rest, it is meaningful before the run ends.
        """
        for count in [it for it in counts if 0 < it <= len(run.actions)]:
            log, ours = self._session.force(run, self._options, count), self._status(run, count)
            if (theirs := (log.outcome or "").partition("|")[2]) not in ("", ours):
                what = f"the model is {ours}, and the class is {theirs}"
                label, before = self._translation.scenario.label, self.agreed(run, log, count)
                return Difference(label, "", what, before, None, None)
        return None

    def turning_point(self, run: Run) -> tuple[int, int]:
        """The numbers of steps just before and just after the model reaches its final status."""
        counts = range(1, len(run.actions) + 1)
        last = self._status(run, counts[-1]) if counts else ""
        before = bisect_left(counts, True, key=lambda count: self._status(run, count) == last)
        return before, before + 1

    def outcome(self, state: State) -> str:
        return self._translation.source.describe(state, self._driver.outcome)

    def _status(self, run: Run, count: int) -> str:
        state = run.actions[count - 1].after
        assert state is not None
        return self.outcome(state).partition("|")[2]

    def agreed(self, run: Run, log: Log, count: int) -> list[Agreed]:
        comparison = Comparison(run)
        comparison.first_mismatch(log, None)
        return [
            Agreed(action.thread, _model_place(action), self._java_place(seen.java_op, comparison))
            for action, seen in zip(run.actions[:count], log.steps[1:], strict=False)
        ]

    def _explain(
        self, run: Run, log: Log, comparison: Comparison, mismatch: Mismatch
    ) -> Difference:
        count, thread, theirs = mismatch.steps, mismatch.thread, mismatch.java
        later = [it for it in run.actions[count:] if it.thread == thread]
        model = _model_place(later[0]) if later else _standing(run, thread)
        if not theirs and (thread or mismatch.afterwards):
            theirs = self._session.force(run, self._options, count).pending.get(thread)
        before = self.agreed(run, log, count)
        java = self._java_place(theirs, comparison)
        if thread and not theirs and (last := [it for it in before if it.thread == thread]):
            java = last[-1].java._replace(action=_ENDS)
        sides = (model if thread else None, java if thread or theirs else None)
        return Difference(self._translation.scenario.label, thread, mismatch.what, before, *sides)

    def _java_place(
        self, seen: JavaOperation | JavaFailure | None, comparison: Comparison
    ) -> LocatedAction:
        if seen is None:
            return LocatedAction("nothing")
        action, site = (
            comparison.shown(seen) if isinstance(seen, JavaOperation) else seen.what,
            seen.site,
        )
        if site is None:
            return LocatedAction(action)
        source = self._session.subject.source_line(site)
        return LocatedAction(action, site.file, site.line, site.method, source)


def _model_place(action: Action) -> LocatedAction:
    return LocatedAction(str(action), *action.position)


def _standing(run: Run, thread: str) -> LocatedAction:
    for ref, (step, _) in run.state.threads.items():
        if run.names.of(ref) == thread:
            return LocatedAction(step.operation, *step.position)
    last = [it for it in run.actions if it.thread == thread][-1:]
    return LocatedAction(_ENDS, *last[0].position) if last else LocatedAction("nothing")


def conform(
    scenarios: Sequence[Scenario],
    session: Session,
    *,
    runs: int,
    seed: int,
    limits: Limits,
    jobs: int,
    progress: Callable[[int, int], None] | None = None,
) -> Conformance:
    """Compare the model with the class in each scenario, and stop at the first difference.

    The `runs` random runs are divided evenly among the scenarios.
    """
    model, subject = scenarios[0].model, session.subject
    found = Conformance(scenarios[0].name, subject.title, len(subject.sites), [*model.java.ignored])
    lines: set[Position | str] = set()
    sources: list[ModelSource] = []
    for number, scenario in enumerate(scenarios):
        tally, covered = ScenarioRuns(scenario.label), set[Position | str]()
        found.scenarios.append(tally)
        try:
            limits.enforce()
        except LimitReached as reached:
            tally.limit = str(reached)
            continue
        translation = translate_model(scenario)
        coverage, pairing = (
            Coverage(translation.program, limits, jobs),
            Pairing(translation, session),
        )
        rng, share = random.Random(f"{seed} {number}"), -(-runs // len(scenarios))
        try:
            for run in _runs(pairing, coverage, covered, rng, share):
                limits.enforce()
                log, found.difference = pairing.compare(run)
                if not found.difference and tally.schedules < _RUNS_COMPARED_MIDWAY:
                    last = len(run.actions)
                    counts = {*pairing.turning_point(run), *range(1 + tally.schedules % 8, last, 8)}
                    found.difference = pairing.compare_midway(run, sorted(counts))
                if found.difference:
                    return found
                covered |= run.covered
                tally.schedules += 1
                tally.cut_short += not run.has_outcome
                tally.operations += len(run.actions)
                tally.skipped_reads += sum(it.skipped for it in log.steps)
                if progress:
                    progress(sum(it.schedules for it in found.scenarios), len(scenarios) - number)
        except LimitReached as reached:
            tally.limit = str(reached)
        if not tally.limit and tally.cut_short == tally.schedules:
            tally.limit = f"no run came to an end within {MAX_STEPS} steps"
        tally.steps, tally.branches = (
            _count(what, coverage.reachable, covered) for what in (STEP, BRANCH)
        )
        lines |= covered
        sources.append(translation.source)
    found.never_ran = sources[0].unused_code(lines, *sources[1:]) if sources else []
    return found


def _runs(
    pairing: Pairing,
    coverage: Coverage,
    covered: set[Position | str],
    rng: random.Random,
    count: int,
) -> Iterator[Run]:
    """The runs to compare: one with no preemption, `count` random ones, then some for coverage.

    The first is there so that a difference which needs no race is shown in a simple schedule.
    """
    stepper = pairing.stepper
    yield Run(stepper, rng).finish(0)
    for _ in range(count):
        yield stepper.random_run(rng)
    for schedule in coverage.schedules(covered, pairing.outcome):
        # If the schedule cannot be followed, its target is reported as not covered.
        with suppress(Diverged):
            yield stepper.following(schedule, rng).finish(0.1)


def _count(what: str, reachable: set[str], covered: set[Position | str]) -> tuple[int, int]:
    every = {name for name in reachable if name.startswith(what)}
    return len(every & covered), len(every)


def reproduce(translation: ModelTranslation, trace: Trace, session: Session) -> Reproduction:
    """Force a trace's schedule on the Java class, and compare the two sides.

    After the trace's last step the threads run on to an end, or repeat its loop. A difference there
    counts too, since it may be the only sign that a call had not yet returned.
    """
    pairing, rng = Pairing(translation, session), random.Random(0)
    try:
        run = pairing.stepper.following(trace.schedule, rng)
    except Diverged as error:
        raise UsageError(f"the trace of {trace.property} cannot be forced: {error}") from None
    forced = len(run.actions)
    if trace.loop_turn is None:
        run.finish(0)
    else:
        # If the loop starts threads, they have other names the second time and it cannot be
        # repeated.
        with suppress(Diverged):
            twice = trace.schedule + trace.schedule[trace.loop_turn :]
            run = pairing.stepper.following(twice, rng)
    log, difference = pairing.compare(run)
    difference = difference or pairing.compare_midway(run, [forced])
    steps = [] if difference else pairing.agreed(run, log, forced)
    outcome = log.outcome if not run.movable and not difference else None
    ignored = list(translation.scenario.model.java.ignored)
    title = session.subject.title
    return Reproduction(trace.property, title, steps, outcome, difference, forced, ignored)
