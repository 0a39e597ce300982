"""Tagging on one core: `robust` beside a spaCy pipeline's NER, on the same tokens.

    python benchmarks/robust.py CORPUS TARGET PIPELINE

`robust` is trained on the other domains, with the pipeline's vectors and with the default ones.
"""

from __future__ import annotations

import argparse
from functools import partial

import spacy
from common import all_but, timed
from spacy.tokens import Doc
from threadpoolctl import threadpool_limits

import blindner
from blindner.report.layout import text_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "target", "pipeline"):
        parser.add_argument(name)
    given = parser.parse_args()
    corpus = blindner.load_corpus(given.corpus)
    sources, documents = (
        blindner.Corpus(tuple(all_but(corpus, given.target))),
        corpus.domain(given.target),
    )
    nlp = spacy.load(given.pipeline, enable=["ner"])
    taggers = {
        "spaCy's NER": lambda: list(nlp.pipe(Doc(nlp.vocab, list(d.tokens())) for d in documents))
    }
    for name, vectors in (("spaCy's", given.pipeline), ("the default", None)):
        model = blindner.train(sources, "robust", vectors=vectors)
        taggers[f"robust, {name} vectors"] = partial(model.predict, documents)
    with threadpool_limits(1):
        seconds = {name: timed(tag, repeats=3)[0] for name, tag in taggers.items()}
    tokens, peer = sum(document.token_count for document in documents), seconds["spaCy's NER"]
    rows = [[name, f"{tokens / s:,.0f}", f"{peer / s:.1f}"] for name, s in seconds.items()]
    print(text_table([f"Tagging {tokens:,} tokens", "Tokens/s", "Speed-up"], rows))


if __name__ == "__main__":
    main()
