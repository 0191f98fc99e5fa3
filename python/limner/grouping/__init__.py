"""Finding the few groups of a table that are really apart."""
