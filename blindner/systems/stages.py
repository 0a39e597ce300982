"""The steps of fitting and applying a feature CRF. Tasks and saved models run the same ones."""

from __future__ import annotations

from collections.abc import Sequence

from ..arrays import Doubles, Ints
from ..crf.annealing import annealed_path
from ..crf.chain import Chain
from ..crf.segments import likely_path, likely_segments, segment_probabilities
from ..data.document import Document
from ..data.table import TokenTable, join_tables
from ..features.agreement import with_agreement
from ..features.annotators import Annotator
from ..features.columns import AnnotatedText, Columns
from ..features.crf import Crf
from ..features.labels import Labels
from ..features.scorer import Scorer
from ..features.templates import Group
from ..rng import seeded_each
from ..settings.sections import CrfSettings, DecodingSettings, JointSettings, NerLdaSettings
from ..topics.fitting import fit_ner_lda as fit_topic_model
from ..topics.model import TopicModel
from .base import TopicSummary
from .parts import Prediction

Gold = tuple[Labels, Ints]

# A label with a smaller share of a topic has too few words in it to show.
_LEAST_SHARE_SHOWN = 0.002


def annotate(annotator: Annotator, table: TokenTable) -> Columns:
    return annotator.annotate(table)


def joined(tables: Sequence[TokenTable]) -> TokenTable:
    return join_tables(tables)[0]


def gold_labels(parts: Sequence[Sequence[Document]]) -> Gold:
    return Labels.fit([document for part in parts for document in part])


def labels_of(crf: Crf) -> Labels:
    return crf.labels


def fit_crf(
    tables: Sequence[TokenTable],
    columns: Sequence[Sequence[Columns]],
    gold: Gold,
    groups: Sequence[Group],
    settings: CrfSettings,
    sentence_weights: Doubles | None,
    threads: int,
) -> Crf:
    text = AnnotatedText.join(tables, columns)
    return Crf.fit(text, *gold, groups, settings, threads, sentence_weights)


def crf_chain(
    crf: Crf,
    annotators: Sequence[Annotator],
    tables: Sequence[TokenTable],
    columns: Sequence[Sequence[Columns]],
    kept_scorer: Scorer | None,
) -> Chain:
    scorer = kept_scorer or Scorer(crf, annotators)
    return Chain.join(list(map(scorer.chain, tables, columns)))


def fit_ner_lda(table: TokenTable, gold: Gold, settings: NerLdaSettings, seed: int) -> TopicModel:
    labels, path = gold
    return fit_topic_model(table, path, len(labels.tags), settings, seed)


def prediction(
    chain: Chain,
    labels: Labels,
    topic_scores: Doubles | None,
    table: TokenTable,
    joint: JointSettings,
    decoding: DecodingSettings,
    seed: int,
    confidences: bool,
    least: float | None = None,
) -> Prediction:
    """The entities; or, given `least`, all the candidates that are likelier than that."""
    has_product = topic_scores is not None and joint.gamma < 1
    whole = chain if topic_scores is None else chain.weighted_product(topic_scores, joint.gamma)
    whole = with_agreement(whole.constrained(labels.constraints), labels, table, decoding.agreement)
    if least is not None:
        return candidates(whole, labels, least)
    if decoding.threshold is not None:
        path = likely_path(whole, *labels.by_type, decoding.threshold)
    elif not has_product or joint.decoder == "viterbi":
        path = whole.best_path()
    else:
        start = chain.constrained(labels.constraints).best_path()
        states = seeded_each(seed, table.sentences())
        path = annealed_path(whole, start, joint.annealing_sweeps, states)
    spans = labels.spans(path)
    return Prediction(spans, confidences_of(whole, labels, path, spans) if confidences else None)


def candidates(chain: Chain, labels: Labels, least: float) -> Prediction:
    openers, continuers = labels.by_type
    found = likely_segments(chain, openers, continuers, least)
    spans = [(start, end, labels.types[openers[kind]]) for _, start, end, kind in found]
    return Prediction(spans, [min(1.0, chance) for chance, _, _, _ in found])


def confidences_of(
    chain: Chain, labels: Labels, path: Ints, spans: Sequence[tuple[int, int, str]]
) -> list[float]:
    """The marginal probability of each of the path's spans."""
    return segment_probabilities(chain, path, [span[:2] for span in spans], labels.continues)


def topic_summaries(model: TopicModel, labels: Labels | None, count: int) -> list[TopicSummary]:
    """Each topic's likeliest words: by label for NER-LDA, which comes with `labels`."""
    topics = range(model.topic_count)
    if labels is None:
        return [TopicSummary({"": model.top_words(topic, 0, count)}) for topic in topics]
    summaries = []
    for topic in topics:
        mix = dict(zip(labels.tags, model.label_mix[:, topic].tolist(), strict=True))
        words = {
            tag: model.top_words(topic, label, count)
            for label, (tag, share) in enumerate(mix.items())
            if share >= _LEAST_SHARE_SHOWN
        }
        summaries.append(TopicSummary(words, mix))
    return summaries
