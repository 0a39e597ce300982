"""Named systems, their stages and their model files."""
