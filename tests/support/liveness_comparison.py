"""Compares the verdicts on liveness with those of a plain networkx implementation."""

from dataclasses import replace

from poolcheck import Fairness
from poolcheck.commands.settings import Settings
from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS, NO_REDUCTIONS
from poolcheck.engines.limits import Limits
from poolcheck.engines.native.executable import Compiler
from poolcheck.engines.temporal.engine import _Graphs
from poolcheck.engines.temporal.liveness import Liveness
from poolcheck.frontends.python.translation import translate_model
from support.loading import check_loaded, load
from support.runs_reference import is_violated, state_graph


def compare_with_networkx(source):
    scenario, selected = load(source)
    selected = [each for each in selected if each.is_liveness]
    compiled = translate_model(scenario, selected, unwinds=True)
    graph = state_graph(compiled.program, 500)
    merged = _Graphs(Compiler(compiled.program, Limits()), symmetry=True).merged
    goals = [compiled.program.goal(each.name) for each in selected]
    for number, fairness in enumerate(Fairness):
        chosen = replace(scenario, values={**scenario.values, "fairness": fairness})
        expected = {it.name for it in selected if is_violated(graph, it, fairness)}
        assert {it.name for it in goals if Liveness(merged, it, fairness).failing.any()} == expected
        for reductions in (ALL_REDUCTIONS, NO_REDUCTIONS)[: 1 + (len(source) % 3 == number)]:
            # Making each trace replays it on the interpreter, which checks that its loop is fair.
            result = check_loaded(chosen, selected, Settings(reductions, jobs=1 + number))
            assert result.limit is None and set(result.violated) == expected, (fairness, reductions)
