from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from limner import _core
from limner.grouping._scales import Floats, Scale, plan_of
from limner.grouping._valleys import Measure, Rows, Separation


@dataclass(frozen=True)
class Grouping:
    """The outcome of one search: a mixture over some of the columns, and its groups."""

    method: str
    """"mixture", "classes", "segments" or "given"."""
    columns: Rows
    scales: list[Scale]
    mixture: _core.MixtureModel
    groups: list[list[int]]
    """Each group's components."""
    projection: _core.ProjectionModel | None = None
    separations: dict[tuple[int, int], Separation] = field(default_factory=dict)

    @property
    def group_of(self) -> Any:
        """Each component's group. One that won no row goes with the heaviest."""
        weights = self.mixture.parameters().weights
        heaviest = max(self.groups, key=lambda group: max(weights[c] for c in group))
        group_of = np.full(len(weights), self.groups.index(heaviest), np.int32)
        for group, components in enumerate(self.groups):
            group_of[components] = group
        return group_of

    def model(self) -> _core.GroupModel:
        return _core.GroupModel(plan_of(self.scales), self.projection, self.mixture, self.group_of)

    def largest_first(self, labels: Any) -> "Grouping":
        sizes = np.bincount(labels[labels >= 0], minlength=len(self.groups))
        order = np.argsort(-sizes, kind="stable").tolist()
        separations = {
            (min(order.index(a), order.index(b)), max(order.index(a), order.index(b))): found
            for (a, b), found in self.separations.items()
        }
        return replace(self, groups=[self.groups[g] for g in order], separations=separations)

    def labels(self, table: Floats) -> Any:
        return self.model().predict(np.ascontiguousarray(table[:, self.columns]))


def separations_of(
    components: Rows, groups: list[list[int]], measure: Measure
) -> dict[tuple[int, int], Separation]:
    members = [np.flatnonzero(np.isin(components, group)) for group in groups]
    return {(a, b): measure(members[a], members[b]) for a, b in combinations(range(len(groups)), 2)}


def fewest_rows(rows: int) -> int:
    """Fewer rows than this are outliers, not a group."""
    return max(int(np.clip(rows // 8, 3, 8)), int(0.003 * rows))
