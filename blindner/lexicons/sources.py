"""Where word vectors come from: a file, a spaCy pipeline, or a Hugging Face model."""

from __future__ import annotations

import hashlib
import importlib.util
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from ..errors import BlindnerError, InputError, warn
from ..files import content_digest
from . import huggingface
from .raw import RawVectors, has_common_words_first

#: What is used unless others are named: open, cased, and trained on about a hundred languages.
DEFAULT_VECTORS = "hf:google-bert/bert-base-multilingual-cased"
NO_VECTORS = "none"

#: One source, several, or none.
Vectors: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class VectorSource:
    """`files` are on this machine, and hold all that the vectors depend on."""

    name: str
    kind: Literal["file", "spacy", "hf"]
    files: tuple[Path, ...]

    def read(self, max_words: int) -> RawVectors:
        raw = self._table(max_words)
        if len(raw.matrix) == max_words and not has_common_words_first(raw.rows):
            warn(
                f"{self.name} does not list its commonest words first, so the {max_words:,} rows "
                "that were read may lack them. Raise vectors.max_words."
            )
        return replace(raw, origin=self._origin())

    def _origin(self) -> str:
        """Its name, less any folders on this machine, and the start of a digest of its files."""
        scheme = "hf:" if self.kind == "hf" else ""
        place = Path(self.name.removeprefix(scheme).removeprefix("spacy:"))
        name = scheme + place.resolve().name if place.exists() else self.name
        digests = [content_digest(file) for file in self.files]
        if len(digests) > 1:
            digests = [hashlib.sha256(" ".join(digests).encode()).hexdigest()]
        return f"{name} (digest {digests[0][:12]})"

    def _table(self, max_words: int) -> RawVectors:
        if self.kind == "hf":
            return huggingface.read_input_table(*self.files)
        if self.kind == "spacy":
            return _read_spacy(self.files[0], max_words)
        from .vector_files import read_vector_file

        return read_vector_file(self.files[0], max_words)


def vector_names(given: Vectors) -> list[str]:
    """Each source's name. Commas separate them, unless that is the name of a file."""
    names = []
    for source in [given] if isinstance(given, str | os.PathLike) else given:
        item = os.fspath(source)
        # Unlike Path.exists, this takes a name of any length.
        is_whole = os.path.exists(item.removeprefix("hf:"))  # noqa: PTH110
        names += [item] if is_whole else [name.strip() for name in item.split(",")]
    if not all(names):
        raise BlindnerError(f"A name of vectors is empty. For no vectors, write {NO_VECTORS}.")
    if NO_VECTORS in names and set(names) != {NO_VECTORS}:
        raise BlindnerError(f"Give either sources of vectors or {NO_VECTORS}, not both.")
    return [name for name in dict.fromkeys(names) if name != NO_VECTORS]


def locate_vectors(name: str) -> VectorSource:
    """Finds the source without reading it; a Hugging Face model is downloaded on first use."""
    if name.startswith("hf:"):
        return VectorSource(name, "hf", huggingface.fetch(name.removeprefix("hf:")))
    if Path(name).is_file():
        return VectorSource(name, "file", (Path(name).absolute(),))
    if (pipeline := spacy_folder(name)) is not None:
        return VectorSource(name, "spacy", (pipeline / "vocab",))
    raise BlindnerError(
        f"The vectors {name!r} are neither a file nor an installed spaCy pipeline. "
        "For a Hugging Face model, write hf:NAME."
    )


def spacy_folder(name: str) -> Path | None:
    """The folder of a spaCy pipeline, given as a path or as an installed package's name."""
    name = name.removeprefix("spacy:")
    roots = [Path(name)]
    if name.isidentifier() and (package := importlib.util.find_spec(name)) and package.origin:
        roots.append(Path(package.origin).parent)
    folders = (folder for root in roots for folder in (root, *root.glob("*")))
    found = next(
        (f for f in folders if (f / "config.cfg").is_file() and (f / "vocab").is_dir()), None
    )
    if found is not None and importlib.util.find_spec("spacy") is None:
        raise BlindnerError(f"{name} is a spaCy pipeline, which needs spaCy: pip install spacy")
    return None if found is None else found.absolute()


def _read_spacy(folder: Path, max_words: int) -> RawVectors:
    from spacy.vocab import Vocab

    vocabulary: Any = Vocab().from_disk(folder)
    vectors = vocabulary.vectors
    if not vectors.size:
        problem = "This pipeline has no word vectors. Those ending in _md and _lg have."
        raise InputError(problem, folder.parent)
    if vectors.mode == "floret":
        words = list(vocabulary.strings)[:max_words]
        return RawVectors.of_words(words, vectors.get_batch(words))
    # The words may follow frequency, but the rows do not, so they take the order of their words.
    strings = vocabulary.strings
    old_rows = {strings[key]: row for key, row in vectors.key2row.items() if key in strings}
    kept = list(dict.fromkeys(old_rows.values()))[:max_words]
    new_row = {row: number for number, row in enumerate(kept)}
    rows = {word: new_row[row] for word, row in old_rows.items() if row in new_row}
    return RawVectors(vectors.data[kept], rows)
