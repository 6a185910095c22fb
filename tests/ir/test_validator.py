"""The validator accepts all that the front end produces, and rejects each kind of damage."""

from importlib.metadata import entry_points

import pytest
from hypothesis import given, note, settings
from support.concurrent_programs import concurrent_programs
from support.loading import load
from support.sequential_programs import sequential_programs
from support.tiny import tiny

from poolcheck import expect
from poolcheck.commands.arguments import scenario_of
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.translation import translate_model
from poolcheck.ir import ops
from poolcheck.ir.printer import format_program
from poolcheck.ir.types import BOOL, INT, Field
from poolcheck.ir.validator import InvalidProgram, validate

BUNDLED = sorted(entry.name for entry in entry_points(group="poolcheck.models"))
ONE = ops.Const(1, INT)


def validate_and_print(scenario, properties):
    program = translate_model(scenario, properties, unwinds=True).program
    validate(program)
    assert format_program(program)


@pytest.mark.thorough
@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_model_is_valid(name):
    [entry] = entry_points(group="poolcheck.models", name=name)
    scenario = scenario_of(name, (entry.load().expected or [expect()])[0].options)
    validate_and_print(scenario, select_properties(scenario.model, ()))


@settings(max_examples=80)
@given(sequential_programs | concurrent_programs)
def test_a_generated_program_is_valid(source):
    note(source)
    validate_and_print(*load(source))


class Sample:
    """A valid program whose thread reads x in one step and writes it in the next."""

    def __init__(self):
        small = "@always\ndef small(self):\n    return self.x < 2"
        source = tiny("self.x += 1", members=small, before="from poolcheck import *")
        self.program = translate_model(*load(source)).program
        [self.thread] = self.program.threads.values()
        self.last_step = self.thread.steps[-1]
        self.last = self.last_step.target
        self.store = next(op for op in self.last.instructions if isinstance(op, ops.Store))
        self.property = self.program.goal("small").routine.entry
        self.model, self.sum = self.store.owner, self.store.value

    def add(self, op):
        self.last.instructions.append(op)


DAMAGE = {
    "which may be unassigned": lambda s: s.thread.live.update({s.last_step: ()}),
    "keeps a register": lambda s: s.thread.live.update({s.thread.steps[0]: (s.sum.number,)}),
    "no list of live registers": lambda s: s.thread.live.clear(),
    "is not declared": lambda s: s.add(ops.Copy(ops.Var(999, INT), ONE)),
    "a type that it cannot have": lambda s: s.add(
        ops.Hold(s.sum._replace(type=s.model.type), "take")
    ),
    "not of its declared type": lambda s: s.add(ops.Copy(s.sum, ops.Const(None, INT))),
    "does not fit its register": lambda s: s.add(ops.Copy(s.sum, s.model)),
    "no operator 'pow'": lambda s: s.add(ops.Compute(s.sum, "pow", (ONE, ONE))),
    "number of operands": lambda s: s.add(ops.Compute(s.sum, "add", (ONE,))),
    "the owner of": lambda s: setattr(s.store, "owner", ops.NULL),
    "takes an index": lambda s: setattr(s.store, "index", ONE),
    "stored value does not fit": lambda s: setattr(s.store, "value", ops.NULL),
    "is constant": lambda s: setattr(s.store, "field", Field(s.store.field.kind, "y", INT)),
    "dynamic family": lambda s: s.add(ops.New(s.sum, s.program.kinds[0])),
    "not in the family": lambda s: s.add(ops.Relative(s.sum, s.model, s.program.kinds[-1])),
    "may be no object": lambda s: s.add(ops.IsKind(s.sum, ONE, s.program.kinds[0])),
    "neither a set nor a count": lambda s: s.add(ops.Choose(s.sum, s.model)),
    "what is started": lambda s: s.add(ops.Start(s.model)),
    "what is held": lambda s: s.add(ops.Hold(ONE, "take")),
    "no goal 'large'": lambda s: s.add(ops.Hit("large")),
    "one label": lambda s: s.add(ops.Hit("small", ("x",))),
    "for each operand": lambda s: s.add(ops.Remark("takes {}")),
    "neither a step nor a repeat": lambda s: setattr(s.last, "end", ops.Jump(s.last)),
    "must end in a step": lambda s: setattr(s.thread.entry, "end", ops.Exit()),
    "not INTERNAL": lambda s: setattr(s.last_step, "kind", ops.StepKind.INTERNAL),
    "condition is not a number": lambda s: setattr(
        s.last, "end", ops.Branch(s.model, ops.Block(), ops.Block())
    ),
    "may only read": lambda s: s.property.instructions.append(
        ops.Store(s.store.field, s.model, ops.Const(1, BOOL))
    ),
    "evaluated at once": lambda s: setattr(s.property, "end", ops.Blocked()),
    "has no routine": lambda s: s.program.threads.clear(),
    "same name": lambda s: s.program.goals.append(s.program.goals[0]),
    "but the index": lambda s: s.program.kinds.reverse(),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_program_is_rejected(message):
    sample = Sample()
    validate(sample.program)
    DAMAGE[message](sample)
    with pytest.raises(InvalidProgram, match=message):
        validate(sample.program)
