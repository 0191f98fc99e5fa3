"""Kernel density estimation."""

from limner.density._kernel_density import KernelDensity

__all__ = ["KernelDensity"]
