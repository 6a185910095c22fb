"""Runs one check from end to end: translate, search, and explain what was found."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from poolcheck.analysis.burden import burden, may_add_states
from poolcheck.commands.settings import Settings
from poolcheck.commands.tracing import explained_trace, growth_trace
from poolcheck.engines.explicit.engine import ExplicitEngine
from poolcheck.engines.interface import Engine, Findings
from poolcheck.engines.limits import STOPPING_ERRORS, Limits, stop_for
from poolcheck.engines.native.executable import Compilers
from poolcheck.engines.native.loader import kernel
from poolcheck.frontends.interface import Subject, Translation, unwinding_if_needed
from poolcheck.frontends.timing import guards_in, learnt_from
from poolcheck.ir.goals import Goal
from poolcheck.results.extent import Scope, StopReason
from poolcheck.results.verdicts import PropertyResult, Result, Verdict


def run_check(subject: Subject, settings: Settings) -> Result:
    limits = Limits(settings.max_memory, settings.timeout)
    if subject.unlimited:
        from poolcheck.commands.proving import Proving

        return Proving(subject, settings, limits, _check_one_size).run()
    return _check_one_size(subject, settings, limits)


def _check_one_size(subject: Subject, settings: Settings, limits: Limits) -> Result:
    def attempt(of: Subject, unwinds: bool) -> tuple[Result, frozenset[str]]:
        check = _Check(of, settings, limits, unwinds)
        return check.run(), check.learnt

    first, learnt = unwinding_if_needed(partial(attempt, subject))
    if not learnt or first.stop:
        return first
    second, _ = unwinding_if_needed(partial(attempt, subject.knowing(learnt)))
    # A trace with no long hold-up is the more convincing, and a limit must not lose a violation.
    found = {name: it for name, it in first.properties.items() if it.witnessed}
    second.properties |= found
    second.guards = first.guards
    second.compile_seconds += first.compile_seconds
    second.search_seconds += first.search_seconds
    return second


class _Check:
    """One attempt at a check. Each phase adds to `result`."""

    def __init__(self, subject: Subject, settings: Settings, limits: Limits, unwinds: bool) -> None:
        self._subject, self._settings, self._limits = subject, settings, limits
        self._unwinds = unwinds
        self._reported = [*subject.meanings, *subject.implied]
        self._early: dict[str, PropertyResult] = {}
        """What was violated while the search was still under way."""
        self._lighter: tuple[Subject, Translation] | None = None
        """What to search next, in place of going on."""
        self._whole: Translation | None = None
        self.learnt = frozenset[str]()
        self._compilers = Compilers()
        undecided = {
            name: PropertyResult(name, meaning, Verdict.INCONCLUSIVE)
            for name, meaning in subject.meanings.items()
        }
        identity = subject.identity
        self._result = Result(identity.model, identity.options, identity.arguments, undecided)

    def run(self) -> Result:
        result, settings, began = self._result, self._settings, time.perf_counter()
        try:
            self._translation = self._translate(self._subject)
            with self._limits.clock_stopped():
                kernel()
            translating = time.perf_counter() - began
            findings = self._search_for_safety()
        except STOPPING_ERRORS as error:
            result.stop = stop_for(error)
            result.properties |= self._early
            return result
        result.compile_seconds = translating + self._compilers.seconds
        self._take_verdicts(findings)
        if settings.outcomes and result.stop is None:
            self._list_outcomes(findings)
        if settings.traces:
            self._add_traces(findings)
            self._show_growth(findings)
        self._examine_whole_runs(findings)
        if result.stop is None:
            result.never_ran = self._translation.source.unused_code(findings.covered)
        return result

    def _translate(self, subject: Subject) -> Translation:
        keep_ghosts = self._settings.outcomes or not self._settings.reductions.ghosts
        translate = partial(subject.translate, keep_ghosts=keep_ghosts, unwinds=self._unwinds)
        return self._limits.imposed_on(translate)

    def _search_for_safety(self) -> Findings:
        while True:
            findings = self._search(self._safety_engine(), self._goals(*self._subject.meanings))
            if self._lighter is None:
                return findings
            (self._subject, self._translation), self._lighter, self._whole = (
                self._lighter,
                None,
                None,
            )

    def _take_early(self, findings: Findings) -> bool:
        """True if the search had better start again, without what it has decided."""
        settings = self._settings
        violated = {
            name: each
            for name, each in findings.verdicts.items()
            if each.verdict is Verdict.VIOLATED and name in self._reported
            if name not in self._early
        }
        if not violated:
            return False
        if settings.traces:
            self._add_traces(replace(findings, verdicts=violated))
        self._early |= violated
        if settings.on_violation:
            for each in violated.values():
                settings.on_violation(each)
        if not (settings.outcomes or settings.rarity):
            self._lighter = self._without_the_decided()
        return self._lighter is not None

    def _without_the_decided(self) -> tuple[Subject, Translation] | None:
        """None unless that makes for fewer states."""
        now = self._compilers.of(self._translation.program, self._limits)
        decided = self._goals(*(name for name in self._subject.meanings if name in self._early))
        costly = [it.name for it in decided if may_add_states(it, now.footprints, now.movers)]
        if not costly or len(decided) == len(self._subject.meanings):
            return None
        subject = self._subject.without(costly)
        translation = self._translate(subject)
        then = self._compilers.of(translation.program, self._limits)
        is_lighter = burden(then.program, then.movers) < burden(now.program, now.movers)
        return (subject, translation) if is_lighter else None

    def _safety_engine(self) -> Engine:
        settings = self._settings
        return ExplicitEngine(
            self._compilers,
            settings.reductions,
            settings.jobs,
            keep_end_states=settings.outcomes,
            random_runs=settings.random_runs,
            seed=settings.seed,
            progress=settings.progress,
            interim=self._take_early,
        )

    def _goals(self, *names: str) -> list[Goal]:
        return [self._translation.program.goal(name) for name in names]

    def _search(self, engine: Engine, goals: Sequence[Goal]) -> Findings:
        began, compiling = time.perf_counter(), self._compilers.seconds
        findings = engine.search(self._translation.program, goals, self._limits)
        compiled = self._compilers.seconds - compiling
        self._result.search_seconds += time.perf_counter() - began - compiled
        return findings

    def _take_verdicts(self, findings: Findings) -> None:
        result, verdicts = self._result, findings.verdicts | self._early
        result.notes = list(self._translation.notes)
        result.timing, result.stop = self._translation.timing, findings.stop
        result.scope = findings.scope if result.timing.early_timeouts is None else Scope.BOUNDED
        result.guards, self.learnt = guards_in(findings.covered), learnt_from(findings.covered)
        result.states, result.transitions = findings.states, findings.transitions
        result.properties = {name: verdicts[name] for name in self._reported if name in verdicts}

    def _list_outcomes(self, findings: Findings) -> None:
        result = self._result
        try:
            outcomes = set(map(self._translation.source.outcome, findings.end_states()))
            result.outcomes = sorted(outcomes)
        except STOPPING_ERRORS as error:
            # The outcomes were requested and are missing, so the check must not pass.
            result.stop = stop_for(error).during("listing outcomes")
            for each in result.properties.values():
                if each.verdict is Verdict.HOLDS:
                    each.verdict = Verdict.INCONCLUSIVE

    def _add_traces(self, findings: Findings) -> None:
        found = findings.verdicts
        names = [name for name, each in found.items() if each.witnessed and name not in self._early]
        if goals := self._goals(*(name for name in names if name in self._reported)):
            whole, identity = self._with_all_ghosts(), self._subject.identity
            for name, witness in findings.witnesses(goals, whole.program).items():
                found[name].trace = explained_trace(
                    witness, name, whole, identity, nearest=self._settings.nearest
                )

    def _show_growth(self, findings: Findings) -> None:
        if findings.growing_run and findings.stop and not self._result.violated:
            with suppress(*STOPPING_ERRORS):
                whole, identity = self._with_all_ghosts(), self._subject.identity
                self._result.growth = growth_trace(findings.growing_run(), whole, identity)

    def _with_all_ghosts(self) -> Translation:
        """A translation that keeps every ghost field, for replaying traces.

        The search drops ghost fields that no property reads, but a model's `outcome` may read any.
        """
        if self._whole is None and self._translation.forgot_ghosts:
            self._whole = self._subject.translate(unwinds=self._unwinds)
        return self._whole or self._translation

    def _examine_whole_runs(self, safety: Findings) -> None:
        """Decide the liveness properties and measure rarity, which both need the whole state graph.

        If a limit stops this phase, the safety verdicts that were already reached still stand.
        """
        result, settings, found = self._result, self._settings, self._result.properties
        undecided = [name for name, it in found.items() if it.verdict is Verdict.INCONCLUSIVE]
        goals = [goal for goal in self._goals(*undecided) if goal.is_liveness and not result.stop]
        if not (goals or (settings.rarity and any(each.witnessed for each in found.values()))):
            return
        if result.stop and result.stop.reason is not StopReason.DECIDED:
            result.unmeasured = result.stop
            return
        from poolcheck.engines.temporal.engine import TemporalEngine

        symmetry, merging, _ = settings.reductions
        engine = TemporalEngine(self._compilers, symmetry=symmetry, merging=merging)
        liveness = self._search(engine, goals)
        found |= liveness.verdicts
        safety.covered |= liveness.covered
        if liveness.stop:
            result.unmeasured = liveness.stop
            if any(each.verdict is Verdict.INCONCLUSIVE for each in liveness.verdicts.values()):
                result.stop = liveness.stop.during("looking for endless runs")
            return
        began = time.perf_counter()
        try:
            if settings.traces:
                self._add_traces(liveness)
            for each in [it for it in found.values() if it.witnessed and settings.rarity]:
                each.rarity = engine.rarity(self._translation.program.goal(each.name), each.trace)
        except STOPPING_ERRORS as error:
            result.unmeasured = stop_for(error)
        result.search_seconds += time.perf_counter() - began
