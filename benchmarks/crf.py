"""Fitting and tagging, beside sklearn-crfsuite.

python benchmarks/crf.py CORPUS TARGET
"""

from __future__ import annotations

import argparse
from bisect import bisect_left
from typing import Any

import peer
from common import all_but, annotated, crf_problem, timed

import blindner
from blindner import Corpus
from blindner.crf.matrix import Weights
from blindner.crf.train import train
from blindner.features.crf import Crf
from blindner.report.text import text_table
from blindner.settings import CrfSettings
from blindner.systems.base import Prediction


def compare_fits(corpus: Corpus, target: str, peer_seconds: float, model: Any) -> None:
    gold_documents = corpus.domain(target)
    vectorizer, labels, matrix, gold = crf_problem(all_but(corpus, target))
    last = model.training_log_.last_iteration

    def fit(settings: CrfSettings, threads: int) -> Weights:
        return train(matrix, gold, len(labels.tags), settings, threads)

    def row(name: str, settings: CrfSettings, threads: int) -> list[str]:
        seconds, weights = timed(lambda: fit(settings, threads), repeats=3)
        lattice = Crf(vectorizer, labels, weights).lattice(annotated(gold_documents))
        spans = labels.spans(lattice.constrained(labels.constraints).best_path())
        f1 = blindner.score(gold_documents, Prediction(spans).applied_to(gold_documents)).f1
        figures = (seconds, peer_seconds / seconds, weights.loss, f1)
        return [name, str(weights.iterations), *(f"{figure:.2f}" for figure in figures)]

    def reaches(iterations: int) -> bool:
        loss: float = fit(CrfSettings(max_iterations=iterations, tolerance=0), 2).loss
        return bool(loss <= last["loss"])

    steps = range(20, 420, 20)
    needed = steps[min(bisect_left(steps, True, key=reaches), len(steps) - 1)]
    same_loss = CrfSettings(max_iterations=needed, tolerance=0)
    tagged = peer.with_spans(gold_documents, peer.tag(model, gold_documents))
    figures = (peer_seconds, 1, last["loss"], blindner.score(gold_documents, tagged).f1)
    rows = [
        ["sklearn-crfsuite", str(last["num"]), *(f"{figure:.2f}" for figure in figures)],
        row("native, to that loss", same_loss, 1),
        row("native, to that loss, two threads", same_loss, 2),
        row("native, default tolerance", CrfSettings(), 1),
    ]
    header = [f"Fit on {len(gold):,} tokens", "Iterations", "Seconds", "Speed-up", "Loss", "F1"]
    print(text_table(header, rows), end="\n\n", flush=True)


def compare_tagging(corpus: Corpus, target: str, model: Any) -> None:
    documents = corpus.domain(target)
    tokens = sum(document.token_count for document in documents)
    ours = blindner.train(Corpus(tuple(all_but(corpus, target))), "crf", jobs=1)
    seconds = {
        "sklearn-crfsuite": timed(lambda: peer.tag(model, documents), repeats=7)[0],
        "blindner": timed(lambda: ours.predict(documents), repeats=7)[0],
    }
    rows = [
        [name, f"{tokens / taken:,.0f}", f"{seconds['sklearn-crfsuite'] / taken:.1f}"]
        for name, taken in seconds.items()
    ]
    print(text_table([f"Tagging {tokens:,} tokens", "Tokens/s", "Speed-up"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("target")
    given = parser.parse_args()
    corpus = blindner.load_corpus(given.corpus)
    seconds, model = peer.fit(all_but(corpus, given.target))
    compare_fits(corpus, given.target, seconds, model)
    compare_tagging(corpus, given.target, model)


if __name__ == "__main__":
    main()
