"""Describes a layout to the kernel: its threads, its references and its interchangeable objects."""

from poolcheck.analysis.one_way import one_way_steps
from poolcheck.engines.native import abi
from poolcheck.engines.native.abi import Frame
from poolcheck.engines.native.executable import Compiler
from poolcheck.engines.native.layout import Chunk, Layout
from poolcheck.engines.native.memory import Tables
from poolcheck.engines.native.symmetry_code import Bundles
from poolcheck.ir.types import Kind, Ref

Row = dict[int, int]


def thread_rows(compiler: Compiler, layout: Layout, tables: Tables) -> list[tuple[Kind, Row]]:
    rows = []
    for kind, routine in layout.program.threads.items():
        steps: list[Row] = [{}]
        one_way = set() if kind.dynamic else one_way_steps(routine, compiler.footprints)
        works = not all(step.daemon for step in routine.steps)
        for step in routine.steps:
            may_rest = step.daemon and not compiler.footprints.steps[step].waits_for_lock
            steps.append(
                {
                    abi.StepInfoRow.MAY_REST: may_rest,
                    abi.StepInfoRow.ONE_WAY: step in one_way,
                    abi.StepInfoRow.WORKS: works,
                }
            )
        counter, table = layout.threads[kind].counter, tables.rows(abi.StepInfoRow.SIZE, steps)
        for ref in layout.refs(kind):
            row = {
                abi.ThreadRow.NUMBER: layout.number(ref),
                abi.ThreadRow.OFFSET: counter.offset(ref.slot),
                abi.ThreadRow.MASK: counter.codec.mask,
                abi.ThreadRow.STEPS: table,
            }
            rows.append((kind, row))
    return rows


def _holder_row(chunk: Chunk, slot: int, tables: Tables) -> Row:
    links = [it for it in chunk.variables if any(kind.dynamic for kind in it.codec.kinds)]
    rows = [
        {
            abi.LinkRow.SHIFT: link.shift,
            abi.LinkRow.MASK: link.codec.mask,
            abi.LinkRow.LOW: link.codec.low,
            abi.LinkRow.IS_SET: link.codec.is_set,
        }
        for link in links
    ]
    return {
        abi.ChunkRow.OFFSET: chunk.offsets[slot],
        abi.ChunkRow.MASK: chunk.mask,
        abi.ChunkRow.LINK_BITS: sum(link.codec.mask << link.shift for link in links),
        abi.ChunkRow.LINKS: tables.rows(abi.LinkRow.SIZE, rows),
        abi.ChunkRow.LINK_COUNT: len(links),
    }


def collector_settings(layout: Layout, tables: Tables) -> Row:
    firsts = [first for family in layout.families for first in layout.refs(family)]
    bit = {first: number for number, first in enumerate(firsts)}

    def slot_of(ref: Ref) -> int:
        return bit.get(Ref(ref.kind.family, ref.slot), -1)

    rows: list[Row] = []
    extra_rows: list[Row] = []
    for first in firsts:
        chunks = [chunk for chunk in layout.chunks if chunk.kind.family is first.kind]
        own_bits = sum(chunk.mask << chunk.offsets[first.slot] for chunk in chunks)
        row = {
            abi.SlotRow.BIT: bit[first],
            abi.SlotRow.IN_USE: layout.in_use[first.kind].offset(first.slot),
            abi.SlotRow.OWN_BITS: tables.bits(own_bits, layout.words),
        }
        with_threads = [
            row
            | {
                abi.SlotRow.COUNTER: own.counter.offset(first.slot),
                abi.SlotRow.COUNTER_MASK: own.counter.codec.mask,
            }
            for kind, own in layout.threads.items()
            if kind.family is first.kind
        ]
        rows += with_threads[:1] or [row]
        extra_rows += with_threads[1:]
    holders = [
        _holder_row(chunk, ref.slot, tables) | {abi.ChunkRow.OWNER: slot_of(ref)}
        for chunk in layout.chunks
        for ref in layout.refs(chunk.kind)
        if any(kind.dynamic for it in chunk.variables for kind in it.codec.kinds)
    ]
    # The collector stops as soon as it has found every slot alive, so the chunks of objects that
    # exist from the start go first. One of their sets often refers to all the live objects.
    holders.sort(key=lambda row: (row[abi.ChunkRow.OWNER], row[abi.ChunkRow.MASK]))
    slot_bits = [1 << slot_of(ref) if slot_of(ref) >= 0 else 0 for ref in layout.objects]
    return {
        Frame.SLOTS: tables.rows(abi.SlotRow.SIZE, rows + extra_rows),
        Frame.SLOT_COUNT: len(rows + extra_rows),
        Frame.HOLDERS: tables.rows(abi.ChunkRow.SIZE, holders),
        Frame.HOLDER_COUNT: len(holders),
        Frame.SLOT_BITS: tables.words(slot_bits),
    }


def symmetry_settings(layout: Layout, bundles: Bundles, tables: Tables) -> Row:
    objects = [
        {
            abi.ObjectRow.BUNDLE: bundles.number_of(ref),
            abi.ObjectRow.PEERS: tables.words(map(layout.number, bundles.peers_of(ref))),
        }
        for ref in layout.objects
    ]
    return {
        Frame.BUNDLE_COUNT: bundles.count,
        Frame.OBJECTS: tables.rows(abi.ObjectRow.SIZE, objects),
        Frame.RANKS: tables.words([0] * (2 * bundles.count + 1)),  # Vectors need the spare room.
    }
