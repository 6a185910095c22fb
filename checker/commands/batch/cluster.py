"""Runs checks on a Dask cluster. Each is sent along with the model's files."""

import dataclasses
import hashlib
import os
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import poolcheck
from poolcheck.commands.batch.work import Done, Finishing, Work, perform
from poolcheck.errors import PoolcheckError, UsageError
from poolcheck.frontends.python.catalog import find_model, registered, split_target
from poolcheck.frontends.python.fingerprint import fingerprint_of
from poolcheck.frontends.python.loading import imported_files
from poolcheck.frontends.python.scenario import Scenario

PATIENCE_SECONDS = 30.0
"""How long to wait on a cluster that has no worker."""

_loading_lock = threading.Lock()
"""Loading a model changes sys.path, and a worker may have several threads."""


@dataclasses.dataclass(frozen=True)
class _Message:
    work: Work
    files: dict[str, bytes]
    """The model's own file first, then those that it imports. Empty for a bundled model."""
    version: str
    digest: str
    """The scenario's fingerprint on the client, which the worker must reproduce."""
    max_memory: int | None
    timeout: float | None


def run_on_cluster(
    work: Sequence[Work], address: str, max_memory: int | None, timeout: float | None
) -> Finishing:
    try:
        from distributed import Client, wait
    except ImportError:
        repair = "Install poolcheck with its `cluster` extra, here and on the workers."
        raise UsageError(f"--cluster needs Dask\n  {repair}") from None
    messages = _messages(work, max_memory, timeout)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"no Dask scheduler answers at {address}: {error}\n  Check the address."
        ) from None
    with client:
        pending = {client.submit(_perform, it, pure=False): n for n, it in enumerate(messages)}
        last_saw_worker = time.monotonic()
        while pending and time.monotonic() - last_saw_worker < PATIENCE_SECONDS:
            try:
                wait(list(pending), timeout=1, return_when="FIRST_COMPLETED")
            except TimeoutError:
                pass
            except Exception:  # A cancelled future, which _collect reports.
                time.sleep(0.1)
            for future in [each for each in pending if each.done()]:
                if done := _collect(future):
                    yield pending.pop(future), done
            if client.status == "running" and client.nthreads():
                last_saw_worker = time.monotonic()
        yield from ((number, Done(lost="the cluster has no worker")) for number in pending.values())


def _collect(future: Any) -> Done | None:
    """The result, or None if it was lost with its worker and Dask is computing it again."""
    try:
        done: Done = future.result(timeout=5)
    except TimeoutError:
        return None
    except Exception as error:
        return Done(lost=f"the cluster lost it: {type(error).__name__}: {error}")
    return done


def _messages(
    work: Sequence[Work], max_memory: int | None, timeout: float | None
) -> list[_Message]:
    messages: dict[int, _Message] = {}
    for name in dict.fromkeys(each.model for each in work):
        if any("classpath" in each.options for each in work if each.model == name):
            raise UsageError(f"{name}: Java cannot be sent to a cluster\n  Leave out --cluster.")
        model, known = find_model(name), set(sys.modules)
        own = {n: it for n, it in enumerate(work) if it.model == name}
        digests = {n: fingerprint_of(Scenario.of(*model, it.options)) for n, it in own.items()}
        files = {} if name in registered("models") else _files(Path(split_target(name)[0]), known)
        for n, each in own.items():
            messages[n] = _Message(each, files, _version(), digests[n], max_memory, timeout)
    return [messages[number] for number in range(len(work))]


def _files(path: Path, known: set[str]) -> dict[str, bytes]:
    """The model's file and those that it imports from its folder or package, by relative path."""
    top, imported = imported_files(known)
    files = [path.resolve(), *imported]
    return {str(file.relative_to(top)): file.read_bytes() for file in files}


@cache
def _version() -> str:
    """A hash of poolcheck's source, since two different builds can share a version number."""
    from importlib import import_module

    digest = hashlib.sha256()
    packages = [poolcheck, import_module("poolcheck.models"), import_module("poolcheck.properties")]
    files = {
        each for package in packages for each in Path(str(package.__file__)).parent.rglob("*.py")
    }
    for content in sorted(each.read_bytes() for each in files):
        digest.update(content)
    return digest.hexdigest()


def _perform(message: _Message) -> Done:
    from distributed import get_worker

    work, max_memory = message.work, message.max_memory
    if message.version != _version():
        return Done(lost="a worker has another version of poolcheck; install the same on all")
    if limit := get_worker().memory_manager.memory_limit:
        # Dask pauses a worker at 80% of its limit, and kills it at 95%.
        max_memory = min(max_memory or limit, limit * 3 // 4)
    with _loading_lock, tempfile.TemporaryDirectory() as folder:
        for name, content in message.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        model_file = Path(folder, next(iter(message.files), ""))
        if message.files:
            class_name = split_target(work.model)[1]
            work = replace(work, model=f"{model_file}:{class_name}".removesuffix(":"))
        try:
            same = (
                fingerprint_of(Scenario.of(*find_model(work.model), work.options)) == message.digest
            )
        except PoolcheckError as error:
            return Done(lost=f"a worker cannot set the model up: {error}")
        if not same:
            return Done(lost="the model comes out differently on a worker; does it read a file?")
        done = perform(work, max_memory, message.timeout)
        on_client = Path(message.work.model).parent
        for on_worker in model_file.parents:
            if on_worker.is_relative_to(folder):
                done = _relocated(done, str(on_worker), os.path.normpath(on_client))
                on_client /= ".."
        return done


def _relocated(value: Any, old: str, new: str) -> Any:
    """A copy of a result in which paths in the worker's folder, `old`, are in the user's, `new`."""
    if type(value) is str:
        return value.replace(old, new)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_relocated(vars(value), old, new))
    if isinstance(value, dict):
        return {key: _relocated(each, old, new) for key, each in value.items()}
    return [_relocated(each, old, new) for each in value] if isinstance(value, list) else value
