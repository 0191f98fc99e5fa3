"""What sets each group apart, and the names that follow from it."""

from typing import Any, NamedTuple

import pandas as pd

from limner.report._outcome import Outcome

_NOTABLE_DEVIATIONS = 0.4
_NOTABLE_SHARE_GAIN = 0.2


class Traits(NamedTuple):
    numbers: list[dict[str, Any]]
    categories: list[dict[str, Any]]


def traits_of(outcome: Outcome) -> list[Traits]:
    return [_notable(outcome.subgroups.distinguishing(label)) for label in outcome.groups.labels]


def _notable(table: pd.DataFrame) -> Traits:
    numbers = [
        {"column": r.attribute, "mean": r.mean, "overall": r.overall, "deviations": r.deviations}
        for r in table.itertuples()
        if r.value is None and abs(r.deviations) >= _NOTABLE_DEVIATIONS
    ]
    categories = [
        {"column": r.attribute, "value": str(r.value), "share": r.mean, "overall": r.overall}
        for r in table.itertuples()
        if r.value is not None and r.mean - r.overall >= _NOTABLE_SHARE_GAIN
    ]
    return Traits(numbers, categories)


def names_of(outcome: Outcome, traits: list[Traits]) -> list[str]:
    """A group is named after its two strongest traits, or more if others share those."""
    labels = outcome.groups.labels
    if outcome.by is not None or len(labels) == 1:
        return list(map(str, labels)) if outcome.by is not None else ["all rows"]
    phrases = []
    for numbers, categories in traits:
        own = [(t, f"{'high' if t['deviations'] > 0 else 'low'} {t['column']}") for t in numbers]
        own += [(t, f"{t['column']} {t['value']}") for t in categories]
        phrases.append([phrase for trait, phrase in own if trait["column"] in outcome.defining])
    names = []
    for code, own_phrases in enumerate(phrases):
        for length in (2, 3):
            rivals = [c for c in labels if set(phrases[c][:length]) == set(own_phrases[:length])]
            if len(rivals) == 1:
                break
        is_most = 2 * outcome.subgroups.sizes.iloc[code] > outcome.subgroups.sizes.sum()
        name = ", ".join(own_phrases[:length]) or ("the majority" if is_most else "middling")
        names.append(name if len(rivals) == 1 else f"{name} ({rivals.index(code) + 1})")
    return names
