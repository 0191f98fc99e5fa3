"""Describing a table: what `limner describe` prints."""
