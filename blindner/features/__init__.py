"""Feature groups, and their encoding as integer columns."""
