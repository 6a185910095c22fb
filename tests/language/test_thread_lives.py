"""Which threads are daemons, and what happens when a thread dies."""

import pytest
from support.tiny import outcomes, tiny

import poolcheck

MEMBERS = """
never: Event
def idle(self):
    self.never.wait()
def poll(self):
    while True:
        self.y = 1 - self.y
"""
SUBCLASSES = """
class Plain(Thread):
    def __init__(self, model):
        self.model = model
    def run(self):
        self.model.idle()
class InBody(Plain):
    daemon = True
class InInit(Plain):
    def __init__(self, model, wanted):
        super().__init__(model)
        if wanted:
            self.daemon = True
"""
DEADLOCK = ["no-deadlock"]
DAEMONS = {
    "assigned": ("t = Thread(self.idle)\nt.daemon = True", []),
    "taken back": ("t = InBody(self)\nt.daemon = False", DEADLOCK),
    "in the class body": ("t = InBody(self)", []),
    "passed a variable": ("self.x = 1\nt = Thread(self.idle, daemon=self.x == 1)", []),
    "in a constructor": ("self.x = 1\nt = InInit(self, self.x == 1)", []),
    "not in a constructor": ("self.x = 1\nt = InInit(self, self.x == 2)", DEADLOCK),
    "on some runs": ("t = Thread(self.idle)\nif maybe():\n    t.daemon = True", DEADLOCK),
    "on the runs that need it": (
        "t = Thread(self.idle)\nif maybe():\n    t.daemon = True\nelse:\n    self.never.set()",
        [],
    ),
    "polling": ("t = Thread(self.poll)\nt.daemon = True", []),
    "polling on some runs": ("t = Thread(self.poll)\nt.daemon = maybe()", ["progress"]),
}


@pytest.mark.parametrize("reduce", [True, False])
@pytest.mark.parametrize("case", DAEMONS)
def test_a_thread_is_a_daemon_if_it_is_one_when_it_starts(model_file, case, reduce):
    body, violated = DAEMONS[case]
    path = model_file(tiny(f"{body}\nt.start()", members=MEMBERS, before=SUBCLASSES))
    assert poolcheck.check(path, reduce=reduce).violated == violated


def test_a_thread_from_setup_can_be_made_a_daemon_later(model_file):
    body, setup = "self.t.daemon = True\nself.t.start()", "self.t = Thread(self.idle)"
    assert poolcheck.check(model_file(tiny(body, setup=setup, members=MEMBERS)))


def test_assigning_daemon_after_start_is_a_misuse(model_file):
    late = "spawn(self.idle, daemon=True).daemon = False"
    assert poolcheck.check(model_file(tiny(late, members=MEMBERS))).violated == ["assertions"]
    with pytest.raises(poolcheck.ModelError, match="after the thread had started"):
        poolcheck.check(model_file(tiny(setup=late, members=MEMBERS), "in_setup.py"))


def test_keeps_early_interrupt_can_be_assigned(model_file):
    body = (
        "t = Thread(self.look)\nt.keeps_early_interrupt = maybe()\n"
        "self.y = int(t.keeps_early_interrupt)\nt.interrupt()\nt.start()"
    )
    look = "def look(self):\n    self.x = int(Thread.interrupted())"
    assert outcomes(model_file(tiny(body, members=look))) == {(0, 0), (1, 1)}


def test_renaming_a_thread_is_refused(model_file):
    with pytest.raises(poolcheck.ModelError, match="cannot be renamed"):
        poolcheck.check(model_file(tiny("current_thread().name = 'other'")))


PRIMITIVES = """
self.queue: BlockingQueue[int] = BlockingQueue()
self.other, self.gate, self.future = Lock(), Semaphore(), Future()
self.ready, self.python, self.pipe = Condition(self.other), PythonCondition(self.other), Channel(1)
"""
DEATHS = [
    "self.other.release()",
    "self.ready.wait()",
    "self.python.wait()",
    "self.python.notify()",
    "self.python.notify_all()",
    "self.queue.put(None)",
    "self.gate.release(0)",
    "self.future.set_result(1); self.future.set_result(2)",
    "self.pipe.close(); self.pipe.send(1)",
    "self.pipe.close(); self.pipe.close()",
    "current_thread().start()",
    "assert self.x == 5",
    "raise AssertionError",
]


def dying_of(death):
    careless = f"with self.lock:\n    try:\n        {death}\n    finally:\n        self.y = 1"
    return tiny(careless, "with self.lock:\n    self.x = 1", setup=PRIMITIVES)


@pytest.mark.parametrize("death", DEATHS)
def test_a_dying_thread_unwinds_and_is_reported_once(model_file, death):
    path = model_file(dying_of(death))
    assert outcomes(path, violated=["assertions"]) == {(1, 1)}
    assert poolcheck.check(path, skip="assertions").violated == ["no-uncaught-exception"]


@pytest.mark.parametrize(
    ("flags", "reported"),
    [
        ([], "assertions"),
        (["--property", "no-deadlock"], "assertions"),
        (["--skip", "assertions"], "no-uncaught-exception"),
        (["--skip", "assertions", "--property", "no-deadlock"], "no-uncaught-exception"),
    ],
)
def test_the_trace_of_a_misuse_replays(model_file, cli, tmp_path, flags, reported):
    saved = tmp_path / "trace.json"
    assert cli("check", model_file(dying_of(DEATHS[0])), *flags, "--save-trace", saved)[0] == 1
    assert [trace.property for trace in poolcheck.replay(saved)] == [reported]


def test_a_misuse_can_be_caught(model_file):
    path = model_file(tiny("try:\n    self.lock.release()\nexcept Exception:\n    self.x = 1"))
    assert outcomes(path, violated=["assertions"]) == {(1, 0)}
    assert poolcheck.check(path, skip="assertions")
    assert poolcheck.state_graph(path)


def test_a_thread_that_died_of_a_misuse_can_be_joined(model_file):
    members = "def work(self):\n    self.lock.release()"
    path = model_file(tiny("spawn(self.work).join()\nself.x = 1", members=members))
    assert outcomes(path, violated=["assertions"]) == {(1, 0)}
