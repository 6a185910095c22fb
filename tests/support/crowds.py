"""Generates models with any number of some thread, and compares their proofs with real states."""

import random
from dataclasses import replace

from poolcheck.engines.interpreter.machine import Machine
from poolcheck.engines.interpreter.state import State
from poolcheck.engines.proof.engine import Proof
from poolcheck.engines.proof.values import Obstacle
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.translation import translate_model
from support.concurrent_programs import THEMES, indented, statement
from support.loading import load
from support.reference import TooManyStates, explore

HEAD = """\
from poolcheck import *


class Item:
    def __init__(self):
        self.seen = 0
        self.done = False


class Generated(Model):
    guests: int = option(1, least=1, unlimited=True)
    a: int = 0
    b: int = 0
    kept: int = 0
    lock: Lock
    other: Lock
    group: set[Item]
    chosen = None

    def unused(self):
        self.a = self.b = self.kept = 0

    def helper(self, item):
        item.seen = self.a
        self.b = 1

    def setup(self):
        self.changed = Condition(self.lock)
        self.queue = BlockingQueue({capacity})
        spawn_many(self.guests, self.guest, daemon={daemon})
        spawn(self.host, daemon={daemon})
"""

SETS = [
    "self.group.add(item)",
    "self.group.add(item)\nself.a = 1\nself.group.discard(item)",
    "with self.lock:\n    self.group.add(item)\nwith self.lock:\n    self.group.discard(item)",
    "with self.lock:\n    for member in self.group:\n        member.done = True",
    "with atomic():\n    if self.group:\n        self.chosen = self.group.pop()",
    "if len(self.group) > 1:\n    self.b = 2",
    "if item in self.group and item.done:\n    self.a = 2",
    "wait_until(not self.group)",
    "item.done = True\nself.group.add(item)",
    "self.helper(item)",
]
TOPICS = {name: THEMES[name] for name in ("locks", "conditions", "queues", "waits")} | {
    "sets": SETS
}
FACTS = [
    "self.a == {n}",
    "self.b == {n}",
    "self.kept == {n}",
    "len(self.group) == {n}",
    "len(self.group) > {n}",
    "any(it.done for it in self.group)",
    "all(it.seen == {n} for it in self.group)",
    "in_flight(self.helper) > {n}",
    "self.lock.locked()",
    "self.queue.is_empty()",
]


def crowd_program(dice):
    topics = ["sets"] * (dice.random() < 0.6) + dice.sample(sorted(TOPICS), 1)
    templates = [it for topic in topics for it in TOPICS[topic]] + dice.sample(THEMES["fields"], 2)
    members, joins = [], "sets" in topics and dice.random() < 0.5
    for role in ("guest", "host"):
        body = [statement(dice, templates) for _ in range(dice.randint(1, 2))]
        if joins:
            body[0] = dice.choice(SETS[:3] + SETS[-2:] if role == "guest" else SETS[3:6])
        members.append(f"def {role}(self):\n" + indented("\n".join(["item = Item()", *body]), 1))
    for number in range(4):
        test = " and ".join(
            it.format(n=dice.randrange(3)) for it in dice.sample(FACTS, 1 + number % 2)
        )
        form = dice.choice(["always", "at_end"])
        members.append(f"@{form}\ndef property_{number}(self):\n    return not ({test})")
    head = HEAD.format(capacity=dice.choice([0, 1, None]), daemon=dice.random() < 0.4)
    return head + "".join(f"\n{indented(each, 1)}\n" for each in members)


def program_of(scenario, names=()):
    safety = [it for it in select_properties(scenario.model, names) if not it.is_liveness]
    return translate_model(scenario, safety, keep_ghosts=False, unwinds=True).program


def proof_of(program, *, merging, most=4000):
    proof = Proof(program, merging=merging)
    proof.fixpoint.wander = tuple  # Its random runs would find what a broken fixpoint misses.

    def pause():
        if proof.fixpoint.states > most:
            raise TooManyStates

    proof.run(pause)
    return proof


def real_states(program, runs, most_threads):
    """Those on some random runs of the reference interpreter, each with whether it is an end."""
    machine, dice = Machine(program), random.Random(0)
    for _ in range(runs):
        state, room = State.initial(program), dice.randint(1, most_threads)
        for _ in range(400):
            moves = [it for thread in state.threads for it in machine.moves(state, thread)]
            yield state, all(it.spurious for it in moves)
            if not (moves := [it for it in moves if room or not it.spurious]):
                break
            room -= (move := dice.choice(moves)).spurious
            state = move.state.collected()


def assert_covered(program, runs=12, most_threads=5, most=4000):
    """Each real state lies in the fixpoint of single steps, and each end in the merged one."""
    single, merged = (proof_of(program, merging=it, most=most) for it in (False, True))
    for state, is_end in real_states(program, runs, most_threads):
        for proof in (single, merged)[: 1 + is_end]:
            assert proof.fixpoint.covers(proof.pieces.cut_state(state))
    return merged


def compare_with_real_states(source):
    """Gives the numbers of goals that are proved and that are not, or None if there is no proof."""
    scenario, _ = load(source)

    def with_guests(count):
        return program_of(replace(scenario, values={**scenario.values, "guests": count}))

    try:
        proof = assert_covered(program := with_guests("any"))
    except (Obstacle, TooManyStates):
        return None
    unproved = proof.alarms.keys() | proof.unsuited.keys()
    for count in (1, 2, 3):
        try:
            found = explore(with_guests(count), 500)
        except TooManyStates:
            break
        assert found.hits <= unproved
    return len(program.goals) - len(unproved), len(unproved)
