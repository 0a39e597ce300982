"""Named entity recognition on domains that the model has never seen."""

__version__ = "0.1.0"
