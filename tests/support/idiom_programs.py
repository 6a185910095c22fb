"""Generates concurrent models with dicts, functions as values, more primitives and a clock."""

from functools import partial

from hypothesis import strategies as st

from support.concurrent_programs import SEEN, THEMES, program_of, properties

IMPORTS = "import heapq\nimport time\nfrom functools import partial\n"
SETUP = """\
        self.table, self.numbers, self.heap, self.word_now = {}, set(), [], "idle"
        self.jobs, self.ranked, self.job = BlockingQueue(1), PriorityQueue(), None
        self.mutex, self.shared, self.latch = Mutex(), ReadWriteLock(reentrant={again}), Latch(1)
        self.stamp, self.delayed, self.future = 0, DelayQueue(), Future()
        self.assumed_stall, self.assumed_early_timeouts = {stall}, {early}
"""
IDIOMS = {
    "tables": [
        "self.table[item] = self.a",
        "self.table[self.a] = self.table.get(self.a, 0) + 1",
        SEEN.format("self.table.pop(0, 3)"),
        "for key in self.table:\n    item.seen = 1",
        "self.numbers.add(self.a)",
        "for number in self.numbers:\n    self.b = number",
        "heapq.heappush(self.heap, (self.a, 'x'))",
        "if self.heap:\n    item.seen, self.word_now = heapq.heappop(self.heap)",
        "self.word_now = 'busy' if self.word_now == 'idle' else 'idle'",
    ],
    "functions": [
        "self.jobs.offer(partial(self.helper, item))",
        "self.jobs.offer(lambda: item.seen)",
        "self.jobs.offer(None)",
        "if job := self.jobs.poll():\n    job()",
        "self.job = (item, self.a)",
        "if self.job:\n    peer, peer.seen = self.job",
        "self.future.add_done_callback(lambda _: self.helper(item))",
        "self.future.cancel()",
    ],
    "primitives": [
        "with self.mutex:\n    self.kept = (self.kept + 1) % 3",
        "with self.mutex:\n    {}",
        "if self.mutex.locked():\n    self.mutex.release()",
        "with self.shared.read:\n    {}",
        "with self.shared.write:\n    self.kept = (self.kept + 1) % 3",
        "self.latch.count_down()",
        SEEN.format("self.latch.wait(timed=True)"),
        "self.ranked.put(self.a)\nitem.seen = self.ranked.take()",
        "self.latest = current_thread()\npark()",
        "if (parked := self.latest) is not None:\n    parked.unpark()",
    ],
    "timeouts": [
        "time.sleep(0.6)",
        "time.sleep(2)\nself.a = 1",
        "time.sleep(0.5)\nself.event.set()",
        SEEN.format("self.event.wait(1.2)"),
        SEEN.format("self.event.wait(90)"),
        SEEN.format("wait_until(self.a == 1, timeout=3)"),
        "with self.lock:\n    " + SEEN.format("self.changed.wait_for(lambda: self.a == 1, 0.7)"),
        "while self.a == 0:\n    pass",
    ],
    "readings": [
        "self.stamp = time.monotonic()",
        "time.sleep(2)",
        SEEN.format("(time.monotonic() - self.stamp > 0.5)"),
        "began = time.monotonic()\nself.b = 1\n" + SEEN.format("(time.monotonic() > began + 1.5)"),
        "self.delayed.put(1, 0.5)",
        SEEN.format("(self.delayed.poll() or 0)"),
    ],
}
PREDICATES = {
    "tables": "sorted(self.table.values()) == [1] or len({it for it in self.numbers}) == 2",
    "functions": "self.job is not None and self.job[1] == 1",
    "primitives": "self.kept == 2",
    "timeouts": "self.a == 0 and self.event.is_set()",
    "readings": "time.monotonic() - self.stamp == 2",
}


def idiom_program(random):
    themes = random.sample(sorted(IDIOMS), random.choice([1, 1, 2]))
    templates = [each for theme in themes for each in IDIOMS[theme]] + THEMES["fields"][:2]
    asked = [f"@sometimes\ndef {it}_question(self):\n    return {PREDICATES[it]}" for it in themes]
    questions = partial(properties, random, []) if random.random() < 0.5 else lambda: asked
    source = program_of(random, [], templates, random.choice([[2], [1, 1], [1, 1]]), questions)
    setup = SETUP.replace("{}", "dict()").format(
        again=random.random() < 0.5,
        stall=random.choice([0, 1, 1, None]),
        early=random.choice([None, None, 1]),
    )
    return IMPORTS + source.replace("    def setup(self):\n", f"    def setup(self):\n{setup}")


idiom_programs = st.randoms(use_true_random=True).map(idiom_program)
