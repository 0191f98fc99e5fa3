"""Fast descriptive modelling: what groups a table holds, and what sets them apart."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from limner._config import show_config as show_config
    from limner._core import ModelFileError as ModelFileError
    from limner._model_file import load as load
    from limner._model_file import save as save
    from limner._scorer import Scorer as Scorer
    from limner.cluster import Criterion as Criterion
    from limner.cluster import KChoice as KChoice
    from limner.cluster import KMeans as KMeans
    from limner.cluster import MiniBatchKMeans as MiniBatchKMeans
    from limner.cluster import choose_k as choose_k
    from limner.cluster import silhouette_samples as silhouette_samples
    from limner.cluster import silhouette_score as silhouette_score

# Names load on first use, so that scoring in production never pays for scikit-learn.
_NAMES_BY_MODULE = {
    "_config": ["show_config"],
    "_core": ["ModelFileError"],
    "_model_file": ["load", "save"],
    "_scorer": ["Scorer"],
    "cluster": [
        "Criterion",
        "KChoice",
        "KMeans",
        "MiniBatchKMeans",
        "choose_k",
        "silhouette_samples",
        "silhouette_score",
    ],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("limner._core").version()
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'limner' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"limner.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
