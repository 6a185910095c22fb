"""The commands that describe a model without judging it."""

from dataclasses import asdict
from typing import Any

import click

from poolcheck import api
from poolcheck.catalog import find_model, registered
from poolcheck.cli.common import HOLDS, Reply, json_option
from poolcheck.cli.scenario_options import ScenarioCommand
from poolcheck.language.model import Model
from poolcheck.report.catalog import catalog_json, describe_model, format_catalog
from poolcheck.report.result import JSON_FORMAT
from poolcheck.report.steps import format_steps
from poolcheck.scenario import Scenario


@click.command(cls=ScenarioCommand)
@click.argument("model")
@json_option
def steps(model: tuple[type[Model], str], options: dict[str, Any]) -> Reply:
    """Show a model's atomic steps, each unlocked or under its locks."""
    scenario = Scenario.of(*model, options)
    rows = api.steps(scenario)
    data = {"format": JSON_FORMAT, "model": scenario.name, "options": scenario.plain()}
    return Reply(
        HOLDS, format_steps(str(scenario), rows), data | {"steps": list(map(asdict, rows))}
    )


@click.command("list")
@click.argument("model", required=False)
@json_option
def list_models(model: str | None) -> Reply:
    """Show the bundled models, or one model, with their options and properties."""
    names = [model] if model else sorted(registered("models"))
    models = {name: describe_model(name, find_model(name)[0]) for name in names}
    return Reply(HOLDS, format_catalog(models), catalog_json(models))


INSPECTING = [steps, list_models]
