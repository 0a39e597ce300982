"""Data only: the bundled sample and the recipes of the downloadable corpora."""
