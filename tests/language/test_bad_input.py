"""Each mistake gets exit 2 and a message with the place, the cause and the repair."""

import json
import re
from pathlib import Path

import pytest
from support.tiny import tiny

BOX = "class Box:\n    def __init__(self, model):\n        model.box = self\n        self.late = 1  # here"
MISTAKES = {
    "`global` is not supported": tiny("global z  # here"),
    "is not a number": tiny("self.x = self.y + 'a'  # here"),
    "is declared as int": tiny("self.z = self.lock  # here", members="z: int = 0"),
    "cannot be compared": tiny("self.x = self.lock == 1  # here"),
    "`n` of work is declared as int": tiny("self.work(self.lock)  # here", members="def work(self, n: int): pass"),
    "missing a required argument": tiny("self.work()  # here", members="def work(self, n): pass"),
    "Did you mean `acquire`": tiny("self.lock.aquire()  # here"),
    "has no attribute `z`": tiny("self.z = 1  # here"),
    "`z` is not defined": tiny("self.x = z  # here"),
    "may have no value yet": tiny("if maybe():\n    z = 1\nself.x = z  # here"),
    "named but not called": tiny("self.lock.acquire  # here"),
    "is not a condition": tiny("if self.lock.locked:  # here\n    pass"),
    "never reaches a step": tiny("while True:  # here\n    pass"),
    "without reaching another step": tiny("n = self.x\nself.x = 1\nwhile n < 5:  # here\n    n = -n"),
    "or made 64 choices": tiny("n = 0\nwhile choose(True, False):  # here\n    n = 1"),
    "after other threads can see the object": tiny("Box(self)", members="box = None", before=BOX),
    "min() cannot be called with 0 arguments": tiny("min()  # here"),
    "no time can pass inside an atomic block": tiny("with atomic():\n    self.lock.acquire(timeout=1)  # here"),
    "unhashable": tiny("{[1]: 2}  # here"),
    "depend on the order": tiny("pass", setup="self.s = {1, 2}", members="@always\ndef p(self):\n    return list(self.s) == [1, 2]  # here"),
    "a property cannot change": tiny("pass", setup="self.s = [1]", members="@always\ndef p(self):\n    return self.s.pop() == 1  # here"),
    "more than whole numbers": tiny("assert f'{self.lock}' == 'lock'  # here"),
    "the real clock was read": tiny("self.x = int(BEGAN > 0)  # here", before="import time\nBEGAN = time.time() + 1e-7"),
    "is a ghost field": tiny("self.x = self.seen  # here", members="seen: Ghost[int] = 0"),
    "a property cannot assign": tiny("pass", members="@always\ndef p(self):\n    self.x = 1  # here\n    return True"),
    "Return True or False": tiny("pass", members="@always\ndef p(self):  # here\n    self.x == 1"),
    "a property raised ZeroDivisionError": tiny("self.x = 1", members="@always\ndef p(self):\n    return 1 // self.x == 1  # here"),
    "no such statement or condition": tiny("pass", members="@always\ndef p(self):\n    return taken(self.thread_0, 'z')  # here"),
    "does not say which model": tiny("pass", before="@always\ndef p(model):  # here\n    return False"),
    "belongs to no model": tiny("pass", before="class Helper:\n    @always\n    def p(self):  # here\n        return False"),
    "hidden by something of its name": tiny("pass", members="@always\ndef p(self):  # here\n    return False\n@always\ndef p(self):\n    return True"),
    "has the same name as another": tiny("pass", members="@always\ndef p(self):  # here\n    return True") + "@always\ndef p(model: Tiny):\n    return False",
    "no other decorator": tiny("pass", members="@wrap\n@always\ndef p(self):  # here\n    return True", before="import functools\nwrap = lambda f: functools.wraps(f)(lambda self: False)"),
    "list has no attribute `popleft`": tiny("self.line.popleft()  # here", setup="self.line = [1]"),
    "Odd defines __eq__": tiny("self.x = Odd.ONE  # here", before="import enum\nclass Odd(enum.Enum):\n    ONE = 1\n    def __eq__(self, other): return True"),
    "NameError while setting up": tiny("pass", setup="nonsense  # here"),
    "nothing to run": tiny("pass", setup="spawn(self.thread_0())  # here"),
    "starts no thread": "class Idle(Model):  # here\n    pass",
    "not valid Python": "def (:  # here",
    "ModuleNotFoundError while loading": "import no_such_module  # here",
}  # fmt: skip


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_faulty_model(cause, model_file, cli):
    path = model_file(MISTAKES[cause])
    [line] = [n for n, it in enumerate(Path(path).read_text().split("\n"), 1) if "# here" in it]
    status, output, errors = cli("check", path)
    assert (status, output) == (2, "")
    assert errors.startswith(f"error: {path}:{line}: ")
    assert cause in errors
    assert len(errors.splitlines()) == 3


def test_one_run_reports_every_problem(model_file, cli):
    body = (
        "with open('f') as file:\n    for line in file:\n        self.work(hash(line), ord('a'))\n"
        "if input():\n    spawn(self.other, file)\nreturn self.z"
    )
    members = "def work(self, a, b):\n    return chr(a)\ndef other(self, file):\n    global z"
    _, _, errors = cli("check", model_file(tiny(body, members=members)))
    causes = re.findall(r"\.py:\d+: (\S+)", errors)
    calls = [f"{name}()" for name in ("open", "hash", "ord", "input", "chr")]
    assert sorted(causes) == sorted([*calls, "Tiny", "`global`"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check jkd6", "Did you mean `jdk6`"),
        ("check jdk6 --property no-orphans", "Did you mean `no-orphan`"),
        ("check jdk6 --skip nothing", "unknown property"),
        ("check jdk6 --core 3 --max 2", "--core 3 is above --max 2"),
        ("check --submitters 1000000 jdk6", "out of range"),
        ("check jdk6 --submitters 16 --tasks 16", "256 tasks"),
        ("check jdk6 --queue -1", "out of range"),
        ("check jdk6 --queue lots", "or `unbounded`"),
        ("check jdk6 --close later", "shutdown-now"),
        ("check jdk6 --remove 9", "--remove 9 names no task"),
        ("check jdk6 --submitters 1 --equal-tasks", "needs two tasks"),
        ("check jdk6 --cores 1", "--core"),
        ("check jdk6 --jobs 0", "out of range"),
        ("check jdk6 --timeout nan", "out of range"),
        ("check jdk6 --max-memory plenty", "500M or 2G"),
        ("check jdk6 --save-trace model.py", "cannot be saved there"),
        ("check missing.py", "cannot read it"),
        ("check", "Missing argument"),
        ("sweep jdk6 --core 2..0", "empty range"),
        ("sweep jdk6 --core 0..999999999", "out of range"),
        ("sweep jdk6 --core 0..16 --max 1..16 --queue 0..64", "Keep a sweep to"),
        ("sweep jdk6 --core 2..3", "is above --max"),
        ("regress missing.py", "cannot read it"),
        ("regress --junit no/such/folder.xml", "cannot be saved there"),
        ("steps jdk7", "unknown model"),
        ("claims --show nothing", "unknown claim"),
        ("replay missing.json", "cannot read it"),
    ],
)
def test_wrong_usage(arguments, cause, cli):
    status, output, errors = cli(*arguments.split(), "--json")
    assert status == 2
    assert cause in errors
    assert errors == f"error: {json.loads(output)['error']}\n"
    assert "\n  " in errors and "Traceback" not in errors


@pytest.mark.parametrize(
    "content", [b"", b"\x00\x01", b"\xff\xfe\x00", b"x = 1", b"[]", b"{}", b"[" * 9999]
)
@pytest.mark.parametrize(("command", "name"), [("check", "model.py"), ("replay", "trace.json")])
def test_an_empty_or_damaged_file(content, command, name, tmp_path, cli):
    (tmp_path / name).write_bytes(content)
    status, _, errors = cli(command, tmp_path / name)
    assert status == 2
    assert errors.startswith(f"error: {tmp_path / name}")


def test_a_file_with_several_models_needs_one_named(model_file, cli):
    path = model_file(tiny("pass") + "class Other(Tiny):\n    pass")
    assert f"Name one: {path}:Tiny, {path}:Other" in cli("check", path)[2]
    assert cli("check", f"{path}:Other")[0] == 0


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.replace("# café", "# coding: latin-1").encode("latin-1"),
    ],
)
def test_a_file_as_editors_save_it_gives_the_same_trace(save, tmp_path, cli):
    text = "# café\x0c\nfrom poolcheck import *\n" + tiny("self.x = 1  # é", "assert self.x == 0")
    path = tmp_path / "mes modèles" / "un test.py"
    path.parent.mkdir()
    found = []
    for content in (text.encode(), save(text)):
        path.write_bytes(content)
        found.append(json.loads(cli("check", path, "--json")[1])["properties"])
    assert found[0] == found[1]
    assert found[0]["assertions"]["trace"][0]["source"] == "self.x = 1  # é"


@pytest.mark.parametrize("own", ["[]", "deque()", "BlockingQueue()"])
def test_a_pool_cannot_take_the_scenarios_tasks_for_its_own(model_file, cli, own):
    source = f"""
        from collections import deque
        from poolcheck.models.jdk6 import Jdk6

        class Mine(Jdk6):
            def setup(self):
                super().setup()
                self.tasks = {own}
    """
    status, _, errors = cli("check", model_file(source))
    assert status == 2 and "belongs to the scenario" in errors
