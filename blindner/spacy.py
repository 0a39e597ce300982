"""A saved model as a spaCy component: `nlp.add_pipe("blindner", config={"model": PATH})`.

spaCy imports this module whenever it makes a pipeline, so nothing heavy is imported here.
"""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

import blindner

if TYPE_CHECKING:
    from .data.entities import Entity
    from .systems.model import Model
    from .systems.names import Names

__all__ = ["EntityTagger"]

_MODEL, _NAMES = "model", "names.json"


class EntityTagger:
    """Tags a Doc's text as `Model.tag` would, and widens each entity to spaCy's tokens.

    All that it finds is in `doc.spans[name]`, with `span._.confidence`. In `doc.ents`, entities
    that were there before stay unless `overwrite`.
    """

    def __init__(
        self,
        name: str,
        model: str,
        plugins: Sequence[str],
        names: str | None,
        threshold: float | None,
        domain: str | None,
        overwrite: bool,
    ) -> None:
        self.name, self.threshold, self.domain, self.overwrite = name, threshold, domain, overwrite
        self._model_path, self._plugins, self._names_path = model, plugins, names

    # Files are opened on first use: a saved pipeline has its own copies, and may have moved.
    @cached_property
    def model(self) -> Model:
        return blindner.load(self._model_path, self._plugins)

    @cached_property
    def names(self) -> Names | None:
        return None if self._names_path is None else blindner.Names(self._names_path)

    @property
    def labels(self) -> tuple[str, ...]:
        try:
            return tuple(sorted({*self.model.types, *(self.names.types if self.names else ())}))
        except blindner.BlindnerError:
            return ()  # spaCy asks before it has given a saved pipeline its copies

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "model": self.model, "names": self.names}

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        _add_confidence()
        for batch in minibatch(docs, batch_size):
            tagged = self.model.tag_documents(
                [doc.text for doc in batch],
                domain=self.domain,
                threshold=self.threshold,
                names=self.names,
            )
            for doc, (_, entities) in zip(batch, tagged, strict=True):
                yield self._annotated(doc, entities)

    def _annotated(self, doc: Doc, entities: list[Entity]) -> Doc:
        found = []
        # Where two fall into one of spaCy's tokens, the likelier is kept.
        taken: set[int] = set()
        for entity in sorted(entities, key=lambda entity: -entity.confidence):
            start, end = entity.start_char, entity.end_char
            span = doc.char_span(start, end, entity.type, alignment_mode="expand")
            if span and taken.isdisjoint(tokens := range(span.start, span.end)):
                taken.update(tokens)
                span._.confidence = entity.confidence
                found.append(span)
        doc.spans[self.name] = sorted(found)
        earlier = () if self.overwrite else doc.ents
        held = {token.i for span in earlier for token in span}
        doc.ents = [*earlier, *(s for s in found if held.isdisjoint(range(s.start, s.end)))]
        return doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """A line of JSON with the names, and then the model's file."""
        stream = io.BytesIO()
        self.model.save(stream)
        return json.dumps(self.names and self.names.phrases).encode() + b"\n" + stream.getvalue()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> EntityTagger:
        names, _, model = data.partition(b"\n")
        self.model = blindner.load(io.BytesIO(model), self._plugins)
        self._set_names(names)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.model.save(Path(path, _MODEL))
        Path(path, _NAMES).write_text(json.dumps(self.names and self.names.phrases))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> EntityTagger:
        self.model = blindner.load(Path(path, _MODEL), self._plugins)
        self._set_names(Path(path, _NAMES).read_bytes())
        return self

    def _set_names(self, stored: bytes) -> None:
        phrases = json.loads(stored)
        self.names = None if phrases is None else blindner.Names(phrases)


def _add_confidence() -> None:
    """Each process needs it: the one that makes the pipeline, and those that run it."""
    if not Span.has_extension("confidence"):
        Span.set_extension("confidence", default=None)


def make_component(
    nlp: Language,
    name: str,
    model: str,
    plugins: list[str],
    names: str | None,
    threshold: float | None,
    domain: str | None,
    overwrite: bool,
) -> EntityTagger:
    _add_confidence()
    return EntityTagger(name, model, plugins, names, threshold, domain, overwrite)


Language.factory(
    "blindner",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    default_config={
        "plugins": [],
        "names": None,
        "threshold": None,
        "domain": None,
        "overwrite": False,
    },
    func=make_component,
)
