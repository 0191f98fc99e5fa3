"""How good the learnt graphs are: the table in docs/networks.md."""

from typing import Any

from bench.jobs.networks import agrum_search, bic, sampled
from limner import BayesianNetwork, learn_network

SEARCHES = {
    "hill climbing": "useGreedyHillClimbing",
    "tabu": "useLocalSearchWithTabuList",
    "MIIC": "useMIIC",
}


def marks(arcs: Any) -> dict[frozenset[str], Any]:
    directed, undirected = BayesianNetwork(arcs).equivalence_class()
    return {frozenset(arc): arc for arc in directed} | dict.fromkeys(
        map(frozenset, undirected), "-"
    )


print(f"| network | limner | {' | '.join(SEARCHES)} |\n|---|--:|--:|--:|--:|")
for name in ("alarm", "insurance", "hepar2", "andes"):
    problem, cells = sampled(name, 20_000), []
    truth, true_score = marks(problem.network.edges), bic(problem, problem.network.edges)
    peers = (agrum_search(method, problem)() for method in SEARCHES.values())
    for arcs in (learn_network(problem.rows).edges, *peers):
        found = marks(arcs)
        errors = sum(found.get(pair) != truth.get(pair) for pair in found | truth)
        cells.append(f"{bic(problem, arcs) - true_score:+,.0f}; {errors}")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
