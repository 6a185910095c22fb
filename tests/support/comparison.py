"""Compares the native search, under each choice of reductions, with the reference interpreter."""

from poolcheck.engines.explicit.engine import sites_of_invariants, with_symmetric_twins
from poolcheck.engines.explicit.exhaustive import ExhaustiveSearch
from poolcheck.engines.explicit.reductions import ALL_REDUCTIONS, NO_REDUCTIONS
from poolcheck.engines.explicit.upkeep import with_enough_room
from poolcheck.engines.limits import Limits
from poolcheck.engines.native.executable import Compiler
from poolcheck.engines.native.packing import pack
from poolcheck.frontends.python.translation import translate_model
from support.loading import load
from support.reference import explore

MOST_STATES = 700
LIMITS = Limits()
CHOICES = [
    NO_REDUCTIONS._replace(symmetry=True),
    NO_REDUCTIONS._replace(merging=True),
    ALL_REDUCTIONS._replace(ghosts=False),
]


def search(compiler, reductions, jobs=1):
    def run(executable):
        native = ExhaustiveSearch(executable, LIMITS, reductions, jobs)
        return native, native.run(ends=True)

    native, record = with_enough_room(compiler, run)
    assert record.stop is None
    return native, record


def compare_reductions(source, most=MOST_STATES):
    """Raises TooManyStates if the interpreter would take long. Gives each search's state count."""
    scenario, selected = load(source)
    model = translate_model(scenario, selected, unwinds=True)
    # The clock looks at the instants in all registers, so it would see dead ones.
    has_clock = any(kind.is_clock for kind in model.program.kinds)
    expected = explore(model.program, most, keep_dead_locals=not has_clock)
    outcomes = outcomes_of(model, expected.ends)
    compiler, counts = Compiler(model.program, LIMITS), {"reference": len(expected.states)}
    for reductions in (NO_REDUCTIONS, *CHOICES):
        _, found = search(compiler, reductions)
        groups = compiler.groups if reductions.symmetry else []
        assert set(found.hits) == expected.hits, reductions
        assert outcomes_of(model, with_symmetric_twins(found.ends(), groups, LIMITS)) == outcomes, (
            reductions
        )
        assert found.unsettled == expected.unsettled, reductions
        skipped = sites_of_invariants(model.program) if reductions.merging else set()
        assert found.covered | skipped == expected.covered | skipped, reductions
        counts[reductions] = found.states
    if "self.trail =" in source or "+= 1\n" in source:
        forgetful = Compiler(
            translate_model(scenario, selected, keep_ghosts=False, unwinds=True).program, LIMITS
        )
        for reductions in (NO_REDUCTIONS._replace(ghosts=True), ALL_REDUCTIONS):
            _, found = search(forgetful, reductions)
            assert set(found.hits) == expected.hits, reductions
            assert found.unsettled == expected.unsettled, reductions
            counts[reductions] = found.states
    return counts


def compare_states(source, jobs=1):
    """With no reductions, native code must store exactly the interpreter's states."""
    program = translate_model(*load(source), unwinds=True).program
    expected = explore(program, MOST_STATES)
    native, found = search(Compiler(program, LIMITS), NO_REDUCTIONS, jobs)
    layout = native.jobs[0].executable.layout
    stored = sorted(state for shard in native.shards for state in shard)
    assert stored == sorted(pack(layout, state) for state in expected.states)
    assert set(found.hits) == expected.hits


def outcomes_of(translation, states):
    return sorted(set(map(translation.source.outcome, states)))
