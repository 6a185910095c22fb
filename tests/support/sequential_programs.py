"""Generates one-thread models that CPython can run too."""

import re
from typing import NamedTuple

from hypothesis import strategies as st

from support.concurrent_programs import indented

HEAD = """\
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NamedTuple

from poolcheck import *


class Colour(Enum):
    RED = "r"
    BLUE = "b"


class Level(IntEnum):
    LOW = 0
    HIGH = 5


class First(Exception):
    pass


class Second(First):
    pass


@dataclass
class Point:
    x: int
    y: int = 1

    @property
    def total(self):
        return self.x + self.y


class Span(NamedTuple):
    low: int
    high: int = 4

    def width(self):
        return self.high - self.low


class Shape:
    def __init__(self, size):
        self.size = size
        self.parts = [size]

    def area(self, scale=1):
        return self.size * scale


class Square(Shape):
    def area(self, scale=2):
        return super().area(scale=scale) + len(self.parts)


class Logged:
    def __init__(self, model):
        self.model = model

    def __enter__(self):
        return self.model.note(3)

    def __exit__(self, kind, value, traceback):
        self.model.note(4 if kind is None else 5)


class Generated(Model):
    a: int = 1
    b: int = -2
    log: int = 0
    gap = None
    colour: Colour = Colour.RED
    level: Level = Level.LOW
    point = None
    span = Span(1)
    ending: int = 0

    def setup(self):
        self.items = [2, 0]
        self.shape = Shape(2)
        self.logged = Logged(self)
        spawn(self.main)

    def outcome(self):
        numbers = self.a, self.b, self.gap, self.log, self.ending, *self.span
        numbers = [None if it is None else int(it) for it in numbers]
        point = self.point and (int(self.point.x), int(self.point.y))
        return repr((numbers, self.colour, self.level, point, [int(it) for it in self.items]))

    def note(self, value):
        self.log = (self.log * 7 + value) % 1009
        return value

    def pair(self, value):
        return self.note(value), value + 1

    def main(self):
        try:
            self.a = self.run(3, -1) % 50
        except Second:
            self.ending = 1
        except (First, ZeroDivisionError):
            self.ending = 2
        except (IndexError, ValueError):
            self.ending = 3
        except (AttributeError, TypeError):
            self.ending = 4
"""

ATOMS = ["x", "y", "self.a", "self.b", "0", "1", "2", "-3", "7", "self.level", "len(self.items)"]
NUMBERS = [
    *(f"(N {operator} N)" for operator in ["+", "-", "*", "//", "%", "&", "|", "^"]),
    "(N << N % 4)",
    "(N >> N % 5)",
    "(-N)",
    "(~N)",
    "abs(N)",
    "min(N, N)",
    "max(N, N, N)",
    "(N if C else N)",
    "(N or N)",
    "(N and N)",
    "int(C)",
    "self.note(N)",
    "self.note(N)",
    "(x := N % 11)",
    "(self.gap or N)",
    "(self.gap + N)",
    "self.items[N]",
    "(4, 5, 6)[N % 4]",
    "self.shape.area()",
    "self.shape.area(N)",
    "self.point.total",
    "self.span.width()",
    "sum(k * x for k in range(y % 3) if k != self.a)",
    "sum(self.items)",
    "self.pair(N)[1]",
    "F",
]
CONDITIONS = [
    *(f"(N {operator} N)" for operator in ["<", "<=", "==", "!=", ">", ">="]),
    "(N < N <= N)",
    "(C and C)",
    "(C or C)",
    "(not C)",
    "(not N)",
    "(N in (1, N))",
    "(N not in self.items)",
    "(self.gap is None)",
    "(self.gap == N)",
    "(self.colour is Colour.RED)",
    "(self.point == Point(N))",
    "isinstance(self.shape, Square)",
    "any(self.note(k) > y for k in self.items)",
    "all(self.note(k) for k in (x, 0, y))",
    "bool(self.items)",
    "(self.span == (1, N))",
    "bool(self.level)",
]
SIMPLE = [
    "x = N % 13",
    "y = N % 7 - 3",
    "x, y = y, x",
    "x, y = self.pair(N % 9)",
    "self.a = N % 9",
    "self.a = y = N % 5",
    "self.b += N % 3",
    "self.b -= self.note(1)",
    "self.gap = N % 4 if C else None",
    "self.colour = Colour.BLUE if C else Colour.RED",
    "self.level = Level.HIGH",
    "self.point = Point(N % 3, y=N % 2)",
    "self.point.x += 1",
    "self.span = Span(high=N % 5, low=self.span.high)",
    "x, y = self.span",
    "self.shape = Square(N % 3)",
    "self.shape.parts.append(1)",
    "self.items.append(N % 5)",
    "self.items.insert(N, N % 5)",
    "self.items.remove(N)",
    "self.items[N] += 1",
    "self.note(self.items.pop())",
    "self.items = [k + 1 for k in self.items if k]",
    "self.note(N)",
    "if C:\n    return N",
    "if C:\n    raise First",
    "if C:\n    raise Second('why')",
]
IN_LOOPS = ["if C:\n    break", "if C:\n    continue"]
COMPOUND = [
    "if C:\n    B\nelse:\n    B",
    "if N:\n    B\nelif C:\n    B",
    "for I in range(N % 3):\n    L",
    "for I in range(4, N % 3, -2):\n    self.note(I)\n    L\nelse:\n    B",
    "for I, item in enumerate((y, 2)):\n    self.note(I + item)\n    L",
    "for item in list(self.items):\n    self.note(item)",
    "I = 0\nwhile (I := I + 1) < 3 and C:\n    L\nelse:\n    B",
    "try:\n    B\nfinally:\n    B",
    "try:\n    B\nexcept Second:\n    B\nexcept (First, IndexError):\n    B\nelse:\n    B",
    "try:\n    B\nexcept Exception:\n    self.note(6)\n    raise\nfinally:\n    self.note(2)",
    "with self.logged as y:\n    B",
    "with atomic():\n    B",
]


class Vocabulary(NamedTuple):
    """In a template, N stands for a number, C for a condition, B for a block and L for a loop's."""

    head: str
    numbers: list
    conditions: list
    simple: list
    compound: list


PLAIN = Vocabulary(HEAD, NUMBERS, CONDITIONS, SIMPLE, COMPOUND)


class Writer:
    def __init__(self, random, words, may_call):
        self.words = words
        self.random = random
        self.may_call = may_call
        self.counters = 0

    def fill(self, template, depth):
        def part(found):
            if found[0] == "F":
                return f"self.inner({self.fill('N', depth + 1)} % 5, y=2)" if self.may_call else "x"
            simple = depth >= 2 or self.random.random() < 0.35
            if found[0] == "N":
                return self.fill(
                    self.random.choice(ATOMS if simple else self.words.numbers), depth + 1
                )
            return self.fill(
                self.random.choice(CONDITIONS[:6] if simple else self.words.conditions), depth + 1
            )

        return re.sub(r"\b[NCF]\b", part, template)

    def block(self, depth, in_loop):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth, in_loop):
        compound = depth < 2 and self.random.random() < 0.45
        simple = self.words.simple + IN_LOOPS * 3 * in_loop
        template = self.random.choice(self.words.compound if compound else simple)
        self.counters += 1
        lines = []
        for line in re.sub(r"\bI\b", f"i{self.counters}", template).split("\n"):
            if line.strip() in ("B", "L"):
                levels = (len(line) - len(line.lstrip())) // 4
                lines.append(indented(self.block(depth + 1, in_loop or "L" in line), levels))
            else:
                lines.append(self.fill(line, 0))
        return "\n".join(lines)


def sequential_program(random, words=PLAIN):
    source = words.head
    for name, blocks in (("inner", 1), ("run", 2)):
        writer = Writer(random, words, may_call=name == "run")
        body = "\n".join([*(writer.block(0, False) for _ in range(blocks)), "return x + y"])
        source += f"\n    def {name}(self, x, y):\n{indented(body, 2)}\n"
    return source


sequential_programs = st.randoms(use_true_random=True).map(sequential_program)
