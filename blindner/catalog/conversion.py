"""From the publishers' files to a corpus, as a recipe directs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..data.document import SPLITS, Document, Sentence, Span
from ..errors import BlindnerError
from ..io.options import ReadOptions
from ..io.reading import read_corpus
from .recipes import CorpusRecipe, Pinned, Publication, Size


def convert(recipe: CorpusRecipe, local: Mapping[Pinned, Path]) -> list[Document]:
    """The documents, by domain and split. Refuses a result of another size than the recipe's."""
    documents = [
        document
        for source in recipe.sources
        for file in source.pinned()
        for document in _convert_file(source, file, local[file])
    ]
    documents.sort(key=lambda document: (document.domain, (*SPLITS, None).index(document.split)))
    if (size := Size.of(documents)) != recipe.size:
        raise BlindnerError(
            f"The conversion gave {size}, but the recipe states {recipe.size}. "
            "This is a fault in blindner; please report it."
        )
    return documents


def _convert_file(source: Publication, file: Pinned, path: Path) -> Iterator[Document]:
    # The reader must know the types: a dropped mention may not displace one that overlaps it.
    options = ReadOptions(keep_types=tuple(source.types), file_is_document=True)
    documents = list(read_corpus(path, options).documents)
    if source.document_per_sentence:
        sentences = (sentence for document in documents for sentence in document.sentences)
        documents = [Document((s,), f"{path.name}-{i}") for i, s in enumerate(sentences, 1)]
    splits = [file.split] * len(documents)
    for rule in source.held_out if file.split == "train" else ():
        for number in range(len(documents))[rule.start :: rule.step]:
            splits[number] = rule.split
    for document, split in zip(documents, splits, strict=True):
        kept = tuple(_relabelled(sentence, source.types) for sentence in document.sentences)
        yield Document(kept, document.id, source.domain or _domain(source, document), split)


def _relabelled(sentence: Sentence, types: Mapping[str, str]) -> Sentence:
    """Tokens and spans only: columns that some sources have would make domains unequal."""
    spans = (Span(start, end, types[kind]) for start, end, kind in sentence.spans)
    return Sentence(sentence.tokens, tuple(spans))


def _domain(source: Publication, document: Document) -> str | None:
    match = re.search(source.domain_pattern, document.id)
    return (match.lastgroup or match[1]) if match else None
