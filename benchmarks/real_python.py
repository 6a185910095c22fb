"""Times `poolcheck run` on two submitters racing a shutdown, beside the script on real threads.

python benchmarks/real_python.py
"""

import json
import subprocess
import sys
import time
from pathlib import Path

SCRIPT = Path(__file__).parent / "scripts" / "submit_and_shutdown.py"
PLAIN_RUNS = 3000


def plain_rate() -> float:
    """With no control at all: whatever schedules the operating system picks."""
    code = compile(SCRIPT.read_bytes(), SCRIPT, "exec")
    began = time.perf_counter()
    for _ in range(PLAIN_RUNS):
        exec(code, {})
    return PLAIN_RUNS / (time.perf_counter() - began)


def main() -> None:
    peer = plain_rate()
    began = time.perf_counter()
    command = [sys.executable, "-m", "poolcheck", "run", str(SCRIPT), "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    wall = time.perf_counter() - began
    rate = result["executions"] / result["seconds"]["search"]
    print(f"Real threads, uncontrolled: {peer:,.0f} executions a second")
    print(f"poolcheck run: {rate:,.0f} executions a second, {rate / peer:.2f} times as many")
    print(f"Two preemptions: {result['executions']:,} executions, {wall:.1f} s for the command")


if __name__ == "__main__":
    main()
