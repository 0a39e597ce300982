"""A trained tagger, as users hold it."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

from ..data.document import Document
from ..data.entities import Entity, entities_of
from ..data.table import TokenTable
from ..data.tokenize import tokenizer
from ..encoders.pretrained import Pretrained
from ..errors import BlindnerError, InputError, unknown_name, warn
from ..features.loading import PluginSources, load_plugins
from ..features.plugins import Plugin
from ..lexicons.vectors import WordVectors
from ..neural.runtime import AUTO, check_device
from . import recipes  # noqa: F401  (importing the systems registers every kind of component)
from .archive import Blaming, File, name_of, parts_of, read_archive, write_archive
from .base import Insight, Tagger
from .batching import Documents, as_documents, batches
from .choosing import check_threshold, chosen, scored
from .doubts import LEAST_NEAR_MISS, Doubt, doubts, greatest
from .encoding import with_encoder
from .names import Names, NamesSource, holding
from .parts import Prediction

__all__ = ["Card", "Entity", "Model", "inspect_model", "load"]

_GROUP_OF_COLUMN = {"pos": "pos", "cluster": "clusters"}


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


class _Choices(NamedTuple):
    domain: str | None
    threshold: float | None
    names: Names | None


class Model:
    """Made by `train` or `load`. A document's result never depends on the other documents."""

    def __init__(
        self,
        card: Card,
        tagger: Tagger,
        plugins: Mapping[str, Plugin],
        path: str | os.PathLike[str] | None = None,
    ) -> None:
        self._card, self._tagger, self._plugins = card, tagger, plugins
        self._cut, self._blaming = tokenizer(card.tokenizer), Blaming(path)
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

    def save(self, path: File) -> None:
        """Write one self-contained file, whole or not at all. `path` may be an open binary file."""
        write_archive(_Contents(self._card, self._tagger), path)

    def __reduce__(self) -> tuple[Callable[[bytes, bytes], Model], tuple[bytes, bytes]]:
        """As its file, which holds no cache, and its plug-ins, which may have no module."""
        import cloudpickle

        write_archive(_Contents(self._card, self._tagger), stream := io.BytesIO(), compressed=False)
        return _unpickled, (stream.getvalue(), cloudpickle.dumps(dict(self._plugins)))

    def tag(
        self,
        text: str,
        *,
        domain: str | None = None,
        threshold: float | None = None,
        names: NamesSource | None = None,
    ) -> list[Entity]:
        """The entities of one document of raw text, whose `domain` may be one of `domains`.

        With `threshold`, they are the spans whose probability is above it, the likelier where
        two overlap. `names` are phrases that are always entities: see `Names`.
        """
        if not isinstance(text, str):
            raise BlindnerError("tag takes one string. For several, use tag_documents.")
        document = Document(self._cut.sentences(text), text=text)
        found, _ = self._predicted([document], self._choices(domain, threshold, names))
        offsets = [offset for s in document.sentences for offset in s.offsets or ()]
        ranges = ((offsets[a][0], offsets[b - 1][1], kind, p) for (a, b, kind), p in scored(found))
        return [Entity(text[start:end], kind, p, start, end) for start, end, kind, p in ranges]

    def predict(
        self,
        documents: Documents,
        *,
        domain: str | None = None,
        threshold: float | None = None,
        names: NamesSource | None = None,
    ) -> list[Document]:
        """The documents, with predicted spans in place of any that they had.

        Without `domain`, only a model that cannot do without one reads each document's own.
        """
        choices, predicted = self._choices(domain, threshold, names), list[Document]()
        for batch in self._batches(documents):
            found, forced = self._predicted(batch, choices, confidences=False)
            predicted += found.applied_to(holding(batch, forced))
        return predicted

    def tag_documents(
        self,
        documents: Documents,
        *,
        domain: str | None = None,
        threshold: float | None = None,
        names: NamesSource | None = None,
    ) -> Iterator[tuple[Document, list[Entity]]]:
        """Each predicted document with its entities, lazily and in bounded memory."""
        return self._tagged(documents, self._choices(domain, threshold, names))

    def least_confident(
        self,
        documents: Documents,
        count: int,
        *,
        domain: str | None = None,
        threshold: float | None = None,
        names: NamesSource | None = None,
    ) -> list[Doubt]:
        """The `count` distinct sentences in which it expects most false and missed entities."""
        if not isinstance(count, Integral) or count < 1:
            raise BlindnerError(f"The count of sentences is a whole number from 1, not {count!r}.")
        return greatest(self._doubts(documents, self._choices(domain, threshold, names)), count)

    def _choices(
        self, domain: str | None, threshold: float | None, names: NamesSource | None
    ) -> _Choices:
        self._check_domain(domain)
        if threshold is not None:
            check_threshold(threshold)
        if names is not None:
            names = names if isinstance(names, Names) else Names(names)
            names.warn_of_look_alikes(self.types)
        return _Choices(domain, threshold, names)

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
        self, documents: Documents, choices: _Choices
    ) -> Iterator[tuple[Document, list[Entity]]]:
        for batch in self._batches(documents):
            found, forced = self._predicted(batch, choices)
            confidences = iter(found.confidences or ())
            for document in found.applied_to(holding(batch, forced)):
                yield document, entities_of(document, confidences)

    def _doubts(self, documents: Documents, choices: _Choices) -> Iterator[Doubt]:
        for batch in self._batches(documents):
            found, forced = self._predicted(batch, choices)
            near = self._offered(batch, choices.domain, LEAST_NEAR_MISS)
            yield from doubts(holding(batch, forced), found, near, forced)

    def _predicted(
        self, batch: list[Document], choices: _Choices, confidences: bool = True
    ) -> tuple[Prediction, list[tuple[int, int, str]]]:
        """The entities, and the matches of the names."""
        offered = self._offered(batch, choices.domain, choices.threshold, confidences)
        forced = choices.names.find(batch) if choices.names else []
        return chosen(forced, offered) if forced or choices.threshold else offered, forced

    def _offered(
        self,
        batch: list[Document],
        domain: str | None,
        least: float | None,
        confidences: bool = True,
    ) -> Prediction:
        """The tagger's own entities; or, given `least`, all the spans that are likelier."""
        domains = [self._known_domain(document, domain) for document in batch]
        self._warn_of_absent_columns(batch)
        table = TokenTable.of(batch)
        with self._blaming:
            if least is None:
                return self._tagger.tag(table, self._plugins, confidences, domains)
            return self._tagger.candidates(table, self._plugins, float(least), domains)

    def _warn_of_absent_columns(self, batch: list[Document]) -> None:
        for name in sorted(self._expected_columns):
            if any(name not in s.columns for document in batch for s in document.sentences):
                self._expected_columns.discard(name)
                warn(
                    f"The model was trained with a {name} column, which this text lacks, so it "
                    f"will tag less well. Supply the column (`{name}_column=`), or train with "
                    f'`settings={{"features.groups": "-{_GROUP_OF_COLUMN[name]}"}}`.'
                )

    def _batches(self, documents: Documents) -> Iterator[list[Document]]:
        return batches(as_documents(documents, self._cut))


def _unpickled(file: bytes, plugins: bytes) -> Model:
    contents = read_archive(io.BytesIO(file), _Contents)
    return Model(contents.card, with_encoder(contents.tagger.on(AUTO)), pickle.loads(plugins))


def load(
    path: File, plugins: PluginSources = (), *, device: str = AUTO, encoder: str | None = None
) -> Model:
    """Open a saved model. No code in it is run: any plug-in that it needs must be passed here.

    `path` may be an open binary file. Networks tag on `device`: auto, cpu, cuda or cuda:NUMBER.
    `encoder` says where the model's frozen encoder is now, if it has moved since training.
    """
    check_device(device)
    contents, given, path = read_archive(path, _Contents), load_plugins(plugins), name_of(path)
    needed = contents.tagger.plugin_digests
    if missing := [name for name in needed if name not in given]:
        problem = f"The model needs the plug-ins {', '.join(missing)}."
        raise InputError(f"{problem} Pass the file that defines them with `plugins=`.", path)
    for name, digest in needed.items():
        if not given[name].matches(digest):
            warn(f"The plug-in {name} has been edited, or holds other values, since training.")
    tagger = with_encoder(contents.tagger.on(device), device, encoder)
    return Model(contents.card, tagger, given, path)


def inspect_model(
    path: str | os.PathLike[str], count: int
) -> tuple[Card, list[str], Insight, list[WordVectors], list[Pretrained]]:
    """How a saved model was made, its plug-ins, what it has learnt, its vectors and encoders."""
    contents = read_archive(path, _Contents)
    tagger, plugins = contents.tagger, list(contents.tagger.plugin_digests)
    vectors, encoders = list(parts_of(tagger, WordVectors)), list(parts_of(tagger, Pretrained))
    with Blaming(path):
        return contents.card, plugins, tagger.insight(count), vectors, encoders
