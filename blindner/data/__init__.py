"""Documents, corpora, tag schemes, splits and the tokenizer. Nothing here opens a file."""
