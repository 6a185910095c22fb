"""Ordinary Python in models, and the primitives that go with it, where threads meet."""

import pytest
from support.tiny import outcomes, tiny

import poolcheck

IMPORTS = (
    "import heapq, queue, threading\nfrom concurrent import futures\nfrom collections import *"
)


@pytest.fixture
def model(model_file):
    def write(*threads, setup="", members="", before=""):
        before = f"{IMPORTS}\n{before}"
        return model_file(tiny(*threads, setup=setup, members=members, before=before))

    return write


def violated(path):
    return poolcheck.check(path, jobs=1).violated


@pytest.mark.parametrize(
    ("lock", "expected"),
    [
        ("Lock()", []),
        ("threading.RLock()", []),
        ("Mutex()", ["no-deadlock"]),
        ("threading.Lock()", ["no-deadlock"]),
    ],
)
def test_locking_twice(model, lock, expected):
    assert (
        violated(model("with self.it, self.it:\n    pass", setup=f"self.it = {lock}")) == expected
    )


def test_a_mutex_that_another_thread_releases_protects_nothing(model):
    add, release = (
        "with self.it:\n    self.x += 1\n    self.it.acquire(False)",
        "if self.it.locked():\n    self.it.release()",
    )
    result = poolcheck.check(model(add, add, release, setup="self.it = Mutex()"), outcomes=True)
    assert "(1, 0)" in result.outcomes


@pytest.mark.parametrize(("reentrant", "expected"), [(True, []), (False, ["no-deadlock"])])
def test_reading_twice_while_a_writer_waits(model, reentrant, expected):
    read, write = "with self.it.read, self.it.read:\n    pass", "with self.it.write:\n    pass"
    setup = f"self.it = ReadWriteLock(reentrant={reentrant})"
    assert violated(model(read, write, setup=setup)) == expected


def test_readers_share_and_writers_exclude(model):
    read, write = (f"with self.it.{side}:\n    self.x += 1" for side in ("read", "write"))
    setup = "self.it = ReadWriteLock()"
    assert outcomes(model(read, read, setup=setup)) == {(1, 0), (2, 0)}
    assert outcomes(model(read, write, write, setup=setup)) == {(3, 0)}


def test_a_latch_opens_at_zero(model):
    count, wait = "self.x += 1\nself.it.count_down()", "self.it.wait()\nself.y = self.x"
    assert outcomes(model(count, wait, setup="self.it = Latch(1)")) == {(1, 1)}
    assert violated(model(count, wait, setup="self.it = Latch(2)")) == ["no-deadlock"]


def test_park_keeps_one_permit_and_may_return_for_no_reason(model):
    members = "def sleeper(self):\n    park()\n    self.y = self.x"
    wake, setup = "self.x = 1\nself.it.unpark()", "self.it = spawn(self.sleeper)"
    assert outcomes(model(wake, setup=setup, members=members)) == {(1, 0), (1, 1)}
    twice = "current_thread().unpark()\ncurrent_thread().unpark()\npark()\npark()"
    assert violated(model(twice)) == ["no-deadlock"]


@pytest.mark.parametrize(
    ("made", "order"),
    [
        ("queue.Queue()", 21),
        ("queue.SimpleQueue()", 21),
        ("queue.LifoQueue()", 12),
        ("queue.PriorityQueue()", 12),
        ("PriorityQueue()", 12),
        ("BlockingQueue()", 21),
    ],
)
def test_each_queue_has_its_order_and_can_be_filled_in_setup(model, made, order):
    body = "self.it.put(1)\nself.x = 10 * self.it.get() + self.it.get_nowait()"
    assert outcomes(model(body, setup=f"self.it = {made}\nself.it.put(2)")) == {(order, 0)}


def test_a_queue_counts_unfinished_items_and_raises_as_pythons_does(model):
    take = "self.it.get()\nself.x = 1\nself.it.task_done()"
    give = (
        "self.it.put(None)\nself.it.join()\nself.y = self.x\nself.it.put_nowait(1)\n"
        "try:\n    self.it.put(2, timeout=9)\nexcept queue.Full:\n    self.y += 1"
    )
    assert outcomes(model(take, give, setup="self.it = queue.Queue(1)")) == {(1, 2)}


@pytest.mark.parametrize(
    "made", ["BlockingQueue[int | None] = BlockingQueue(0)", "object = Channel()"]
)
def test_none_is_handed_over_where_the_type_allows_it(model, made):
    give, take = ("send(None)", "receive()") if "Channel" in made else ("put(None)", "take()")
    path = model(
        f"self.it.{give}", f"self.x = int(self.it.{take} is None)", setup=f"self.it: {made}"
    )
    assert outcomes(path) == {(1, 0)}


def test_a_tie_between_tasks_in_a_heap_raises(model):
    push = "heapq.heappush(self.heap, (1, lambda: 0))"
    assert violated(model(push, push, setup="self.heap = []")) == ["no-uncaught-exception"]


@pytest.mark.parametrize(
    ("made", "change"),
    [("{1: 2}", "[3] = 4"), ("{1}", ".add(2)"), ("deque([1])", ".append(2)")],
)
def test_a_change_during_a_loop_raises_unless_the_loop_is_over_a_copy(model, made, change):
    setup, change = f"self.it = {made}", f"self.it{change}"
    assert violated(model("for _ in self.it:\n    pass", change, setup=setup)) == [
        "no-uncaught-exception"
    ]
    assert not violated(model("for _ in list(self.it):\n    pass", change, setup=setup))


def test_a_factory_in_python_races_in_a_defaultdict(model):
    body = "self.it[0].append(1)\nself.x = len(self.it[0])"
    assert (1, 0) in outcomes(model(body, body, setup="self.it = defaultdict(lambda: [])"))
    members = "@at_end\ndef both(self):\n    return self.it == {0: [1, 1]}"
    assert not violated(model(body, body, setup="self.it = defaultdict(list)", members=members))


def test_closures_bind_late_and_share_their_variables(model):
    late = "for n in range(2):\n    self.it.put(lambda: n)"
    assert outcomes(model(late, "self.x = self.it.get()()", setup="self.it = queue.Queue()")) == {
        (0, 0),
        (1, 0),
    }
    shared = (
        "count = 0\ndef add():\n    nonlocal count\n    count += 1\n"
        "for each in (spawn(add), spawn(add)):\n    each.join()\nself.x = count"
    )
    assert outcomes(model(shared)) == {(1, 0), (2, 0)}


def test_a_variable_of_setup_is_shared_too(model):
    setup = (
        "count = 0\ndef add():\n    nonlocal count\n    self.x = count = count + "
        "1\nspawn(add)\nspawn(add)"
    )
    assert outcomes(model("pass", setup=setup)) == {(1, 0), (2, 0)}


def test_a_future_carries_an_exception(model):
    fail = "try:\n    1 // self.y\nexcept Exception as error:\n    self.it.set_exception(error)"
    wait = "try:\n    self.it.result()\nexcept ZeroDivisionError:\n    self.x = 1"
    assert outcomes(model(fail, wait, setup="self.it = futures.Future()")) == {(1, 0)}


WORKER = """
class Worker(threading.Thread):
    def __init__(self, model, amount):
        super().__init__(name=f"worker-{amount}")
        self.model, self.amount = model, amount
        self.start()

    def run(self):
        self.model.x += self.amount
"""


def test_a_real_thread_can_start_itself_in_setup_or_later(model):
    path = model("Worker(self, 2)", setup="Worker(self, 1)", before=WORKER)
    assert outcomes(path) == {(1, 0), (2, 0), (3, 0)}


def test_a_sentinel_that_is_taken_for_a_task_raises(model):
    setup = "self.it = queue.Queue()\nself.it.put(STOP)"
    body = "self.it.put(self.lock)\nself.it.get().acquire()"
    assert violated(model(body, setup=setup, before="STOP = object()")) == ["no-uncaught-exception"]


def test_recursion_past_its_limit_is_inconclusive(model):
    members = "def down(self, n):\n    return n and self.down(n - 1)"
    assert poolcheck.check(model("self.x = 3\nself.down(self.x)", members=members))
    result = poolcheck.check(model("self.x = 4\nself.down(self.x)", members=members))
    assert result.verdict == "inconclusive" and "down recurses more than 4 deep" in result.limit


def test_a_trace_shows_values_as_python_does(model):
    body = "self.it['a'] = (self.x, 'b', self.thread_0)\nself.x = 0.5\nassert False"
    trace = poolcheck.check(model(body, setup="self.it = {}")).properties["assertions"].trace
    assert trace.steps[1].changes == {"it": "{'a': (0, 'b', thread_0)}"}
    assert "sets x: 0 -> 0.5" in trace.steps[2].action


def test_a_loop_that_makes_garbage_needs_few_objects(model):
    path = model("while True:\n    self.it = Mutex()", setup="self.it = None")
    assert violated(path) == ["progress"]


RAISING = {
    "queue.Queue().get(timeout=-1)": "ValueError",
    "threading.Lock().acquire(timeout=-2)": "ValueError",
    "threading.Lock().release()": "RuntimeError",
    "threading.Thread(target=print).join()": "RuntimeError",
    "(f := futures.Future()).set_result(1); f.set_running_or_notify_cancel()": "RuntimeError",
    "(f := futures.Future()).cancel(); f.set_result(1)": "InvalidStateError",
    "threading.Barrier(2).wait(0.1)": "BrokenBarrierError",
    "[1] + (2,)": "TypeError",
    "{1} | [2]": "TypeError",
    "deque([1])[:1]": "TypeError",
    "int(float('inf'))": "OverflowError",
    "next(k for k in ())": "StopIteration",
    "threading.local().unset": "AttributeError",
    "raise KeyError from [][0]": "IndexError",
}


@pytest.mark.parametrize("code", RAISING)
def test_it_raises_what_python_raises(model, code):
    trace = poolcheck.check(model(code)).properties["no-uncaught-exception"].trace
    assert f"raises {RAISING[code]}" in " ".join(step.action for step in trace.steps)


def test_an_iterator_is_refused_a_second_use(model):
    with pytest.raises(poolcheck.ModelError, match="used a second time"):
        poolcheck.check(model("pairs = zip([1], [2])\nself.x = len(list(pairs) + list(pairs))"))


def test_other_threads_get_in_while_a_generator_runs(model):
    fill = "self.it.extend(self.x for _ in range(2))\nself.y = sum(self.it)"
    assert outcomes(model(fill, "self.x = 1", setup="self.it = []")) == {(1, 0), (1, 1), (1, 2)}


def test_a_result_that_rounding_could_decide_is_inconclusive(model):
    result = poolcheck.check(model("self.y = 1\nassert int(self.y / 3 * 3) == 0"))
    assert result.verdict == "inconclusive" and "rounded" in result.limit


def test_an_executor_runs_its_tasks_at_once(model):
    body = (
        "with futures.ThreadPoolExecutor(2) as pool:\n"
        "    done, _ = futures.wait([pool.submit(self.add), "
        "pool.submit(self.add)])\nself.y = len(done)"
    )
    assert outcomes(model(body, members="def add(self):\n    self.x += 1")) == {(1, 2), (2, 2)}


def test_a_strict_zip_raises_if_the_lengths_differ(model_file):
    body = """
        items = [1] if maybe() else [1, 2]
        try:
            for first, second in zip(items, [3, 4], strict=True):
                self.x += first * second
        except ValueError:
            self.y = 1
    """
    assert outcomes(model_file(tiny(body))) == {(3, 1), (11, 0)}
