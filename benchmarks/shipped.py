"""Two public taggers, scored as they are shipped. Each was trained on another corpus.

blindner lodo ewt --plugin benchmarks/shipped.py --systems ShippedSpacy,ShippedBert
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import spacy
import torch
import transformers
from spacy.tokens import Doc

from blindner import Document, Sentence

Spans = Sequence[tuple[int, int, str]]


class ShippedSpacy:
    """`en_core_web_lg`, trained on OntoNotes."""

    TYPES = (("PERSON", "PER"), ("ORG", "ORG"), ("GPE", "LOC"), ("LOC", "LOC"), ("FAC", "LOC"))

    def fit(self, documents: Sequence[Document]) -> None:
        self.nlp = spacy.load("en_core_web_lg", enable=["ner"])

    def predict(self, documents: Sequence[Document]) -> list[list[Spans]]:
        return [list(self._spans(document)) for document in documents]

    def _spans(self, document: Document) -> Iterator[Spans]:
        types = dict(self.TYPES)
        for tagged in self.nlp.pipe(
            Doc(self.nlp.vocab, list(s.tokens)) for s in document.sentences
        ):
            yield [(e.start, e.end, types[e.label_]) for e in tagged.ents if e.label_ in types]


class ShippedBert:
    """`dslim/bert-base-NER`, trained on CoNLL-2003. Its MISC is dropped."""

    NAME, MOST_PIECES = "dslim/bert-base-NER", 512

    def fit(self, documents: Sequence[Document]) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.NAME)
        self.network = transformers.AutoModelForTokenClassification.from_pretrained(self.NAME)

    def predict(self, documents: Sequence[Document]) -> list[list[Spans]]:
        return [[self._spans(s.tokens) for s in document.sentences] for document in documents]

    @torch.inference_mode()
    def _spans(self, tokens: Sequence[str]) -> Spans:
        pieces = self.tokenizer(
            list(tokens),
            is_split_into_words=True,
            truncation=True,
            max_length=self.MOST_PIECES,
            return_tensors="pt",
        )
        best = self.network(**pieces).logits[0].argmax(-1).tolist()
        # Backwards, so that a word keeps the label of its first piece.
        labels = dict(zip(reversed(pieces.word_ids()), reversed(best), strict=True))
        names = self.network.config.id2label
        tags = [names[labels[word]] if word in labels else "O" for word in range(len(tokens))]
        return [span for span in Sentence.from_tags(tokens, tags).spans if span[2] != "MISC"]
