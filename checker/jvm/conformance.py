"""Compares a model with its Java class: on many schedules, or on that of one trace."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from poolcheck.compiled import CompiledModel
from poolcheck.errors import UsageError
from poolcheck.frontend.coverage import unused_code
from poolcheck.ir.position import Position
from poolcheck.jvm.comparison import Comparison, Mismatch
from poolcheck.jvm.coverage import BRANCH, STEP, Coverage
from poolcheck.jvm.findings import (
    Agreed,
    Conformance,
    Difference,
    Place,
    Reproduction,
    ScenarioRuns,
)
from poolcheck.jvm.runs import Action, Run, Stepper
from poolcheck.jvm.session import Deed, Log, Session, open_session
from poolcheck.jvm.toolchain import Jdk
from poolcheck.language.java import JavaClass, JavaDriver
from poolcheck.language.model import Model
from poolcheck.scenario import Scenario
from poolcheck.search.limits import LimitReached, Limits
from poolcheck.trace.record import Trace


def declarations(model: type[Model], name: str) -> tuple[JavaClass, JavaDriver]:
    if model.java_driver is None:
        raise UsageError(f"{name} has no scenario in Java\n  Derive the model from Pool.")
    return model.java, model.java_driver


def session_for(
    model: type[Model], name: str, jdk: Jdk, source: Path | None
) -> AbstractContextManager[Session]:
    java, driver = declarations(model, name)
    if not (java.name or source):
        raise UsageError(
            f"{name} does not describe a class of today's JDK\n"
            "  Give the class's source with --source FILE.java."
        )
    return open_session(jdk, java, driver, source)


class Pairing:
    """A model in one scenario, beside the class."""

    def __init__(self, compiled: CompiledModel, session: Session) -> None:
        self._compiled, self._session = compiled, session
        java, self._driver = declarations(compiled.scenario.model, compiled.scenario.name)
        self.stepper = Stepper(compiled.program, java)
        self._options = compiled.scenario.plain()

    def compare(self, run: Run) -> tuple[Log, Difference | None]:
        log, comparison = self._session.force(run, self._options), Comparison(run)
        outcome = None if run.movable else self._compiled.describe(run.state, self._driver.outcome)
        mismatch = comparison.first_mismatch(log, outcome)
        return log, self._explain(run, log, comparison, mismatch) if mismatch else None

    def agreed(self, run: Run, log: Log, count: int) -> list[Agreed]:
        comparison = Comparison(run)
        comparison.first_mismatch(log, None)
        return [
            Agreed(action.thread, _model_place(action), self._java_place(seen.deed, comparison))
            for action, seen in zip(run.actions[:count], log.steps[1:], strict=False)
        ]

    def _explain(
        self, run: Run, log: Log, comparison: Comparison, mismatch: Mismatch
    ) -> Difference:
        count, thread = mismatch.steps, mismatch.thread
        later = [it for it in run.actions[count:] if it.thread == thread]
        model = _model_place(later[0]) if later else _standing(run, thread)
        deed = None if mismatch.afterwards or not thread else log.steps[count + 1 :][0].deed
        if thread and not deed:
            stuck = any(it.stuck for it in log.steps[: count + 1])
            deed = (log if stuck else self._session.force(run, self._options, count)).pending.get(
                thread
            )
        java = self._java_place(deed, comparison)
        if deed and not later and thread not in map(run.names.of, run.state.threads):
            mismatch.what = "the class does an operation that the model lacks"
        sides = (model, java) if thread else (None, None)
        before = self.agreed(run, log, count)
        return Difference(self._compiled.scenario.label, thread, mismatch.what, before, *sides)

    def _java_place(self, deed: Deed | None, comparison: Comparison) -> Place:
        if deed is None or (site := deed.site) is None:
            return Place(comparison.shown(deed) if deed else "nothing")
        source = self._session.subject.source_line(site)
        return Place(comparison.shown(deed), site.file, site.line, site.method, source)


def _model_place(action: Action) -> Place:
    return Place(str(action), *action.position)


def _standing(run: Run, thread: str) -> Place:
    for ref, (step, _) in run.state.threads.items():
        if run.names.of(ref) == thread:
            return Place(step.operation, *step.position)
    last = [it for it in run.actions if it.thread == thread][-1:]
    return (
        Place("nothing more: the thread ends after this line", *last[0].position)
        if last
        else Place("nothing")
    )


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
    """It stops at the first difference. The random runs are shared out among the scenarios."""
    model, subject = scenarios[0].model, session.subject
    found = Conformance(scenarios[0].name, subject.title, len(subject.sites), [*model.java.ignored])
    lines: set[Position | str] = set()
    classes: list[type] = []
    for number, scenario in enumerate(scenarios):
        compiled = CompiledModel(scenario, ())
        coverage, pairing = Coverage(compiled.program, limits, jobs), Pairing(compiled, session)
        tally, covered = ScenarioRuns(scenario.label), set[Position | str]()
        found.scenarios.append(tally)
        dice, share = random.Random(f"{seed} {number}"), -(-runs // len(scenarios))
        try:
            for run in _runs(pairing.stepper, coverage, covered, dice, share):
                limits.enforce()
                log, found.difference = pairing.compare(run)
                if found.difference:
                    return found
                covered |= run.covered
                tally.schedules += 1
                tally.operations += len(run.actions)
                tally.skipped_reads += sum(it.skipped for it in log.steps)
                if progress:
                    progress(sum(it.schedules for it in found.scenarios), len(scenarios) - number)
        except LimitReached as reached:
            tally.limit = str(reached)
        tally.steps, tally.branches = (
            _count(it, coverage.reachable, covered) for it in (STEP, BRANCH)
        )
        lines |= covered
        classes += compiled.translation.world.heap.classes.values()
    found.never_ran = unused_code(model, classes, lines)
    return found


def _runs(
    stepper: Stepper,
    coverage: Coverage,
    covered: set[Position | str],
    dice: random.Random,
    count: int,
) -> Iterator[Run]:
    """The first has no preemption, so that a plain difference is shown in a plain schedule."""
    yield Run(stepper, dice).finish(0)
    for _ in range(count):
        yield stepper.random_run(dice)
    for schedule in coverage.schedules(covered):
        yield stepper.following(schedule, dice).finish(0.1)


def _count(what: str, reachable: set[str], covered: set[Position | str]) -> tuple[int, int]:
    every = {name for name in reachable if name.startswith(what)}
    return len(every & covered), len(every)


def reproduce(compiled: CompiledModel, trace: Trace, session: Session) -> Reproduction:
    """After the trace's last step, threads run on to an end without preemption."""
    pairing, dice = Pairing(compiled, session), random.Random(0)
    run = pairing.stepper.following(trace.schedule, dice)
    forced = len(run.actions)
    log, difference = pairing.compare(run if trace.loop_turn is not None else run.finish(0))
    if difference and len(difference.before) > forced:
        difference, log.outcome = None, None  # That is beyond what the trace says.
    steps = [] if difference else pairing.agreed(run, log, forced)
    outcome = None if run.movable or difference else log.outcome
    return Reproduction(trace.property, session.subject.title, steps, outcome, difference)
