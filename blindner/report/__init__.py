"""Results drawn for people to read."""
