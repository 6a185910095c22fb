import os
import signal
import textwrap

import pytest
from hypothesis import HealthCheck, Phase, settings

from poolcheck.cli.main import run
from poolcheck.engines.native.loader import kernel
from poolcheck.errors import UsageError
from poolcheck.frontends.jvm.toolchain import Jdk

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--update-ir", action="store_true", help="rewrite the IR in tests/ir/translations/*.txt"
    )


def pytest_configure(config):
    # A background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not hasattr(config, "workerinput"):
        kernel()  # Built once here, rather than by every xdist worker.


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["POOLCHECK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def jdk():
    try:
        return Jdk()
    except UsageError:
        give_up = pytest.fail if os.environ.get("POOLCHECK_TEST_JDK") else pytest.skip
        give_up("nothing is tested on the JVM: no JDK 17 or later was found")


@pytest.fixture
def model_file(tmp_path):
    """Writes a model's source, after an import of everything public, and gives its path."""

    def write(source, name="model.py"):
        path = tmp_path / name
        path.write_text(f"from poolcheck import *\n{textwrap.dedent(source)}", encoding="utf-8")
        return str(path)

    return write


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process; gives its status, output and errors."""

    def invoke(*arguments):
        status = run([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return invoke
