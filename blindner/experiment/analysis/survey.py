"""Each target beside its sources. It is measured after the last fit, and feeds no system."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...data.document import Document, Sentence
from ...data.table import TokenTable
from ...diagnostics.shift import Contents, count_unseen, divergence, mention, pooled
from ...errors import BlindnerError
from ...runs.evidence import Shift
from ...settings.sections import LdaSettings
from ...systems.parts import Part
from ...topics.fitting import fit_lda

_LDA = LdaSettings(topics=20, phi=0.05, sweeps=150, stop_words=250, min_documents=3)
_INFERENCE_SWEEPS = 10
# A sample bounds the time, and keeps one large domain from taking every topic.
_PASSAGE_TOKENS, _TOKENS_PER_PART = 200, 10_000
_WORDS_SHOWN = 8


@dataclass(frozen=True)
class TopicMixes:
    """Each topic's top words, and each part's estimated number of tokens in each topic."""

    words: list[list[str]]
    tokens: list[list[float]]


def topic_mixes(tables: Sequence[TokenTable], seed: int) -> TopicMixes:
    """One LDA over all parts: a model of the sources alone has no topic for what they lack."""
    samples = [_passages(table) for table in tables]
    try:
        model = fit_lda(
            TokenTable.of([passage for sample in samples for passage in sample]), _LDA, seed
        )
    except BlindnerError:  # The text is too short for any word to recur.
        return TopicMixes([], [[] for _ in tables])
    tokens = []
    for table, sample in zip(tables, map(TokenTable.of, samples), strict=True):
        mix = np.zeros(_LDA.topics)
        if len(sample):
            weights = np.concatenate(list(model.topic_weights(sample, _INFERENCE_SWEEPS, seed)))
            mix = weights[model.vocabulary.ids(sample) >= 0].sum(axis=0, dtype=np.float64)
        tokens.append((mix * len(table) / max(len(sample), 1)).tolist())
    words = [model.top_words(topic, 0, _WORDS_SHOWN) for topic in range(_LDA.topics)]
    return TopicMixes(words, tokens)


def _passages(table: TokenTable) -> list[Document]:
    """They run across documents, so that a domain of short posts gets topics as any other does."""
    step = _PASSAGE_TOKENS * (len(table) // _TOKENS_PER_PART + 1)
    pieces = (table.word_ids[first:][:_PASSAGE_TOKENS] for first in range(0, len(table), step))
    words = (
        tuple(filter(str.isalpha, (table.words[i] for i in passage.tolist()))) for passage in pieces
    )
    return [Document((Sentence(passage),)) for passage in words if passage]


def shifts(
    sides: Mapping[str, tuple[Sequence[Part], Sequence[Part]]],
    predicted: Mapping[str, Iterable[Document]],
    parts: Sequence[Part],
    mixes: TopicMixes,
) -> dict[str, Shift]:
    """By target, `sides` has its sources and its parts, and `predicted` every system's output."""

    @cache
    def contents(part: Part) -> Contents:
        return Contents.of(part.documents)

    def mix(pooled_parts: Sequence[Part]) -> list[float]:
        total = np.sum([mixes.tokens[parts.index(part)] for part in pooled_parts], axis=0)
        return list((total / (total.sum() or 1)).tolist())

    found = {}
    for name, (source_parts, target_parts) in sides.items():
        target, sources = list(map(contents, target_parts)), list(map(contents, source_parts))
        words, mentions = pooled(c.words for c in target), pooled(c.mentions for c in target)
        named = {mention(s, span) for d in predicted[name] for s in d.sentences for span in s.spans}
        named.update(mentions)
        here, there = mix(target_parts), mix(source_parts)
        apart = divergence(here, there)
        found[name] = Shift(
            words=words.total(),
            unseen_words=count_unseen(words, (c.words for c in sources)),
            mentions=mentions.total(),
            unseen_mentions=count_unseen(mentions, (c.mentions for c in sources)),
            types=dict(sorted(pooled(c.types for c in target).items())),
            source_types=dict(sorted(pooled(c.types for c in sources).items())),
            topic_divergence=apart,
            distinctive_topic=mixes.words[int(np.subtract(here, there).argmax())] if apart else [],
            known_mentions=sorted(set().union(*(named & c.mentions.keys() for c in sources))),
        )
    return found
