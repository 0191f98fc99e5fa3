"""The complete identification algorithm, in Tian's form: one factor for each district."""

from typing import Any

from limner._wording import listed
from limner.causal._dag import Nodes, Projection
from limner.causal._estimand import Chance, Conditional, Formula, Sum, in_order, summed


class NotIdentifiable(ValueError):
    """Models with this graph can agree on all that is observed, and yet differ in the effect."""


def identified(graph: Projection, order: list[Any], x: Nodes, y: Nodes) -> Formula:
    """`order` has the observed nodes, parents first."""
    relevant = graph.ancestors(y, set(order))
    order = [node for node in order if node in relevant]
    pending = graph.ancestors(y, relevant - x)
    over, factors = pending - y, []
    for node in order:
        if node in pending:
            district = graph.district([node], pending)
            factors.append(_factor(graph, order, district, x, y))
            pending = pending - district
    formula = summed(over, factors)
    # The value is the same whatever state such a node has, so any average will do.
    idle = formula.free - x - y
    return summed(idle, [Chance(in_order(idle)), formula]) if idle else formula


def _factor(graph: Projection, order: list[Any], wanted: Nodes, x: Nodes, y: Nodes) -> Formula:
    """The distribution of `wanted`, were all else set by intervention."""
    whole, before, factors = graph.district(wanted, set(order)), set(), []
    for node in order:
        before.add(node)
        if node in whole:
            joined = graph.district([node], before)
            given = joined.union(*(graph.parents[own] for own in joined)) - {node}
            factors.append(Chance((node,), in_order(given)))
    formula = summed((), factors)
    while (ancestors := graph.ancestors(wanted, whole)) != wanted:
        if ancestors == whole:
            raise NotIdentifiable(
                f"the effect of {listed(in_order(x))} on {listed(in_order(y))} is not "
                f"identifiable: hidden common causes tie {listed(in_order(whole & x))} to "
                f"{listed(in_order(wanted))}, which lies downstream, and nothing "
                "observed parts their influence from the treatment's. Measure one, or a mediator"
            )
        formula = summed(whole - ancestors, [formula])
        whole, own_order = graph.district(wanted, ancestors), [n for n in order if n in ancestors]
        parts = [
            _conditional(node, summed(own_order[place + 1 :], [formula]))
            for place, node in enumerate(own_order)
            if node in whole
        ]
        formula = summed((), parts)
    return summed(whole - wanted, [formula])


def _conditional(node: Any, joint: Formula) -> Formula:
    """Where the node is in one factor of a product, and that is its own, the others cancel."""
    factors = joint.factors if isinstance(joint, Sum) and not joint.over else (joint,)
    own = [factor for factor in factors if node in factor.free]
    if len(own) == 1 and getattr(own[0], "of", None) in (node, (node,)):
        return own[0]
    return Conditional(node, summed((), own))
