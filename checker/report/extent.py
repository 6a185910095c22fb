"""How far a search got, and what it cost, in words."""

from poolcheck.report.trace import plural
from poolcheck.results.extent import Scope, StopReason
from poolcheck.results.verdicts import PropertyResult, Result, RunResult, Verdict


def format_verdict(result: Result, of: PropertyResult | None = None) -> str:
    """In lower case. A search that stopped at its bound has not shown that anything holds."""
    verdict = (of or result).verdict
    if verdict is Verdict.HOLDS and result.scope is Scope.BOUNDED:
        if isinstance(result, RunResult):
            return f"no violation within {plural(result.bound, 'preemption')}"
        return f"no violation within {plural(result.timing.early_timeouts or 0, 'early timeout')}"
    return verdict


def format_timeouts(result: Result) -> list[str]:
    """The sentences that a pass has to add about its timeouts."""
    if not result:
        return []
    needed = result.timeouts_needed if isinstance(result, RunResult) else []
    lists = {
        "These timeouts never ran out, and were taken as guards against a hang": result.guards,
        "Some run went on only because one of these timeouts ran out": needed,
    }
    return [f"{lead}: {', '.join(places)}." for lead, places in lists.items() if places]


def format_extent(result: Result) -> str:
    """How much the search covered, as a clause. Callers follow it with `format_effort`."""
    if isinstance(result, RunResult):
        return _extent_of_run(result)
    if result.scope is Scope.ANY:
        return _extent_of_proof(result)
    if result.stop:
        return f"Stopped short, as {result.stop}"
    timing, limits = result.timing, []
    if timing.stall is not None:
        limits.append(f"threads are held up for at most {timing.stall:g} s (--stall)")
    if timing.hold_ups_between_deadlines is not None:
        limits.append(f"at most {timing.hold_ups_between_deadlines} hold-ups end between deadlines")
    if timing.early_timeouts is not None:
        early = plural(timing.early_timeouts, "timeout")
        limits.append(f"a thread can still move at the end of at most {early}")
    return "Every interleaving is covered" + (f" in which {' and '.join(limits)}" if limits else "")


def format_effort(result: Result) -> str:
    if isinstance(result, RunResult):
        effort = f"{plural(result.executions, 'execution')} in {result.search_seconds:.2f} s"
        packages = ", ".join(result.uncontrolled)
        return f"{effort}. Each call into {packages} was one step" if packages else effort
    sizes = f"{plural(result.states, 'state')}, {plural(result.transitions, 'transition')}"
    compiling = f"{result.compile_seconds:.2f} s to compile"
    return f"{sizes}, {compiling} and {result.search_seconds:.2f} s to search"


def _extent_of_run(result: RunResult) -> str:
    within = f"with at most {plural(result.covered or 0, 'preemption')}"
    if result.violated:
        return "Stopped at the first violation"
    if result.stop:
        done = f". Every schedule {within} was covered" if result.covered is not None else ""
        return f"Stopped short, as {result.stop}{done}"
    if result.scope is Scope.ALL_SCHEDULES:
        return "All schedules are covered, whatever their preemptions"
    return f"Every schedule {within} is covered, but not all schedules"


def _extent_of_proof(result: Result) -> str:
    many = f"any number of {' and '.join(it.replace('-', ' ') for it in result.unlimited)}"
    if result.stop and result.stop.reason is not StopReason.DECIDED:
        return f"There is no proof for {many}, as {result.stop}"
    if result:
        return f"Proved for {many}, in every interleaving"
    if any(each.verdict is Verdict.HOLDS for each in result.properties.values()):
        return f"What holds is proved for {many}"
    return f"There is no proof for {many}"
