"""Finding a table's groups, and what sets each apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from limner.cluster import KMeans, choose_k, silhouette_score
from limner.report._plan import Plan

_ROWS_TO_CHOOSE_ON = 2000
_MOST_GROUPS = 10
_LEAST_ROWS_PER_GROUP = 5
_NOTABLE_DEVIATIONS = 0.4
_NOTABLE_SHARE_GAIN = 0.2
_MOST_TRAITS = 4
_TYPICAL_ROWS = 3


@dataclass(frozen=True)
class NumberTrait:
    column: str
    mean: float
    overall: float
    deviations: float
    """The group's mean less the overall one, in the column's standard deviations."""


@dataclass(frozen=True)
class CategoryTrait:
    column: str
    value: str
    share: float
    overall: float


@dataclass(frozen=True)
class TypicalRow:
    row: int
    name: str | None
    values: dict[str, float | None]


@dataclass(frozen=True)
class Group:
    size: int
    numbers: list[NumberTrait]
    categories: list[CategoryTrait]
    typical: list[TypicalRow]


@dataclass(frozen=True)
class Summary:
    rows: int
    columns: list[str]
    groups: list[Group]
    """Largest first."""
    silhouette: float | None
    notes: list[str]


def summarise(
    plan: Plan, n_groups: int | None = None, seed: int = 0, verbose: bool = False
) -> Summary:
    scores, notes = plan.scores, list(plan.notes)
    if len(scores) < (n_groups or 2):
        raise ValueError(f"{n_groups or 2} or more rows with numbers are needed, not {len(scores)}")
    sample = np.random.default_rng(seed).permutation(len(scores))[:_ROWS_TO_CHOOSE_ON]
    if n_groups is None:
        n_groups = _count_groups(scores[sample], seed)
    if len(sample) < len(scores):
        notes.append(
            f"The groups were counted and rated on {len(sample):,} random rows, and fitted to all."
        )
    model = KMeans(n_groups, n_init=10, max_iter=3000, random_state=seed, verbose=verbose).fit(
        scores
    )
    labels = model.labels_
    sizes = np.bincount(labels, minlength=n_groups)
    groups = [
        _describe_group(plan, labels == label, model.cluster_centers_[label])
        for label in np.argsort(-sizes, kind="stable")
        if sizes[label]
    ]
    can_rate = 1 < len(np.unique(labels[sample])) < len(sample)
    silhouette = silhouette_score(scores[sample], labels[sample]) if can_rate else None
    return Summary(len(scores), plan.numbers, groups, silhouette, notes)


def _count_groups(scores: NDArray[np.float64], seed: int) -> int:
    """The gap statistic says whether there are groups at all; silhouettes say how many."""
    most = min(_MOST_GROUPS, len(scores) // _LEAST_ROWS_PER_GROUP)
    estimator = KMeans(n_init=5, max_iter=3000, random_state=seed)
    if most < 2 or choose_k(estimator, scores, range(1, most + 1), "gap").k == 1:
        return 1
    return choose_k(estimator, scores, range(2, most + 1), "silhouette").k


def _describe_group(plan: Plan, members: NDArray[np.bool_], centre: NDArray[Any]) -> Group:
    everyone, group = plan.frame, plan.frame[members]
    notable = [
        c for c in np.argsort(-abs(centre), kind="stable") if abs(centre[c]) >= _NOTABLE_DEVIATIONS
    ]
    numbers = [
        NumberTrait(name, group[name].mean(), everyone[name].mean(), float(centre[column]))
        for column in notable[:_MOST_TRAITS]
        for name in [plan.numbers[column]]
    ]
    categories = [
        trait for name in plan.categories if (trait := _category_trait(group[name], everyone[name]))
    ]
    categories.sort(key=lambda trait: trait.overall - trait.share)
    # A gap sits at the mean, which would make an incomplete row look typical.
    incomplete = group[plan.numbers].isna().any(axis=1).to_numpy()
    nearest = np.lexsort((((plan.scores[members] - centre) ** 2).sum(axis=1), incomplete))
    typical = [_typical_row(plan, group.iloc[place]) for place in nearest[:_TYPICAL_ROWS]]
    return Group(len(group), numbers, categories[:_MOST_TRAITS], typical)


def _category_trait(group: pd.Series, everyone: pd.Series) -> CategoryTrait | None:
    shares, overall = group.value_counts() / len(group), everyone.value_counts() / len(everyone)
    gains = (shares - overall).dropna()
    if gains.empty or gains.max() < _NOTABLE_SHARE_GAIN:
        return None
    value = gains.idxmax()
    return CategoryTrait(str(group.name), _label(value), shares[value], overall[value])


def _typical_row(plan: Plan, row: pd.Series) -> TypicalRow:
    named = plan.row_names is not None and pd.notna(row[plan.row_names])
    values = {name: None if pd.isna(row[name]) else float(row[name]) for name in plan.numbers}
    return TypicalRow(int(row.name), _label(row[plan.row_names]) if named else None, values)


def _label(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
