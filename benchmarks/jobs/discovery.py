"""The whole PC call, from table to oriented graph, at alpha = 0.01. The value counts edges."""

import os
from functools import partial

import numpy as np
import pandas as pd

from job import OURS, Job


def tables(
    rng: np.random.Generator, law: str, graphs: int, nodes: int, n: int, degree: float = 3
) -> pd.DataFrame:
    """Several tables side by side, since times vary tenfold between graphs."""
    from networks import network

    drawn = [network(rng, law, nodes, n, degree)[0].add_prefix(f"g{k}_") for k in range(graphs)]
    return pd.concat(drawn, axis=1)


def ours(data: pd.DataFrame, test: str | None = None, search: str = "pc") -> int:
    import causalclinic as cc

    return len(getattr(cc, search)(data, test=test).skeleton)


def causal_learn(data: pd.DataFrame, test: str) -> int:
    from causallearn.search.ConstraintBased.PC import pc

    return np.count_nonzero(np.triu(pc(data.to_numpy(), 0.01, test, show_progress=False).G.graph))


def classical_job(law: str, nodes: int, n: int, target: float | None, degree: float = 3) -> Job:
    """The same test as causal-learn's."""
    our_test, their_test = ("g_test", "gsq") if law == "yes/no" else ("fisher_z", "fisherz")
    return Job(
        f"PC with {our_test}, mean degree {degree}, 6 graphs of {nodes} variables × {n:,}",
        partial(tables, law=law, graphs=6, nodes=nodes, n=n, degree=degree),
        partial(ours, test=our_test),
        {"causal-learn": partial(causal_learn, test=their_test)},
        {"causal-learn": target} if target else {},
        width=nodes,
    )


BNLEARN = """
data[] <- lapply(data, function(column) if (is.integer(column)) as.numeric(column) else column)
sum(sapply(seq(1, ncol(data), 30), function(j) {
  found <- suppressWarnings(bnlearn::pc.stable(data[j:min(j + 29, ncol(data))], alpha = 0.01))
  nrow(bnlearn::arcs(bnlearn::skeleton(found))) / 2
}))
"""


def mixed_job(n: int, graphs: int, target: float) -> Job:
    name = f"PC on mixed types, {graphs} graphs of 30 variables × {n:,}"
    table = partial(tables, law="mixed", graphs=graphs, nodes=30, n=n)
    return Job(name, table, ours, {"bnlearn": BNLEARN}, {"bnlearn": target}, width=30)


def default_job(law: str, nodes: int, n: int, target: float) -> Job:
    """What the default test costs beside Fisher's z."""
    peer = f"{OURS} with Fisher's z"
    return Job(
        f"PC by default on numbers, {law}, 6 graphs of {nodes} variables × {n:,}",
        partial(tables, law=law, graphs=6, nodes=nodes, n=n),
        ours,
        {peer: partial(ours, test="fisher_z")},
        {peer: target},
        width=nodes,
    )


def nhanes(_: np.random.Generator) -> pd.DataFrame:
    """The adults of the R package NHANES, from a CSV file of its table NHANESraw."""
    columns = (
        "Gender Age Race1 Education MaritalStatus Poverty Height BMI Pulse BPSysAve BPDiaAve "
        "DirectChol TotChol Diabetes HealthGen Depressed SleepHrsNight PhysActive AlcoholYear "
        "Smoke100"
    )
    return pd.read_csv(os.environ["NHANES"]).query("Age >= 20")[columns.split()].dropna()


JOBS = [
    mixed_job(3_000, graphs=8, target=20),
    mixed_job(30_000, graphs=4, target=100),
    Job(
        "FCI on mixed types, 8 graphs of 30 variables × 3,000",
        partial(tables, law="mixed", graphs=8, nodes=30, n=3_000),
        partial(ours, search="fci"),
        {f"{OURS}'s PC": ours},
        {f"{OURS}'s PC": 1 / 10},
        width=30,
    ),
    *(
        default_job(law, nodes, n, target=1 / 3)
        for law in ("normal", "skewed", "skewed noise")
        for nodes, n in [(33, 2_928), (100, 5_000), (30, 30_000)]
    ),
    classical_job("normal", 33, 2_928, target=50),
    classical_job("normal", 100, 5_000, target=150),
    classical_job("normal", 33, 2_928, target=None, degree=6),
    classical_job("yes/no", 20, 20_000, target=5),
    classical_job("yes/no", 33, 2_928, target=5),
]
if "NHANES" in os.environ:
    NAME = "PC on NHANES adults, 20 mixed variables"
    JOBS.append(Job(NAME, nhanes, ours, {"bnlearn": BNLEARN}, {"bnlearn": 10}))
