"""The `poolcheck` command, and `python -m poolcheck`."""

import os
import signal
import sys


def main() -> None:
    # A Ctrl-C during the imports waits until the command can answer it with a verdict.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    from poolcheck.cli.main import run

    try:
        status = run(sys.argv[1:])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 128 + signal.SIGPIPE
    sys.exit(status)


if __name__ == "__main__":
    main()
