"""Checks a scenario with any number of threads: a proof, and ordinary searches for what it leaves.

A violation is only ever reported from an ordinary search, at the smallest size that has it.
"""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from math import prod

from poolcheck.commands.settings import Settings
from poolcheck.engines.limits import STOPPING_ERRORS, LimitReached, Limits, stop_for
from poolcheck.engines.proof.engine import ProofEngine, ProofFindings, no_proof, reason_against
from poolcheck.errors import InvalidScenario, ModelError, UsageError
from poolcheck.frontends.interface import Subject, unwinding_if_needed
from poolcheck.ir.goals import BUILT_IN_MEANINGS
from poolcheck.results.extent import Scope, StopReason
from poolcheck.results.verdicts import PropertyResult, Result, Verdict

_AFTER_AN_ALARM, _WITHOUT_A_PROOF, _IN_PASSING = (1_000_000, 12), (30_000, 8), (2_000, 2)
"""How far sizes are searched: until one has had so many states, and up to this product."""
_MOST_SIZES_AT_THE_LIMIT = 3
_LONG_PROOF = 10_000
"""After this many states, small sizes are searched in case the proof never ends."""


class Proving:
    def __init__(
        self,
        subject: Subject,
        settings: Settings,
        limits: Limits,
        search: Callable[[Subject, Settings, Limits], Result],
    ) -> None:
        """`search` checks a subject of one size."""
        if settings.outcomes or settings.rarity or settings.random_runs:
            flags = "--outcomes, --rarity and --random"
            raise UsageError(
                f"{flags} need a fixed size\n  Give --{subject.unlimited[0]} a number."
            )
        self._subject, self._settings, self._limits, self._search = (
            subject,
            settings,
            limits,
            search,
        )
        self._found: dict[str, PropertyResult] = {}
        """What some size has violated, or reached."""
        self._passed: dict[tuple[int, ...], tuple[set[str], int]] = {}
        """For each size that was searched: for which properties, and with how many states."""
        self._has_searched_for: set[str] = set()
        self._is_long = False

    def run(self) -> Result:
        subject, identity = self._subject, self._subject.identity
        result = Result(identity.model, identity.options, identity.arguments, {}, scope=Scope.ANY)
        result.unlimited = list(subject.unlimited)
        unsuited = {
            name: why for name, form in subject.forms.items() if (why := reason_against(form))
        }
        verdicts = {
            name: PropertyResult(name, meaning, Verdict.INCONCLUSIVE, unsuited.get(name, ""))
            for name, meaning in subject.meanings.items()
        }
        began = time.perf_counter()
        try:
            alarms: Collection[str] = ()
            if findings := self._try_to_prove(subject.without(unsuited), result):
                reported = [*subject.meanings, *subject.implied]
                verdicts |= {name: it for name, it in findings.verdicts.items() if name in reported}
                self._search_sizes(findings.unsuited & verdicts.keys(), *_WITHOUT_A_PROOF)
                alarms = findings.alarms & verdicts.keys()
            self._search_sizes(alarms, *_AFTER_AN_ALARM)
            if result.stop and result.stop.reason is StopReason.UNPROVABLE:
                self._search_sizes(subject.meanings, *_WITHOUT_A_PROOF)
            self._search_sizes(unsuited, *_IN_PASSING)
        except STOPPING_ERRORS as error:
            result.stop = result.stop or stop_for(error)
        result.search_seconds = time.perf_counter() - began - result.compile_seconds
        for name, each in verdicts.items():
            if each.verdict is Verdict.INCONCLUSIVE and (largest := self._largest_passed(name)):
                each.note = "; ".join(filter(None, [each.note, f"no violation up to {largest}"]))
        result.properties = verdicts | self._found
        named = self._settings.named
        left_out = [
            it for it in unsuited if it not in self._found and named is not None and it not in named
        ]
        if len(left_out) < len(result.properties):
            result.left_out = {name: unsuited[name] for name in left_out}
            result.properties = {k: it for k, it in result.properties.items() if k not in left_out}
        return result

    def _try_to_prove(self, subject: Subject, result: Result) -> ProofFindings | None:
        """None if the model cannot even be translated for any number of threads."""
        try:
            findings = unwinding_if_needed(partial(self._prove, subject, result))
        except (InvalidScenario, ModelError) as error:
            if not any(subject.sizes()):
                raise
            problem = error.problems[0] if isinstance(error, ModelError) else None
            cause = problem.cause if problem else str(error).partition(": ")[2].partition("\n")[0]
            result.stop = no_proof(problem.position if problem else None, cause)
            return None
        result.states, result.transitions = findings.states, findings.transitions
        result.stop = findings.stop
        return findings

    def _prove(self, subject: Subject, result: Result, unwinds: bool) -> ProofFindings:
        settings, began = self._settings, time.perf_counter()
        keep_ghosts = not settings.reductions.ghosts
        translate = partial(subject.translate, keep_ghosts=keep_ghosts, unwinds=unwinds)
        program = self._limits.imposed_on(translate).program
        result.compile_seconds += time.perf_counter() - began

        def is_enough(alarms: frozenset[str], states: int) -> bool:
            if states > _LONG_PROOF and not self._is_long:
                self._is_long = True
                self._search_sizes(subject.meanings, *_IN_PASSING)
            fresh = (
                alarms.intersection([*subject.meanings, *subject.implied]) - self._has_searched_for
            )
            self._has_searched_for |= fresh
            self._search_sizes(fresh, *_AFTER_AN_ALARM)
            return bool(subject.meanings) and subject.meanings.keys() <= {*self._found, *alarms}

        engine = ProofEngine(settings.reductions.merging, settings.progress, is_enough)
        return engine.search(program, [*map(program.goal, subject.meanings)], self._limits)

    def _search_sizes(self, names: Collection[str], most_states: int, most: int) -> None:
        """For these properties. What else a size violates on the way is kept too."""
        too_large: list[tuple[int, ...]] = []
        states = 0
        for size, sized in self._subject.sizes() if names else ():
            wanted = set(names) - self._found.keys()
            if not wanted or (prod(size) > most and self._passed):
                return
            if any(all(map(int.__le__, smaller, size)) for smaller in too_large):
                continue
            if not wanted <= self._passed.get(size, (set(), 0))[0]:
                self._search_size(size, sized)
            states += self._passed[size][1]
            if states > _MOST_SIZES_AT_THE_LIMIT * most_states:
                return
            if self._passed[size][1] > most_states:
                too_large.append(size)

    def _search_size(self, size: tuple[int, ...], sized: Subject) -> None:
        settings = replace(self._settings, on_violation=None)
        built_in = BUILT_IN_MEANINGS.keys()
        result = self._search(sized.without(self._found.keys() - built_in), settings, self._limits)
        for name, each in result.properties.items():
            if each.witnessed and name not in self._found:
                each.note = " ".join(filter(None, [each.note, f"with {self._words(size)}"]))
                self._found[name] = each
        if result.stop and result.stop.reason not in (StopReason.DECIDED, StopReason.BOUND):
            raise LimitReached(result.stop)
        holding = {name for name, it in result.properties.items() if it.verdict is Verdict.HOLDS}
        self._passed[size] = holding | {*sized.implied}, result.states

    def _largest_passed(self, name: str) -> str:
        sizes = [size for size, (names, _) in self._passed.items() if name in names]
        return self._words(max(sizes)) if sizes else ""

    def _words(self, size: tuple[int, ...]) -> str:
        pairs = zip(self._subject.unlimited, size, strict=True)
        return " ".join(f"--{flag} {number}" for flag, number in pairs)
