"""Projections that show how groups differ."""

from limner.projection._attributes import informative_attributes
from limner.projection._projection import InformativeProjection

__all__ = ["InformativeProjection", "informative_attributes"]
