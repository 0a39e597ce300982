"""A document's spans as ranges of characters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .document import Document


@dataclass(frozen=True)
class Entity:
    """`confidence` is the model's probability of exactly this span and type.

    The offsets index the original text; where there is none, the document's tokens joined by
    spaces and its sentences by newlines.
    """

    text: str
    type: str
    confidence: float
    start_char: int
    end_char: int


def with_text(document: Document) -> Document:
    """The document with a text and its tokens' offsets, made up as `Entity` says if need be."""
    if document.text is not None and all(s.offsets for s in document.sentences):
        return document
    sentences, start = [], 0
    for sentence in document.sentences:
        offsets = []
        for token in sentence.tokens:
            offsets.append((start, start + len(token)))
            start += len(token) + 1
        sentences.append(replace(sentence, offsets=tuple(offsets)))
    text = "\n".join(" ".join(sentence.tokens) for sentence in sentences)
    return replace(document, sentences=tuple(sentences), text=text, text_start=0)


def entities_of(document: Document, confidences: Iterator[float]) -> list[Entity]:
    """An entity for each span, which takes the next of `confidences`."""
    document, entities = with_text(document), []
    text, shift = document.text or "", document.text_start
    for sentence in document.sentences:
        offsets = sentence.offsets or ()
        for first, end, kind in sentence.spans:
            a, b = offsets[first][0], offsets[end - 1][1]
            entities.append(Entity(text[a:b], kind, next(confidences), shift + a, shift + b))
    return entities


def sentence_alone(document: Document, number: int) -> Document:
    """One sentence of a document that has its text, with only its own part of that."""
    sentence = document.sentences[number]
    assert document.text is not None and sentence.offsets is not None
    start, end = sentence.offsets[0][0], sentence.offsets[-1][1]
    sentence = replace(sentence, offsets=tuple((a - start, b - start) for a, b in sentence.offsets))
    return replace(document, sentences=(sentence,), text=document.text[start:end], text_start=0)
