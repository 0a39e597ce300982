"""A drop-in for sklearn-crfsuite: `from blindner.sklearn import CRF`."""

from .estimator import CRF

__all__ = ["CRF"]
