import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from limner import BayesianNetwork, CausalGraph, causal_effect, find_reversals
from support import DRUG, ROOT, berkeley, binary_tables

CONFOUNDED = "Z -> X; Z -> Y; X -> Y"
FRONT_DOOR = "X -> M -> Y; X <-> Y"


def test_one_table_two_diagrams_two_answers():
    for link, do, verdict in [
        ("sex -> drug", [0.5, 0.4], "adjusted"),
        ("drug -> sex", [0.4, 0.5], "pooled"),
    ]:
        graph = f"{link}; sex -> recovered; drug -> recovered"
        effect = causal_effect(DRUG, graph, "drug", "recovered", "n")
        assert_allclose([effect.see[1], effect.do[1]], [[0.4, 0.5], do])
        assert ("Not adjusted for sex" in effect.explain()) == (verdict == "pooled")
        assert find_reversals(DRUG, "drug", "recovered", "n", graph)["causal"].item() == verdict
    assert "cannot decide" in find_reversals(DRUG, "drug", "recovered", "n")["reason"].item()


def test_berkeley_by_counts_and_by_rows():
    counts, graph = berkeley(), "Dept -> Gender -> admitted <- Dept"
    rows = counts.loc[counts.index.repeat(counts["Freq"])]
    for effect in (
        causal_effect(counts, graph, "Gender", "admitted", "Freq"),
        causal_effect(rows, graph, "Gender", "admitted"),
    ):
        assert_allclose(
            [effect.see[True], effect.do[True]],
            [[0.303542, 0.445188], [0.429955, 0.387319]],
            atol=1e-6,
        )


def test_the_smoking_front_door():
    shares, risks = np.array([0.475, 0.025, 0.025, 0.475]), np.array([0.1, 0.9, 0.05, 0.85])
    table = pd.DataFrame({"X": [0, 1] * 4, "M": [0, 0, 1, 1] * 2, "Y": [1] * 4 + [0] * 4})
    effect = causal_effect(table, FRONT_DOOR, "X", "Y", np.r_[shares * risks, shares * (1 - risks)])
    assert_allclose(effect.do[1], [0.4975, 0.4525])
    assert effect.interval is None


def test_the_napkin():
    net = BayesianNetwork.from_tables(
        *binary_tables(
            U=("", 0.3),
            V=("", 0.5),
            W=("UV", [0.1, 0.8, 0.7, 0.2]),
            Z=("W", [0.2, 0.9]),
            X=("ZU", [0.1, 0.6, 0.4, 0.9]),
            Y=("XV", [0.1, 0.5, 0.3, 0.9]),
        )
    )
    table = net.query(list("WZXY")).reset_index(name="share")
    effect = causal_effect(table, CausalGraph(net, hidden=["U", "V"]), "X", "Y", "share")
    assert_allclose([effect.do.loc[1, 1], effect.see.loc[1, 1]], [0.6, 0.626477], atol=1e-6)


def test_empty_strata_are_named():
    table = pd.DataFrame({"Z": [0, 0, 1, 1], "X": [0, 0, 1, 1], "Y": [0, 1, 1, 1]})
    with pytest.raises(ValueError, match="Z=0 never has X=1; Z=1 never has X=0"):
        causal_effect(table, CONFOUNDED, "X", "Y", overlap_only=True)
    with pytest.raises(ValueError, match="no row has X=0, M=1"):
        causal_effect(table.rename(columns={"Z": "M"}), FRONT_DOOR, "X", "Y")
    table.loc[4] = [0, 1, 1]
    with pytest.raises(ValueError, match=r"40% of the rows.*overlap_only"):
        causal_effect(table, CONFOUNDED, "X", "Y")
    effect = causal_effect(table, CONFOUNDED, "X", "Y", overlap_only=True)
    assert (effect.do[1].tolist(), "Z=1 never has X=0" in effect.explain()) == ([0.5, 1], True)
    z = np.random.default_rng(0).normal(size=1000)
    with pytest.raises(ValueError, match=r"Z from .* hardly ever have X="):
        causal_effect(pd.DataFrame({"Z": z, "X": z > 0, "Y": z}), CONFOUNDED, "X", "Y")


def simulated(kind, rng, rows):
    """A table, its graph, and the true mean or rate under each treatment."""
    z = rng.normal(size=rows) if "smooth" in kind else rng.integers(5, size=rows) / 2 - 1
    x = cause = (rng.random(rows) < expit(0.8 * z)).astype(int)
    if "front" in kind:
        cause = (rng.random(rows) < 0.25 + 0.5 * x).astype(int)
    means = 0.3 + 0.2 * cause + 0.25 * np.tanh(z)
    y = rng.random(rows) < means if "rate" in kind else rng.normal(means, 0.2 + 0.2 * x)
    if "front" in kind:
        return pd.DataFrame({"X": x, "M": cause, "Y": y}), FRONT_DOOR, [0.35, 0.45]
    return pd.DataFrame({"Z": z, "X": x, "Y": y}), CONFOUNDED, [0.3, 0.5]


@pytest.mark.parametrize("outcome", ["rate", "mean"])
@pytest.mark.parametrize("method", ["strata", "smooth", "front"])
@pytest.mark.filterwarnings("ignore:.*hardly ever")
def test_intervals_cover_about_95_percent(method, outcome):
    rng, hits = np.random.default_rng(0), []
    for seed in range(400):
        table, graph, truth = simulated(method + outcome, rng, 500)
        effect = causal_effect(table, graph, "X", "Y", random_state=seed)
        ends = np.vstack([effect.interval.iloc[:, -2:], effect.difference.iloc[:, -2:]])
        truth = [*truth, truth[1] - truth[0]]
        hits.append((ends[:, 0] <= truth) & (truth <= ends[:, 1]))
    assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.03)


@pytest.mark.parametrize("hard", ["outcome", "treatment"])
def test_one_right_model_is_enough(hard):
    rng = np.random.default_rng(0)
    a, b, c = z = rng.uniform(-1.5, 1.5, (3, 200_000))
    tangle = np.tanh(3 * a * b * c)
    x = rng.random(len(a)) < expit(2 * tangle + a if hard == "treatment" else a + b - c)
    y = 2 * x + (3 * tangle if hard == "outcome" else 0) + a + b + rng.normal(size=len(a))
    table = pd.DataFrame(z.T, columns=list("abc")).assign(
        X=x, Y=y, kind=rng.choice(list("uv"), len(a))
    )
    effect = causal_effect(table, "{a b c kind} -> {X -> Y}", "X", "Y")
    assert effect.difference.loc[True, ("mean", "effect")] == pytest.approx(2, abs=0.05)
    assert abs(effect.see["mean"].diff().iloc[1] - 2) > 0.3


def test_gaps_are_left_out_and_reported():
    table, graph, _ = simulated("strata", np.random.default_rng(0), 500)
    effect = causal_effect(table.mask(np.eye(500, 3, dtype=bool)), graph, "X", "Y")
    assert_allclose(effect.do, causal_effect(table[3:], graph, "X", "Y").do)
    assert "left out: 3" in effect.explain()


@pytest.mark.parametrize(
    "cut", [lambda v: v, lambda v: v > 0.3, lambda v: np.digitize(v, [-1, 0, 1])]
)
def test_the_data_contradict_only_a_wrong_graph(cut):
    rng, graph, alarms = np.random.default_rng(0), CausalGraph("A -> B -> C; B -> D"), 0
    for _ in range(150):
        a = cut(rng.normal(size=600))
        b = cut(a + rng.normal(size=600))
        table = pd.DataFrame(
            {"A": a, "B": b, **{name: cut(b**2 / 2 + rng.normal(size=600) - 1) for name in "CD"}}
        )
        alarms += graph.test(table)["contradicted"].any()
    assert alarms <= 14
    found = graph.test(table.assign(C=cut(2 * a + rng.normal(size=600) - 1)))
    assert found[found["contradicted"]].iloc[:, :3].to_numpy().tolist() == [["A", "C", ("B",)]]


def test_the_command(command):
    words = [
        "effect",
        ROOT / "examples" / "drug.csv",
        "--treatment",
        "drug",
        "--outcome",
        "recovered",
        "--weights",
        "people",
    ]
    facts = command(*words, "--graph", "sex -> drug -> recovered <- sex", "--json")
    assert (facts["do"]["yes"]["yes"], facts["through"]) == (pytest.approx(0.4), ["sex"])
    assert facts["interval"]["yes"]["yes"]["low"] < 0.4 < facts["interval"]["yes"]["yes"]["high"]
    assert "cannot decide" in command(*words)
    assert "contradict the graph" in command(*words, "--graph", "sex; drug -> recovered")
    assert "not identifiable" in command(*words, "--graph", "drug -> recovered <-> drug", status=1)
    birds = [
        ROOT / "examples" / "penguins.csv",
        "--treatment",
        "bill_length_mm",
        "--outcome",
        "bill_depth_mm",
    ]
    assert "same species" in command("effect", *birds).replace("\n", "")
