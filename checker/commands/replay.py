"""Runs a saved trace again, on its own model or script, or on another."""

import os
from pathlib import Path

from poolcheck.commands.tracing import explained_trace
from poolcheck.engines.interface import Witness
from poolcheck.engines.tracing.replay import Diverged
from poolcheck.engines.tracing.witness import trace_of
from poolcheck.errors import ModelError
from poolcheck.frontends.python.catalog import find_model, is_class_name, registered, split_target
from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.python.selection import select_properties
from poolcheck.frontends.python.subject import identity_of
from poolcheck.frontends.python.translation import ModelTranslation, translate_model
from poolcheck.language.model import Model
from poolcheck.results.trace import Trace
from poolcheck.results.trace_file import load_traces


def replay(file: str | os.PathLike[str], *, model: str | type[Model] | None = None) -> list[Trace]:
    """Run each trace of a saved file again, on its own model or on this one.

    Raises PoolcheckError if the model has changed so that it cannot follow a saved schedule.
    """
    return [replay_one(saved, model, Path(file).parent) for saved in load_traces(Path(file))]


def replay_one(
    saved: Trace, model: str | type[Model] | None, folder: Path, *, nearest: bool = False
) -> Trace:
    """Replay one trace. `folder` holds the trace's file; the model's path is relative to it."""
    if saved.script:
        from poolcheck.frontends.realpython.launch import replay_script

        return replay_script(saved, str(model or folder / saved.model), nearest=nearest)
    translation = model_of(saved, model, folder)
    selected = select_properties(translation.scenario.model, saved.selected)
    identity = identity_of(translation.scenario, selected)
    return explained_trace(_witness(saved), saved.property, translation, identity, nearest=nearest)


def model_of(saved: Trace, model: str | type[Model] | None, folder: Path) -> ModelTranslation:
    """The model, translated as it was by the check that found the trace."""
    is_named = is_class_name(saved.model) or (
        saved.options.get("classpath") and not (folder / split_target(saved.model)[0]).exists()
    )
    if model is None and saved.model not in registered("models") and not is_named:
        model = str(folder / saved.model)
    scenario = Scenario.of(*find_model(model or saved.model, saved.options), saved.options)
    selected = select_properties(scenario.model, saved.selected)
    plain = translate_model(scenario, selected)
    if all(goal.name != saved.property for goal in plain.program.goals):
        raise Diverged(f"its property {saved.property} is not among those selected")
    if (failure := _replay_error(plain, saved)) is None:
        return plain
    # The original check may have met a misused primitive, in this run or another, and translated
    # the model again so that the error unwinds the stack. Try that translation too.
    unwinding = translate_model(scenario, selected, unwinds=True)
    is_better = isinstance(failure, ModelError) or not _replay_error(unwinding, saved)
    return unwinding if is_better else plain


def _witness(saved: Trace) -> Witness:
    return Witness(saved.schedule, saved.minimal, saved.loop_turn)


def _replay_error(translation: ModelTranslation, saved: Trace) -> Exception | None:
    program = translation.program
    try:
        trace_of(_witness(saved), program.goal(saved.property), program, lambda state: "")
    except (Diverged, ModelError) as error:
        return error
    return None
