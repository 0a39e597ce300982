"""What weakens an experiment on a corpus, in a few short messages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ..data.corpus import Corpus
from ..data.document import Document
from .containment import Contained, contained_documents
from .duplicates import SHORTEST_SENTENCE, Duplicate, duplicate_documents, duplicate_sentences
from .profile import missing_types

_MOST_LISTED = 4


def corpus_warnings(corpus: Corpus) -> list[str]:
    """Messages on text duplicated across domains, and on types that only some domains have."""
    long = f" of {SHORTEST_SENTENCE} tokens or more"
    return [
        *_describe_duplicates(duplicate_documents(corpus), "document", ""),
        *_describe_duplicates(duplicate_sentences(corpus), "sentence", long),
        *_describe_missing(missing_types(corpus)),
    ]


def external_warnings(corpus: Corpus, external: Iterable[Document]) -> list[str]:
    """A message if `external`, which is read once, contains documents of the corpus."""
    return _describe_contained(contained_documents(corpus, external))


def _describe_missing(missing: Mapping[str, Sequence[str]]) -> list[str]:
    if not missing:
        return []
    types = _some([f"{kind} (none in {_some(names)})" for kind, names in missing.items()])
    return [
        f"Only some domains have these types: {types}. "
        "If their guidelines differ, rename or drop the types."
    ]


def _describe_contained(contained: Sequence[Contained]) -> list[str]:
    if not contained:
        return []
    domains = Counter(item.domain for item in contained).most_common()
    where = _some([f"{count:,} of {domain}" for domain, count in domains])
    return [
        f"The external text contains {_counted(len(contained), 'document')} of the corpus "
        f"({where}); {contained[0].document!r} is in {contained[0].external!r}. A system that "
        "uses this text is not blind to such a domain. Remove the copies, which "
        "`blindner check --against` lists."
    ]


def excerpt(text: str, width: int = 60) -> str:
    """The start of `text`."""
    return text if len(text) <= width else text[: width - 3] + "..."


def _describe_duplicates(duplicates: Sequence[Duplicate], noun: str, length: str) -> list[str]:
    if not duplicates:
        return []
    groups = Counter(" + ".join(duplicate.documents) for duplicate in duplicates).most_common()
    where = _some([f"{count:,} in {domains}" for domains, count in groups])
    verb = "occurs" if len(duplicates) == 1 else "occur"
    return [
        f"{_counted(len(duplicates), noun)}{length} {verb} in more than one domain ({where}), "
        f"such as {excerpt(duplicates[0].text)!r}. Training sees that much of a target. "
        "`blindner check` lists the copies."
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more
