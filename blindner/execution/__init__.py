"""Keyed tasks and their running, here or on Dask. This knows nothing of entities."""
