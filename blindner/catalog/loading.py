"""From whatever stands for labelled documents to a corpus."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from ..data.corpus import DEFAULT_DOMAIN, Corpus
from ..data.document import Document, Sentence
from ..data.notes import Notes, warn_of
from ..data.splits import split_named
from ..errors import BlindnerError, InputError, unknown_name, warn
from ..io.formats.tables import is_table, rows_of
from ..io.layouts import name_and_split
from ..io.options import ReadOptions
from ..io.reading import read_corpus, read_table
from ..io.typemap import look_alike, map_types
from .cache import fetch_corpus, is_fetched
from .listing import corpus_info
from .recipes import corpus_names, load_recipe
from .sample import SAMPLE, SAMPLE_CAVEAT
from .texts import text_names

#: A Dataset and a DataFrame are iterables, and a DatasetDict is a mapping.
CorpusSource: TypeAlias = (
    str | os.PathLike[str] | Corpus | Document | Mapping[str, Any] | Iterable[Any]
)


def load_corpus(source: CorpusSource = SAMPLE, options: ReadOptions | None = None) -> Corpus:
    """The corpus at a path, or else the one with that name, which is downloaded on first use.

    `source` may also be a Corpus, documents, sentences, a Hugging Face Dataset or a DataFrame; a
    list of sources, which are joined; or a dict of them, such as a DatasetDict, whose keys name
    splits or else domains. Warns of whatever was repaired, guessed or left out in reading it.
    """
    if isinstance(source, Corpus):
        return source
    corpus = _loaded(source, options or ReadOptions())
    corpus = replace(corpus, notes=(*corpus.notes, *_look_alikes(corpus)))
    warn_of(corpus.notes)
    return corpus


def _loaded(source: Any, options: ReadOptions, name: str = "dataset") -> Corpus:
    """`name` is for a table, which has none."""
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike):
        given = os.fspath(source)
        is_path = (
            _hides_a_name(given) or given == "-" or Path(given).suffix or Path(given).name != given
        )
        return read_corpus(source, options) if is_path else _load_named(given, options)
    if is_table(source):
        return read_table(rows_of(source), name, options)
    if isinstance(source, Mapping):
        return _joined([_under(str(key), value, options) for key, value in source.items()])
    if isinstance(source, Document | Sentence):
        source = [source]
    if isinstance(source, bytes) or not isinstance(source, Iterable) or hasattr(source, "read"):
        raise BlindnerError(
            f"A corpus is a path, a known name, documents or a table, not {str(source)[:60]!r}."
        )
    return _of_items(list(source), options, name)


def _of_items(items: list[Any], options: ReadOptions, name: str) -> Corpus:
    if not items:
        raise BlindnerError("The corpus is an empty list. Give it documents, or paths.")
    if all(isinstance(item, Document | Sentence) for item in items):
        notes = Notes()
        documents = (Document((item,)) if isinstance(item, Sentence) else item for item in items)
        mapped = tuple(map_types(document, options, notes, name) for document in documents)
        return Corpus(mapped, notes=tuple(notes))
    if all(type(item) is dict and not any(map(is_table, item.values())) for item in items):
        return read_table(items, name, options)
    paths = Counter(Path(item).resolve() for item in items if isinstance(item, str | os.PathLike))
    for path, count in paths.most_common(1):
        if count > 1:
            raise BlindnerError(f"{path.name} is named twice. Name each corpus once.")
    corpora = [_loaded(item, options, name) for item in items]
    if len(items) == 1:
        return corpora[0]
    # As in a folder, a file's name gives the domain and split that the file does not state.
    return _joined(
        [
            _placed(corpus, *name_and_split(f"{corpus.name}.conll"))
            if isinstance(item, str | os.PathLike)
            else corpus
            for item, corpus in zip(items, corpora, strict=True)
        ]
    )


def _under(key: str, source: Any, options: ReadOptions) -> Corpus:
    """The source as the split that `key` names, or else as the domain."""
    corpus, split = _loaded(source, options, key), split_named(key)
    if split:
        return replace(corpus, documents=tuple(replace(d, split=split) for d in corpus.documents))
    documents = tuple(replace(document, domain=key) for document in corpus.documents)
    return Corpus(
        documents, key, tuple(replace(n, domain=key) for n in corpus.notes), corpus.caveat
    )


def _placed(corpus: Corpus, domain: str, split: str | None) -> Corpus:
    def named(stated: str | None) -> str | None:
        return domain if domain and stated == DEFAULT_DOMAIN else stated

    documents = (
        replace(d, domain=named(d.domain), split=d.split or split) for d in corpus.documents
    )
    notes = (replace(note, domain=named(note.domain)) for note in corpus.notes)
    return replace(corpus, documents=tuple(documents), notes=tuple(notes))


def _joined(corpora: Sequence[Corpus]) -> Corpus:
    if not corpora:
        raise BlindnerError("The corpus is an empty dict. Give it a source for each domain.")
    names = dict.fromkeys(corpus.name for corpus in corpora if not split_named(corpus.name))
    caveats = dict.fromkeys(corpus.caveat for corpus in corpora if corpus.caveat)
    return Corpus(
        tuple(document for corpus in corpora for document in corpus.documents),
        "+".join(names) or "corpus",
        tuple(note for corpus in corpora for note in corpus.notes),
        " ".join(caveats) or None,
    )


def _look_alikes(corpus: Corpus) -> Notes:
    types = Counter(span.type for d in corpus.documents for s in d.sentences for span in s.spans)
    ranked, notes = [name for name, _ in types.most_common()], Notes()
    twins = {name: twin for i, name in enumerate(ranked) if (twin := look_alike(name, ranked[:i]))}
    if twins:
        shown = ", and ".join(f"{name!r} looks like {twin!r}" for name, twin in twins.items())
        renames = json.dumps(twins, ensure_ascii=False)
        remedy = f"If they are the same, give `rename_types={renames}`."
        notes.add(
            "look-alike", f"The type {shown}, but is learnt as another. {remedy}", corpus.name
        )
    return notes


def locate(source: str | os.PathLike[str]) -> Path:
    """`source` as a path, or the files of the corpus with that name if there is no such path."""
    name = os.fspath(source)
    if _hides_a_name(name) or name not in corpus_names():
        return Path(source)
    return _fetched(name)


def _hides_a_name(name: str) -> bool:
    """A file or folder wins over a known corpus, unless it is a run that was named after it."""
    is_its_run = name in corpus_names() and os.path.lexists(Path(name, "run.json"))
    return os.path.lexists(name) and not is_its_run


def _load_named(name: str, options: ReadOptions) -> Corpus:
    if name in text_names():
        raise BlindnerError(f"{name} has no labels. It is text for `external=`.")
    if name not in corpus_names():
        unknown = unknown_name("corpus", name, corpus_names())
        raise BlindnerError(f"{unknown} Or give the path of a file or folder that exists.")
    path = locate(name)
    caveat = SAMPLE_CAVEAT if name == SAMPLE else load_recipe(name).caveat
    # The other options describe a user's own files.
    types_only = ReadOptions(
        keep_types=options.keep_types,
        drop_types=options.drop_types,
        rename_types=options.rename_types,
        type_preset=options.type_preset,
    )
    return replace(read_corpus(path, types_only), name=name, caveat=caveat)


def locate_text(source: str | os.PathLike[str]) -> Path:
    """Unlabelled text: the path `source`, or else the text of that name, fetched on first use."""
    name = os.fspath(source)
    if os.path.lexists(name):
        return Path(source)
    if name not in text_names():
        known = ", ".join(text_names())
        raise InputError(
            f"There is no such file or folder of external text. Known by name: {known}.", name
        )
    return _fetched(name)


def _fetched(name: str) -> Path:
    first_use = name != SAMPLE and not is_fetched(name)
    path = fetch_corpus(name)
    if first_use:
        warn(f"Fetched a corpus that has its own terms of use.\n{corpus_info(name).description}")
    return path
