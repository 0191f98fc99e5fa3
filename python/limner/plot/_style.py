import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from limner._wording import printable

NEUTRAL = "0.45"


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def group_colour(number: int) -> str:
    """The default cycle without its grey, which is kept for what belongs to no group."""
    return f"C{(0, 1, 2, 3, 4, 5, 6, 8, 9)[number % 9]}"


def short_text(value: object, most: int = 28) -> str:
    """Draw it with ``parse_math=False``, so that dollar signs stay text."""
    text = printable(str(value))
    return text if len(text) <= most else f"{text[: most - 1]}…"
