"""Tagging on one core: `robust` beside a spaCy pipeline's NER, on the same tokens.

    python benchmarks/robust.py CORPUS TARGET PIPELINE [MODEL ...]

`robust` is trained on the other domains, with the default vectors and with the pipeline's. Saved
MODELs are timed beside it. A model remembers the words that it has met, so it is loaded afresh
for each timing of unseen text.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import spacy
from common import all_but, timed
from spacy.tokens import Doc
from threadpoolctl import threadpool_limits

import blindner
from blindner import Document, Model
from blindner.report.layout import text_table

REPEATS, SHORT_TEXTS = 3, 500
PEER = "spaCy's NER"
# It makes a model build its tables and load its kernels, as a server does before it serves.
WARM_UP = "Ann Lee met Bo in Oslo, and Bo left."


def fresh(path: Path) -> Model:
    model = blindner.load(path)
    model.tag(WARM_UP)
    return model


def one_by_one(model: Model, texts: Sequence[str]) -> object:
    return [model.tag(text) for text in texts]


def together(model: Model, texts: Sequence[str]) -> object:
    return list(model.tag_documents(texts))


def timings(
    path: Path, documents: Sequence[Document], texts: Sequence[str]
) -> Iterator[tuple[str, float]]:
    works = {
        "documents": (Model.predict, documents),
        "calls": (one_by_one, texts),
        "batch": (together, texts),
    }
    for name, (work, given) in works.items():
        model = fresh(path)
        for state in ("unseen", "again"):
            yield f"{name} {state}", timed(partial(work, model, given))[0]


def first_taggings(path: Path) -> list[float]:
    """A new process loads the model and tags a sentence: with no compiled kernels, then with."""
    program = "import sys, blindner; blindner.load(sys.argv[1]).tag(sys.argv[2])"
    command = [sys.executable, "-c", program, str(path), WARM_UP]
    with tempfile.TemporaryDirectory() as kernels:
        environment = {**os.environ, "NUMBA_CACHE_DIR": kernels}
        return [timed(partial(subprocess.check_call, command, env=environment))[0] for _ in "12"]


def compare(models: dict[str, Path], pipeline: str, documents: Sequence[Document]) -> None:
    nlp = spacy.load(pipeline, enable=["ner"])
    texts = [" ".join(s.tokens) for document in documents for s in document.sentences][:SHORT_TEXTS]
    samples = defaultdict(list)

    def tag_with_spacy() -> object:
        return list(nlp.pipe(Doc(nlp.vocab, list(d.tokens())) for d in documents))

    for _ in range(REPEATS):
        samples[PEER, ""].append(timed(tag_with_spacy)[0])
        for name, path in models.items():
            for work, taken in timings(path, documents, texts):
                samples[name, work].append(taken)
    seconds = {key: median(taken) for key, taken in samples.items()}

    tokens, peer = sum(document.token_count for document in documents), seconds[PEER, ""]
    speeds, calls = [[PEER, f"{tokens / peer:,.0f}", "", "", ""]], []
    for name in models:
        speeds.append([name])
        calls.append([name])
        for state in ("unseen", "again"):
            whole = seconds[name, f"documents {state}"]
            speeds[-1] += [f"{tokens / whole:,.0f}", f"{peer / whole:.1f}"]
            alone, batch = seconds[name, f"calls {state}"], seconds[name, f"batch {state}"]
            calls[-1] += [f"{alone / len(texts) * 1e6:,.0f}", f"{alone / batch:.1f}"]
    header = ["Tokens/s, unseen", "Speed-up", "Tokens/s, again", "Speed-up"]
    print(text_table([f"Tagging {tokens:,} tokens", *header], speeds), end="\n\n")
    header = ["µs, unseen", "Times its share of a batch", "µs, again", "Times its share"]
    print(text_table(["One call on a sentence", *header], calls), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "target", "pipeline"):
        parser.add_argument(name)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--only-saved", action="store_true", help="Train no model.")
    given = parser.parse_args()
    if given.only_saved and not given.models:
        parser.error("--only-saved needs a model.")
    corpus = blindner.load_corpus(given.corpus)
    sources = blindner.Corpus(tuple(all_but(corpus, given.target)))
    with tempfile.TemporaryDirectory() as folder:
        models = {}
        if not given.only_saved:
            for name, vectors in (("the default", None), ("spaCy's", given.pipeline)):
                models[f"robust, {name} vectors"] = path = Path(folder, name)
                blindner.train(sources, "robust", vectors=vectors).save(path)
        models |= {str(path): path for path in given.models}
        with threadpool_limits(1):
            compare(models, given.pipeline, corpus.domain(given.target))
        name, path = next(iter(models.items()))
        row = [name, *(f"{seconds:.1f}" for seconds in first_taggings(path))]
        print(text_table(["Seconds to a first result", "After installing", "Later"], [row]))


if __name__ == "__main__":
    main()
