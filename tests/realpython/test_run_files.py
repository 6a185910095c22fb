"""`poolcheck run` changes no file, except those that an execution makes with `tempfile`."""

import json
import os
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest

pytest_plugins = ["pytester"]

HEAD = """\
import atexit, logging, mmap, os, shelve, shutil, sqlite3, sys, tempfile, threading, time
from pathlib import Path
def together(*bodies):
    threads = [threading.Thread(target=it) for it in bodies]
    for it in threads: it.start()
    for it in threads: it.join()
"""
STARTED = "together(int)\n"
"""From here on, the script runs once in each execution."""
APPEND = "open('kept', 'a').write('x')"
OWN = "own = tempfile.mkdtemp()\n"
HERE = "here = os.open('.', os.O_RDONLY)\n"
COMMAND = [sys.executable, "-m", "poolcheck", "run"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's folder. Temporary files go beside it."""
    for name in ("home/folder", "temporary"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "home/kept").write_text("text")
    monkeypatch.chdir(tmp_path / "home")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    return tmp_path / "home"


def state_of(folder):
    found = {it: it.lstat() for it in folder.rglob("*")}
    return {path: (it.st_size, it.st_mode, it.st_ctime_ns) for path, it in found.items()}


@pytest.fixture
def run(home, cli):
    """Gives the status and the limit, once it is sure that no file was changed or left."""

    def invoke(source, *options, once=""):
        (script := home.parent / "script.py").write_text(f"{HEAD}{once}\n{STARTED}{source}\n")
        before = state_of(home)
        status, output, _ = cli("run", script, "--json", *options)
        assert state_of(home) == before
        assert not os.listdir(home.parent / "temporary")
        return status, json.loads(output).get("limit")

    return invoke


CHANGES = {
    "append in threads": f"def add(): {APPEND}\ntogether(add, add)",
    "x": "open('new', 'x')",
    "mmap": "with open('kept', 'r+b') as file: mmap.mmap(file.fileno(), 0)[0] = 1",
    "create to read": "os.open('new', os.O_RDONLY | os.O_CREAT)",
    "pathlib": "Path('kept').write_text('')",
    "touch": "Path('kept').touch()",
    "copy": "shutil.copy('kept', 'new')",
    "rmtree": "shutil.rmtree('folder')",
    "mkdir": "os.mkdir('out')",
    "remove": "os.remove(b'kept')",
    "truncate": "os.truncate('kept', 0)",
    "fchmod": "os.fchmod(os.open('kept', os.O_RDONLY), 0o600)",
    "symlink": "os.symlink('kept', 'new')",
    "fifo": "os.mkfifo('new')",
    "logging": "logging.getLogger().addHandler(logging.FileHandler('kept'))",
    "shelve": "shelve.open('new')",
    "history": "import readline\nreadline.write_history_file('kept')",
    "sqlite": "sqlite3.connect('new').execute('create table t (x)')",
    "sqlite class": "sqlite3.Connection('new').execute('create table t (x)')",
    "attach": "sqlite3.connect(':memory:').execute('attach ? as other', ['new'])",
    "vacuum": "sqlite3.connect(':memory:').execute(\"vacuum into 'new'\")",
    "shared temporary folder": "open(tempfile.gettempdir() + '/log', 'a')",
    "move in": OWN + "os.rename('kept', own + '/x')",
    "move out": "os.replace(tempfile.mkstemp(dir='.')[1], 'kept')",
    "dots": OWN + "open(own + '/../../home/kept', 'a')",
    "link out": OWN + "os.symlink(os.getcwd(), own + '/x')\nopen(own + '/x/kept', 'w')",
    "chmod by link": OWN + "os.symlink(os.getcwd(), own + '/x')\nos.chmod(own + '/x', 0o700)",
    "hard link": OWN + "os.link('kept', own + '/x')",
    "open by dir_fd": OWN + HERE + "os.chdir(own)\nos.open('new', os.O_CREAT, dir_fd=here)",
    "remove by dir_fd": OWN + HERE + "os.chdir(own)\nos.remove('kept', dir_fd=here)",
    "retry": "while True:\n    try: os.mkdir('out'); break\n    except BaseException: pass",
    "finally": f"try: {APPEND}\nfinally: {APPEND}",
    "atexit": "atexit.register(os.remove, 'kept')",
    "__del__": f"class Saver:\n    def __del__(self): {APPEND}\nSaver()",
}


@pytest.mark.thorough
@pytest.mark.parametrize("route", CHANGES)
def test_it_stops_before_a_change(run, route):
    status, limit = run(CHANGES[route])
    assert status == 3 and "would change a file" in limit


def test_nothing_is_changed_while_a_failed_execution_is_unwound(run):
    source = """
import weakref
def wait():
    weakref.finalize(held := threading.Event(), os.mkdir, 'out')
    try: held.wait()
    finally: os.mkdir('new')
together(wait)"""
    assert run(source)[0] != 0


HARMLESS = {
    "nowhere": "for it in (os.devnull, '/dev/stdout', '/dev/stderr'): open(it, 'w').write('x')\n"
    "open(1, 'w', closefd=False).write('x')",
    "no change": "os.makedirs('folder', exist_ok=True)\nPath('gone').unlink(missing_ok=True)",
    "bytecode": "sys.dont_write_bytecode = False\nsys.pycache_prefix = 'cache'\nimport colorsys",
    "folder": """
with tempfile.TemporaryDirectory() as own:
    os.makedirs(own + '/a/b')
    shutil.copy2('kept', own + '/a/b')
    os.symlink(os.getcwd(), own + '/link')
    together(lambda: Path(own, 'x').write_text('1'), lambda: Path(own, 'y').touch())
    assert len(os.listdir(own)) == 4""",
    "left behind": OWN + "os.chdir(own)\nos.mkdir('out')\nshelve.open('out/x')['a'] = 1\n"
    "os.chmod('out', 0o500)\ntempfile.mkstemp(dir=own + '/..')",
    "files": "for make in (tempfile.NamedTemporaryFile, tempfile.TemporaryFile):\n"
    "    with make() as file: file.write(b'x'); os.fchmod(file.fileno(), 0o600)",
    "sqlite": "for it in (':memory:', tempfile.mkstemp()[1]):\n"
    "    sqlite3.connect(it).executescript('pragma journal_mode=wal; create table t (x); vacuum')",
}


@pytest.mark.thorough
@pytest.mark.parametrize("use", HARMLESS)
def test_what_changes_nothing_of_the_users_can_pass(run, use):
    assert run(HARMLESS[use]) == (0, None)


def test_a_database_can_be_read(run):
    sqlite3.connect("data").executescript("create table t (x)").connection.close()
    source = "sqlite3.connect('file:data?mode=ro', uri=True).execute('select * from t')"
    assert run(source) == (0, None)


RACES = {
    "pathlib": "def bump(): path.write_text(path.read_text() + 'x')",
    "open files": "files = [open(path, 'r+b', 0) for _ in 'ab']\n"
    "def bump():\n    file = files.pop(); file.read(); file.write(b'x')",
    "exists": "def bump():\n    if not os.path.lexists(f'{path}2'):\n"
    "        Path(f'{path}2').touch(); open(path, 'a').write('xx')",
}


@pytest.mark.parametrize("race", RACES)
def test_a_race_through_a_temporary_file_is_found(run, race):
    before = OWN + "path = Path(own, 'n')\npath.touch()\n"
    after = "\ntogether(bump, bump)\nassert path.read_text() == 'xx'"
    assert run(before + RACES[race] + after, "--html", "../page.html")[0] == 1


def test_a_time_limit_leaves_no_temporary_file(run):
    assert run(OWN + "for _ in iter(int, 1): pass", "--timeout", 2)[0] == 3


def test_replay_changes_nothing(run, home, cli):
    assert run("assert False", "--save-trace", "../trace.json")[0] == 1
    (home.parent / "script.py").write_text(f"{HEAD}{STARTED}{APPEND}\nassert False")
    assert "would change a file" in cli("replay", "../trace.json")[2]
    assert (home / "kept").read_text() == "text"


@pytest.mark.thorough
def test_a_marked_test_changes_nothing(pytester):
    pytester.makepyfile(f"import pytest\n@pytest.mark.poolcheck\ndef test_it(): {APPEND}")
    pytester.runpytest_subprocess().stdout.fnmatch_lines(["*inconclusive*would change a file*"])
    assert not (pytester.path / "kept").exists()


def test_a_temporary_file_from_before_the_first_thread_is_put_back(run):
    once = OWN + "path = Path(own, 'n')\npath.write_text('a')\nfile = open(path, 'r+b', 0)"
    source = """
assert (os.listdir(own), file.read()) == (['n'], b'a')
together(lambda: file.write(b'b'), Path(own, 'new').touch)
path.unlink()"""
    assert run(source, once=once) == (0, None)


def test_a_file_is_not_opened_for_writing_before_the_first_thread_either(run):
    assert run("log.write('x')", once="log = open('kept', 'a', 1)")[0] == 3


def test_the_memory_limit_covers_the_worker(home):
    (home / "script.py").write_text(
        f"{HEAD}sys.kept = b'x' * (400 << 20)\n{STARTED}for _ in iter(int, 1): pass"
    )
    done = subprocess.run([*COMMAND, "script.py", "--max-memory", "300M"], capture_output=True)
    assert done.returncode == 3 and b"memory limit" in done.stdout


@pytest.mark.parametrize("started", ["", STARTED])
def test_the_worker_ends_with_its_parent(home, started):
    (home / "script.py").write_text(f"{HEAD}{OWN}{started}for _ in iter(int, 1): pass")
    with subprocess.Popen([*COMMAND, "script.py"]) as parent:
        while not list(home.parent.glob("temporary/tmp*/")) and parent.poll() is None:
            time.sleep(0.05)
        [worker] = psutil.Process(parent.pid).children()
        parent.kill()
    deadline = time.monotonic() + 3
    try:
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        pass
    assert not os.listdir(home.parent / "temporary")
