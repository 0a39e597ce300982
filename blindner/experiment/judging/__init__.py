"""Scoring and comparing predictions that already exist: in files, in runs or in memory."""
