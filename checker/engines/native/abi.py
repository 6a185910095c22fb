"""The tables of 64-bit integers that Python, the kernel and a model's compiled code share.

Each class names the columns of one table, so `row[ThreadRow.MASK]` reads like a field of a C
struct. `SIZE` comes last and is the number of columns. Addresses are stored as integers.
"""

import inspect
from types import ModuleType
from typing import TypeVar, cast

from poolcheck.ir.program import MAX_CHOICES

T = TypeVar("T")

NONE = -(2**63)
"""The integer that represents None in a register."""

MAX_GOALS = 63
MAX_MOVES = 4096
"""How many successors one state may have."""
MAX_ATTEMPTS = 64 * MAX_MOVES
TOO_MANY_MOVES = 1
"""The value of `Frame.BOUND` when a state exceeds `MAX_MOVES` or `MAX_ATTEMPTS`."""
BUCKET_ENTRIES = 12
BUCKET_BYTES = 64
WALK_LENGTH = 4000
CYCLE_STACK = 1 << 22
TRAP_STACK = 1 << 25
SEEKING, LEADS_OUT, MET_BEFORE, TRAPPED, TOO_DEEP = range(5)
"""How far `seek_trap` has got."""

# A record holds one successor: a header word, and then the packed state. In the buffer of moves the
# header holds the flags below. In an outbox it holds the state's hash.
SPURIOUS = 1
DROPS_REFERENCE = 2
"""The move may have dropped the last reference to an object, so garbage must be collected."""


def _numbered(cls: type[T]) -> type[T]:
    """Number a class's annotated names from 0.

    The result is really a module, because Numba compiles a module's attributes as constants.
    """
    numbers = ModuleType(cls.__name__)
    vars(numbers).update({name: n for n, name in enumerate(inspect.get_annotations(cls))})
    return cast(type[T], numbers)


@_numbered
class Call:
    """The operations of the kernel's one entry point, `kernel.build.kernel`."""

    EXPAND: int
    INSERT: int
    REINDEX: int
    NORMALIZE: int
    POST: int
    WALK: int
    SEEK_CYCLE: int
    LIST_EDGES: int
    LOCATE: int
    SEEK_TRAP: int
    CHECK_TRAP: int


@_numbered
class Mode:
    """Which threads an expansion lets move."""

    EVERY: int
    CONTINUING: int
    """Moves that preempt nobody: the last mover's or, if it cannot move, every thread's."""
    PREEMPTING: int
    """Moves that are preemptions: the other threads', if the last mover could continue."""


@_numbered
class Frame:
    """One job's settings, buffer addresses and findings."""

    # Shared with a model's code.
    HITS: int
    """A bit for each property that the current state or its moves have hit."""
    MERGE: int
    """The most steps that may be merged into one move."""
    RECORD_BYTES: int
    KNOWN: int
    """How many digits of the odometer the next attempt replays; 0 if no attempt is left."""
    CHOSE: int
    """An attempt that makes a free choice sets this to 1."""
    COVERAGE: int
    FAULT: int
    """The number in `Module.faults` of the model error that was reached, or 0."""
    BOUND: int
    """The number in `Module.bounds` of the bound that was exceeded, or 0."""
    BOUND_VALUE: int
    # The program.
    MODEL_WORDS: int
    WORDS: int
    """Words per state: MODEL_WORDS, plus one if states record which thread moved last."""
    THREADS: int
    THREAD_COUNT: int
    CHECK_STATE: int
    CHECK_END: int
    CHECK_MARK: int
    DEADLOCK_HIT: int
    # Garbage collection.
    SLOTS: int
    SLOT_COUNT: int
    HOLDERS: int
    """The `ChunkRow`s of the chunks that can refer to an object created at run time."""
    HOLDER_COUNT: int
    SLOT_BITS: int
    SCRATCH: int
    """Working space for the collector's graph of references."""
    # Symmetry; see `symmetry_code`.
    SORT: int
    TWINS: int
    BUNDLE_COUNT: int
    RANKS: int
    OBJECTS: int
    # The search.
    MODE: int
    CURRENT: int
    MOVES: int
    REAL_MOVES: int
    """How many of the moves just listed are not spurious wakeups."""
    RUNNING: int
    OUTBOXES: int
    SHARD_COUNT: int
    OUTBOX_FULL: int
    TRANSITIONS: int
    SEEN: int
    """A bit for each property that has been hit so far in the search."""
    FIRST_HITS: int
    ENDS: int
    END_COUNT: int
    ONE_WAY: int
    """Whether some move just listed is a step that its thread can never take again."""
    TRAPS: int
    TRAP_COUNT: int
    SOUGHT: int
    """If not 0, the address of a state whose parent the expansion should find, in FOUND."""
    FOUND: int
    # Random walks.
    PATH: int
    PATH_LENGTH: int
    LONGEST: int
    RANDOM: int
    # The search for a cycle.
    STACK: int
    DEPTH: int
    ROOT: int
    CLEARED: int
    ON_PATH: int
    IDLE_HIT: int
    """If not 0, the goal that marks where no work is left. Cycles there are passed over."""
    # The search for a trap, which also has a STACK, a DEPTH and NODE_ROWS.
    TRAP_STATUS: int
    FIRST_VISIT: int
    """The index of the first state of this search. Earlier ones have been judged."""
    VISITING: int
    ALWAYS_HIT: int
    ALWAYS_STUCK: int
    # Listing edges.
    NODE_ROWS: int
    EDGE_ROWS: int
    EDGE_BYTES: int
    EDGE_COUNT: int
    # The odometer that enumerates a move's nondeterministic choices (see `codegen`). It takes
    # MAX_CHOICES words for the digits, and as many again for the number of options of each.
    DIGITS: int


FRAME_SIZE = Frame.DIGITS + 2 * MAX_CHOICES


@_numbered
class ThreadRow:
    """One thread. OFFSET and MASK locate its program counter in a state.

    NUMBER is its object number, MOVES the address of its compiled function, and STEPS that of its
    `StepInfoRow`s, which are indexed by program counter.
    """

    NUMBER: int
    OFFSET: int
    MASK: int
    MOVES: int
    STEPS: int
    SIZE: int


@_numbered
class StepInfoRow:
    """One step of a thread."""

    MAY_REST: int
    """Whether a thread may stay blocked here at the end of a run without that being a deadlock."""
    ONE_WAY: int
    WORKS: int
    """Whether the thread is ever anything but a daemon."""
    SIZE: int


@_numbered
class RunningRow:
    """Working data about one thread in the state being expanded."""

    STEP: int
    PRIORITY: int
    SIZE: int


@_numbered
class NodeRow:
    """What `list_edges` reports about one state. Each column is a bit mask."""

    HITS: int
    RUNNING: int
    ENABLED: int
    SIZE: int


@_numbered
class VisitRow:
    """What `seek_trap` keeps about one state."""

    PARENT: int
    LOWEST: int
    """The lowest index that is known to be reachable from it."""
    STUCK: int
    """A mask of the threads that cannot move, and would be deadlocked if they never did."""
    SIZE: int


@_numbered
class EdgeRow:
    """What `list_edges` reports about one move.

    After these columns comes one byte per thread, which holds that thread's object number in the
    target state.
    """

    SOURCE: int
    THREAD: int
    SPURIOUS: int
    BEGINS: int
    HITS: int
    SIZE: int


@_numbered
class OutboxRow:
    """The address at which the next record goes, and the address at which the outbox is full."""

    NEXT: int
    FULL: int
    SIZE: int


@_numbered
class ShardHeader:
    """One shard's arena of states and its hash table; see `kernel.storage`."""

    TABLE: int
    BUCKETS: int
    ARENA: int
    COUNT: int
    LIMIT: int
    WORDS: int
    STRIDE: int
    LAST_MASK: int
    SCRATCH: int
    SIZE: int


@_numbered
class SlotRow:
    """A slot, which holds an object created at run time and those that its constructor creates.

    A slot has one row for each thread among those objects, or a single row if there is none.
    """

    BIT: int
    IN_USE: int
    OWN_BITS: int
    COUNTER: int
    COUNTER_MASK: int
    SIZE: int


@_numbered
class LinkRow:
    """A variable within a chunk that holds a reference, or a set of references, to objects."""

    SHIFT: int
    MASK: int
    LOW: int
    IS_SET: int
    SIZE: int


@_numbered
class ChunkRow:
    """One chunk (see `layout`) of one object. OWNER is its slot, or -1 if it is always there."""

    OFFSET: int
    MASK: int
    LINK_BITS: int
    LINKS: int
    LINK_COUNT: int
    OWNER: int
    SIZE: int


@_numbered
class ObjectRow:
    """One object's bundle, and a table of its new number by the rank that the bundle gets."""

    BUNDLE: int
    PEERS: int
    SIZE: int
