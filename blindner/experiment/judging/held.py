"""Labels that a caller holds in memory, as documents beside the gold's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...data.corpus import DEFAULT_DOMAIN, Corpus
from ...data.document import Document, Sentence
from ...data.notes import Note, Notes
from ...data.schemes import detect_scheme, to_spans
from ...errors import BlindnerError
from ...evaluation import count_spans
from ...io.options import ReadOptions
from ...io.writers import conll_cell

# Stands for each token of a sentence of which only the tags were given, and matches any token.
_ANY_TOKEN = "(a tag)"
_WITHOUT_B = ("IO", "IOB1")


def as_corpus(held: Any, options: ReadOptions, expects_b: bool = False) -> Corpus:
    """From a corpus, documents, sentences, or a list of tags for each sentence.

    A sentence on its own counts as a document. `expects_b` says that the gold opens its entities
    with B, so that tags which hardly ever do are ill-formed BIO, and not another scheme.
    """
    if isinstance(held, Corpus):
        return replace(held, notes=())
    items = list(held) if _is_list(held) else [held]
    if items and all(isinstance(item, str) for item in items):
        items = [items]
    if all(isinstance(item, Document | Sentence) for item in items):
        return Corpus(tuple(i if isinstance(i, Document) else Document((i,)) for i in items))
    sentences = [_tags(item, number) for number, item in enumerate(items, 1)]
    scheme, notes, documents = detect_scheme(sentences), Notes(), []
    scheme = options.scheme or ("BIO" if expects_b and scheme in _WITHOUT_B else scheme)
    for number, tags in enumerate(sentences, 1):
        spans, ill_formed = to_spans(tags, scheme, options.repair)
        if ill_formed:
            fate = "left out" if options.repair == "strict" else "read as an entity"
            message = f"In sentence {number}, a run of tags is not {scheme}. It is {fate}."
            notes.add("repaired-tags", message, "The lists of tags", count=len(ill_formed))
        tokens = (_ANY_TOKEN,) * len(tags)
        documents.append(Document((Sentence(tokens, tuple(spans)),) if tags else ()))
    return Corpus(tuple(documents), notes=tuple(notes))


def opens_with_b(held: Any) -> bool:
    """Gold that is not lists of tags counts as BIO."""
    items = list(held) if _is_list(held) else []
    if not all(_is_list(item) for item in items):
        return True
    return not items or detect_scheme([list(item) for item in items]) not in _WITHOUT_B


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def _tags(item: Any, number: int) -> list[str]:
    tags = list(item) if _is_list(item) else None
    if tags is not None and all(isinstance(tag, str) and tag for tag in tags):
        return list(map(str, tags))
    raise BlindnerError(
        f"Item {number} is {item!r:.60}. Give a path, a Corpus, documents, or for each sentence "
        "a list of tags such as 'B-PER'. Turn numbered tags into their names first."
    )


def side_by_side(
    gold: Corpus, predicted: Corpus, targets: Sequence[str] | None
) -> tuple[Corpus, Corpus]:
    """The gold's documents that are scored, and the same with the predicted spans."""
    names = targets or gold.domains
    groups: list[tuple[Sequence[Document], Sequence[Document]]]
    if predicted.domains != (DEFAULT_DOMAIN,) and set(predicted.domains) & set(gold.domains):
        if missing := [name for name in names if name not in predicted.domains]:
            raise BlindnerError(
                f"There are no predictions for the gold's domain {', '.join(missing)}. "
                "Add them, or name the others with `targets=`."
            )
        groups = [(gold.domain(name), predicted.domain(name)) for name in names]
    else:
        # No names match, so the order decides.
        wanted = [document for document in gold.documents if document.domain in names]
        is_whole = _size(gold.documents) == _size(predicted.documents)
        groups = [(gold.documents if is_whole else wanted, predicted.documents)]
    truth: list[Document] = []
    guess: list[Document] = []
    notes = list(gold.notes)
    for documents, found in groups:
        test = [document for document in documents if document.split == "test"]
        if test and _size(documents) != _size(found) == _size(test):
            message = "Only the gold's test split is scored, as the predictions cover only that."
            notes.append(Note("test-only", message, gold.name))
            documents = test
        truth += documents
        guess += _on_text_of(documents, found)
    return (
        replace(gold, documents=tuple(truth), notes=tuple(dict.fromkeys(notes))),
        replace(predicted, documents=tuple(guess)),
    )


def _size(documents: Sequence[Document]) -> int:
    return sum(document.token_count for document in documents)


def _on_text_of(gold: Sequence[Document], predicted: Sequence[Document]) -> Iterator[Document]:
    """Where the predictions' documents begin does not matter, but their sentences must agree."""
    wanted, found = ([s for d in side for s in d.sentences] for side in (gold, predicted))
    for number, (truth, guess) in enumerate(zip(wanted, found, strict=False), 1):
        if _ANY_TOKEN in (truth.tokens[0], guess.tokens[0]):
            if len(truth.tokens) != len(guess.tokens):
                raise BlindnerError(
                    f"In sentence {number}, the gold has {len(truth.tokens)} tags and the "
                    f"prediction {len(guess.tokens)}. Both need one for each token."
                )
        elif truth.tokens != guess.tokens and _as_written(truth) != _as_written(guess):
            count_spans(gold, predicted)  # which says where the text differs
            raise BlindnerError(f"Sentence {number} has other tokens than the gold's.")
    if len(wanted) != len(found):
        raise BlindnerError(
            f"The gold has {len(wanted):,} sentences and the prediction {len(found):,}. "
            "Both must hold the same text in the same order."
        )
    guesses = iter(found)
    for document in gold:
        both = zip(document.sentences, guesses, strict=False)
        sentences = (s if s.spans == g.spans else replace(s, spans=g.spans) for s, g in both)
        yield replace(document, sentences=tuple(sentences))


def _as_written(sentence: Sentence) -> list[str]:
    """A token that a CoNLL row cannot hold was changed when a run stored it."""
    return [conll_cell(token).strip() for token in sentence.tokens]
