"""Formulas over the observed distribution."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple


def in_order(nodes: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(sorted(nodes, key=str))


@dataclass(frozen=True)
class Chance:
    of: tuple[Any, ...]
    given: tuple[Any, ...] = ()

    @cached_property
    def free(self) -> frozenset[Any]:
        return frozenset(self.of + self.given)


@dataclass(frozen=True)
class Sum:
    """Of a product. With nothing to sum over, it is that product."""

    over: tuple[Any, ...]
    factors: tuple["Formula", ...]

    @cached_property
    def free(self) -> frozenset[Any]:
        return frozenset().union(*(factor.free for factor in self.factors)) - set(self.over)


@dataclass(frozen=True)
class Conditional:
    """A formula over its own sum across the states of one node."""

    of: Any
    joint: "Formula"

    @cached_property
    def free(self) -> frozenset[Any]:
        return self.joint.free


Formula = Chance | Sum | Conditional


def summed(over: Iterable[Any], factors: Iterable[Formula]) -> Formula:
    """Leaves out the factors that sum to 1."""
    over = set(over)
    flat = [
        own
        for factor in factors
        for own in (factor.factors if isinstance(factor, Sum) and not factor.over else [factor])
    ]
    uses = Counter(node for factor in flat for node in factor.free)
    for factor in flat[::-1]:
        heads = set(
            factor.of
            if isinstance(factor, Chance)
            else [factor.of]
            if isinstance(factor, Conditional)
            else []
        )
        if heads and heads <= over and all(uses[node] == 1 for node in heads):
            flat.remove(factor)
            uses.subtract(factor.free)
            over -= heads
    return flat[0] if len(flat) == 1 and not over else Sum(in_order(over), tuple(flat))


def nodes_in(formula: Formula) -> set[Any]:
    if isinstance(formula, Sum):
        return set(formula.over).union(*map(nodes_in, formula.factors))
    return nodes_in(formula.joint) if isinstance(formula, Conditional) else set(formula.free)


class _Style(NamedTuple):
    name: Callable[[Any], str]
    bar: str
    sum: str
    brackets: str
    fraction: str


def _latex_name(node: Any) -> str:
    words = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", " ": r"\ "}
    text = re.sub(r"[\\^~ _{}#$%&]", lambda found: words.get(found[0], "\\" + found[0]), str(node))
    return text if len(text) == 1 else rf"\mathrm{{{text}}}"


_TEXT = _Style(str, " | ", "Σ_{{{}}} {}", "[{}]", "[{}] / [{}]")
_LATEX = _Style(_latex_name, r" \mid ", r"\sum_{{{}}} {}", r"\left[{}\right]", r"\frac{{{}}}{{{}}}")


def _spelt(formula: Formula, style: _Style, primes: dict[Any, int]) -> str:
    """A sum over a node that already has a meaning gives it a prime."""

    def names(nodes: Iterable[Any]) -> str:
        return ", ".join(style.name(node) + "'" * primes.get(node, 0) for node in nodes)

    if isinstance(formula, Chance):
        return f"P({names(formula.of)}{style.bar * bool(formula.given)}{names(formula.given)})"
    if isinstance(formula, Conditional):
        whole = Sum((formula.of,), (formula.joint,))
        return style.fraction.format(
            *(_spelt(own, style, primes) for own in (formula.joint, whole))
        )
    primes = primes | {node: primes.get(node, -1) + 1 for node in formula.over}
    parts = [_spelt(factor, style, primes) for factor in formula.factors]
    product = " ".join(
        part if isinstance(factor, Chance) or len(parts) == 1 else style.brackets.format(part)
        for part, factor in zip(parts, formula.factors, strict=True)
    )
    return style.sum.format(names(formula.over), product or 1) if formula.over else product


@dataclass(frozen=True, repr=False)
class Estimand:
    """The effect of an intervention, in terms of what can be observed.

    `kind` is "back-door", with `through` the set to adjust for; "front-door", with `through` the
    mediators; "no effect"; or "general".
    """

    treatment: tuple[Any, ...]
    outcome: tuple[Any, ...]
    kind: str
    through: tuple[Any, ...]
    formula: Formula

    def _equation(self, style: _Style) -> str:
        outcome, treatment = (
            ", ".join(map(style.name, own)) for own in (self.outcome, self.treatment)
        )
        primes = dict.fromkeys(self.treatment + self.outcome, 0)
        return f"P({outcome}{style.bar}do({treatment})) = {_spelt(self.formula, style, primes)}"

    @property
    def text(self) -> str:
        return self._equation(_TEXT)

    @property
    def latex(self) -> str:
        return self._equation(_LATEX)

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"${self.latex}$".replace("<", r"\lt ").replace(">", r"\gt ")
