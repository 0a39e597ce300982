"""The public functions. The commands only wrap these."""
