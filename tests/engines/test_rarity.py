import json
import math
import random
from fractions import Fraction

import networkx as nx
import pytest
from hypothesis import given, note, reject, settings
from support.concurrent_programs import concurrent_programs
from support.loading import check_loaded, load
from support.reference import TooManyStates
from support.runs_reference import chance_and_counts, state_graph
from support.tiny import tiny

import poolcheck
from poolcheck.commands.settings import Settings
from poolcheck.engines.explicit.reductions import NO_REDUCTIONS
from poolcheck.engines.explicit.upkeep import with_enough_room
from poolcheck.engines.interpreter.machine import Machine
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.limits import Limits
from poolcheck.engines.native.executable import Compiler
from poolcheck.engines.temporal.chance import Chances
from poolcheck.engines.temporal.exploration import explore
from poolcheck.engines.temporal.rarity import goals_of
from poolcheck.frontends.python.catalog import find_model
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.translation import translate_model


def rarity_of(path, name="it", **options):
    """The same with and without reductions, or this fails."""
    reduced, plain = (
        poolcheck.check(path, rarity=True, reduce=it, **options).properties[name].rarity
        for it in (True, False)
    )
    assert reduced == plain
    return reduced


def declared(form, test):
    return f"@{form}\ndef it(self):\n    return {test}"


def test_a_lost_update(model_file, cli):
    path = model_file(tiny("self.x += 1", "self.x += 1", members=declared("at_end", "self.x == 2")))
    found = json.loads(cli("check", path, "--rarity", "--json")[1])["properties"]["it"]
    assert (found["preemptions"], found["probability"], found["fraction"]) == (1, 0.5, "1/2")
    assert (found["share"], found["interleavings"]) == (4 / 6, {"matching": 4, "all": 6})
    assert "not production traffic" in cli("check", path, "--rarity")[1]


def test_interchangeable_threads_are_counted_apart(model_file):
    setup = "for _ in range(3):\n    spawn(self.thread_0)"
    members = declared("at_end", "self.x < 4")
    rarity = rarity_of(model_file(tiny("self.x += 1", setup=setup, members=members)))
    assert rarity.fraction == Fraction(1, 4 * 3 * 2) and rarity.preemptions == 0
    assert rarity.interleavings == (math.factorial(4), math.factorial(8) // 2**4)


def test_a_thread_is_picked_first_and_then_its_choice(model_file):
    threads = "self.y = 1\nself.y = 2", "with atomic():\n    self.x = self.y + choose(0, 10, 20)"
    rarity = rarity_of(model_file(tiny(*threads, members=declared("sometimes", "self.x == 21"))))
    assert rarity.fraction == Fraction(1, 2 * 2 * 3) and rarity.interleavings == (1, 9)


def test_a_loop_gives_a_geometric_series_and_no_share(model_file):
    """Each round is two steps, so the flag is met on an odd one with chance 1/4 + 1/16 + ..."""
    flip = "while True:\n    self.y = 1\n    self.y = 0"
    members = declared("sometimes", "self.x == 1") + f"\ndef flip(self):\n    {flip}".replace(
        "\n    self", "\n        self"
    )
    source = tiny("self.x = self.y", setup="spawn(self.flip, daemon=True)", members=members)
    rarity = rarity_of(model_file(source))
    assert rarity.probability == pytest.approx(1 / 3, abs=1e-11) and rarity.interleavings is None


def test_watching_a_call_changes_no_figure(model_file):
    members = """
        def bump(self):
            self.x += 1

        @at_end
        def it(self):
            return self.x == 2

        @always
        def watcher(self):
            return in_flight(self.bump) < 3

        @sometimes(before=bump)
        def second(self):
            return self.x == 1
    """
    path = model_file(tiny("self.bump()", "self.bump()", members=members))
    assert rarity_of(path) == rarity_of(path, properties="it")
    assert rarity_of(path, "second").fraction == Fraction(1, 2)


def test_what_needs_a_switch_at_a_watch_is_not_called_impossible(model_file):
    members = "def put(self):\n    self.x = 1\n" + declared("always(after=put)", "self.x == 1")
    rarity = rarity_of(model_file(tiny("self.put()", "self.x = 2", members=members)))
    assert rarity.probability > 0 and "serves the checker" in rarity.note


def test_liveness_counts_ends_and_loops_with_no_way_out(model_file):
    spin = "if self.x == 0:\n    while self.y == 0:\n        pass"
    path = model_file(tiny(spin, "self.x = 1", members="def unused(self):\n    self.y = 1"))
    assert rarity_of(path, "progress").probability == 0.5
    members = declared("eventually", "self.y == 1")
    path = model_file(tiny("self.y = self.x", "self.x = 1", members=members), "ends.py")
    assert rarity_of(path).interleavings == (2, 3)
    path = model_file(tiny("while maybe():\n    self.x = 1"), "way_out.py")
    assert rarity_of(path, "progress").probability == 0


def test_a_spurious_wake_up_is_a_way_out(model_file):
    waiter = "with self.lock:\n    self.changed.wait()\nself.x = 1"
    setup = "self.changed = Condition(self.lock, spurious=True)"
    path = model_file(tiny("while self.x == 0:\n    pass", waiter, setup=setup))
    assert rarity_of(path, "progress").probability == 0


def test_beginning_to_run_is_no_preemption(model_file):
    spin = "while self.x == 0:\n    pass"
    path = model_file(tiny(spin, spin, spin, members="def unused(self):\n    self.x = 1"))
    assert rarity_of(path, "progress").preemptions == 0
    assert rarity_of(path, "progress", traces=False).preemptions == 0


def test_the_window_agrees_with_simulation():
    scenario = Scenario.of(*find_model("jdk6"), {"submitters": 1, "core": 0})
    program = translate_model(scenario, select_properties(scenario.model, ["window"])).program
    machine, dice, known, runs = Machine(program), random.Random(1), {}, 4000

    def whole_steps(state, thread, acted):
        """To the thread's next real step: each end state, and whether the window was met."""
        step = state.threads[thread].step if thread in state.threads else None
        if step is None or (acted and step.probe != "after"):
            return [(state, False)]
        return [
            (end, hit or "window" in move.hits)
            for move in machine.moves(state, thread)
            for end, hit in whole_steps(move.state.collected(), thread, acted or not step.probe)
        ]

    def run(state):
        while True:
            if (key := state.key()) not in known:
                known[key] = [
                    *filter(None, (whole_steps(state, it, False) for it in state.threads))
                ]
            if not known[key]:
                return False
            state, hit = dice.choice(dice.choice(known[key]))
            if hit:
                return True

    exact = rarity_of("jdk6", "window", submitters=1, core=0, properties="window").probability
    observed = sum(run(State.initial(program)) for _ in range(runs)) / runs
    assert abs(observed - exact) < 4 * math.sqrt(exact * (1 - exact) / runs)


def test_claims_state_the_windows_rarity(cli):
    [claim] = json.loads(cli("claims", "--show", "window", "--json")[1])["claims"]
    found = claim["rarity"]["1x1 0/1/1 shutdown"]
    assert found["preemptions"] == 2
    assert f"probability {found['probability']:.3g}" in " ".join(claim["remarks"])


def test_a_limit_costs_the_rarity_and_not_the_verdict(model_file, monkeypatch):
    monkeypatch.setattr("poolcheck.engines.temporal.exploration._MOST_EDGES", 2)
    path = model_file(tiny("self.x += 1", "self.x += 1", members=declared("at_end", "self.x == 2")))
    result = poolcheck.check(path, rarity=True)
    assert result.violated == ["it"] and result.properties["it"].rarity is None
    assert "Not every rarity" in str(result)


@settings(max_examples=20)
@given(concurrent_programs)
def test_generated_programs_agree_with_recursion_and_across_reductions(source):
    note(source)
    scenario, selected = load(source)
    program = translate_model(scenario, selected, unwinds=True).program
    try:
        reference = state_graph(program, 400)
    except TooManyStates:
        reject()
    reduced, plain = (
        check_loaded(scenario, selected, settings).properties
        for settings in (Settings(rarity=True), Settings(NO_REDUCTIONS, traces=False, rarity=True))
    )
    assert {n: it.rarity for n, it in reduced.items()} == {n: it.rarity for n, it in plain.items()}
    if nx.is_directed_acyclic_graph(reference):
        graph = with_enough_room(
            Compiler(program, Limits()), lambda it: explore(it, Limits(), symmetry=True)
        )
        chances = Chances(graph)
        for about in (it for it in selected if reduced[it.name].rarity):
            goals = goals_of(graph, about)
            found = chances.probability(*goals), chances.interleavings(*goals)
            assert found == chance_and_counts(reference, about.name)


def test_a_probability_just_below_one_is_not_printed_as_one(model_file):
    """Of the 8! orders of eight steps, one is in order."""
    threads = [f"with atomic():\n    self.x += self.x == {n}" for n in range(8)]
    rarity = rarity_of(model_file(tiny(*threads, members=declared("at_end", "self.x == 8"))))
    assert rarity.fraction == 1 - Fraction(1, 40320)
    assert "probability 0.999975 (all but 1 run in 40,320)" in str(rarity)


@pytest.mark.parametrize(
    ("ratio", "probability", "share"),
    [
        (Fraction(0), "0", "0%"),
        (Fraction(1), "1", "100%"),
        (Fraction(9996, 10000), "0.9996", "99.96%"),
        (1 - Fraction(1, 10**8), "0.99999999", "99.999999%"),
        (1 - Fraction(1, 10**30), "1 - 1e-30", "all but 1e-28%"),
        (Fraction(1, 3 * 10**400), "3.33e-401", "3.33e-399%"),
    ],
)
def test_only_none_and_all_look_so(ratio, probability, share):
    counts = ratio.numerator * 10**8, ratio.denominator * 10**8
    rarity = poolcheck.Rarity(0, float(ratio), ratio, counts)
    assert f"probability {probability} " in str(rarity) and f"in {share} of" in str(rarity)
    assert (rarity.share in (0, 1)) == (ratio in (0, 1))


@pytest.mark.parametrize(("misses", "printed"), [(True, "above 0.999999999."), (False, "1.")])
def test_a_solution_in_floating_point_is_one_only_if_it_is_certain(model_file, misses, printed):
    """After a loop, it takes sixty tosses of a coin that all fall one way to miss."""
    tosses = f"""
        while maybe():
            self.y = 1
        for _ in range(60):
            self.y = 0
            if maybe():
                self.x = 1
                return
        self.x = {0 if misses else 1}
    """
    rarity = rarity_of(model_file(tiny(tosses, members=declared("sometimes", "self.x == 1"))))
    assert rarity.fraction is None and (rarity.probability < 1) == misses
    assert str(rarity).endswith(f"probability {printed}")
