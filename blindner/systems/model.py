"""A trained tagger, as users hold it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..data.document import Document, Sentence, Span
from ..data.table import TokenTable
from ..data.tokenize import tokenizer
from ..errors import BlindnerError, InputError, unknown_name, warn
from ..features.loading import PluginSources, load_plugins
from ..features.plugins import Plugin
from ..neural.runtime import CPU, check_device
from . import recipes  # noqa: F401  (importing the systems registers every kind of component)
from .archive import blaming, read_archive, write_archive
from .base import Insight, Tagger

# Features are computed once for each word type in a batch, so a larger one is faster.
_BATCH_TOKENS, _BATCH_DOCUMENTS = 50_000, 5_000
_GROUP_OF_COLUMN = {"pos": "pos", "cluster": "clusters"}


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


@dataclass(frozen=True)
class Card:
    """How a model was made. `tuned` names the settings that were chosen on held-out sources."""

    system: str
    blindner: str
    corpus: str
    documents_by_domain: dict[str, int]
    seed: int
    settings: dict[str, Any]
    tuned: list[str]
    tokenizer: str
    caveat: str | None

    def __post_init__(self) -> None:
        tokenizer(self.tokenizer)


@dataclass(frozen=True)
class _Contents:
    card: Card
    tagger: Tagger


class Model:
    """Made by `train` or `load`. A document's result never depends on the other documents."""

    def __init__(
        self,
        card: Card,
        tagger: Tagger,
        plugins: Mapping[str, Plugin],
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        self._card, self._tagger, self._plugins, self._path = card, tagger, plugins, path
        # Each is warned of once, when text first comes without it.
        self._expected_columns = set(tagger.supplied_columns)

    def __repr__(self) -> str:
        return f"<Model {self._card.system!r} for {', '.join(self.types)}>"

    @property
    def types(self) -> list[str]:
        """The entity types that it can find."""
        return self._tagger.types

    @property
    def tokenizer(self) -> str:
        """The name of the tokenizer that cuts raw text."""
        return self._card.tokenizer

    @property
    def settings(self) -> dict[str, Any]:
        """Its settings by name, with the values that tuning chose."""
        return dict(self._card.settings)

    @property
    def domains(self) -> list[str]:
        """The names that `domain=` takes; none if the model makes no use of a text's domain."""
        return self._tagger.domains

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained file, whole or not at all."""
        write_archive(_Contents(self._card, self._tagger), path)

    def tag(self, text: str, *, domain: str | None = None) -> list[Entity]:
        """The entities of one document of raw text, whose `domain` may be one of `domains`."""
        if not isinstance(text, str):
            raise BlindnerError("tag takes one string. For several, use tag_documents.")
        return next(self.tag_documents([text], domain=domain))[1]

    def predict(
        self, documents: Iterable[Document | str], *, domain: str | None = None
    ) -> list[Document]:
        """The documents, with predicted spans in place of any that they had.

        Without `domain`, only a model that cannot do without one reads each document's own.
        """
        self._check_domain(domain)
        return [document for document, _ in self._tagged(documents, domain, with_entities=False)]

    def tag_documents(
        self, documents: Iterable[Document | str], *, domain: str | None = None
    ) -> Iterator[tuple[Document, list[Entity]]]:
        """Each predicted document with its entities, lazily and in bounded memory."""
        self._check_domain(domain)
        return self._tagged(documents, domain, with_entities=True)

    def _check_domain(self, domain: str | None) -> None:
        if domain is not None and not self.domains:
            raise BlindnerError(f"This {self._card.system} model takes no domain. Leave it out.")
        if domain is not None and domain not in self.domains:
            error = unknown_name("domain", domain, self.domains)
            hint = "" if self._tagger.needs_domain else " For any other, leave the domain out."
            raise BlindnerError(f"{error}{hint}")

    def _known_domain(self, document: Document, domain: str | None) -> str | None:
        if domain is not None or not self._tagger.needs_domain:
            return domain
        if document.domain not in self.domains:
            given = f", not {document.domain!r}" if document.domain else ""
            raise BlindnerError(
                f"This {self._card.system} model needs the text's domain. Give `domain=` "
                f"as one of {', '.join(self.domains)}{given}."
            )
        return document.domain

    def _tagged(
        self, documents: Iterable[Document | str], domain: str | None, with_entities: bool
    ) -> Iterator[tuple[Document, list[Entity]]]:
        for batch in _batches(self._as_documents(documents)):
            domains = [self._known_domain(document, domain) for document in batch]
            self._warn_of_absent_columns(batch)
            with blaming(self._path):
                table = TokenTable.of(batch)
                prediction = self._tagger.tag(table, self._plugins, with_entities, domains)
            chances = iter(prediction.confidences or ())
            for document in prediction.applied_to(batch):
                yield document, list(_entities(document, chances)) if with_entities else []

    def _warn_of_absent_columns(self, batch: list[Document]) -> None:
        for name in sorted(self._expected_columns):
            if any(name not in s.columns for document in batch for s in document.sentences):
                self._expected_columns.discard(name)
                warn(
                    f"The model was trained with a {name} column, which this text lacks, so it "
                    f"will tag less well. Supply the column (`{name}_column=`), or train with "
                    f'`settings={{"features.groups": "-{_GROUP_OF_COLUMN[name]}"}}`.'
                )

    def _as_documents(self, items: Iterable[Document | str]) -> Iterator[Document]:
        if isinstance(items, str | Document):
            raise BlindnerError("Give a list of documents, or use tag for a single text.")
        cut = tokenizer(self._card.tokenizer)
        for item in items:
            if not isinstance(item, str | Document):
                raise BlindnerError(
                    f"A document is a str or a Document, not {type(item).__name__}."
                )
            yield Document(cut.sentences(item), text=item) if isinstance(item, str) else item


def load(path: str | os.PathLike[str], plugins: PluginSources = (), *, device: str = CPU) -> Model:
    """Open a saved model. No code in it is run: any plug-in that it needs must be passed here.

    A neural model tags on `device`: cpu, cuda or cuda:NUMBER.
    """
    check_device(device)
    contents, given = read_archive(path, _Contents), load_plugins(plugins)
    needed = contents.tagger.plugin_digests
    if missing := [name for name in needed if name not in given]:
        problem = f"The model needs the plug-ins {', '.join(missing)}."
        raise InputError(f"{problem} Pass the file that defines them with `plugins=`.", path)
    for name, digest in needed.items():
        if not given[name].matches(digest):
            warn(f"The plug-in {name} has been edited, or holds other values, since training.")
    return Model(contents.card, contents.tagger.on(device), given, path)


def inspect_model(path: str | os.PathLike[str], count: int) -> tuple[Card, list[str], Insight]:
    """How a saved model was made, the plug-ins that it needs, and what it has learnt."""
    contents = read_archive(path, _Contents)
    with blaming(path):
        return contents.card, list(contents.tagger.plugin_digests), contents.tagger.insight(count)


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, tokens = [], 0
    for document in documents:
        batch.append(document)
        tokens += document.token_count
        if tokens >= _BATCH_TOKENS or len(batch) >= _BATCH_DOCUMENTS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def _entities(document: Document, confidences: Iterator[float]) -> Iterator[Entity]:
    has_text = document.text is not None and all(s.offsets for s in document.sentences)
    joined_start = 0
    for sentence in document.sentences:
        for span in sentence.spans:
            if has_text:
                text, start = _in_original(document, sentence, span)
            else:
                text = " ".join(sentence.tokens[span.start : span.end])
                start = joined_start + sum(map(len, sentence.tokens[: span.start])) + span.start
            yield Entity(text, span.type, next(confidences), start, start + len(text))
        joined_start += sum(map(len, sentence.tokens)) + len(sentence.tokens)


def _in_original(document: Document, sentence: Sentence, span: Span) -> tuple[str, int]:
    assert document.text is not None and sentence.offsets is not None
    start, end = sentence.offsets[span.start][0], sentence.offsets[span.end - 1][1]
    return document.text[start:end], document.text_start + start
