"""Each protocol is a function from a corpus to folds."""
