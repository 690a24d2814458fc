"""The jobs. Each is the module of its name, whose `run(options)` reads, calls the library and publishes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from kmeans_spark.errors import InputError


class HeldBack(Exception):
    """A run that finished but looks wrong, and so was not published."""


@dataclass(frozen=True)
class Job:
    summary: str
    defaults: dict[str, Any] = field(default_factory=dict)
    required: tuple[str, ...] = ()  # besides the input and --output


JOBS = {
    "segment": Job("Sort customers into named segments."),
    "news": Job("Sort Chinese or English articles into named topics.", {"k": range(2, 31)}),
    "score": Job("Apply a saved segment or news model to new rows.", required=("model",)),
    # Its k is that of `segment` or of `news`, whichever the other options call for.
    "compare": Job("Run this engine beside MLlib on the same features.", {"k": None}),
    "image": Job("Segments a picture by colour, with no JVM.", {"k": range(2, 7)}),
}
# These publish nothing. Their modules have `main(arguments)`, which gives the exit status.
TOOLS = {
    "export": "Print a model of segments as one SELECT.",
    "check": "Say whether a run was published, for a scheduler.",
}


def find_job(name: str) -> Job:
    if name not in JOBS:
        problem = f"there is no job {name!r}" if name else "name a job"
        raise InputError(f"{problem}: kmeans-spark {{{','.join(JOBS)}}} INPUT --output DIR")
    return JOBS[name]
