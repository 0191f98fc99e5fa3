"""Projections that show how groups differ."""
