"""Fixtures for pytest. It is loaded in every test run, so it imports nothing until one is used."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("poolcheck").addoption(
        "--poolcheck-timeout",
        type=float,
        metavar="SECONDS",
        help="fail a model check as inconclusive after this long",
    )


# For the whole session, so that they can be used with Hypothesis.
@pytest.fixture(scope="session")
def assert_holds(pytestconfig: pytest.Config) -> Callable[..., Any]:
    """assert_holds(model, **options): every property of the model holds in that scenario."""
    from poolcheck import testing

    return partial(testing.assert_holds, timeout=pytestconfig.getoption("poolcheck_timeout"))


@pytest.fixture(scope="session")
def assert_violates(pytestconfig: pytest.Config) -> Callable[..., Any]:
    """assert_violates(model, *properties, **options): exactly these are violated."""
    from poolcheck import testing

    return partial(testing.assert_violates, timeout=pytestconfig.getoption("poolcheck_timeout"))
