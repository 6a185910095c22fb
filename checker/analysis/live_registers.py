"""Tells whether a register's value can still be read."""

from poolcheck.ir import ops


def is_live(start: ops.Block, register: int) -> bool:
    """Whether some path from there reads the register before it assigns it."""
    blocks, seen = [start], {start}
    for block in blocks:
        for op in block.instructions:
            if _reads(op, register):
                return True
            if (dest := ops.destination(op)) and dest.number == register:
                break
        else:
            if _reads(block.end, register):
                return True
            fresh = set(block.successors()) - seen
            seen |= fresh
            blocks += fresh
    return False


def _reads(op: ops.Instruction | ops.Terminator, register: int) -> bool:
    return any(isinstance(it, ops.Var) and it.number == register for it in ops.operands(op))
