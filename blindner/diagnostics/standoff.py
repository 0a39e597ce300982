"""How much gold offsets helped to cut a text into tokens and sentences."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ..data.document import Document
from ..data.sentences import sentence_starts
from ..data.tokenize import tokenizer


@dataclass
class OffsetHelp:
    """In one domain: the tokens cut at an entity's edge, the sentence breaks undone inside an
    entity, and the entities that needed either, of all that have offsets."""

    tokens_cut: int = 0
    sentences_joined: int = 0
    entities_helped: int = 0
    entities: int = 0


def offset_help(documents: Iterable[Document], cut: str = "words") -> dict[str, OffsetHelp]:
    """By domain, for the documents that came as text, found by cutting that text again."""
    domains: defaultdict[str, OffsetHelp] = defaultdict(OffsetHelp)
    for document in documents:
        entities = [
            (sentence.offsets[start][0], sentence.offsets[end - 1][1])
            for sentence in document.sentences
            for start, end, _ in sentence.spans
            if sentence.offsets
        ]
        if document.text is None or not entities:
            continue
        tokens = tokenizer(cut).ranges(document.text)
        starts = [start for start, _ in tokens]
        openings = [starts[token] for token in sentence_starts(document.text, tokens)]
        counts, all_cut = domains[document.domain or ""], set()
        for start, end in entities:
            holders = ((edge, bisect_left(starts, edge) - 1) for edge in (start, end))
            inside = {token for edge, token in holders if token >= 0 and edge < tokens[token][1]}
            breaks = bisect_left(openings, end) - bisect_right(openings, start)
            all_cut |= inside
            counts.sentences_joined += breaks
            counts.entities_helped += bool(inside or breaks)
        counts.tokens_cut += len(all_cut)
        counts.entities += len(entities)
    return dict(domains)


def offset_warnings(documents: Iterable[Document], cut: str = "words") -> list[str]:
    """A message for each domain whose score the gold's offsets may have raised."""
    return [
        f"In {domain}, the gold's offsets shaped the text: tokens cut at an entity's edge "
        f"{found.tokens_cut:,}, sentences held together {found.sentences_joined:,}. That affects "
        f"{found.entities_helped:,} of its {found.entities:,} entities; raw text gets no such help."
        for domain, found in sorted(offset_help(documents, cut).items())
        if found.entities_helped
    ]
