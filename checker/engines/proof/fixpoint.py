"""Finds a set of abstract states that has every reachable state, for any number of threads.

An abstract state is a hub, its sure clusters and a crowd. It stands for every state that consists
of the first two and any number of each cluster in the crowd. A move is run on the hub and the
mover's cluster. It can reach others only through a set or a count of calls, and then every possible
answer is tried. So each successor of a state that is stood for is stood for by a successor.

Storing only ever adds to what is stood for. If the same hub is stored with fewer sure clusters, the
surplus joins its crowd. With finitely many hubs and clusters, that ends by Dickson's lemma.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product
from random import Random

from poolcheck.engines.proof.moves import Moves, Tree
from poolcheck.engines.proof.pieces import Cut
from poolcheck.engines.proof.surroundings import Sure, Surroundings, clusters_in, without

_WALKS, _WALK_LENGTH = 6, 700


class Fixpoint:
    def __init__(self, moves: Moves, initial: Cut, on_hits: Callable[[Tree], None]) -> None:
        self._moves, self._on_hits = moves, on_hits
        self.surroundings = Surroundings(moves)
        self.crowds: dict[int, dict[Sure, int]] = defaultdict(dict)
        """By hub and sure clusters."""
        self.states = self.transitions = 0
        self._waiting: set[tuple[int, Sure]] = set()
        self._queues: dict[int, deque[tuple[int, Sure]]] = defaultdict(deque)
        self._settlements: dict[tuple[int, int], tuple[int, list[int | None]]] = {}
        self._initial = initial.hub, tuple(sorted(initial.clusters))
        self._store(*self._initial, 0)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def expanded_states(self) -> Iterator[tuple[int, Sure, int]]:
        """Runs to the fixpoint. A state comes again whenever its crowd has grown."""
        while self._waiting:
            # Those with few sure clusters go first, since they absorb the others.
            hub, sure = self._queues[min(n for n, it in self._queues.items() if it)].popleft()
            self._waiting.remove((hub, sure))
            crowds = self.crowds[hub]
            if self._absorb(hub, sure, crowds[sure]):
                del crowds[sure]
                self.states -= 1
            else:
                yield hub, sure, self._expand(hub, sure)

    def wander(self) -> Iterator[tuple[int, Sure, int]]:
        """Random runs in which new threads keep coming. They soon show a counter of threads."""
        dice = Random(0)
        for _ in range(_WALKS):
            (hub, sure), crowd = self._initial, 0
            for _ in range(_WALK_LENGTH):
                yield hub, sure, crowd
                mover = dice.choice([None, dice.choice([None, *sure]), dice.choice([None, *sure])])
                rest = sure if mover is None else without(sure, mover)
                options = [
                    (outcome, others, their_crowd)
                    for _, tree in self._moves.of_threads(hub, mover)
                    for reached, others, their_crowd in self._reached(tree, rest, crowd)
                    for outcome in reached.outcomes
                ]
                if options:
                    outcome, rest, crowd = dice.choice(options)
                    hub = hub if outcome.hub is None else outcome.hub
                    sure, crowd = self.surroundings.after(outcome, rest, crowd)

    def covers(self, state: Cut) -> bool:
        present = Counter(state.clusters)
        return any(
            present >= Counter(sure) and all(crowd >> it & 1 for it in present - Counter(sure))
            for sure, crowd in self.crowds[state.hub].items()
        )

    def _expand(self, hub: int, sure: Sure) -> int:
        crowd, active = self._settled(hub, self.crowds[hub][sure])
        self.crowds[hub][sure] = crowd
        movers = [(it, sure) for it in active]
        movers += [(it, without(sure, it)) for it in dict.fromkeys(sure)]
        after, store, of_threads = self.surroundings.after, self._store, self._moves.of_threads
        for mover, rest in movers:
            for _, tree in of_threads(hub, mover):
                is_plain = not (tree.forks or tree.hits)
                for reached, others, theirs in (
                    ((tree, rest, crowd),) if is_plain else self._reached(tree, rest, crowd)
                ):
                    for outcome in reached.outcomes:
                        new_hub = hub if outcome.hub is None else outcome.hub
                        store(new_hub, *after(outcome, others, theirs))
                    self.transitions += len(reached.outcomes)
        return crowd

    def _settled(self, hub: int, crowd: int) -> tuple[int, list[int | None]]:
        """The crowd, with all that its members turn into while nothing else changes.

        Also those of them that can do more than that, and None if the hub's threads can.
        """
        if (settled := self._settlements.get((hub, crowd))) is None:
            grown, active = crowd, list[int | None]()
            movers = [None, *clusters_in(crowd)]
            for mover in movers:
                added, is_active = 0, False
                for _, tree in self._moves.of_threads(hub, mover):
                    if (adds := tree.adds) is None:
                        is_active = True
                    else:
                        added |= adds
                if added & ~grown:
                    movers += clusters_in(added & ~grown)
                    grown |= added
                if is_active:
                    active.append(mover)
            settled = self._settlements[hub, crowd] = self._settlements[hub, grown] = grown, active
        return settled

    def _reached(self, tree: Tree, sure: Sure, crowd: int) -> list[tuple[Tree, Sure, int]]:
        found = (
            self.surroundings.reached(tree, sure, crowd) if tree.forks else [(tree, sure, crowd)]
        )
        for reached, _, _ in found:
            if reached.hits:
                self._on_hits(reached)
        return found

    def _store(self, hub: int, sure: Sure, crowd: int) -> None:
        crowds = self.crowds[hub]
        if (known := crowds.get(sure)) is not None:
            if crowd | known != known:
                self._grow(hub, sure, crowd | known)
        elif not self._absorb(hub, sure, crowd):
            self.states += 1
            self._grow(hub, sure, crowd)

    def _absorb(self, hub: int, sure: Sure, crowd: int) -> bool:
        """Into a stored state with fewer sure clusters, if there is one."""
        crowds, best = self.crowds[hub], None
        for fewer, surplus in _parts_of(sure):
            if (known := crowds.get(fewer)) is not None:
                if (grown := known | crowd | surplus) == known:
                    return True
                best = best or (fewer, grown)
        if best:
            self._grow(hub, *best)
        return best is not None

    def _grow(self, hub: int, sure: Sure, crowd: int) -> None:
        self.crowds[hub][sure] = crowd
        if (hub, sure) not in self._waiting:
            self._waiting.add((hub, sure))
            self._queues[len(sure)].append((hub, sure))


@lru_cache(maxsize=1 << 18)
def _parts_of(sure: Sure) -> list[tuple[Sure, int]]:
    """Each proper part, the largest first, with a mask of the clusters that it leaves out."""
    counts, parts = Counter(sure), []
    for kept in product(*(range(count + 1) for count in counts.values())):
        pairs = [*zip(counts, kept, strict=True)]
        surplus = sum(1 << cluster for cluster, count in pairs if count < counts[cluster])
        parts.append((tuple(cluster for cluster, count in pairs for _ in range(count)), surplus))
    return sorted(parts[:-1], key=lambda part: -len(part[0]))
