"""`poolcheck run` sees a race in any code, wherever the state is kept."""

import ast
import marshal

import pytest
from support.threaded_scripts import BOX, TWO_LOCKS, together

from poolcheck.frontends.realpython.rewriting.scopes import Scopes
from poolcheck.frontends.realpython.rewriting.syntax import UnknownSyntax

LOST_UPDATES = {
    "global": ("n = 0", "global n\nn += 1", "n == 2"),
    "attribute": (BOX, "box.n += 1", "box.n == 2"),
    "class": (BOX, "Box.n = box.n + 1", "box.n == 2"),
    "module": ("types.n = 0", "types.n += 1", "types.n == 2"),
    "getattr": (BOX, "setattr(box, 'n', getattr(box, 'n') + 1)", "box.n == 2"),
    "__dict__": (BOX, "vars(box)['n'] = box.n + 1", "box.n == 2"),
    "globals()": ("n = 0", "globals()['n'] = n + 1", "n == 2"),
    "unpacking": ("n = 0", "global n\nn, _ = n + 1, 0", "n == 2"),
    "item": ("d = {'n': 0}", "d['n'] += 1", "d['n'] == 2"),
    "in": ("a = []", "if 1 not in a:\n    a.append(1)", "a == [1]"),
    "truth": ("a = []", "if not a:\n    a.append(1)", "a == [1]"),
    "nested": ("a = []\nb = [a]", "if b == [[]]:\n    a.append(1)", "a == [1]"),
    "format": ("a = []", "if f'{a}' == '[]':\n    a.append(1)", "a == [1]"),
    "view": ("d = {}\nk = d.keys()", "d[len(k)] = 1", "len(d) == 2"),
    "heapq": ("a = []", "heapq.heappush(a, len(a))", "a == [0, 1]"),
    "bound": ("a = []\nadd = a.append", "add(sum(1 for _ in a))", "a == [0, 1]"),
    "iterator": ("c = itertools.count()", "assert next(c) + 1 == next(c)", "True"),
    "lru_cache": (
        "import functools\n@functools.lru_cache\ndef get(): return []",
        "get().append(1)",
        "len(get()) == 2",
    ),
    "defaultdict": ("d = collections.defaultdict(lambda: [])", "d[0].append(1)", "len(d[0]) == 2"),
    "match": (
        f"{BOX}\nbox.n = 0",
        "match box:\n    case Box(n=0): box.n = 1\n    case _: box.n = 2",
        "box.n == 2",
    ),
    "copy": (
        f"import copy\n{BOX}\nbox.n = 0",
        "box.n = copy.deepcopy([box])[0].n + 1",
        "box.n == 2",
    ),
    "attrgetter": (
        f"import operator\n{BOX}\nget = operator.attrgetter('n')",
        "box.n = max(map(get, [box])) + 1",
        "box.n == 2",
    ),
    "from import": ("types.n = 0", "from types import n\ntypes.n = n + 1", "types.n == 2"),
    "wrapper": (
        "d = {'n': 0}\nview = collections.ChainMap(d)",
        "d['n'] = view['n'] + 1",
        "d['n'] == 2",
    ),
    "other code": (
        "import os",
        "os.environ['N'] = os.getenv('N', '') + 'x'",
        "os.getenv('N') == 'xx'",
    ),
    "logger": (
        "import logging\nlog = logging.getLogger('x')",
        "if not log.handlers: log.addHandler(logging.NullHandler())",
        "len(log.handlers) == 1",
    ),
    "json": ("import json\nd = {}", "d[len(json.dumps(d, indent=1))] = 1", "len(d) == 2"),
    "key=": (
        "n = 0\ndef key(x):\n    global n\n    n += 1\n    return x",
        "max([1], key=key)",
        "n == 2",
    ),
    "Counter": ("c = collections.Counter()", "c['a'] += 1", "c['a'] == 2"),
    "exec": ("n = 0", "exec('n += 1', globals())", "n == 2"),
    "property": (
        "class Box:\n    _n = 0\n    n = property(lambda it: it._n, lambda it, n: setattr(it, '_n', n))\nbox = Box()",
        "box.n += 1",
        "box.n == 2",
    ),
    "slots": (
        "class Box:\n    __slots__ = 'n'\nbox = Box()\nbox.n = 0",
        "box.n += 1",
        "box.n == 2",
    ),
    "a slot of thread-local data": (
        "class Box(threading.local):\n    __slots__ = 'n'\nbox = Box()\nbox.n = 0",
        "box.n += 1",
        "box.n == 2",
    ),
    "buffer": (
        "import io\nout = io.StringIO()",
        "out.write(str(out.tell()))",
        "out.getvalue() == '01'",
    ),
    "closure": (
        "def make():\n    n = 0\n    def bump():\n        nonlocal n\n        n += 1\n        return n\n    return bump\nbump = make()",
        "bump()",
        "bump() == 3",
    ),
}


@pytest.mark.thorough
@pytest.mark.parametrize("sort", LOST_UPDATES)
def test_a_race_is_found_wherever_the_state_is_kept(run, sort):
    before, body, test = LOST_UPDATES[sort]
    verdict, found = run(together(body, body, before=before, after=f"assert {test}"))
    assert (verdict, found["properties"]["assertions"]["preemptions"]) == ("assertions", 1)


def test_a_function_that_makes_a_class_reads_its_arguments(run):
    makes = "assert collections.namedtuple('P', names)._fields != ('a',)"
    source = together("names.append('a')\nnames.append('b')", makes, before="names = []")
    assert run(source)[0] == "assertions"


BUMP = "n = 0\ndef bump():\n    global n\n    n += 1"
IMPORTS = {
    "import": "import tally",
    "importlib": "import importlib\ntally = importlib.import_module('tally')",
    "by its path": "import importlib.util as util\n"
    "spec = util.spec_from_file_location('tally', sys.path[-1] + '/tally.py')\n"
    "spec.loader.exec_module(tally := util.module_from_spec(spec))",
}


@pytest.mark.parametrize("route", IMPORTS)
def test_an_installed_package_is_controlled_however_it_is_imported(run, tmp_path, route):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "tally.py").write_text(BUMP)
    before = f"import sys\nsys.path.append({str(folder)!r})\n{IMPORTS[route]}"
    source = together(*["tally.bump()"] * 2, before=before, after="assert tally.n == 2")
    assert run(source)[0] == "assertions"


def test_a_module_that_a_thread_imports_is_controlled(run, script):
    script(BUMP, "helper.py")
    body = "import helper\nhelper.bump()"
    assert run(together(body, body, after="import helper\nassert helper.n == 2"))[0] == "assertions"


def test_a_preloaded_module_appears_only_when_it_is_imported(run):
    source = together("import xml.dom", "xml.dom", before="import xml")
    assert run(source)[0] == "no-uncaught-exception"
    assert run(together(*["import xml.dom.minidom\nxml.dom.Node"] * 2))[0] == "holds"


def test_code_without_source_cannot_pass(run):
    compiled = marshal.dumps(compile("", "x.py", "exec"))
    before = f"import marshal\ncode = marshal.loads({compiled!r})"
    assert "no source" in run(together("exec(code)", before=before))[0]


def test_syntax_that_the_rewriter_does_not_know_is_refused():
    unpacking = ast.parse("{x: x for x in y}")
    unpacking.body[0].value.value = None
    for tree in (unpacking, ast.Module([type("Newer", (ast.stmt,), {"_fields": ()})()], [])):
        with pytest.raises(UnknownSyntax):
            Scopes(tree)


NESTED, BLINKS = "outer = [inner := []]", "inner.append(1)\ninner.pop()"
JOB = "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass Job:\n    n: int"
IMPLICIT_READS = {
    "a built-in": ("import builtins", "builtins.abs, old = len, abs\nbuiltins.abs = old", "abs(1)"),
    "a global that hides a built-in": (
        "",
        "globals()['abs'] = len\ndel globals()['abs']",
        "abs(1)",
    ),
    "print": ("import sys", "sys.stdout, old = 1, sys.stdout\nsys.stdout = old", "print()"),
    "a warning": (
        "import warnings",
        "with warnings.catch_warnings(): warnings.simplefilter('error')",
        "warnings.warn('x')",
    ),
    "sys.modules": (
        "import sys",
        "sys.modules['time'] = None\nsys.modules['time'] = time",
        "import time",
    ),
    "a setting": (
        "import sys",
        "sys.setswitchinterval(1)\nsys.setswitchinterval(0.005)",
        "assert sys.getswitchinterval() < 1",
    ),
    "a lock's repr": (
        "lock = threading.Lock()",
        "with lock: pass",
        "assert 'unlocked' in repr(lock)",
    ),
    "nested JSON": (f"import json\n{NESTED}", BLINKS, "assert json.dumps(outer) == '[[]]'"),
    "any": (NESTED, BLINKS, "assert not any(outer)"),
    "any of a generator": (NESTED, BLINKS, "assert not any(it for it in outer)"),
    "filter": (NESTED, BLINKS, "assert not [*filter(None, outer)]"),
    "an exception's text": (
        f"{NESTED}\nerror = OSError(inner)",
        BLINKS,
        "assert str(error) == '[]'",
    ),
    "a field of a template": (BOX, "box.n = 1\nbox.n = 0", "assert '{.n}'.format(box) == '0'"),
    "a getter in C": (
        f"import operator\n{BOX}\nBox.m = property(operator.attrgetter('n'))",
        "box.n = 1\nbox.n = 0",
        "assert not box.m",
    ),
    "a wrapped buffer": (
        "import csv, io\nout = io.StringIO()\nwriter = csv.writer(out)",
        "writer.writerow('a')\nwriter.writerow('b')",
        "assert len(out.getvalue()) != 3",
    ),
    "a view": (
        "data = bytearray(1)\nview = memoryview(data)",
        "view[0] = 1\nview[0] = 0",
        "assert not data[0]",
    ),
    "pack_into": (
        "import struct\ndata = bytearray(1)",
        "for n in (1, 0): struct.pack_into('B', data, 0, n)",
        "assert not data[0]",
    ),
    "cursors": (
        "import sqlite3\ndb = sqlite3.connect(':memory:', check_same_thread=False)\na, b = db.cursor(), db.cursor()",
        "a.execute('create table t (x)')\na.execute('drop table t')",
        "assert not b.execute('select * from sqlite_master').fetchall()",
    ),
    "an iterator behind another": (
        "numbers = itertools.count()\npairs = zip(numbers)",
        "next(numbers)\nnext(numbers)",
        "assert next(pairs) != (1,)",
    ),
    "a running generator": ("g = (n for n in 'a')", "next(g)", "assert not g.gi_running"),
    "an exception that is raised again": (
        "error, ready = OSError(), threading.Event()",
        "ready.set()\ntry: raise error\nexcept OSError: pass",
        "ready.wait()\nassert error.__traceback__",
    ),
    "a proxy": (
        f"import weakref\n{BOX}\nproxy = weakref.proxy(box)",
        "box.n = 1\nbox.n = 0",
        "assert not proxy.n",
    ),
    "a proxy of a container": (
        "import weakref\ninner = collections.deque()\nproxy = weakref.proxy(inner)",
        BLINKS,
        "assert not proxy",
    ),
    "a proxy's death": (
        f"import weakref\n{BOX}\nproxy = weakref.proxy(box)",
        "global box\ndel box",
        "try: proxy.n\nexcept ReferenceError: pass\nelse: proxy.n",
    ),
    "a weak method": (
        "import weakref\nclass Box:\n    def get(self): pass\nbox = Box()\nget = weakref.WeakMethod(box.get)",
        "global box\ndel box",
        "if get(): get()()",
    ),
    "the collector's switch": ("import gc", "gc.disable()\ngc.enable()", "assert gc.isenabled()"),
    "dir": (BOX, "box.a = 1\ndel box.a", "assert 'a' not in dir(box)"),
    **{
        f"{looks}, which calls back": (
            f"{JOB}\nd = dict.fromkeys([Job(1), Job(2)])\nq = collections.deque(d)\nlisted = [*d]",
            "q.append(1)\nd[1] = 1\nlisted.pop(0)",
            looks,
        )
        for looks in (
            "Job(3) in q",
            "Job(3) not in q",
            "0 != Job(3) in q",
            "{*d.keys()}",
            "assert 'n=2' in f'{listed}'",
            "assert 'n=2' in f'{listed!r:5}'",
        )
    },
    **{
        f"{writes}, which lets go of the GIL": (
            "import tempfile\nf = tempfile.NamedTemporaryFile('w', buffering=1)",
            writes,
            "assert open(f.name).read() != 'a\\n'",
        )
        for writes in ("f.writelines(['a\\n', 'b\\n'])", "print('a\\n', file=f)")
    },
    "the locals of eval": (
        "d = dict(a=1, b=1)",
        "d.update(a=2, b=2)",
        "assert eval('a == b', {}, d)",
    ),
    "an exception's arguments": ("e = OSError()", "e.args = 1,\ne.args = ()", "assert not str(e)"),
    "default_factory": (
        "d = collections.defaultdict(int)",
        "d.default_factory = None\nd.default_factory = int",
        "d[0]",
    ),
    "an element's attributes": (
        "from xml.etree.ElementTree import XML\ne = XML('<a/>')\nd = e.attrib",
        "d['x'] = '1'\nd.clear()",
        "assert not e.get('x')",
    ),
    "what is behind a cursor": (
        "import sqlite3\ndb = sqlite3.connect(':memory:', check_same_thread=False)\nc = db.cursor()",
        "c.execute('begin')\nc.execute('commit')",
        "assert not db.in_transaction",
    ),
    "what is behind a wrapper": (
        "import io\ninner = io.BytesIO()\nouter = io.TextIOWrapper(inner)",
        "inner.close()",
        "assert outer.closed == outer.closed",
    ),
    "a decimal context's flags": (
        "import decimal\nc = decimal.Context(1)\nflags = c.flags",
        "c.plus(11)\nc.clear_flags()",
        "assert not flags[decimal.Inexact]",
    ),
    "a C method that is told its class": (
        "import array\nitems = array.array('b')",
        "items.extend([1])",
        "assert len(items) == len(items)",
    ),
    "a class's namespace": (BOX, "Box.m = 1\ndel Box.m", "assert 'm' not in vars(Box)"),
    "a property that takes a store": (BOX, "Box.m = property()\ndel Box.m", "box.m = 1"),
    "a method that C code looks up": (
        f"{BOX}\nbox.write = len",
        "box.write = None\nbox.write = len",
        "print(file=box)",
    ),
    "a factory written in C": (
        "c = itertools.count()\nd = collections.defaultdict(c.__next__)",
        "d[1], d[2]",
        "assert next(c) != 1",
    ),
    "a special method written in C": (
        "inner = []\nclass Box:\n    __len__ = inner.__len__",
        BLINKS,
        "assert not len(Box())",
    ),
    "another thread's locals": (
        "data, found = threading.local(), [{}]",
        "found[0] = vars(data)\ndata.n = 1\ndel data.n",
        "assert not found[0]",
    ),
    "a decimal context": (
        "import decimal\nc = decimal.Context(9)",
        "c.prec = 1\nc.prec = 9",
        "assert c.plus(11) == 11",
    ),
    **{
        f"{rounds} under a shared context": (
            "import decimal\nc, d = decimal.Context(9), decimal.Decimal(11)",
            "c.prec = 1\nc.prec = 9",
            f"assert (decimal.setcontext(c) or {rounds}) == 11",
        )
        for rounds in ("d * 1", "+d", "d.normalize()", "sum([d])")
    },
    **{
        f"a closure's variable in {way}": (
            f"def make():\n    n = 0\n    def blink():\n        nonlocal n\n        n = 1\n        n = 0\n"
            f"    return blink, lambda: {way} or 0 and n\nblink, get = make()",
            "blink()",
            "assert not get()",
        )
        for way in ("locals()['n']", "vars()['n']", "eval('n')")
    },
}


@pytest.mark.thorough
@pytest.mark.parametrize("what", IMPLICIT_READS)
def test_what_c_code_reads_by_itself_can_race(run, what):
    before, changes, uses = IMPLICIT_READS[what]
    assert run(together(changes, uses, before=before))[0] in ("assertions", "no-uncaught-exception")


@pytest.mark.parametrize(
    "change",
    [
        "Box.__len__ = int\ndel Box.__len__",
        "box.__class__ = Box",
        "t0.__defaults__ = ()",
        "box.n = 1\nbox.__dict__ = {}",
        "Box.__name__ = 'Bin'",
    ],
)
def test_changing_how_an_object_behaves_cannot_pass_while_others_run(run, change):
    assert "changed while other threads run" in run(together(change, "pass", before=BOX))[0]
    assert run(together("pass", before=BOX, after=change))[0] == "holds"


@pytest.mark.parametrize(
    "change", ["sys.setrecursionlimit(5000)", "csv.field_size_limit(9)", "get.keywords['n'] = 1"]
)
def test_changing_what_c_code_reads_with_no_hook_cannot_pass_while_others_run(run, change):
    before = "import csv, functools, sys\nget = functools.partial(dict, n=0)"
    assert "while other threads run" in run(together(change, "pass", before=before))[0]
    assert run(together("pass", before=before, after=change))[0] == "holds"


@pytest.mark.parametrize("call", ["hashlib.md5(data)", "pickle.dump(data, file)"])
def test_a_call_that_lets_go_of_the_gil_passes_only_under_a_lock(run, call):
    before = f"import hashlib, pickle, tempfile\ndata, file = bytearray(), tempfile.TemporaryFile()\n{TWO_LOCKS}"
    assert "lets go of the GIL" in run(together(call, "data.append(1)", before=before))[0]
    assert run(together(f"with a: {call}", "with a: data.append(1)", before=before))[0] == "holds"


def test_copying_an_object_races_with_a_new_attribute(run):
    before = "import copy\nclass Thing: pass\nthing = Thing()\nthing.a = 1"
    source = together("copy.deepcopy(thing)", "thing.b = 2", before=before)
    assert run(source)[0] == "no-uncaught-exception"


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        ("if 1 in cache: cache[1].me", "the garbage collector could clear it"),
        ("if (node := cache.get(1)) is not None: cache[1].me", "holds"),
    ],
)
def test_a_weak_reference_to_a_cycle_may_be_cleared_between_two_uses(run, use, verdict):
    before = (
        "import weakref\nclass Node:\n    def __init__(self): self.me = self\n"
        "cache = weakref.WeakValueDictionary()\ncache[1] = Node()"
    )
    assert verdict in run(together(use, use, before=before))[0]
