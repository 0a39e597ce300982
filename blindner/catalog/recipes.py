"""The bundled sample, and the TOML recipes of the corpora and texts that can be downloaded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from ..data.document import Document
from ..errors import unknown_name

Split = Literal["train", "dev", "test"]

SAMPLE = "sample"
SAMPLE_CAVEAT = (
    "The sample is model-written and model-labelled. "
    "It is for trying the commands, not for drawing conclusions."
)


def bundled(name: str) -> Path:
    """A file or folder of the installed data package."""
    return Path(str(files("blindner_corpora").joinpath(name)))


def sample_text() -> Path:
    """The bundled unlabelled text: model-written, one document a line, and none from the sample."""
    return bundled("unlabelled") / "sample.txt"


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a recipe, in which an unknown key is an error."""


class Pinned(NamedTuple):
    """A publisher's file. `path` is owner/repository/commit/..., as GitHub serves it."""

    path: str
    sha256: str
    split: Split | None


class HeldOut(_Table, frozen=True, kw_only=True):
    """Moves documents `start`, `start + step`... of each training file to `split`."""

    split: Split
    start: int
    step: int = 1


class Publication(_Table, frozen=True, kw_only=True):
    """One publisher's files: for each split, names under `folder` and their SHA-256.

    The domain is `domain`, or else the group of `domain_pattern` that matches in each document's
    id: its name, if it has one. A file that marks no documents is one.
    `types` maps the types that are kept to their new names.
    """

    title: str
    licence: str
    citation: str
    folder: str
    files: dict[Literal["train", "dev", "test", "unsplit"], dict[str, str]]
    types: dict[str, str]
    domain: str | None = None
    domain_pattern: str = "(.*)"
    document_per_sentence: bool = False
    held_out: tuple[HeldOut, ...] = ()

    def pinned(self) -> Iterator[Pinned]:
        for split, names in self.files.items():
            for name, sha256 in names.items():
                yield Pinned(f"{self.folder}/{name}", sha256, None if split == "unsplit" else split)


class Size(_Table, frozen=True, kw_only=True):
    """How many domains, documents, sentences, tokens and entities a corpus has."""

    domains: int
    documents: int
    sentences: int
    tokens: int
    entities: int

    @classmethod
    def of(cls, documents: Sequence[Document]) -> Size:
        sentences = [sentence for document in documents for sentence in document.sentences]
        return cls(
            domains=len({document.domain for document in documents}),
            documents=len(documents),
            sentences=len(sentences),
            tokens=sum(len(sentence.tokens) for sentence in sentences),
            entities=sum(len(sentence.spans) for sentence in sentences),
        )


class CorpusRecipe(_Table, frozen=True, kw_only=True):
    """How to make a corpus from its publishers' files, and the size that it must come to.

    `include` names other recipes, each with the one domain that all of it becomes.
    """

    summary: str
    size: Size
    sources: tuple[Publication, ...]
    include: dict[str, str] = {}
    caveat: str | None = None

    def pinned(self) -> Iterator[Pinned]:
        return (file for source in self.sources for file in source.pinned())


def _recipe_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("recipes").glob("*.toml"))}


def corpus_names() -> list[str]:
    return [SAMPLE, *_recipe_files()]


def load_recipe(name: str) -> CorpusRecipe:
    """Reads a corpus's recipe, with the sources of those that it includes among its own."""
    files = _recipe_files()
    if name not in files:
        raise unknown_name("corpus", name, corpus_names())
    recipe = msgspec.toml.decode(files[name].read_bytes(), type=CorpusRecipe)
    included = [
        msgspec.structs.replace(source, domain=domain)
        for other, domain in recipe.include.items()
        for source in load_recipe(other).sources
    ]
    return msgspec.structs.replace(recipe, sources=(*included, *recipe.sources), include={})


class TextRecipe(_Table, frozen=True, kw_only=True):
    """How to make unlabelled text from WikiExtractor's files, which `files` pins by SHA-256."""

    summary: str
    title: str
    licence: str
    citation: str
    folder: str
    files: dict[str, str]
    documents: int
    tokens: int
    #: By corpus, the domains that were drawn from the same source as this text.
    domains: dict[str, list[str]] = {}

    def pinned(self) -> Iterator[Pinned]:
        for name, sha256 in self.files.items():
            yield Pinned(f"{self.folder}/{name}", sha256, None)


def _text_recipe_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("unlabelled").glob("*.toml"))}


def text_names() -> list[str]:
    return list(_text_recipe_files())


def load_text_recipe(name: str) -> TextRecipe:
    return msgspec.toml.decode(_text_recipe_files()[name].read_bytes(), type=TextRecipe)
