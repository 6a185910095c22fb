"""The clock: each row of the manual's rules for time."""

import pytest

import poolcheck
from poolcheck import Verdict

HEAD = """
import heapq
import queue
import threading
import time
"""


@pytest.fixture
def check(model_file):
    return lambda source, **options: poolcheck.check(model_file(HEAD + source), jobs=1, **options)


GUARDED = """
class Guarded(Model):
    def setup(self):
        self.future = Future()
        self.worker = spawn(self.work)
        spawn(self.main)

    def work(self):
        time.sleep(2)
        self.future.set_result(1)

    def main(self):
        assert self.future.result(timeout=TIMEOUT) == 1
        assert self.worker.join(5)
"""


def test_a_long_timeout_that_is_always_met_is_a_guard(check):
    result = check(GUARDED.replace("TIMEOUT", "10"))
    assert result and len(result.guards) == 2
    assert "held up for at most 1 s" in str(result)


def test_a_timeout_within_the_stall_of_its_event_races_with_it(check):
    source = GUARDED.replace("TIMEOUT", "2.5")
    assert check(source).violated == ["no-uncaught-exception"]
    assert check(source, stall=0.25)
    assert not check(GUARDED.replace("TIMEOUT", "10"), stall="any")


RESCUED = """
class Rescued(Model):
    ready = False

    def setup(self):
        self.changed = threading.Condition()
        spawn(self.wait)
        spawn(self.finish)

    def wait(self):
        with self.changed:
            while not self.ready:
                self.changed.wait(3600)

    def finish(self):
        with self.changed:
            self.ready = True
            NOTIFY
"""


def test_a_wake_up_that_an_hourly_timer_rescues_is_missed(check):
    assert check(RESCUED.replace("NOTIFY", "pass")).violated == ["no-missed-wake-up"]
    assert check(RESCUED.replace("NOTIFY", "pass"), skip="no-missed-wake-up")
    assert check(RESCUED.replace("NOTIFY", "self.changed.notify()"))


def test_a_long_wait_that_every_run_has_is_no_missed_wake_up(check):
    assert check(RESCUED.replace("while not self.ready", "if True").replace("NOTIFY", "pass"))


SLEEPERS = """
class Sleepers(Model):
    def setup(self):
        self.start = time.monotonic()
        spawn_many(3, self.sleep)

    def sleep(self):
        time.sleep(5)
        assert 5 <= time.monotonic() - self.start <= MOST
"""


def test_sleeps_overlap_and_threads_are_late_by_the_stall_at_most(check):
    assert check(SLEEPERS.replace("MOST", "6"))
    assert check(SLEEPERS.replace("MOST", "5.9")).violated == ["assertions"]
    assert check(SLEEPERS.replace("MOST", "5"), stall=0)


@pytest.mark.parametrize(
    "claim",
    [
        "time.monotonic() < self.expires",
        "not 0.2 < time.monotonic() - began < 0.3",
        pytest.param("not 31 < (time.monotonic() - began) * 1000 < 32", marks=pytest.mark.thorough),
    ],
)
def test_a_thread_is_held_up_between_two_readings(check, claim):
    source = f"""
class Lease(Model):
    def setup(self):
        self.expires = time.monotonic() + 0.001
        spawn(self.hold)

    def hold(self):
        if (began := time.monotonic()) < self.expires:
            assert {claim}
"""
    assert "held the threads up" in check(source).properties["assertions"].trace.cause


KEEP_ALIVE = """
class KeepAlive(Model):
    alive = True
    done = 0

    def setup(self):
        self.tasks = queue.Queue()
        self.lock = threading.Lock()
        spawn(self.work, daemon=True)
        spawn(self.submit)

    def work(self):
        idle_since = time.monotonic()
        while True:
            try:
                self.tasks.get(timeout=60)
                self.done += 1
            except queue.Empty:
                with self.lock:
                    if EXPIRED:
                        self.alive = False
                        return

    def submit(self):
        with self.lock:
            self.tasks.put(1)
            if not self.alive:
                self.done += 1

    @at_end
    def runs(self):
        return self.done == 1
"""


@pytest.mark.parametrize("expired", ["True", "time.monotonic() - idle_since >= 60"])
def test_a_keep_alive_ends_just_as_a_task_is_submitted(check, cli, tmp_path, expired):
    source = KEEP_ALIVE.replace(
        "idle_since = time.monotonic()",
        "pass" if expired == "True" else "idle_since = time.monotonic()",
    )
    assert check(source.replace("EXPIRED", f"{expired} and self.tasks.empty()"))
    assert check(source.replace("EXPIRED", expired)).violated == ["runs"]
    assert cli("check", tmp_path / "model.py", "--save-trace", tmp_path / "saved.json")[0] == 1
    assert cli("replay", tmp_path / "saved.json")[0] == 1


DELAYS = """
class Delays(Model):
    ran = 0

    def setup(self):
        self.changed = Condition()
        self.heap = []
        spawn(self.work, daemon=True)
        for delay in (10, 3):
            spawn(self.schedule, delay)

    def schedule(self, delay):
        with self.changed:
            due = time.monotonic() + delay
            heapq.heappush(self.heap, (due, delay))
            if WAKES:
                self.changed.notify()

    def work(self):
        while True:
            with self.changed:
                while not self.heap or self.heap[0][0] > time.monotonic():
                    self.changed.wait(self.heap[0][0] - time.monotonic() if self.heap else None)
                due, _ = heapq.heappop(self.heap)
            assert time.monotonic() - due <= 1, "late"
            self.ran += 1

    @at_end
    def all_run(self):
        return self.ran == 2
"""


@pytest.mark.thorough
def test_a_delay_queue_that_misses_a_notify_is_late(check):
    assert "assertions" in check(DELAYS.replace("WAKES", "len(self.heap) == 1")).violated
    assert check(DELAYS.replace("WAKES", "self.heap[0][0] == due"))


def test_the_delay_queue_gives_each_item_when_it_is_due(check):
    source = """
class Scheduled(Model):
    def setup(self):
        self.queue = DelayQueue()
        self.queue.put(10, 10)
        self.start = time.monotonic()
        spawn(self.queue.put, 3, 3)
        spawn(self.work)

    def work(self):
        for _ in range(2):
            delay = self.queue.take()
            assert delay <= time.monotonic() - self.start <= delay + 1
        assert self.queue.poll() is None
"""
    assert check(source)


REAPER = """
class Reaper(Model):
    closed = False

    def setup(self):
        self.opened = self.used = time.monotonic()
        self.lock = threading.Lock()
        spawn(self.reap, daemon=True)
        spawn(self.use)

    def reap(self):
        while True:
            time.sleep(30)
            with GUARD:
                if time.monotonic() - self.used > 45:
                    self.closed = True

    def use(self):
        deadline = time.monotonic() + 5
        with self.lock:
            if time.monotonic() > deadline:
                raise TimeoutError
            if not self.closed:
                self.used = time.monotonic()
                CHECK

    @at_end
    def closes(self):
        return self.closed and self.opened <= self.used
"""


def test_a_timer_that_never_stops_has_finitely_many_states(check):
    assert check(REAPER.replace("GUARD", "self.lock").replace("CHECK", "assert not self.closed"))
    racy = REAPER.replace("GUARD", "threading.Lock()").replace("CHECK", "assert not self.closed")
    assert check(racy).violated == ["assertions"]


def test_time_passes_while_a_thread_spins(check):
    source = """
class Spinning(Model):
    ready = False

    def setup(self):
        self.lock = Lock()
        spawn(self.spin)
        spawn(self.finish)

    def spin(self):
        while True:
            with self.lock:
                if self.ready:
                    assert False

    def finish(self):
        time.sleep(5)
        self.ready = True
"""
    assert check(source, properties="assertions").violated == ["assertions"]


def test_what_the_clock_cannot_tell_is_inconclusive(check):
    source = """
class Absolute(Model):
    def setup(self):
        spawn(self.run)

    def run(self):
        assert time.time() % 2 < 5
"""
    result = check(source)
    assert result.verdict is Verdict.INCONCLUSIVE and "model.py:13" in result.limit


ELASTIC = """
class Elastic(Model):
    def setup(self):
        self.tasks = BlockingQueue()
        self.log = Lock()
        spawn(self.work, daemon=True)

    def work(self):
        while self.tasks.poll(timed=True) is not None:
            pass
        spawn(self.work, daemon=True)
        self.log.locked()
"""


def test_a_pool_that_never_settles_shows_its_run_and_can_be_bounded(check):
    growing = check(ELASTIC)
    assert growing.verdict is Verdict.INCONCLUSIVE
    assert sum(step.timed_out for step in growing.growth.steps) >= 24
    assert "--early-timeouts 2" in str(growing)
    bounded = check(ELASTIC, early_timeouts=2)
    assert bounded and bounded.scope == "bounded"
    assert "No violation within 2 early timeouts" in str(bounded)


def test_a_property_sees_the_time_pass_while_all_threads_wait(check):
    claim = (
        "\n    @always\n    def skips(self):\n        return not 2 < time.monotonic() - "
        "self.start < 3"
    )
    assert check(SLEEPERS.replace("MOST", "6") + claim).violated == ["skips"]


def test_the_wall_clock_is_not_the_monotonic_one(check):
    mixed = SLEEPERS.replace("self.start = time.monotonic()", "self.start = time.time()")
    assert check(mixed.replace("MOST", "6")).violated == ["assertions"]
    assert check(SLEEPERS.replace("monotonic", "time").replace("MOST", "6"))
