"""From a table and an assumed causal diagram to the effect of doing something."""

from limner.causal._effect import Effect, causal_effect
from limner.causal._estimand import Estimand
from limner.causal._graph import CausalGraph
from limner.causal._identification import NotIdentifiable

__all__ = ["CausalGraph", "Effect", "Estimand", "NotIdentifiable", "causal_effect"]
