"""Time Causal Clinic beside other software, in one run. See docs/speed.md for the set-up."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from job import OURS, Job, load_jobs

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TQDM_DISABLE"], "1")
PATIENCE = 3.0
"""A call is repeated until it has used this many seconds or run 20 times.

It is repeated at least once, which leaves imports out, unless it is in R and took over a minute.
"""

R_TIMER = """
data <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
call <- function() {{ {code} }}
times <- c()
while (sum(times) < 60 && (length(times) < 2 || (sum(times) < {patience} && length(times) < 20))) {{
  times <- c(times, sum(system.time(value <- call())[1:2]))
}}
cat(sprintf("\\n[%.6f, %.10g]\\n", min(times), value))
"""


def time_here(job: Job, who: str, path: str) -> None:
    """Print the best CPU time of a whole call, and its value. Importing is not in the best."""
    call = job.ours if who == OURS else job.peers[who]
    assert callable(call)
    data, times = pd.read_csv(path), list[float]()
    width = job.width or data.shape[1]
    tables = [data.iloc[:, j : j + width] for j in range(0, data.shape[1], width)]
    while len(times) < 2 or (sum(times[1:]) < PATIENCE and len(times) < 20):
        start = time.process_time()
        value = sum(map(call, tables))
        times.append(time.process_time() - start)
    print(json.dumps([min(times), float(value)]))


def time_apart(job: Job, who: str, path: Path, options: argparse.Namespace) -> list[float]:
    """Run one contestant in a process of its own, on one thread."""
    if isinstance(code := job.peers.get(who), str):
        script = path.with_suffix(".R")
        script.write_text(R_TIMER.format(code=code, patience=PATIENCE))
        command = [options.rscript, str(script), str(path)]
    else:
        python = sys.executable if who.startswith(OURS) else options.python
        command = [python, __file__, "--worker", job.name, who, str(path)]
    done = subprocess.run(command, env=os.environ | ONE_THREAD, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{who} failed on {job.name}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def versions(options: argparse.Namespace) -> str:
    """The version of each package that environment.yml asks for."""
    listed = (Path(__file__).parent / "environment.yml").read_text().partition("- pip:")
    in_r = "|".join(re.findall(r"- r-(\w+)", listed[0]))
    r_code = (
        f"v <- installed.packages()[, 'Version']; v <- v[grep('^({in_r})$', tolower(names(v)))]; "
        "cat(paste(names(v), v), sep = ', ')"
    )
    python_code = (
        "import sys; from importlib.metadata import version; "
        "print(*(f'{name} {version(name)}' for name in sys.argv[1:]), sep=', ')"
    )
    commands = [
        [options.rscript, "-e", r_code],
        [options.python, "-c", python_code, *re.findall(r"- ([\w-]+)", listed[2])],
    ]
    return "R: {}\nPython: {}".format(*(subprocess.check_output(c, text=True) for c in commands))


def main() -> int:
    jobs = load_jobs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="run the jobs whose names contain these words")
    parser.add_argument("--python", default="python", help="the Python that has the peers")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--seed", type=int, default=1, help="for the simulated tables")
    parser.add_argument("--worker", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        time_here(jobs[options.worker[0]], *options.worker[1:])
        return 0

    missed = False
    print(versions(options))
    print("| Job | Software | CPU seconds | Value | Speed-up | Target |\n" + "|---" * 6 + "|")
    for job in jobs.values():
        if options.jobs and not any(word.lower() in job.name.lower() for word in options.jobs):
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            job.table(np.random.default_rng(options.seed)).to_csv(path, index=False)
            ours, value = time_apart(job, OURS, path, options)
            print(f"| {job.name} | {OURS} | {ours:.3g} | {value:.6g} | | |", flush=True)
            for peer in job.peers:
                seconds, value = time_apart(job, peer, path, options)
                ratio, target = seconds / ours, job.targets.get(peer)
                missed |= ratio < (target or 0)
                goal = f"{target:.3g}×" if target else ""
                print(
                    f"| | {peer} | {seconds:.3g} | {value:.6g} | {ratio:.3g}× | {goal} |",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
