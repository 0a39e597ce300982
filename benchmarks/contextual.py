"""Tagging with `contextual` on one core, beside its encoder alone and two fine-tuned models.

    python benchmarks/contextual.py MODEL CORPUS TARGET [--peer NAME] [--documents N]

MODEL is a saved `contextual`. No state comes from the cache. The peer is a token classifier on
Hugging Face's hub, which reads the same documents in windows of the same size. The other is
examples/huggingface_ner.py, untrained, since its weights change no time. All have one precision.
"""

from __future__ import annotations

import argparse
import os
import runpy
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import torch
import transformers
from common import timed
from threadpoolctl import threadpool_limits

import blindner
from blindner import Document
from blindner.data.table import TokenTable
from blindner.pretrained.encoder import FrozenEncoder
from blindner.report.text import text_table
from blindner.settings import EncoderSettings


def encoder_of(model: blindner.Model) -> FrozenEncoder:
    given = {name: model.settings[f"encoder.{name}"] for name in EncoderSettings.__struct_fields__}
    return FrozenEncoder.of(EncoderSettings(**given), "cpu")


def encoder_alone(encoder: FrozenEncoder) -> Callable[[Document], object]:
    network = encoder.network

    def read(document: Document) -> object:
        [sentences] = TokenTable.of([document]).sentences_by_document()
        return list(map(network.read, network.windows(sentences).pieces))

    return read


def fine_tuned(name: str, precision: str) -> Callable[[Document], object]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModelForTokenClassification.from_pretrained(name).eval()
    network.to(getattr(torch, precision))
    cutting = {"max_length": 256, "truncation": True, "return_overflowing_tokens": True}

    def tag(document: Document) -> object:
        windows = tokenizer(" ".join(document.tokens()), **cutting)["input_ids"]
        with torch.inference_mode():
            return [network(torch.tensor([pieces])).logits.argmax(-1) for pieces in windows]

    return tag


def example(documents: Sequence[Document], precision: str) -> Callable[[Document], object]:
    file = Path(__file__).parents[1] / "examples/huggingface_ner.py"
    tagger = runpy.run_path(str(file))["FineTuned"](device="cpu", epochs=0)
    tagger.fit(documents)
    tagger.model.to(getattr(torch, precision))
    return lambda document: tagger.predict([document])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "corpus", "target"):
        parser.add_argument(name)
    parser.add_argument("--peer", default="dslim/bert-base-NER", metavar="NAME")
    parser.add_argument("--documents", type=int, default=5, metavar="N")
    given = parser.parse_args()
    corpus = blindner.load_corpus(given.corpus)
    documents = corpus.domain(given.target)[: given.documents]
    model, seconds = blindner.load(given.model, device="cpu"), Counter[str]()
    encoder = encoder_of(model)
    _, precision = encoder.arithmetic
    taggers = {
        "The encoder alone": encoder_alone(encoder),
        "contextual": lambda document: model.predict([document]),
        given.peer: fine_tuned(given.peer, precision),
        "FineTuned": example(corpus.documents, precision),
    }
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as empty, threadpool_limits(1):
        os.environ["BLINDNER_CACHE"] = empty
        # torch prepares kernels for each new length of window, at the cost of whoever is first.
        for tag, document in product(taggers.values(), documents):
            tag(document)
        # In turns, so that a change in the machine's speed falls on all.
        for document in documents:
            seconds.update({n: timed(partial(tag, document))[0] for n, tag in taggers.items()})
    tokens, alone = sum(d.token_count for d in documents), seconds["The encoder alone"]
    rows = [[n, f"{tokens / taken:,.0f}", f"{taken / alone:.2f}"] for n, taken in seconds.items()]
    title = f"Tagging {tokens:,} tokens in {precision}"
    print(text_table([title, "Tokens/s", "Time, to the encoder's"], rows))


if __name__ == "__main__":
    main()
