"""How many edges and arrows `pc` gets wrong, on simulated tables whose graph is known."""

import argparse

import networkx as nx
import numpy as np
import pandas as pd

import causalclinic as cc


def network(
    rng: np.random.Generator, law: str, nodes: int, n: int, degree: float = 3
) -> tuple[pd.DataFrame, nx.DiGraph]:
    """A table and its random DAG, with this mean number of neighbours.

    A "mixed" table cycles through a number, a yes/no and a category with three levels. A "skewed"
    one has the exponentials of a "normal" one, as lab values might be, and a "yes/no" one has their
    signs. One with "skewed noise" is linear, with exponential noise.
    """
    graph = cc.simulate.random_dag(nodes, degree=degree, seed=int(rng.integers(2**31)))
    scores, columns = {}, {}
    for j, name in enumerate(graph):
        noise = rng.exponential(size=n) if law == "skewed noise" else rng.normal(size=n)
        x = noise + sum(w * scores[a] for a, _, w in graph.in_edges(name, "weight"))
        if category := law == "mixed" and j % 3:
            x = np.digitize(x, [0] if j % 3 == 1 else [-0.5, 0.5])
        scores[name] = (x - x.mean()) / x.std()
        x = np.exp(0.7 * scores[name]) if law == "skewed" else x
        columns[name] = np.array(list("abc"))[x] if category else x
    table = pd.DataFrame(columns)
    return 1 * (table > 0) if law == "yes/no" else table, graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    laws = ["mixed", "normal", "skewed", "skewed noise"]
    parser.add_argument("--law", choices=laws, default="mixed")
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--graphs", type=int, default=50)
    parser.add_argument("--test", help="as for cc.pc")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng, counts = np.random.default_rng(options.seed), []
    for _ in range(options.graphs):
        data, graph = network(rng, options.law, 30, options.rows)
        found, truth = cc.pc(data, test=options.test), cc.graphs.cpdag(graph)
        counts.append(
            {
                "true edges": len(truth.skeleton),
                "false edges": len(found.skeleton - truth.skeleton),
                "missed edges": len(truth.skeleton - found.skeleton),
                "right arrows": len(found.directed & truth.directed),
                "wrong arrows": len(found.directed - truth.directed),
            }
        )
    print(f"On average, in {options.graphs} graphs:\n{pd.DataFrame(counts).mean().to_string()}")


if __name__ == "__main__":
    main()
