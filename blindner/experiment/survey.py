"""Each target beside its sources. It is measured after the last fit, and feeds no system."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..data.document import Document, Sentence
from ..data.table import TokenTable
from ..diagnostics.shift import Contents, count_unseen, divergence, mention, pooled
from ..errors import BlindnerError
from ..settings.sections import LdaSettings
from ..systems.parts import Part
from ..topics.fitting import fit_lda
from .protocol import Fold

_LDA = LdaSettings(topics=20, phi=0.05, sweeps=150, stop_words=250, min_documents=3)
_INFERENCE_SWEEPS = 10
# A sample bounds the time, and keeps one large domain from taking every topic.
_PASSAGE_TOKENS, _TOKENS_PER_PART = 200, 10_000
_WORDS_SHOWN = 8


@dataclass(frozen=True)
class Shift:
    """A word is a token with a letter, in any case; a mention is an entity's exact text.

    Those two are counted by occurrence. `known_mentions` lists the target's gold and predicted
    mentions that the sources have too. `distinctive_topic` holds the top words of the topic whose
    share in the target most exceeds its share in the sources.
    """

    words: int
    unseen_words: int
    mentions: int
    unseen_mentions: int
    types: dict[str, int]
    source_types: dict[str, int]
    topic_divergence: float | None
    distinctive_topic: list[str]
    known_mentions: list[str]


@dataclass(frozen=True)
class TopicMixes:
    """Each topic's top words, and each part's estimated number of tokens in each topic."""

    words: list[list[str]]
    tokens: list[list[float]]


def topic_mixes(tables: Sequence[TokenTable], seed: int) -> TopicMixes:
    """One LDA over all parts: a model of the sources alone has no topic for what they lack."""
    samples = [_passages(table) for table in tables]
    try:
        model = fit_lda(TokenTable.of([own for sample in samples for own in sample]), _LDA, seed)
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
    words = (tuple(filter(str.isalpha, (table.words[i] for i in own.tolist()))) for own in pieces)
    return [Document((Sentence(own),)) for own in words if own]


def shifts(
    folds: Mapping[str, Fold],
    predicted: Mapping[str, Iterable[Document]],
    parts: Sequence[Part],
    mixes: TopicMixes,
) -> dict[str, Shift]:
    """`mixes` is of `parts`, and `predicted` holds every system's documents for each target."""

    @cache
    def contents(part: Part) -> Contents:
        return Contents.of(part.documents)

    def mix(own: Sequence[Part]) -> list[float]:
        total = np.sum([mixes.tokens[parts.index(part)] for part in own], axis=0)
        return list((total / (total.sum() or 1)).tolist())

    found = {}
    for name, fold in folds.items():
        target, sources = list(map(contents, fold.target)), list(map(contents, fold.sources))
        words, mentions = pooled(c.words for c in target), pooled(c.mentions for c in target)
        named = {mention(s, span) for d in predicted[name] for s in d.sentences for span in s.spans}
        named.update(mentions)
        here, there = mix(fold.target), mix(fold.sources)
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
