"""Lists the moves from one state. `Frame.MODE` selects the threads that may move."""

from poolcheck.engines.native.abi import (
    DROPS_REFERENCE,
    MAX_ATTEMPTS,
    MAX_MOVES,
    SPURIOUS,
    TOO_MANY_MOVES,
    Frame,
    Mode,
    RunningRow,
    StepInfoRow,
    ThreadRow,
)
from poolcheck.engines.native.kernel.canonical import canonicalize
from poolcheck.engines.native.kernel.garbage import collect
from poolcheck.engines.native.kernel.hardware import (
    Words,
    bits_at,
    call,
    compiled,
    inlined,
    lowest_bit,
    row,
    words,
)


@inlined
def running_threads(frame: Words) -> int:
    """Return a mask of the current state's running threads, and note each thread's next step."""
    state, running = words(frame[Frame.CURRENT]), 0
    for index in range(frame[Frame.THREAD_COUNT]):
        thread = row(frame[Frame.THREADS], index, ThreadRow.SIZE)
        counter = bits_at(state, thread[ThreadRow.OFFSET], thread[ThreadRow.MASK])
        step = thread[ThreadRow.STEPS] + 8 * StepInfoRow.SIZE * counter
        row(frame[Frame.RUNNING], index, RunningRow.SIZE)[RunningRow.STEP] = step
        running |= (counter != 0) << index
    return running


@inlined
def step_of(frame: Words, index: int) -> Words:
    return words(row(frame[Frame.RUNNING], index, RunningRow.SIZE)[RunningRow.STEP])


@inlined
def move(address: int, threads: int) -> int:
    """Write the moves of the threads in the mask to `Frame.MOVES`, and return their number.

    It also sets `Frame.REAL_MOVES` and `Frame.ONE_WAY`.
    """
    frame, count, real, one_way, attempts = words(address), 0, 0, 0, 0
    out, size, last = frame[Frame.MOVES], frame[Frame.RECORD_BYTES], frame[Frame.MODEL_WORDS]
    table, current, tracks_last = (
        frame[Frame.THREADS],
        frame[Frame.CURRENT],
        frame[Frame.WORDS] > last,
    )
    while threads:
        thread = row(table, lowest_bit(threads), ThreadRow.SIZE)
        written = call(thread[ThreadRow.MOVES], current, thread[ThreadRow.NUMBER], out, address)
        if tracks_last:
            state = words(out + 8)
            goes_on = bits_at(state, thread[ThreadRow.OFFSET], thread[ThreadRow.MASK]) != 0
            state[last] = thread[ThreadRow.NUMBER] + 1 if goes_on else 0
        real += written & ~(words(out)[0] & SPURIOUS)
        one_way |= written & step_of(frame, lowest_bit(threads))[StepInfoRow.ONE_WAY]
        count, attempts, out = count + written, attempts + 1, out + written * size
        if frame[Frame.KNOWN] == 0:
            threads &= threads - 1
        if threads and (count == MAX_MOVES or attempts == MAX_ATTEMPTS):
            frame[Frame.BOUND], frame[Frame.KNOWN], threads = TOO_MANY_MOVES, 0, 0
    frame[Frame.REAL_MOVES], frame[Frame.ONE_WAY] = real, one_way
    return count


@compiled
def move_some(address: int, threads: int) -> int:
    return move(address, threads)


@compiled
def _move_by_preemption(address: int, running: int) -> int:
    frame, last = words(address), 0
    number = words(frame[Frame.CURRENT])[frame[Frame.MODEL_WORDS]] - 1
    for index in range(frame[Frame.THREAD_COUNT]):
        last |= (
            row(frame[Frame.THREADS], index, ThreadRow.SIZE)[ThreadRow.NUMBER] == number
        ) << index
    count = move_some(address, last)
    goes_on = frame[Frame.REAL_MOVES] > 0
    if frame[Frame.MODE] == Mode.CONTINUING:
        return count if goes_on else move_some(address, running)
    frame[Frame.HITS] = 0
    return move_some(address, running & ~last) if goes_on else 0


@inlined
def successors(address: int) -> int:
    """List the current state's moves, and check the properties that apply to it."""
    frame = words(address)
    running = running_threads(frame)
    if frame[Frame.MODE] == Mode.EVERY:
        twins = call(frame[Frame.TWINS], frame[Frame.CURRENT], 0, 0, 0) if frame[Frame.TWINS] else 0
        count = move(address, running & ~twins)
    else:
        count = _move_by_preemption(address, running)
    if frame[Frame.MODE] != Mode.PREEMPTING:
        check(address, running)
    return count


@inlined
def is_end(frame: Words) -> bool:
    """Whether no thread can move. A move dropped for exceeding a bound still counts as a move."""
    return bool(frame[Frame.REAL_MOVES] == 0 and frame[Frame.BOUND] == 0)


@inlined
def check(address: int, running: int) -> None:
    frame = words(address)
    ended = is_end(frame)
    call(frame[Frame.CHECK_STATE], frame[Frame.CURRENT], 0, 0, address)
    if ended:
        call(frame[Frame.CHECK_END], frame[Frame.CURRENT], 0, 0, address)
        while running:
            if not step_of(frame, lowest_bit(running))[StepInfoRow.MAY_REST]:
                frame[Frame.HITS] |= frame[Frame.DEADLOCK_HIT]
            running &= running - 1


@inlined
def normalize(frame: Words, state: Words, flags: int) -> None:
    if flags & DROPS_REFERENCE:
        collect(frame, state)
    if frame[Frame.BUNDLE_COUNT]:
        canonicalize(frame, state)
