"""The `kmeans-spark` command. Only the job that is named is imported."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from kmeans_spark import __version__
from kmeans_spark.arguments import parse_options
from kmeans_spark.console import console
from kmeans_spark.errors import InputError
from kmeans_spark.java import use_pyspark_of_spark_home
from kmeans_spark.jobs import JOBS, TOOLS, HeldBack, find_job
from kmeans_spark.redaction import without_secrets
from kmeans_spark.session import interruptible

DONE, FAILED, BAD_INPUT, HELD_BACK = 0, 1, 2, 3


def run(*job: str) -> None:
    """The entry point of the command, and of each script in jobs/, which names its job."""
    use_pyspark_of_spark_home()
    try:
        sys.exit(main([*job, *sys.argv[1:]]))
    except Exception:  # with --debug; a stack may quote a URL's password
        sys.exit(without_secrets(traceback.format_exc()))


def main(argv: Sequence[str]) -> int:
    """Runs the job that `argv` names and returns the exit status."""
    debug = "--debug" in argv
    try:
        if list(argv[:1]) in (["-h"], ["--help"]):
            print(_usage())
        elif list(argv[:1]) == ["--version"]:
            print(__version__)
        elif argv and argv[0] in TOOLS:
            with console(debug), interruptible():
                return int(import_module(f"kmeans_spark.jobs.{argv[0]}").main(argv[1:]))
        else:
            job = find_job(argv[0] if argv else "")
            options = parse_options(argv[0], job, argv[1:])
            debug = options.debug
            with console(debug), interruptible():
                import_module(f"kmeans_spark.jobs.{argv[0]}").run(options)
    except SystemExit as stop:  # argparse, after a job's --help
        return FAILED if stop.code else DONE
    except InputError as error:
        return _stop(BAD_INPUT, f"error: {error}")
    except HeldBack as error:
        return _stop(HELD_BACK, f"held back: {error}")
    except KeyboardInterrupt:
        return _stop(FAILED, "interrupted")
    except Exception as error:
        if debug:
            raise
        return _stop(FAILED, f"failed: {_cause(error)} (--debug shows the stack)")
    return DONE


def _usage() -> str:
    summaries = {name: job.summary for name, job in JOBS.items()} | TOOLS
    jobs = "\n".join(f"  {name:10}{summary}" for name, summary in summaries.items())
    return f"usage: kmeans-spark JOB INPUT --output DIR [options]\n\n{jobs}\n\nJOB --help lists its options."


def _cause(error: Exception) -> str:
    """The innermost message: Spark wraps it in the stacks of the JVM and of the worker."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    messages = [line for line in causes or lines if "Traceback" not in line] or lines
    return f"{type(error).__name__}: {messages[-1] if causes else ' '.join(messages[:2])}"[:500]


def _stop(status: int, message: str) -> int:
    print(f"kmeans-spark: {without_secrets(' '.join(message.splitlines()))}", file=sys.stderr)
    return status
