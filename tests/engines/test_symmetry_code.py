"""The generated sorting code, against a search through every permutation."""

from itertools import permutations, product

import pytest

from poolcheck.commands.arguments import scenario_of
from poolcheck.engines.explicit.exhaustive import ExhaustiveSearch
from poolcheck.engines.explicit.job import Job
from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS
from poolcheck.engines.explicit.upkeep import with_enough_room
from poolcheck.engines.limits import Limits
from poolcheck.engines.native.executable import Compiler
from poolcheck.engines.native.packing import pack, unpack
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.translation import translate_model


def renamings(groups):
    for orders in product(*map(permutations, groups)):
        pairs = (pair for it in zip(groups, orders, strict=True) for pair in zip(*it, strict=True))
        yield {old: new for pair in pairs for old, new in zip(*pair, strict=True)}


@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize(
    ("model", "options"),
    [("jdk6", {"submitters": 3, "max": 2}), ("jdk6", {"tasks": 2, "max": 2, "queue": 0})],
)
def test_all_permutations_of_a_state_sort_to_one_of_them(model, options, optimized):
    scenario, limits = scenario_of(model, options), Limits()
    program = translate_model(scenario, select_properties(scenario.model, ["one-fate"])).program

    def states(executable):
        search = ExhaustiveSearch(executable, limits, ALL_REDUCTIONS)
        search.run()
        return executable, search.shards[0]

    executable, stored = with_enough_room(Compiler(program, limits), states)
    if optimized:
        executable.symmetry_code.optimize()
    job, layout = Job(executable, limits, ALL_REDUCTIONS), executable.layout
    assert len(job.bundles.groups) >= 2
    for index in range(0, len(stored), len(stored) // 60):
        state = unpack(layout, stored[index])
        for twin in map(state.renamed, renamings(job.bundles.groups)):
            standard, moved = job.normalize(pack(layout, twin))
            assert standard == stored[index] == pack(layout, twin.renamed(moved))
