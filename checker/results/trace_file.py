"""The file format of saved traces."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from poolcheck.errors import UsageError
from poolcheck.results.environment import environment
from poolcheck.results.sharing import shareable
from poolcheck.results.trace import Trace, TraceStep

FORMAT = 3
"""The format that is written. Every earlier one can be read.

Format 2 added the state, the released locks and the loop, which all have defaults. From format 3,
`$NAME` in the fields that a replay reads is an environment variable, and `$$` is a dollar sign.
Its steps can be `inside` a library and `folded`.
"""

MAX_BYTES = 50_000_000
MAX_VALUES = 5_000_000
"""Each value takes memory however short it is, so a file's size alone is not enough of a limit."""

_REPLAYED = ("options", "schedule", "script")
"""The fields that a replay reads. Values of environment variables in them are saved as `$NAME`."""
_UNSAVED = ("nearest", "scenario")


class _Script(TypedDict):
    """The keys that a replay needs in `Trace.script`."""

    arguments: list[str]
    switch_points: dict[str, list[str | int]]
    stall: float | None
    skipped: list[str]
    missed_wake_up: tuple[str, float] | None


class _ScriptOfFormat2(TypedDict):
    arguments: list[str]
    packages: list[str]
    knowledge: dict[str, list[str]]


def encode_traces(traces: list[Trace]) -> bytes:
    """The content of a trace file. Early steps are dropped if it would be too large to load."""
    saved = [_saved(each) for each in traces]
    while _too_large(data := _encoded(saved)):
        # A replay works every step out again from the schedule, so early ones can be left out.
        finite = [it["steps"] for it in saved if it["loop_from"] is None]
        if not any(finite):
            raise UsageError("the trace is too large to save\n  Try a smaller scenario.")
        longest = max(finite, key=len)
        del longest[: len(longest) // 2 + 1]
    return data


def _saved(trace: Trace) -> dict[str, Any]:
    shared = shareable(trace)
    saved = {key: it for key, it in vars(shared).items() if key not in _UNSAVED}
    saved["steps"] = [asdict(step) for step in shared.steps]
    template = environment().template
    saved["model"] = template(trace.model, is_path=True)
    # A bundled model has no secret among its options, and must replay on any machine.
    is_bundled = not trace.script and re.fullmatch(r"[\w-]+", trace.model)
    for key in _REPLAYED:
        given = getattr(trace, key)
        saved[key] = given if is_bundled else _map_strings(given, template)
    return saved


def _map_strings(data: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested lists and dicts, with `change` applied to each string but the keys."""
    if isinstance(data, dict):
        return {key: _map_strings(it, change) for key, it in data.items()}
    if isinstance(data, list | tuple):
        return type(data)(_map_strings(it, change) for it in data)
    return change(data) if isinstance(data, str) else data


def _encoded(saved: list[dict[str, Any]]) -> bytes:
    content = {"format": FORMAT, "kind": "poolcheck-trace", "traces": saved}
    text = json.dumps(content, indent=1, ensure_ascii=False) + "\n"
    # UTF-8 cannot encode a lone surrogate. Its backslash escape is valid JSON for the same text.
    return text.encode(errors="backslashreplace")


def _too_large(data: bytes) -> bool:
    # Counting commas and opening brackets bounds the number of values without parsing.
    return len(data) > MAX_BYTES or sum(map(data.count, b",[{")) > MAX_VALUES


def _read(path: Path) -> bytes:
    with path.open("rb") as file:  # A pipe or a device has no size to ask for.
        data = file.read(MAX_BYTES + 1)
    if _too_large(data):
        raise UsageError(
            f"{path}: too large for a trace, which has at most {MAX_BYTES // 10**6} MB and "
            f"{MAX_VALUES:,} values\n  Give a file that --save-trace wrote."
        )
    return data


def load_traces(path: Path) -> list[Trace]:
    """Read a trace file of any format. Raises UsageError if it is unreadable or damaged."""
    repair = "Save it again with `poolcheck check MODEL --save-trace FILE`."
    try:
        content = json.loads(_read(path))
        version = content["format"] if content["kind"] == "poolcheck-trace" else None
        if isinstance(version, int) and version > FORMAT:
            raise UsageError(
                f"{path}: trace format {version} is newer than this poolcheck\n  Upgrade."
            )
        if version not in range(1, FORMAT + 1) or not content["traces"]:
            raise ValueError("it holds no trace")
        return [_parse_trace(each, content["format"]) for each in content["traces"]]
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}\n  Check the path.") from None
    except KeyError as error:
        raise UsageError(f"{path}: not a saved trace: it lacks {error}\n  {repair}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{path}: not a saved trace, or damaged: {error}\n  {repair}") from None


def _parse_trace(content: Any, version: int) -> Trace:
    """Validate one trace of a file. Raises ValueError, saying what is wrong, if it is damaged."""
    import msgspec  # Imported here so that a check, which loads no trace, does not pay for it.

    try:
        trace = msgspec.convert(content, Trace)
        if trace.script and "knowledge" in trace.script:
            msgspec.convert(trace.script, _ScriptOfFormat2)
        elif trace.script is not None:
            msgspec.convert(trace.script, _Script)
            msgspec.convert(trace.schedule, list[tuple[str, tuple[str, int]]])
    except msgspec.ValidationError as error:
        raise ValueError(error) from None
    # msgspec ignores unknown keys in a dataclass, but a misspelt key must not pass for a default.
    unknown = content.keys() - (vars(trace).keys() - _UNSAVED)
    unknown.update(*(step.keys() - TraceStep.__annotations__ for step in content["steps"]))
    if unknown:
        raise ValueError(f"it has an unknown key, `{min(unknown)}`")
    if not _loop_fits(trace):
        raise ValueError("its loop is not within its steps")
    if version >= 3:
        filled = environment().filled
        for key in ("model", *_REPLAYED):
            setattr(trace, key, _map_strings(getattr(trace, key), filled))
    return trace


def _loop_fits(trace: Trace) -> bool:
    step, turn = trace.loop_from, trace.loop_turn
    if turn is None:
        return step is None
    # `step` is None if the loop consists only of bookkeeping steps, which a trace does not show.
    return 0 <= turn < len(trace.schedule) and (step is None or 1 <= step <= len(trace.steps))
