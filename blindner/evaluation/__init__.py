"""Span counts, scores and significance tests."""
