"""Discrete Bayesian networks."""

from limner.network._learning import arc_strengths, learn_network
from limner.network._network import BayesianNetwork

__all__ = ["BayesianNetwork", "arc_strengths", "learn_network"]
