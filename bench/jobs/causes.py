"""Back-door effects."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.job import Job, Run


def arcs_of(table: Any) -> list[tuple[str, str]]:
    return [("x", "y"), *((cause, effect) for cause in table.columns[2:] for effect in "xy")]


def table(is_discrete: bool, rows: int = 1_000_000, confounders: int = 3) -> Any:
    import pandas as pd

    rng, shape = np.random.default_rng(0), (confounders, rows)
    z = rng.integers(3, size=shape) if is_discrete else rng.normal(1, 0.8, shape)
    x = (rng.random(rows) < 1 / (1 + np.exp(1.5 - 1.5 * z.mean(axis=0)))).astype(int)
    mean = 0.1 + 0.2 * x + 0.3 * z.mean(axis=0)
    y = (rng.random(rows) < mean).astype(int) if is_discrete else rng.normal(mean, 0.5)
    return pd.DataFrame({"x": x, "y": y} | {f"z{place}": own for place, own in enumerate(z)})


def _limner(table: Any) -> Run:
    from limner import causal_effect

    return lambda: causal_effect(table, arcs_of(table), "x", "y").do.iloc[:, -1].diff().iloc[1]


def _dowhy(method: str, table: Any) -> Run:
    import dowhy
    import networkx

    def run() -> float:
        model = dowhy.CausalModel(table, "x", "y", graph=networkx.DiGraph(arcs_of(table)))
        return model.estimate_effect(model.identify_effect(), f"backdoor.{method}").value

    return run


def _pgmpy(table: Any) -> Run:
    from pgmpy.inference import CausalInference
    from pgmpy.models import DiscreteBayesianNetwork

    if table["y"].dtype.kind == "f":
        raise ValueError("pgmpy needs categories")

    def run() -> float:
        inference = CausalInference(DiscreteBayesianNetwork(arcs_of(table)).fit(table))
        no, yes = (inference.query(["y"], do={"x": x}, show_progress=False) for x in (0, 1))
        return yes.values[1] - no.values[1]

    return run


PEERS = {
    "DoWhy: regression": partial(_dowhy, "linear_regression"),
    "DoWhy: weighting": partial(_dowhy, "propensity_score_weighting"),
    "pgmpy": _pgmpy,
}


def effect(name: str, title: str, load: Callable[[], Any]) -> Job:
    entrants = {"limner": _limner} | PEERS
    return Job(f"effect-{name}", title, load, entrants, lambda _, found: float(found), "effect", 10)


JOBS = [
    effect(
        kind, f"generated 1M rows, 3 confounders in {kind}", partial(table, kind == "categories")
    )
    for kind in ("categories", "numbers")
]
