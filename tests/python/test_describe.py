import json
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from limner.cli import main
from support import PENGUINS


@pytest.fixture
def describe(monkeypatch, capsys, tmp_path):
    def run(table, *options, status=0):
        if isinstance(table, pd.DataFrame):
            table.to_csv(tmp_path / "table.csv", index=False)
            table = tmp_path / "table.csv"
        monkeypatch.setattr(sys, "argv", ["limner", "describe", str(table), *options])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return (
            printed.err
            if status
            else json.loads(printed.out)
            if "--json" in options
            else printed.out
        )

    return run


def planted(rows=300):
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [rows // 2, rows // 3, rows // 6])
    return pd.DataFrame(
        {
            "height": 1e-3 * (10 * (group == 1) + rng.normal(size=rows)),
            "income": 1e6 * (10 * (group == 2) + rng.normal(size=rows)),
            "kind": np.array(["x", "y", "z"])[group],
        }
    )


def test_penguins_set_the_gentoos_apart(describe):
    summary = describe(PENGUINS, "--json")
    birds = pd.read_csv(PENGUINS)
    gentoos = birds[birds.species == "Gentoo"].dropna(subset="body_mass_g")
    assert summary["columns"] == list(birds.columns[2:6])
    assert [group["size"] for group in summary["groups"]] == [342 - len(gentoos), len(gentoos)]
    group = summary["groups"][1]
    assert group["numbers"][0]["column"] == "flipper_length_mm"
    assert group["numbers"][0]["mean"] == pytest.approx(gentoos.flipper_length_mm.mean())
    assert group["categories"][0]["value"] == "Gentoo"
    scores = (gentoos.iloc[:, 2:6] - gentoos.iloc[:, 2:6].mean()) / birds.iloc[:, 2:6].std()
    assert [row["row"] - 1 for row in group["typical"]] == list(
        (scores**2).sum(axis=1).nsmallest(3).index
    )
    assert "Left out 2 rows with most numbers missing: 4, 272." in summary["notes"]


@pytest.mark.parametrize("rows", [300, 6000])
def test_planted_groups_are_found_whatever_the_units(describe, rows):
    summary = describe(planted(rows), "--json")
    assert [group["size"] for group in summary["groups"]] == [rows // 2, rows // 3, rows // 6]
    assert any("random rows" in note for note in summary["notes"]) == (rows == 6000)


def test_one_cloud_is_one_group_unless_more_are_asked_for(describe):
    cloud = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=list("abc"))
    assert "1 group in 400 rows" in describe(cloud)
    assert "4 groups in 400 rows" in describe(cloud, "--groups", "4")


def test_identifiers_totals_and_gaps_do_not_make_groups(describe):
    table = planted().assign(customer_id=np.random.default_rng(0).permutation(300), same=1, age=0.0)
    table["age"] = table["height"] + table["income"] / 1e9
    table.loc[3, "age"] = np.nan
    table.loc[300] = table.sum(numeric_only=True)
    summary = describe(table, "--json")
    assert summary["columns"] == ["height", "income", "age"]
    assert [group["size"] for group in summary["groups"]] == [150, 100, 50]
    assert summary["notes"] == [
        "Left out row 301, which holds totals.",
        "Left out same: it does not vary.",
        "Took 1 missing number as the column's mean.",
    ]


def test_columns_can_be_chosen_or_ignored(describe):
    assert describe(planted(), "--json", "--columns", "height")["columns"] == ["height"]
    assert describe(planted(), "--json", "--ignore", "height, kind")["columns"] == ["income"]


def test_cell_text_stays_text(describe):
    table = planted().rename(columns={"height": "[bold]h"}).replace({"y": "\x1b[2J:smile:"})
    printed = describe(table)
    assert "\x1b" not in printed
    assert r"\x1b[2J:smile:" in printed
    assert "high [bold]h" in printed


@pytest.mark.parametrize(
    ("table", "options", "complaint"),
    [
        (PENGUINS.with_name("absent.csv"), [], "absent.csv: No such file"),
        (PENGUINS, ["--ignore", "beak"], "no column 'beak'"),
        (PENGUINS, ["--columns", "sex"], "it holds text"),
        (PENGUINS, ["--groups", "400"], "400 or more rows"),
        (planted()[["kind"]], [], "no column holds numbers"),
        (planted()[:0], [], "no rows"),
    ],
)
def test_mistakes_get_one_line(describe, table, options, complaint):
    printed = describe(table, *options, status=1)
    assert complaint in printed
    assert printed.count("\n") == 1
