"""From what a caller gives a model to batches of documents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from ..data.corpus import Corpus
from ..data.document import Document
from ..data.tokenize import Tokenizer
from ..errors import BlindnerError

Documents: TypeAlias = Corpus | Iterable[Document | str]

# Features are computed once for each word type in a batch, so a larger one is faster.
_BATCH_TOKENS, _BATCH_DOCUMENTS = 50_000, 5_000


def as_documents(given: Documents, cut: Tokenizer) -> Iterator[Document]:
    items = given.documents if isinstance(given, Corpus) else given
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise BlindnerError("Give a list of documents, or use tag for a single text.")
    for number, item in enumerate(items, 1):
        if isinstance(item, str):
            yield Document(cut.sentences(item), text=item)
        elif isinstance(item, Document):
            _check_tokens(item, number)
            yield item
        else:
            kind = type(item).__name__
            raise BlindnerError(f"A document is a str or a Document, not {kind} (number {number}).")


def _check_tokens(document: Document, number: int) -> None:
    for sentence in document.sentences:
        for values in sentence.tokens, *sentence.columns.values():
            try:
                "".join(values)
            except TypeError:
                odd = next(value for value in values if not isinstance(value, str))
                raise BlindnerError(
                    f"Tokens and columns are strings, but document {document.id or number} has "
                    f"{odd!r}. pandas keeps words such as NA with dtype=str, keep_default_na=False."
                ) from None


def batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, tokens = [], 0
    for document in documents:
        batch.append(document)
        tokens += document.token_count
        if tokens >= _BATCH_TOKENS or len(batch) >= _BATCH_DOCUMENTS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch
