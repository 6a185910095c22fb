"""Classifies instructions by what they do besides assigning their destination register.

A pass that only needs to know whether an instruction may be dropped, copied or skipped asks here,
so that a new instruction is classified once for all of them.
"""

from enum import Enum, auto
from typing import assert_never

from poolcheck.ir import ops


class Effect(Enum):
    NONE = auto()
    """It only computes its result from its operands."""
    READS = auto()
    """It reads a field, or surveys the state."""
    CHANGES = auto()
    """It writes a field, creates an object, makes a free choice or hits a goal."""
    SYNCHRONIZES = auto()
    """It starts a thread, changes a hold on a lock, or makes the step spurious."""
    ANNOTATES = auto()
    """It only adds to a trace or to coverage."""


def effect_of(op: ops.Instruction) -> Effect:
    match op:
        case ops.Compute() | ops.Copy() | ops.Relative() | ops.IsKind():
            return Effect.NONE
        case ops.Load() | ops.Idle() | ops.NextInstant():
            return Effect.READS
        case ops.Store() | ops.New() | ops.Choose() | ops.Hit() | ops.Shift():
            return Effect.CHANGES
        case ops.Start() | ops.Hold() | ops.Spurious():
            return Effect.SYNCHRONIZES
        case ops.Cover() | ops.CallNote() | ops.ResultNote() | ops.RaiseNote() | ops.Remark():
            return Effect.ANNOTATES
        case _:
            assert_never(op)
