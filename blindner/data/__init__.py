"""Documents, corpora, tag schemes, readers and writers."""
