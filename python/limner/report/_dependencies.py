"""Which columns depend directly on which."""

from typing import Any

import numpy as np
import pandas as pd

from limner.network import learn_network
from limner.report._outcome import Outcome

_MOST_COLUMNS = 24
_ROWS = 20_000


def dependencies(outcome: Outcome) -> list[list[Any]]:
    """The arcs of a network over the columns in bins. A gap is a value of its own."""
    roles, rows = outcome.roles, outcome.sample(_ROWS)
    bins = int(np.clip((len(rows) / 12) ** (1 / 3), 2, 6))
    columns = {}
    for name in [n for n in roles.frame if n in roles.categories or n in roles.numbers][
        :_MOST_COLUMNS
    ]:
        if name in roles.categories:
            codes = roles.categories[name].codes[rows]
        else:
            ranks = pd.Series(outcome.values[rows, roles.numbers.index(name)]).rank(pct=True)
            codes = np.ceil(ranks * bins).fillna(0).to_numpy()
        columns[name] = pd.Categorical(codes)
    if len(columns) < 2 or len(rows) < 20:
        return []
    return list(map(list, learn_network(pd.DataFrame(columns), max_parents=3, effort=0.5).edges))
