"""What sets given groups apart, and associations that reverse within them."""

from limner.subgroups._reversals import find_reversals
from limner.subgroups._subgroups import Subgroups

__all__ = ["Subgroups", "find_reversals"]
