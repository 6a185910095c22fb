"""Generates small models whose threads go round loops, with liveness properties."""

from hypothesis import strategies as st

from support.concurrent_programs import indented

HEAD = """\
from poolcheck import *


class Item:
    def __init__(self):
        self.seen = 0


class Generated(Model):
    a: int = 0
    b: int = 0
    spins: Ghost[int] = 0
    lock: Lock
    holder = None

    def unused(self):
        self.a = self.b = 0

    def again(self):
        if self.b == 0:
            spawn(self.again, daemon=True)
"""

SIMPLE = [
    "self.a = 1",
    "self.a = 0",
    "self.b = 1",
    "self.a = 1 - self.a",
    "item.seen = 1 - item.seen",
    "item.seen = 1",
    "self.holder = item",
    "self.b = choose(0, 1)",
    "with self.lock:\n    self.a = 1",
    "with self.lock:\n    self.b = 1",
    "with self.lock:\n    pass",
    "item.seen = 1\nitem.seen = 0",
    "wait_until(self.a == 1)",
    "wait_until(self.holder is not item)",
    "with atomic():\n    wait_until(self.holder is not item)\n    self.holder = item",
    "with self.lock:\n    self.changed.wait(timed=True)",
    "with self.lock:\n    while self.a == 0:\n        self.changed.wait()",
    "if self.lock.try_acquire():\n    self.lock.release()\nelse:\n    self.b = 1",
]
LOOPS = ["True", "self.a == 0", "self.b == 0", "self.b == 0", "self.holder is not item", "maybe()"]
PREDICATES = [
    "self.a == 1",
    "self.b == 1",
    "self.a != self.b",
    "self.lock.locked()",
    "all(item.seen == 1 for item in self.items)",
    "any(item.seen == 1 for item in self.items)",
    "self.holder is not None",
]


def role(random):
    def simple(most):
        return "\n".join(random.choice(SIMPLE) for _ in range(random.randint(1, most)))

    if random.random() < 0.1:
        return "self.again()"
    loop = f"while {random.choice(LOOPS)}:\n    self.a\n{indented(simple(2), 1)}"
    loop = loop.replace("\n    self.a\n", "\n") if random.random() < 0.8 else loop
    return random.choice([loop, loop, loop, f"{loop}\n{simple(1)}", simple(2)])


def looping_program(random):
    copies = random.choice([[2], [3], [1, 1], [2, 1], [2, 1], [1, 1, 1]])
    roles = [n for n, count in enumerate(copies) for _ in range(count)]
    daemons = [random.random() < 0.5 for _ in copies]
    setup = [
        f"self.changed = Condition(self.lock, spurious={random.random() < 0.3})",
        f"self.items = tuple(Item() for _ in range({len(roles)}))",
        *(
            f"spawn(self.role_{it}, self.items[{n}], daemon={daemons[it]})"
            for n, it in enumerate(roles)
        ),
    ]
    members = [
        f"def role_{n}(self, item):\n{indented(role(random), 1)}" for n in range(len(copies))
    ]
    members.append("def setup(self):\n" + indented("\n".join(setup), 1))
    for name in ("has_work_left", "trigger", "@eventually", "@leads_to(when=trigger)"):
        lead = f"{name}\ndef live_{len(members)}" if name[0] == "@" else f"def {name}"
        test = random.choice(["", "not "]) + random.choice(PREDICATES)
        members.append(f"{lead}(self):\n    return {test}")
    return HEAD + "".join(f"\n{indented(each, 1)}\n" for each in members)


looping_programs = st.randoms(use_true_random=True).map(looping_program)
