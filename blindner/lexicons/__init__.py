"""Outside knowledge of words: vectors, clusters and gazetteers."""
