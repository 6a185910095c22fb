"""Sets a model up and translates it, and answers questions about its source afterwards."""

import ast
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from types import FunctionType

from poolcheck.analysis.endless import refuse_endless_loops
from poolcheck.engines.interpreter.state import State
from poolcheck.errors import UsageError
from poolcheck.frontends.interface import Translation
from poolcheck.frontends.python.scenario import Scenario, python_error
from poolcheck.frontends.timing import Timing
from poolcheck.frontends.translator.coverage import unused_code
from poolcheck.frontends.translator.facts import Facts
from poolcheck.frontends.translator.heap import Heap
from poolcheck.frontends.translator.mutation import Mutation, mutations_of
from poolcheck.frontends.translator.sizes import resize
from poolcheck.frontends.translator.snapshot import showing
from poolcheck.frontends.translator.source import source_of
from poolcheck.frontends.translator.statements import is_docstring
from poolcheck.frontends.translator.surroundings import reachable
from poolcheck.frontends.translator.translate import translate
from poolcheck.ir import ops
from poolcheck.ir.position import Position
from poolcheck.ir.program import Program
from poolcheck.language.model import Model, own_modules
from poolcheck.language.properties import Property
from poolcheck.results.verdicts import UnusedCode
from poolcheck.transforms.prepare import prepare, with_lighter_ghosts

__all__ = ["ModelSource", "ModelTranslation", "Mutation", "translate_model"]


class ModelSource:
    def __init__(self, model: Model, program: Program, facts: Facts) -> None:
        self.model, self._program, self._facts = model, program, facts

    def outcome(self, state: State) -> str:
        return self.describe(state, lambda model: model.outcome())

    def describe_failure(self, state: State, has_ended: bool) -> str:
        return self.describe(state, lambda model: model.describe_failure(has_ended))

    def describe(self, state: State, how: Callable[[Model], str]) -> str:
        """Call `how` on the model, with its objects temporarily set to this state's values."""
        try:
            with showing(self._program, self._facts, state):
                return str(how(self.model))
        except Exception as error:
            raise python_error(error, "describing an outcome", type(self.model)) from None

    def unused_code(
        self, covered: Collection[Position | str], *others: "ModelSource"
    ) -> list[UnusedCode]:
        """The model's code that is not in `covered`.

        `others` are further scenarios of the same model, whose classes are examined too.
        """
        if self._facts.guest:
            return self._facts.guest.unused_code(covered)
        classes = [cls for each in (self, *others) for cls in each._facts.heap.classes.values()]
        return unused_code(type(self.model), classes, covered)

    def entry_of(self, method: FunctionType) -> Position | None:
        """The position of the method's first statement, which is covered if it is ever called."""
        source = source_of(method)
        body: list[ast.stmt] = [each for each in source.tree.body if not is_docstring(each)]
        return source.position(body[0]) if body else None

    def mutations(self) -> list[tuple[str, Mutation]]:
        """The possible mutations, each with its file.

        Only lines in the model's own modules that a thread can reach are mutated.
        """
        if self._facts.guest:
            raise UsageError("only a model in Python can be mutated\n  Name one.")
        sites = (op.site for op in self._program.instructions if isinstance(op, ops.Cover))
        reached = {(site.file, site.line) for site in sites if isinstance(site, Position)}
        modules = own_modules(type(self.model))
        return [
            (source.file, mutation)
            for function, source in self._facts.sources.items()
            if function.__module__ in modules and function.__name__ != "__init__"
            for mutation in mutations_of(source)
            if (source.file, source.statement_line(mutation.line)) in reached
        ]

    def surroundings(self) -> list[object]:
        """Every value that the model's code can read besides its own objects, such as globals."""
        return reachable([*self._facts.heap.classes.values(), *self._facts.sources])

    def take_sizes_from(self, other: Heap) -> None:
        """Reuse this translation for another scenario, by copying in that scenario's numbers.

        It must have been made with `open_sizes`, and both scenarios must have the same
        `outline_of`.
        """
        resize(self._facts, other)


@dataclass(frozen=True)
class ModelTranslation(Translation):
    source: ModelSource
    scenario: Scenario


def translate_model(
    scenario: Scenario,
    properties: Sequence[Property] = (),
    *,
    keep_ghosts: bool = True,
    unwinds: bool = False,
    open_sizes: bool = False,
    mutation: Mutation | None = None,
    learnt: frozenset[str] | None = None,
) -> ModelTranslation:
    """Run the model's `setup`, and translate the model to a program that is ready to search.

    With `open_sizes`, numbers such as capacities are stored in the state and not compiled in as
    constants, so that scenarios which differ only in those can share the translation. `Timing`
    explains `learnt`.
    """
    model, threads = scenario.set_up()
    timing = Timing(model.assumed_stall, model.assumed_early_timeouts, learnt)
    program, facts = translate(
        model,
        threads,
        properties,
        keep_ghosts=keep_ghosts,
        open_sizes=open_sizes,
        unwinds=unwinds,
        mutation=mutation,
        timing=timing,
    )
    program.fairness = scenario.fairness
    prepare(program)
    for routine in program.routines():
        refuse_endless_loops(routine)
    lighter = None if keep_ghosts or facts.time.running else with_lighter_ghosts(program)
    program, forgot_ghosts = lighter or program, facts.forgot_ghosts or lighter is not None
    source, assumed = ModelSource(model, program, facts), facts.time.assumptions()
    notes = facts.guest.notes if facts.guest else ()
    return ModelTranslation(program, source, forgot_ghosts, assumed, notes, scenario)
