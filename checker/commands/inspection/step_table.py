"""Lists a program's steps by source line, and marks the checks that can go stale."""

from dataclasses import asdict, dataclass, field
from typing import Any

import networkx as nx

from poolcheck.analysis.footprints import Footprint, Footprints
from poolcheck.ir import ops
from poolcheck.ir.program import Program, Routine, blocks_of
from poolcheck.ir.types import Field, FieldRole, Kind


@dataclass
class StepRow:
    """One row of `poolcheck steps`: a step in the source, under one set of held locks.

    Inlining can make several copies of a step. Those that hold the same locks share a row.
    """

    file: str
    line: int
    function: str
    source: str
    operation: str
    locks: list[str]
    threads: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    stale: bool = False
    """Another thread can change what this step read before this thread acts on the value."""
    is_field_access: bool = False
    """Whether the step only reads or writes one attribute, so `operation` adds nothing to that."""

    def exported(self) -> dict[str, Any]:
        """The fields that appear in JSON and in graph files."""
        return {key: value for key, value in asdict(self).items() if key != "is_field_access"}


def step_order(footprints: Footprints) -> "nx.DiGraph[ops.Step]":
    """An edge for each step that can be a thread's next."""
    graph: nx.DiGraph[ops.Step] = nx.DiGraph()
    graph.add_nodes_from(footprints.steps)
    graph.add_edges_from(
        (step, it) for step, each in footprints.steps.items() for it in each.following
    )
    return graph


def step_table(program: Program) -> list[StepRow]:
    rows: dict[object, StepRow] = {}
    for step, copy in step_rows(program, Footprints(program)).items():
        row = rows.setdefault((step.position, step.operation, *copy.locks), copy)
        row.threads = list(dict.fromkeys(row.threads + copy.threads))
        row.reads = list(dict.fromkeys(row.reads + copy.reads))
        row.writes = list(dict.fromkeys(row.writes + copy.writes))
        row.stale |= copy.stale
    files = list(dict.fromkeys(row.file for row in rows.values()))
    return sorted(rows.values(), key=lambda row: (files.index(row.file), row.line))


def step_rows(program: Program, footprints: Footprints) -> dict[ops.Step, StepRow]:
    """A row for each inlined copy of a step, except for INTERNAL steps."""
    graph = step_order(footprints)
    acting = [step for step, each in footprints.steps.items() if _acts(each)]
    before_action = {it for step in acting for it in nx.ancestors(graph, step)}
    deciding = {kind: _deciding_registers(routine) for kind, routine in program.threads.items()}
    rows: dict[ops.Step, StepRow] = {}
    for step, footprint in footprints.steps.items():
        if step.kind is ops.StepKind.INTERNAL:
            continue
        locks = sorted(
            (lock if isinstance(lock, Kind) else lock.kind).name
            for lock, n in footprint.holds.items()
            if n > 0
        )
        row = rows[step] = StepRow(*step.position, step.operation, locks, [footprint.thread.name])
        row.is_field_access = step.kind in (ops.StepKind.READ, ops.StepKind.WRITE)
        code = [op for block in blocks_of(step) for op in block.instructions]
        code = [
            op
            for op in code
            if not isinstance(op, (ops.Load, ops.Store))
            or op.field.role is not FieldRole.BOOKKEEPING
        ]
        loads = [op for op in code if isinstance(op, ops.Load) and not (op.locking or op.observing)]
        stores = [op for op in code if isinstance(op, ops.Store) and not op.constructing]
        for load in loads:
            if load.field.mutable:
                _add(row.reads, _name(load.field))
        for store in stores:
            if not (store.locking or store.field.ghost):
                _add(row.writes, _name(store.field))
        if step in before_action and all(store.field.ghost for store in stores):
            contested = {it.field for it in footprint.accesses if footprints.rivals[it]}
            decisive = deciding[footprint.thread]
            row.stale = any(it.field in contested and it.dest.number in decisive for it in loads)
    return rows


def _add(names: list[str], name: str) -> None:
    if name not in names:
        names.append(name)


def _name(of: Field) -> str:
    kind: Kind = of.kind
    if kind.primitive:
        owner = kind.parent or kind.holder
        return owner.name if owner and owner.primitive else kind.name
    name = of.name + of.subscript
    return name if kind.is_root else f"{kind.name}.{name.lstrip('_')}"


def _acts(footprint: Footprint) -> bool:
    return footprint.may_block or any(access.write for access in footprint.accesses)


def _deciding_registers(routine: Routine) -> set[int]:
    """The registers that a branch or a store depends on."""
    sink = -1
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_node(sink)
    for block in routine.blocks:
        code = [(op, ops.destination(op)) for op in block.instructions]
        for op, dest in (*code, (block.end, None)):
            if dest or isinstance(op, (ops.Branch, ops.Store)):
                sources = [it.number for it in ops.operands(op) if isinstance(it, ops.Var)]
                flow.add_edges_from((source, dest.number if dest else sink) for source in sources)
    return nx.ancestors(flow, sink)
