"""Generates small concurrent models.

Each program draws a few themes and sticks to them, so that its threads do meet. Threads note what
they read, and many properties ask about combinations of values, so that a lost interleaving shows.
"""

from functools import partial

from hypothesis import strategies as st

HEAD = """\
from poolcheck import *


class Oops(ExpectedError):
    pass


class Item:
    wins: Ghost[int] = 0
    losses: Ghost[int] = 0
    owed: Ghost[bool] = False

    def __init__(self, key):
        self.key = key
        self.seen = 0
        self.done = False
        self.peer = None


class Node:
    def __init__(self, value):
        self.value = value
        self.link = None


class Child(Thread):
    def __init__(self, model, item):
        self.model = model
        self.item = item
        self.guard = Lock()
        self.count = 0

    def run(self):
        self.model.child(self.item, self)


class Generated(Model):
    a: int = 0
    b: int = 0
    kept: int = 0
    busy: int = 0
    trail: Ghost[int] = 0
    echo: Ghost[int] = 0
    lock: Lock
    other: Lock
    group: set[Item]
    line: list[Item]
    chosen = None
    node = None
    latest = None

    def outcome(self):
        def key(item):
            return item and item.key

        items = [(item.seen, item.done) for item in self.items]
        node = self.node and (self.node.value, self.node.link and self.node.link.value)
        lists = sorted(map(key, self.group)), list(map(key, self.line)), len(self.queue)
        numbers = self.a, self.b, self.busy, self.kept, self.trail
        return repr((numbers, key(self.chosen), node, items, lists))

    def unused(self):
        self.a = 0  # A field that no method assigns is a constant, and spinning on it is refused.

    def helper(self, item):
        item.seen = self.a
        self.b = 1

    def blink(self):
        self.kept = 1
        self.kept = 0
"""

SEEN = "item.seen = (item.seen * 2 + {}) % 4"
ADD = "with atomic():\n    self.busy += {}"

THEMES = {
    "fields": [
        "self.a = (self.a + 1) % 3",
        "self.a = 1",
        "self.b = self.a",
        "self.a = 0",
        SEEN.format("self.a"),
        SEEN.format("self.b"),
        "local = self.a\nself.b = 2\nself.a = (local + 1) % 3",
        "if self.a == 0:\n    {}",
        "if self.b != 1 and self.a < 2:\n    {}\nelse:\n    {}",
        "with atomic():\n    self.a = (self.a + self.b + 1) % 3",
        "self.b = choose(0, 2)",
        "self.helper(item)",
    ],
    "locks": [
        "with self.lock:\n    {}",
        "with self.lock:\n    {}\n    {}",
        "with self.lock:\n    self.kept = (self.kept + 1) % 3\n    {}",
        "with self.lock:\n    " + SEEN.format("self.kept"),
        "with self.lock:\n    self.kept = 1\n    self.kept = 2",
        "with self.other:\n    {}",
        "with self.other:\n    with self.lock:\n        self.kept = 0",
        "with self.lock:\n    with self.other:\n        self.a = 2",
        "with self.lock:\n    self.a = 1\nwith self.lock:\n    self.a = 0",
    ],
    "private": [
        "item.seen = 1\nitem.seen = 0",
        "item.seen = 2\nitem.done = True\nitem.seen = 1",
        "item.done = True\nitem.done = False",
    ],
    "aliases": [
        "with self.lock:\n    self.kept = (self.kept + 1) % 3",
        "with self.lock:\n    alias = self.lock if item.seen == 0 else self.other\n"
        "    alias.release()\n    self.kept = (self.kept + 1) % 3\n    alias.acquire()",
        "with self.locks[item.seen]:\n    self.kept = (self.kept + 1) % 3",
        "self.locks[0].acquire()\nself.locks[item.seen].release()\nself.kept = (self.kept + 1) % 3",
    ],
    "lock misuse": [
        "if self.lock.try_acquire():\n    self.kept = 2\n    self.lock.release()\n"
        "else:\n    self.b = 1",
        SEEN.format("self.lock.locked()"),
        SEEN.format("self.kept"),
        "self.lock.acquire()",
        "with (self.lock if self.a else self.other):\n    self.kept = (self.kept + 1) % 3",
        "with self.other:\n    self.kept = (self.kept + 1) % 3",
    ],
    "conditions": [
        "with self.lock:\n    while self.a == 0:\n        self.changed.wait()",
        "with self.lock:\n    if self.kept == 0:\n        self.changed.wait()\n    self.kept = 2",
        "with self.lock:\n    " + SEEN.format("self.changed.wait(timed=True)"),
        "with self.lock:\n    self.a = 1\n    self.changed.notify()",
        "with self.lock:\n    self.kept = 1\n    self.changed.notify_all()",
        "self.a = 1\nself.changed.notify_all()",
    ],
    "waits": [
        "wait_until(self.a == 1)",
        SEEN.format("wait_until(self.b > 0, timed=True)"),
        "while self.a == 0:\n    pass",
        "while self.b == 0:\n    item.seen = 1",
        "while True:\n    item.seen = 1 - item.seen % 2",
        "self.a = 1",
        "self.b = 1",
    ],
    "queues": [
        SEEN.format("self.queue.offer(item)"),
        "self.queue.put(item)",
        "self.queue.take().seen = 3",
        "self.chosen = self.queue.poll(timed=True)",
        "if (got := self.queue.poll()) is not None:\n    got.done = True",
        SEEN.format("self.queue.remove(item)"),
    ],
    "signals": [
        "old = self.word.get()\n"
        + SEEN.format("self.word.compare_and_set(old, (1, (old[1] + 1) % 3))"),
        "self.word.set((0, 2))",
        SEEN.format("self.event.wait(timed=True)"),
        "self.event.set()\nself.event.clear()",
        "self.channel.send(item)",
        SEEN.format("self.channel.try_send(item)"),
        "self.chosen = self.channel.receive()",
    ],
    "objects": [
        "self.chosen = item",
        "if self.chosen is item:\n    {}",
        "if (peer := self.chosen) is not None:\n    peer.seen = 2",
        "self.chosen.seen = 1",
        "self.group.add(item)",
        "for member in self.group:\n    self.chosen = member",
        "self.line.append(item)",
        "if self.line:\n    self.chosen = self.line.pop(0)",
        "self.node = Node(self.a)",
        "fresh = Node(1)\nfresh.link = self.node\nself.node = fresh",
        "if (node := self.node) is not None:\n    self.node = None\n    item.seen = node.value",
    ],
    "failures": [
        "assert self.a != 1",
        "try:\n    {}\n    if self.a == 1:\n        raise Oops\nfinally:\n    self.b = 2",
        "try:\n    item.seen = 2 // self.a\nexcept ZeroDivisionError:\n    {}",
        "if maybe():\n    raise ValueError",
    ],
    "ghosts": [
        "self.a = 1\nself.trail = (self.trail * 2 + self.b) % 4",
        "self.b = 1\nself.trail = 1\nself.a = 2\nself.echo = self.trail",
        "self.b = 2\nself.trail = self.a",
    ],
    "excuses": [
        "self.blink()",
        "with self.lock:\n    self.blink()",
        "with self.lock:\n    item.seen = 1\n    item.seen = 0",
        "with self.lock:\n    item.seen = 1\nitem.seen = 0",
        "item.seen = 1\nwith self.lock:\n    item.seen = 0",
        "with self.other:\n    item.seen = 1\n    item.seen = 0",
        f"{ADD.format(1)}\nitem.seen = 1\nitem.seen = 0\n{ADD.format(-1)}",
        f"item.seen = 1\n{ADD.format(1)}\nitem.seen = 0\n{ADD.format(-1)}",
        f"{ADD.format(-1)}\n{ADD.format(1)}",
    ],
    "twins": [
        "self.chosen = item\nif self.chosen is item:\n    self.a = 1\nelse:\n    self.a = 2",
        "self.chosen = item\nwith atomic():\n    self.a = (self.a * 2 + (self.chosen is item)) % 8",
        "self.b = self.a\nself.a = (self.b + 1) % 3",
    ],
    "updates": [
        ADD.format(1),
        ADD.format(-1),
        "self.busy = 1",
        "self.busy = 2",
        "with atomic():\n    self.busy = (old := self.busy) + 1\nitem.seen = old % 4",
    ],
    "tallies": [
        "self.a = 1\nitem.wins += 1",
        "self.a = 0\nitem.losses += 1",
        "if self.a:\n    item.wins += 1\nelse:\n    item.losses += 1",
        "self.b = 1\nitem.owed = self.a == 0",
        "self.b = 1\nitem.owed = True\nself.a = 1\nitem.wins += 1",
        "self.b = 1\nitem.owed = True\nself.a = 1\nitem.wins += 1\nself.a = 0\nitem.wins -= 1",
        "self.chosen = item\nif (peer := self.chosen) is not None:\n    peer.wins += 1",
    ],
    "asymmetry": [
        "if item.key == 0:\n    {}",
        "self.a = item.key % 3",
        "if item is self.items[0]:\n    {}",
        "for each in self.items:\n    if each.seen == 0:\n        each.seen = 1\n        break",
        "if item.peer is not None:\n    item.peer.seen = 3",
        "self.items[-1].seen = 2",
    ],
    "threads": [
        "Child(self, item).start()",
        "spawn(self.helper, item)",
        "child = Child(self, item)\nchild.start()\nchild.join()\n" + SEEN.format("child.count"),
        "child = Child(self, item)\nself.latest = child\nchild.start()",
        "child = Child(self, item)\nchild.start()\nchild.count = 2",
        "if (child := self.latest) is not None:\n    child.interrupt()",
        "if (child := self.latest) is not None:\n    with child.guard:\n        child.count = 2",
    ],
}

CHILD = [
    "me.count = (me.count + 1) % 3",
    "with me.guard:\n    item.seen = me.count",
    "item.seen = int(Thread.interrupted())",
    "wait_until(self.a == 1, interruptible=True)",
]

PLAIN = [
    "self.a == {n}",
    "self.b == {n}",
    "self.a != self.b",
    "any(item.seen == {n} for item in self.items)",
    "sum(item.done for item in self.items) == {n}",
]
PREDICATES = {
    "locks": ["self.kept == {n}", "self.lock.locked()", "not self.other.locked()"],
    "conditions": ["self.kept == {n}"],
    "private": ["sum(item.seen for item in self.items) == {n} + 2"],
    "fields": ["in_flight(self.helper) == {n}", "finished(self.helper)"],
    "queues": ["len(self.queue) == {n}"],
    "objects": [
        "len(self.group) == {n}",
        "self.chosen is None",
        "any(it.done for it in self.group)",
    ],
    "ghosts": ["self.echo == {n}", "self.echo > 0", "self.trail == {n}"],
    "excuses": [
        "any(it.seen for it in self.items) and not self.lock.locked()",
        "any(it.seen for it in self.items) and self.busy <= 0",
        "any(it.seen for it in self.items) and self.busy < {n}",
        "self.kept == 1 and in_flight(self.blink) == 0",
        "self.kept == 1 and not (self.lock.locked() or in_flight(self.blink) > {n})",
        "in_flight(self.blink) == {n} and self.other.locked()",
    ],
    "tallies": [
        "any(it.wins + it.losses == {n} for it in self.items)",
        "sum(it.wins + it.losses for it in self.items) == {n}",
        "any(it.wins == {n} and it.losses == 0 for it in self.items)",
        "not all(it.wins > 0 for it in self.items if it.owed)",
        "any(it.owed and it.wins + it.losses == 0 for it in self.items)",
        "any(it.owed and it.wins == {n} for it in self.items)",
    ],
    "asymmetry": ["self.items[0].done", "not self.items[-1].done", "self.chosen is self.items[0]"],
}

LOPSIDED_SETUP = [
    "self.items[0].seen = 1",
    "self.chosen = self.items[-1]",
    "self.group.add(self.items[0])",
    "self.line.extend(self.items)",
    "for n, item in enumerate(self.items):\n    item.peer = self.items[n - 1]",
]


def indented(text, levels):
    return "\n".join("    " * levels + line for line in text.split("\n"))


def statement(random, templates, depth=0):
    options = [each for each in templates if depth < 1 or "{}" not in each] or THEMES["fields"][:3]
    lines = []
    for line in random.choice(options).split("\n"):
        if line.strip() == "{}":
            line = indented(statement(random, templates, depth + 1), line.index("{") // 4)
        lines.append(line)
    return "\n".join(lines)


def properties(random, themes):
    special = [each for theme in themes for each in PREDICATES.get(theme, ())]
    # Few, since each field that a property watches is one that reductions have to respect.
    known = random.sample(PLAIN + special * 2, random.choice([0, 1, 2, 2, 3]))
    for number in range(6 if known else 0):
        form = random.choice(["sometimes"] * 4 + ["always", "at_end", "always(after=helper)"])
        chosen = random.sample(known, random.randint(1, len(known)))
        test = " and ".join(each.format(n=random.randrange(3)) for each in chosen)
        test = test if form == "sometimes" else f"not ({test})"
        yield f"@{form}\ndef property_{number}(self):\n    return {test}"


def concurrent_program(random):
    themes = random.sample(sorted(THEMES.keys() - {"twins"}), random.choice([1, 2, 2, 3]))
    if random.random() < 0.12:
        themes.append("asymmetry")
    if "lock misuse" in themes or random.random() < 0.2:
        themes.append("locks")
    templates = [each for theme in themes for each in THEMES[theme]]
    if random.random() < 0.6:
        templates += random.sample(THEMES["fields"], 3)
    copies = random.choice([[2], [2], [3], [1, 1], [1, 1], [1, 1], [2, 1], [1, 1, 1]])
    if "asymmetry" in themes:
        copies = random.choice([[2], [2], [3]])
    return program_of(random, themes, templates, copies, partial(properties, random, themes))


def focused_program(random):
    """It keeps to one theme that a reduction exploits, and asks one simple thing of it."""
    theme = random.choice(["excuses", "excuses", "tallies", "updates", "twins"])
    question = random.choice(PREDICATES.get(theme, ["self.a == {n}"]))
    moment = "at_end" if theme == "tallies" and random.random() < 0.7 else "sometimes"
    asked = [f"@{moment}\ndef asks_{n}(self):\n    return {question.format(n=n)}" for n in range(3)]
    copies = random.choice([[2], [3]] if theme == "twins" else [[2], [1, 1], [1, 1]])
    return program_of(random, [theme], THEMES[theme], copies, lambda: asked)


def program_of(random, themes, templates, copies, questions):
    crowded = sum(copies) > 2 or "threads" in themes
    methods = []
    for role in range(len(copies)):
        body = [statement(random, templates) for _ in range(1 if crowded else random.randint(1, 2))]
        body += ["item.done = True"] * (random.random() < 0.4)
        methods.append(f"def role_{role}(self, item):\n" + indented("\n".join(body), 1))
    harmless = [each for each in templates if "Child" not in each and "spawn" not in each]
    child = statement(random, CHILD if random.random() < 0.6 else harmless)
    methods.append(f"def child(self, item, me):\n{indented(child, 1)}")

    roles = [role for role, count in enumerate(copies) for _ in range(count)]
    setup = [
        f"self.changed = Condition(self.lock, spurious={random.random() < 0.3})",
        "self.locks = Lock(), Lock()",
        "self.word, self.event = Atomic((0, 0)), Event()",
        f"self.channel = Channel({random.randrange(2)})",
        f"self.queue = BlockingQueue({random.choice([0, 1, None])})",
        f"self.items = tuple(Item(key) for key in range({len(roles)}))",
        *random.sample(LOPSIDED_SETUP, int("asymmetry" in themes or random.random() < 0.1)),
    ]
    daemon = random.random() < 0.3
    setup += [
        f"spawn(self.role_{role}, self.items[{n}], daemon={daemon})" for n, role in enumerate(roles)
    ]
    methods.append("def setup(self):\n" + indented("\n".join(setup), 1))
    return HEAD + "".join(f"\n{indented(each, 1)}\n" for each in [*methods, *questions()])


concurrent_programs = st.randoms(use_true_random=True).map(concurrent_program)
focused_programs = st.randoms(use_true_random=True).map(focused_program)
