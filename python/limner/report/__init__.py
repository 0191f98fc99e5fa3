"""Describing a table: what `limner describe` finds, prints and writes."""
