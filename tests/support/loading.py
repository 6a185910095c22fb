"""Turns generated source into a model."""

import tempfile
from pathlib import Path

from poolcheck.catalog import find_model
from poolcheck.scenario import Scenario
from poolcheck.selection import select_properties


def load(source):
    """The scenario and the properties of the source's one model."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.py")
        path.write_text(source, encoding="utf-8")
        scenario = Scenario.of(*find_model(str(path)), {})
    return scenario, select_properties(scenario.model, ())
