"""What a benchmark is: one table, our call on it, and the same call in other software."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

OURS = "causalclinic"
Call = Callable[[pd.DataFrame], float]


@dataclass(frozen=True)
class Job:
    """Each call returns one number, such as its estimate, to show that all did the same work.

    A peer is a Python function, which imports its library itself because it runs in the peers'
    environment, or R code that finds the table in `data` and ends with that number. A peer whose
    name starts with ours is another call of our own, and runs in our environment.
    """

    name: str
    table: Callable[[np.random.Generator], pd.DataFrame]
    ours: Call
    peers: dict[str, Call | str]
    targets: dict[str, float]
    """The speed-up to reach over each peer."""
    width: int | None = None
    """If given, the table is several of this width side by side. Python's calls get one each."""


def load_jobs() -> dict[str, Job]:
    """Every Job in the JOBS list of a file in jobs/."""
    files = sorted((Path(__file__).parent / "jobs").glob("*.py"))
    return {job.name: job for path in files for job in runpy.run_path(str(path))["JOBS"]}
