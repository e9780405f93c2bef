"""Table 1's classifiers, as scikit-learn estimators, and its experiment (notebook 05)."""

from .cones.baselines import Correlation, Eigenfaces
from .cones.classifiers import ConeClassifier, HarmonicSubspace, LightSubspace, PhotoSubspace
from .cones.protocol import (
    count_errors,
    error_rates,
    name_probes,
    table1,
    table1_methods,
    table1_split,
    tally,
)

__all__ = [
    "ConeClassifier",
    "Correlation",
    "Eigenfaces",
    "HarmonicSubspace",
    "LightSubspace",
    "PhotoSubspace",
    "count_errors",
    "error_rates",
    "name_probes",
    "table1",
    "table1_methods",
    "table1_split",
    "tally",
]
