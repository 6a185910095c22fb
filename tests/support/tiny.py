"""Builds a small model from the bodies of its threads."""

from textwrap import dedent, indent

import poolcheck


def tiny(*threads, setup="", members="", before=""):
    """The model has the fields x, y and lock; `outcome` gives (x, y)."""
    methods = [
        f"def thread_{n}(self):\n{indent(dedent(it), '    ')}\n" for n, it in enumerate(threads)
    ]
    starts = "".join(f"spawn(self.thread_{n}, name='t{n}')\n" for n in range(len(threads)))
    body = [
        "x = 0\ny = 0\nlock: Lock\n",
        f"def setup(self):\n{indent(dedent(setup) + chr(10) + starts, '    ')}",
        "def outcome(self):\n    return repr((self.x, self.y))\n",
        *methods,
        dedent(members),
    ]
    return f"{dedent(before)}\n\nclass Tiny(Model):\n{indent(chr(10).join(body), '    ')}\n"


def outcomes(path, *, violated=()):
    """The same with and without reductions, or this fails."""
    reduced, plain = (poolcheck.check(path, outcomes=True, reduce=it) for it in (True, False))
    assert reduced.violated == plain.violated == list(violated)
    assert reduced.outcomes == plain.outcomes
    return {eval(each) for each in plain.outcomes}
