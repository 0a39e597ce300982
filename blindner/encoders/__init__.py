"""The states of a frozen, pretrained encoder. Importing this does not load torch."""
