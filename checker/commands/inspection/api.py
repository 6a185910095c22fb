"""The functions behind `poolcheck steps` and `poolcheck graph`.

The graphs are networkx's. Nodes are numbered from 0, and every attribute is text, a number or a
truth value, so that any of networkx's writers takes a graph as it is. networkx is slow to import,
so what needs it is imported on use.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from poolcheck.commands.arguments import refusing_ambiguous_keywords, scenario_of, several
from poolcheck.errors import UsageError
from poolcheck.frontends.interface import unwinding_if_needed
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.translation import translate_model
from poolcheck.language.model import Model

if TYPE_CHECKING:
    import networkx as nx

    from poolcheck.commands.inspection.step_table import StepRow

MAX_STATES = 5_000


def steps(
    model: str | type[Model] | Scenario,
    options: Mapping[str, Any] | None = None,
    /,
    **more_options: Any,
) -> list["StepRow"]:
    """The model's atomic steps in this scenario, in the order of its source."""
    from poolcheck.commands.inspection.step_table import step_table

    scenario = scenario_of(model, {**(options or {}), **more_options})
    return step_table(translate_model(scenario).program)


def step_graph(
    model: str | type[Model] | Scenario,
    options: Mapping[str, Any] | None = None,
    /,
    **more_options: Any,
) -> "nx.DiGraph[int]":
    """Each kind of thread's steps, with an edge to each step that can be its next."""
    from poolcheck.commands.inspection.step_graph import graph_of_steps

    scenario = scenario_of(model, {**(options or {}), **more_options})
    graph = graph_of_steps(translate_model(scenario).program)
    graph.graph.update(name=str(scenario), kind="steps")
    return graph


@refusing_ambiguous_keywords
def state_graph(
    model: str | type[Model] | Scenario,
    options: Mapping[str, Any] | None = None,
    /,
    *,
    properties: Sequence[str | Callable[..., bool]] = (),
    skip: Sequence[str] = (),
    max_states: int = MAX_STATES,
    **more_options: Any,
) -> "nx.MultiDiGraph[int]":
    """Every state, with no reductions, and an edge for each step. Node 0 is the initial state.

    Raises UsageError if there are more than `max_states`.
    """
    from poolcheck.commands.inspection.state_graph import graph_of_states

    if type(max_states) is not int or max_states < 1:
        raise UsageError(f"--max-states cannot be {max_states!r}\n  Give a whole number above 0.")
    scenario = scenario_of(model, {**(options or {}), **more_options}).of_one_size(
        "a graph of states"
    )
    wanted = several(properties)
    selected = select_properties(scenario.model, wanted, several(skip))
    safety = [each for each in selected if not each.is_liveness]
    if wanted and safety != selected:
        name = next(each.name for each in selected if each.is_liveness)
        raise UsageError(
            f"{name} is about whole runs, so no state shows it\n  Use `poolcheck check` for it."
        )

    def attempt(unwinds: bool) -> "nx.MultiDiGraph[int]":
        translation = translate_model(scenario, safety, keep_ghosts=False, unwinds=unwinds)
        return graph_of_states(translation.program, [it.name for it in safety], max_states)

    graph = unwinding_if_needed(attempt)
    graph.graph.update(name=str(scenario), kind="states")
    return graph
