"""Span counts, scores and significance tests."""

from .comparison import compare_systems
from .counts import Counts, Scores, count_spans, error_reduction
from .scoring import Evaluation, score
from .table import Cell, Comparison, Row, Wins

__all__ = [
    "Cell",
    "Comparison",
    "Counts",
    "Evaluation",
    "Row",
    "Scores",
    "Wins",
    "compare_systems",
    "count_spans",
    "error_reduction",
    "score",
]
