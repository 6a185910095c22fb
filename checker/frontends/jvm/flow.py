"""A method's basic blocks and loops."""

from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from poolcheck.frontends.jvm.body import Body
from poolcheck.frontends.jvm.classes import Unsupported


class Flow:
    """A block is known by the index of its first operation."""

    def __init__(self, body: Body, entry: int) -> None:
        leaders = {0, entry, len(body.ops), *(it for each in body.handlers for it in each[:3])}
        for index, op in enumerate(body.ops):
            if op.targets or not op.falls_through:
                leaders.update([*op.targets, index + 1])
        self.spans = {start: range(start, end) for start, end in pairwise(sorted(leaders))}
        self._body = body
        self.order: list[int] = []
        """The blocks that can be reached, in reverse postorder."""
        self.loops: dict[int, set[int]] = {}
        """The blocks of each loop, by its head."""
        self._find_loops(entry)
        blocks = {block for loop in self.loops.values() for block in loop}
        self.in_loops = {index for block in blocks for index in self.spans[block]}

    def _successors(self, block: int) -> list[int]:
        span = self.spans[block]
        last = self._body.ops[span[-1]]
        handlers = (each.target for each in self._body.handlers_at(block))
        return [*[span.stop] * last.falls_through, *last.targets, *handlers]

    def _find_loops(self, entry: int) -> None:
        before: dict[int, list[int]] = defaultdict(list)
        back_edges, path, seen = [], {entry: self._successors(entry)}, {entry}
        while path:
            block = next(reversed(path))
            if not path[block]:
                self.order.append(path.popitem()[0])
                continue
            before[following := path[block].pop()].append(block)
            if following in path:
                back_edges.append((block, following))
            elif following not in seen:
                seen.add(following)
                path[following] = self._successors(following)
        self.order.reverse()
        for last, head in back_edges:
            loop, pending = self.loops.setdefault(head, {head}), [last]
            for block in pending:
                if block not in loop:
                    if block == entry:
                        raise Unsupported(
                            "a loop has more than one way in", "Compile it with javac."
                        )
                    loop.add(block)
                    pending += before[block]


@lru_cache(maxsize=2048)
def flow_of(body: Body, entry: int = 0) -> Flow:
    return Flow(body, entry)
