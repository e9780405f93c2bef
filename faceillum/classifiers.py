"""Table 1's classifiers, as scikit-learn estimators (notebook 05)."""

from .cones.classifiers import ConeClassifier, HarmonicSubspace, LightSubspace, PhotoSubspace

__all__ = ["ConeClassifier", "HarmonicSubspace", "LightSubspace", "PhotoSubspace"]
