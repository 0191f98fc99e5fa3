"""Races limner against its peers. Run ``python -m bench --help``."""
