"""Generates one-thread models that use dicts, text, functions as values and the like."""

from functools import partial

from hypothesis import strategies as st

from support.sequential_programs import CONDITIONS, Vocabulary, sequential_program

HEAD = """\
import heapq
import logging
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from poolcheck import *

LOG = logging.getLogger("generated")
STOP = object()
COSTS = {"low": 1, "high": 5}
WORDS = ("low", "high", "odd")


class Level(IntEnum):
    LOW = 0
    HIGH = 5


class First(Exception):
    pass


class Loaded(First):
    def __init__(self, load):
        super().__init__(f"load {load}")
        self.load = load


class Span(NamedTuple):
    low: int
    high: int = 4


@dataclass(frozen=True, order=True)
class Key:
    rank: int
    word: str = "low"


class Swallowing:
    def __enter__(self):
        return 1

    def __exit__(self, kind, value, traceback):
        return kind is not None and issubclass(kind, LookupError)


def double(value, extra=0):
    return 2 * value + extra


class Generated(Model):
    a: int = 1
    b: int = -2
    log: int = 0
    level: Level = Level.LOW
    word = "low"
    anything = None
    error = None
    part = 0
    span = Span(1)
    ending: int = 0

    def setup(self):
        self.items = [2, 0, 3]
        self.table = {1: 2}
        self.named = {"low": (1, "high")}
        self.groups = defaultdict(list)
        self.recent = OrderedDict({0: 1, 2: 3})
        self.counts = Counter()
        self.seen = {1}
        self.keys = set()
        self.ring = deque([1], maxlen=2)
        self.heap = [(1, "odd")]
        self.mail = [None, ("add", 1), "low"]
        self.jobs = [partial(double, 2), lambda: 7]
        self.action = double
        spawn(self.main)

    def outcome(self):
        def plain(it):
            if isinstance(it, dict):
                return [(plain(key), plain(value)) for key, value in it.items()]
            if isinstance(it, (list, tuple, deque)):
                return [plain(each) for each in it]
            if isinstance(it, (int, float)):
                return float(it) + 0.0
            return it if it is None or isinstance(it, (str, Key)) else type(it).__name__

        names = "a b log word anything error part span ending items table named groups recent"
        values = [getattr(self, name) for name in f"{names} counts ring heap mail".split()]
        return repr(plain([*values, sorted(self.seen), sorted(self.keys), len(self.jobs)]))

    def note(self, value, **more):
        self.log = (self.log * 7 + value + len(more)) % 1009
        return value

    def apply(self, function, *arguments, **keywords):
        return function(*arguments, **keywords)

    def depth(self, levels):
        return 0 if levels <= 0 else 1 + self.depth(levels - 1)

    def evens(self, stop):
        try:
            for number in range(0, stop, 2):
                yield self.note(number)
        finally:
            self.b = 4

    def weigh(self, message):
        match message:
            case None:
                return 1
            case "low" | "high":
                return 2
            case ("add", amount) if amount > 1:
                return amount
            case ("add", _):
                return 3
            case Span(low=0):
                return 4
            case Key(rank, "high"):
                return rank
            case [first, *rest]:
                return len(rest)
            case int(number):
                return number + 1
        return -1

    @contextmanager
    def bracket(self, mark):
        self.note(mark)
        try:
            yield mark + 1
        except First:
            self.note(8)
        else:
            self.note(9)
        finally:
            self.note(10)

    def main(self):
        try:
            self.a = self.run(3, -1) % 50
        except First:
            self.ending = 1
        except (ZeroDivisionError, RuntimeError):
            self.ending = 2
        except KeyError:
            self.ending = 3
        except (IndexError, ValueError):
            self.ending = 4
"""

WORD = "WORDS[N % 3]"
NUMBERS = [
    "(N + N)",
    "(N - N)",
    "(N if C else N)",
    "self.note(N)",
    "self.note(N, by=N)",
    "self.table[N % 3]",
    "self.table.get(N % 3, N)",
    "self.table.pop(N % 3, 0)",
    "self.table.setdefault(N % 3, N % 4)",
    "sum(self.table.values())",
    "len({k: v for k, v in self.table.items() if v > x})",
    f"COSTS[{WORD}]",
    "COSTS.get(self.word, 0)",
    f"self.named.get({WORD}, (0, 'odd'))[0]",
    "len(self.groups[N % 2])",
    f"self.counts[{WORD}]",
    "len(self.word)",
    "len(self.seen - {N % 3})",
    "min(self.seen | {N % 5})",
    "min(self.items)",
    "max(self.items, default=N)",
    "max(self.items, key=lambda k: (k * x) % 3)",
    "min(k + y for k in self.items + [1])",
    "sorted(self.items, reverse=C)[0]",
    "sorted(self.table, key=self.table.get)[-1]",
    "sum(self.items[N % 3 :])",
    "sum(self.items[:: N % 3 - 1])",
    "len(self.items[-2 : N])",
    "self.items.count(N % 3)",
    "next((k for k in self.items if k > x), N)",
    "next(iter(self.recent), 9)",
    "sum(k * v for k, v in zip(self.items, self.ring))",
    "self.ring[-1]",
    "sum(self.evens(N % 5))",
    "len(list(map(self.note, filter(None, self.items))))",
    "max(k for k in self.evens(5) if k != x)",
    "heapq.heappop(self.heap)[0]",
    "self.jobs[N % 3]()",
    "self.action(N % 5)",
    "self.apply(double, N % 5, extra=N % 2)",
    "self.apply(lambda k=2: k + self.a)",
    "self.weigh(self.mail[N % 4])",
    "self.weigh(self.anything)",
    "self.depth(N % 3)",
    "self.span._replace(low=N % 4).low",
    "int(self.part * 4)",
    "round(N / 4)",
    "(2 ** (N % 4))",
    "divmod(N, 3)[1]",
    "F",
]
OWN_CONDITIONS = [
    "(C and C)",
    "(not C)",
    "(N % 3 in self.table)",
    "(N % 4 in self.table.values())",
    "(N % 4 in self.seen)",
    "(Key(N % 2) in self.keys)",
    "(Key(N % 2, self.word) < Key(N % 2, 'low'))",
    "(self.word == 'low')",
    "(self.word in ('high', 'odd'))",
    f"(self.word < {WORD})",
    "self.word.startswith('l')",
    "(f'job-{x % 3}' == 'job-1')",
    "(f'job-{y % 2}' in self.named)",
    "(self.items == [2, 0, N % 4])",
    "(tuple(self.ring) == (1,))",
    "(self.table == {1: N % 3})",
    "(self.seen <= {0, 1, N % 4})",
    "((N % 2, N % 2) <= (N % 2, 1))",
    "(('add', N % 3) in self.mail)",
    "(self.anything is STOP)",
    "(self.anything == N % 3)",
    "bool(self.anything)",
    "isinstance(self.anything, (tuple, str))",
    "isinstance(self.error, First)",
    "(self.part > 0.5)",
]
SIMPLE = [
    "x = N % 13",
    "y = N % 7 - 3",
    "self.b += N % 3",
    "self.note(N)",
    "self.note(N)",
    "self.table[N % 3] = N % 4",
    "del self.table[N % 3]",
    "self.table.update({N % 3: 1})",
    "x, y = self.table.popitem()",
    f"self.named[{WORD}] = (N % 3, self.word)",
    "self.named[f'job-{y % 2}'] = (0, 'odd')",
    "self.groups[N % 2].append(N % 3)",
    "self.recent.move_to_end(N % 3, last=C)",
    "x, y = self.recent.popitem(last=False)",
    f"self.counts[{WORD}] += 1",
    f"self.word = {WORD}",
    "self.seen.add(N % 4)",
    "self.seen.discard(N % 4)",
    "self.seen |= {N % 3}",
    "alias = self.seen\nalias ^= {N % 3}\nalias &= {0, 1, 3}",
    "self.keys.add(Key(N % 2))",
    "self.items += [N % 4]",
    "self.items.sort()",
    "self.items.sort(key=lambda k: self.note(k) % 2, reverse=C)",
    "self.items.reverse()",
    "self.items[N % 2 : N % 3] = [N % 4] * (N % 3)",
    "del self.items[: N % 2]",
    "x, *rest = self.items[:3]\nself.note(len(rest))",
    "self.ring.append(N % 4)",
    "self.ring.appendleft(N % 4)",
    "self.ring.rotate(N % 3 - 1)",
    f"heapq.heappush(self.heap, (N % 3, {WORD}))",
    "heapq.heapify(self.items)",
    "self.mail.append(('add', N % 3) if C else None)",
    "self.mail.insert(0, Span(N % 2) if C else Key(N % 3, self.word))",
    "self.anything = N % 3 if C else self.word",
    "self.anything = (N % 2, N % 2) if C else STOP",
    "self.anything = self.mail.pop()",
    "thing = 'odd'\nif C:\n    thing = N % 3\nself.anything = thing",
    "self.jobs.append(partial(self.note, N % 3))",
    "self.jobs.insert(0, lambda: x % 5)",
    "self.action = self.note if C else partial(double, extra=N % 3)",
    "def up(by=1):\n    nonlocal y\n    y = (y + by) % 5\n    return y\nself.note(up() + up(2))",
    "self.part += N % 3 * 0.25",
    "self.part = max(0, self.part - 0.5)",
    "print(end='')\nLOG.debug('x is %s', self.note(x))",
    "if C:\n    return N",
    "if C:\n    raise Loaded(N % 3)",
    "if C:\n    raise First(N % 3)",
    "if self.error:\n    raise self.error",
]
COMPOUND = [
    "if C:\n    B\nelse:\n    B",
    "for I in reversed(self.items[:2]):\n    self.note(I)\n    L",
    "for I, item in list(self.table.items()):\n    self.note(I + item)\n    L",
    "for I in self.counts:\n    self.note(len(I))\n    L",
    "for I in self.ring:\n    self.note(I)\n    L",
    "for I in self.evens(N % 5):\n    self.note(I)\n    if C:\n        break",
    "for I in sorted(self.seen):\n    self.note(I)",
    "try:\n    B\nexcept Loaded as error:\n    self.note(error.load)\nexcept KeyError:\n    B",
    "try:\n    B\nexcept (First, LookupError) as error:\n    self.error = error",
    "with suppress(KeyError, First):\n    B",
    "with self.bracket(N % 3) as y:\n    B",
    "with Swallowing() as x:\n    B",
    "match self.anything:\n    case (x, 0):\n        B\n    case str():\n        B",
]

DATA = Vocabulary(HEAD, NUMBERS, CONDITIONS[:6] + OWN_CONDITIONS, SIMPLE, COMPOUND)

data_programs = st.randoms(use_true_random=True).map(partial(sequential_program, words=DATA))
