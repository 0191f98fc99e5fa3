"""Describing a table: what `limner describe` finds, prints and writes."""

from limner.grouping._model import GroupModel
from limner.report._describe import describe
from limner.report._description import Description

__all__ = ["Description", "GroupModel", "describe"]
