"""Text without labels: what a model tags, and what topics are learnt from."""
