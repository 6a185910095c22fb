"""Hashes a scenario, to detect a model that is set up differently on another machine."""

import hashlib

from poolcheck.frontends.python.scenario import Scenario
from poolcheck.frontends.translator.surroundings import is_plain, reachable


def fingerprint_of(scenario: Scenario) -> str:
    """A hash of the model's plain values, which may have come from files or the environment."""
    model, threads = scenario.set_up()
    values = [it for it in reachable([model, *threads]) if is_plain(it)]
    return hashlib.sha256(repr(values).encode()).hexdigest()
