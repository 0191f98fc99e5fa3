from sklearn.exceptions import ConvergenceWarning


class FewDistinctRowsWarning(ConvergenceWarning):
    """The table has fewer distinct rows than clusters were asked for."""


class CollapseWarning(ConvergenceWarning):
    """A mixture's component has shrunk onto a few rows or a plane, so its likelihood is void."""


class UnseenSettingWarning(UserWarning):
    """The data never show some setting of a node's parents, so its row is a guess."""
