"""Train on every document, and test on none."""

from __future__ import annotations

from ...data.corpus import Corpus
from ..domains import check_trainable, domains_of, parts_of
from ..folds import Design, Fold


def whole_corpus(corpus: Corpus, seed: int) -> Design:
    check_trainable(parts := parts_of(domains_of(corpus, seed).values()))
    return Design([Fold(parts, ())], parts)
