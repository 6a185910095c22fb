"""Runs a command, prints its reply, and turns every failure into an exit status."""

import errno
import json
import signal
import sys
import traceback
from contextlib import redirect_stdout

import click

from poolcheck.cli.common import INCONCLUSIVE, Reply, echo_safely, error_reply
from poolcheck.cli.group import poolcheck
from poolcheck.errors import PoolcheckError
from poolcheck.report.result import JSON_FORMAT
from poolcheck.results.extent import INTERRUPTED, OUT_OF_MEMORY, Stop
from poolcheck.results.sharing import shareable


def run(arguments: list[str]) -> int:
    as_json = "--json" in arguments
    # A model's `setup` is ordinary Python and may print. With --json, send that to stderr so that
    # stdout holds only the JSON.
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        reply = _reply(arguments)
    data = shareable(reply.data) if as_json else {}
    reply = Reply(reply.status, reply.text, data, shareable(reply.error))
    try:
        if as_json and reply.data:
            click.echo(json.dumps(reply.data))
        elif reply.text:
            echo_safely(reply.text)
    except BrokenPipeError:
        raise
    except OSError as error:
        reply = error_reply(f"cannot write to standard output: {error.strerror}")
    if reply.error:
        click.echo(f"error: {reply.error}", err=True)
    return reply.status


def _reply(arguments: list[str]) -> Reply:
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        reply = poolcheck.main(arguments, "poolcheck", standalone_mode=False)
        return reply if isinstance(reply, Reply) else Reply(reply, "", {})
    except click.exceptions.NoArgsIsHelpError as error:
        return Reply(error.exit_code, error.format_message(), {})
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "poolcheck"
        return error_reply(f"{error.format_message()}\n  `{command} --help` shows the usage.")
    except PoolcheckError as error:
        return error_reply(str(error))
    except (click.Abort, KeyboardInterrupt):
        return _inconclusive(INTERRUPTED)
    except MemoryError:
        return _inconclusive(OUT_OF_MEMORY)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return error_reply(f"cannot write {error.filename or 'the output'}: {error.strerror}")
        # An uncaught exception would exit with status 1, which means "violated".
        return error_reply(
            f"poolcheck itself failed; please report this.\n{traceback.format_exc()}"
        )


def _inconclusive(stop: Stop) -> Reply:
    data = {"format": JSON_FORMAT, "verdict": "inconclusive", "limit": str(stop)}
    return Reply(INCONCLUSIVE, f"Inconclusive: {stop}.", data)
