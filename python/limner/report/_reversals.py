"""The reversals that a report shows: the sure and sizeable ones, each pair of columns once."""

from typing import Any

import numpy as np

from limner.report._outcome import Outcome
from limner.subgroups._adjustment import Variable
from limner.subgroups._reversals import LEVEL, Flip, flips

_MOST_CATEGORIES, _MOST_LEVELS, _MOST_NUMBERS = 6, 12, 12
_LEAST_STRENGTH = 0.05
_CELLS_IN_ALL = 30_000_000
_MOST_SHOWN = 10


def notable_reversals(outcome: Outcome) -> tuple[list[dict[str, Any]], list[str]]:
    """With notes on what the search left out."""
    roles = outcome.roles
    names = [name for name, c in roles.categories.items() if 1 < len(c.labels) <= _MOST_LEVELS]
    names.sort(key=lambda name: name != outcome.by)
    width = min(len(names), _MOST_CATEGORIES) + min(len(roles.numbers), _MOST_NUMBERS)
    if not names or width < 3:
        return [], []
    size = _CELLS_IN_ALL // (2 * min(len(names), _MOST_CATEGORIES) * width**2)
    rows = outcome.sample(int(np.clip(size, 10_000, 100_000)))
    variables = [
        Variable(name, roles.categories[name].codes[rows], roles.categories[name].labels)
        for name in names[:_MOST_CATEGORIES]
    ]
    numbers = outcome.values[rows, :_MOST_NUMBERS].T.copy()
    variables += map(Variable, roles.numbers, numbers)
    variables = [variable for variable in variables if variable.is_known.any()]
    # Among numbers alone, flips are everywhere and say little.
    trials = (
        (treatment, covariate, [v for v in variables if v is not treatment and v is not covariate])
        for treatment in variables
        for covariate in variables
        if covariate is not treatment and (treatment.labels or covariate.labels)
    )
    by_pair: dict[frozenset[Any], list[Flip]] = {}
    sure = [f for f in flips(trials) if f.p_value < LEVEL and f.strength >= _LEAST_STRENGTH]
    sure.sort(key=lambda f: (f.treatment != outcome.by, f.level is None, -f.strength))
    for flip in sure:
        by_pair.setdefault(frozenset((flip.treatment, flip.outcome)), []).append(flip)
    notes = []
    if (
        len(variables) < len(names) + len(roles.numbers)
        or len(rows) < outcome.subgroups.sizes.sum()
    ):
        notes.append(
            f"Reversals were sought in {len(rows):,} rows and the first {len(variables)} columns."
        )
    return [_entry(found, outcome) for found in list(by_pair.values())[:_MOST_SHOWN]], notes


def _entry(found: list[Flip], outcome: Outcome) -> dict[str, Any]:
    # Of covariates that do about as well, the table's first is likely the most telling.
    order = list(outcome.roles.frame)
    rivals = [f for f in found if f[4:9] == found[0][4:9] and f.strength >= 0.8 * found[0].strength]
    best = min(rivals, key=lambda flip: order.index(flip.covariate))
    return {name: value for name, value in best._asdict().items() if name != "strength"}
