"""LDA and NER-LDA."""
