"""Random sequential Java methods, which mix ints, longs, arrays, loops and exceptions."""

EDGES = {
    "int": [0, 1, -1, 2, 7, 31, 32, 33, -128, 255, 65535, 2**31 - 1, -(2**31), 1234567],
    "long": [0, 1, -1, 3, 63, 64, 2**31, -(2**32), 2**63 - 1, -(2**63), 987654321987],
}
VARIABLES = {"int": ["a", "b", "c", "field", "cells[a & 3]"], "long": ["x", "y", "wide.value"]}
OPERATORS = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", ">>>"]


def literal(random, of):
    return f"({random.choice(EDGES[of])}{'L' * (of == 'long')})"


def expression(random, of, depth):
    def part(kind=of):
        return expression(random, kind, depth - 1)

    if depth <= 0:
        return random.choice(VARIABLES[of]) if random.random() < 0.75 else literal(random, of)
    narrow = random.choice(["int", "byte", "short", "char"])
    forms = [
        *[lambda: f"({part()} {random.choice(OPERATORS)} {part(random.choice([of, 'int']))})"] * 6,
        lambda: f"({random.choice('-~')}{part()})",
        lambda: f"(({of}) ({narrow}) {part('long')})",
        lambda: f"({condition(random, depth - 1)} ? {part()} : {part()})",
        lambda: f"({random.choice(VARIABLES[of])}{random.choice(['++', '--'])})",
        lambda: f"Math.{random.choice(['max', 'min'])}({part()}, {part()})",
        lambda: f"(({of}) ({'Long' if of == 'long' else 'Integer'}) ({part()} | 1))",
        lambda: f"(({of}) cells[{part('int')} % 5])",
    ]
    return random.choice(forms)()


def condition(random, depth):
    of = random.choice(["int", "long"])
    relation = random.choice(["<", "<=", "==", "!=", ">", ">="])
    test = f"{expression(random, of, depth)} {relation} {expression(random, of, depth)}"
    if depth > 0 and random.random() < 0.3:
        return f"({test} {random.choice(['&&', '||', '^'])} !{condition(random, depth - 1)})"
    return f"({test})"


def block(random, depth, loops):
    return (
        "{ " + " ".join(statement(random, depth, loops) for _ in range(random.randint(1, 3))) + " }"
    )


def statement(random, depth, loops):
    def inner(more=0):
        return block(random, depth - 1, loops + more)

    of = random.choice(["int", "long"])
    target, operator = random.choice(VARIABLES[of]), random.choice(["", *OPERATORS])
    forms = [lambda: f"{target} {operator}= {expression(random, of, 2)};"] * 3
    if loops:
        leave = f"{random.choice(['break', 'continue'])} loop{random.randrange(loops)}"
        forms.append(lambda: f"if {condition(random, 0)} {leave};")
    if depth > 0:
        counter = f"i{loops}"
        head = f"loop{loops}: for (int {counter} = 0; {counter} < 3; {counter}++)"
        caught = random.choice(["ArithmeticException", "RuntimeException"])
        keys = random.sample(random.choice([range(4), [-900, 0, 1, 3, 70000]]), 2)
        forms += [
            lambda: f"if {condition(random, 1)} {inner()} else {inner()}",
            lambda: f"{head} {inner(1)}",
            lambda: f"try {inner()} catch ({caught} e{depth}) {inner()} finally {inner()}",
            lambda: f"synchronized (wide) {inner()}",
            lambda: (
                "switch (b & 3) "
                f"{{ case {keys[0]}: {inner()} case {keys[1]}: {inner()} break; default: {inner()} }}"
            ),
        ]
    return random.choice(forms)()


def java_class(random, name):
    """Its `run` gives a hash of all its variables.

    Its inputs are volatile, so nothing is folded.
    """
    statements = (
        f"try {block(random, 2, 0)} catch (RuntimeException e) {{ c++; }}" for _ in range(3)
    )
    return f"""class {name} {{
        static volatile int first, second; static volatile long third; static int field;
        static class Wide {{ long value; }}
        static long run() {{
            first = {literal(random, "int")}; second = {literal(random, "int")}; third = {literal(random, "long")};
            int a = first, b = second, c = 5; long x = third, y = -3;
            int[] cells = {{1, -2, 0, 9}}; Wide wide = new Wide();
            {" ".join(statements)}
            long hash = ((((a * 31L + b) * 31 + c) * 31 + x) * 31 + y) * 31 + field + 7 * wide.value;
            for (int cell : cells) hash = hash * 31 + cell;
            return hash;
        }}
    }}"""
