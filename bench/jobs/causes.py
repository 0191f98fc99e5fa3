"""Back-door effects."""

from functools import partial
from typing import Any

import numpy as np

from bench.job import Job, Run

CAUSES = ["a", "b", "c"]
ARCS = [("x", "y"), *((cause, effect) for cause in CAUSES for effect in "xy")]


def _table(is_discrete: bool) -> Any:
    import pandas as pd

    rng, rows = np.random.default_rng(0), 1_000_000
    z = rng.integers(3, size=(3, rows)) if is_discrete else rng.normal(1, 0.8, (3, rows))
    x = (rng.random(rows) < 1 / (1 + np.exp(1.5 - z.sum(axis=0) / 2))).astype(int)
    mean = 0.1 + 0.2 * x + 0.1 * z.sum(axis=0)
    y = (rng.random(rows) < mean).astype(int) if is_discrete else rng.normal(mean, 0.5)
    return pd.DataFrame({"x": x, "y": y, **dict(zip(CAUSES, z, strict=True))})


def _limner(table: Any) -> Run:
    from limner import causal_effect

    return lambda: causal_effect(table, ARCS, "x", "y").do.iloc[:, -1].diff().iloc[1]


def _dowhy(method: str, table: Any) -> Run:
    import dowhy
    import networkx

    def run() -> float:
        model = dowhy.CausalModel(table, "x", "y", graph=networkx.DiGraph(ARCS))
        return model.estimate_effect(model.identify_effect(), f"backdoor.{method}").value

    return run


def _pgmpy(table: Any) -> Run:
    from pgmpy.inference import CausalInference
    from pgmpy.models import DiscreteBayesianNetwork

    def run() -> float:
        inference = CausalInference(DiscreteBayesianNetwork(ARCS).fit(table))
        no, yes = (inference.query(["y"], do={"x": x}, show_progress=False) for x in (0, 1))
        return yes.values[1] - no.values[1]

    return run


DOWHY = {
    "DoWhy: regression": partial(_dowhy, "linear_regression"),
    "DoWhy: weighting": partial(_dowhy, "propensity_score_weighting"),
}
JOBS = [
    Job(
        f"effect-{kind}",
        f"generated 1M rows, 3 confounders in {kind}",
        partial(_table, kind == "categories"),
        {"limner": _limner} | peers,
        lambda _, effect: float(effect),
        "effect",
        10,
    )
    for kind, peers in (("categories", DOWHY | {"pgmpy": _pgmpy}), ("numbers", DOWHY))
]
