"""Asking a user's tagger for entities, and checking what it answers."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..data.document import Document, Sentence, Span
from ..errors import BlindnerError
from ..features.userclass import Learner

_EXPECTED = "a Document, or for each sentence a list of (start, end, type)"
_WORDS_SHOWN = 6


class WrongAnswer(BlindnerError):
    """A tagger sees no ids, so whoever has them calls `naming` to say which document it was."""

    def __init__(self, tagger: str, document: Document, problem: str) -> None:
        super().__init__(tagger, document, problem)
        self.tagger, self.document, self.problem = tagger, document, problem

    def __str__(self) -> str:
        return self.naming(())

    def naming(self, candidates: Iterable[Document]) -> str:
        tokens = list(self.document.tokens())
        name = next((d.id for d in candidates if d.id and list(d.tokens()) == tokens), None)
        which = "the document" if name is None else f"the document {name!r},"
        opening = " ".join(tokens[:_WORDS_SHOWN])
        return (
            f"{self.tagger}.predict is wrong for {which} which begins {opening!r}. {self.problem}"
        )


def predictions(learner: Learner, tagger: Any, documents: Sequence[Document]) -> list[Document]:
    """The documents, which must be blinded, with the spans that the fitted `tagger` finds."""
    name = learner.code.name
    with learner.code.running("predict", learner.seed):
        # Any generators run now, so that a failure in one is the tagger's.
        answers = _unfolded(tagger.predict(list(documents)), depth=4)
    if not isinstance(answers, list):
        raise BlindnerError(
            f"{name}.predict returned {reprlib.repr(answers)}. It must return, for each document, "
            f"{_EXPECTED}."
        )
    counts = f"It gave {len(answers)} answers for {len(documents)} documents."
    if len(answers) > len(documents):
        raise BlindnerError(f"{name}.predict is wrong. {counts} Each needs {_EXPECTED}.")
    if len(answers) < len(documents):
        raise WrongAnswer(name, documents[len(answers)], f"{counts} This one has none.")
    tagged = []
    for document, answer in zip(documents, answers, strict=True):
        try:
            tagged.append(Document(tuple(_sentences(document, answer))))
        except BlindnerError as error:
            raise WrongAnswer(name, document, str(error)) from None
    return tagged


def _unfolded(value: Any, depth: int) -> Any:
    if not depth or isinstance(value, str | bytes | dict) or not isinstance(value, Iterable):
        return value
    return [_unfolded(item, depth - 1) for item in value]


def _sentences(document: Document, answer: Any) -> Iterator[Sentence]:
    given = answer.sentences if isinstance(answer, Document) else answer
    if not isinstance(given, list | tuple):
        raise BlindnerError(f"It gave {reprlib.repr(answer)}, and must give {_EXPECTED}.")
    if len(given) != len(document.sentences):
        raise BlindnerError(f"It gave {len(given)} sentences, not {len(document.sentences)}.")
    for number, (sentence, found) in enumerate(zip(document.sentences, given, strict=True), 1):
        try:
            yield Sentence(sentence.tokens, _spans(sentence, found))
        except BlindnerError as error:
            raise BlindnerError(f"Sentence {number}: {error}") from None


def _spans(sentence: Sentence, found: Any) -> tuple[Span, ...]:
    if isinstance(found, Sentence):
        if found.tokens != sentence.tokens:
            raise BlindnerError("Its tokens are not those that were given.")
        found = found.spans
    if not isinstance(found, list | tuple):
        raise BlindnerError(f"{reprlib.repr(found)} is not a list of (start, end, type).")
    return tuple(map(_span, found))


def _span(found: Any) -> Span:
    match found:
        case [start, end, str(kind)] if kind.strip() and kind.isprintable():
            if hasattr(start, "__index__") and hasattr(end, "__index__"):
                return Span(operator.index(start), operator.index(end), str(kind))
    hint = " Sentence.from_tags turns tags into spans." if isinstance(found, str) else ""
    raise BlindnerError(
        f"{reprlib.repr(found)} is not (start, end, type): two token numbers and a name.{hint}"
    )
