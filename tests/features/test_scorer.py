"""Tagging's scores against a plain dict of features for each token, and its cache of words."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from blindner import Document
from blindner.crf.design import Weights
from blindner.data.table import TokenTable
from blindner.features import word_cache
from blindner.features.annotators import Spelling
from blindner.features.columns import AnnotatedText
from blindner.features.crf import Crf
from blindner.features.encoder import Encoder
from blindner.features.labels import Labels
from blindner.features.scorer import Scorer
from blindner.features.spelling import SPELLINGS
from blindner.features.templates import Group
from blindner.features.word_cache import WordCache
from tests.features.test_encoder import (
    TEMPLATES,
    WORDS,
    all_plain_features,
    annotated,
    columns_of,
    documents,
)
from tests.systems import trained


@pytest.mark.parametrize("annotators", [[], [Spelling(tuple(SPELLINGS))]], ids=["columns", "words"])
@pytest.mark.parametrize(("seed", "labels"), [(0, 3), (1, 8), (2, 11)])
def test_a_score_is_the_sum_of_the_weights_of_the_tokens_features(annotators, seed, labels):
    train, new = documents(seed, WORDS[:7] + WORDS[8:9]), documents(seed + 10, WORDS)
    encoder = Encoder.fit(annotated(train), [Group("all", "", tuple(TEMPLATES))])
    state = np.random.default_rng(0).normal(size=(encoder.starts[-1], labels)).astype(np.float32)
    tags = Labels(("O", *(f"B-{n}" for n in range(1, labels))))
    crf = Crf(encoder, tags, Weights(state, np.zeros((labels, labels), np.float32)))
    names = [encoder.describe(attribute) for attribute in range(len(state))]
    scorer = Scorer(crf, annotators)
    for part in (new, train):
        matrix = [[features[name] for name in names] for features in all_plain_features(part)]
        unary = scorer.chain(*columns_of(part)).unary
        np.testing.assert_allclose(unary, np.array(matrix) @ state, atol=1e-4)


def scores_of(pipeline, scorer, texts):
    table = TokenTable.of(texts)
    columns = [annotator.annotate(table) for annotator in pipeline.annotators]
    return scorer.chain(table, columns).unary, AnnotatedText.join([table], [columns])


def test_tagging_scores_every_group_as_training_does():
    pipeline = trained.fitted("every group")._tagger.cased
    scorer = Scorer(pipeline.crf, pipeline.annotators)
    unary, text = scores_of(pipeline, scorer, [Document([]), *trained.documents("test")])
    design = pipeline.crf.encoder.design(text)
    np.testing.assert_allclose(unary, pipeline.crf.weights.unary(design), atol=1e-5)


@pytest.mark.parametrize("size", [0, 60_000, word_cache.CACHE_SIZE])
def test_no_bit_of_a_score_depends_on_the_cache_or_on_other_threads(monkeypatch, size):
    pipeline, texts = trained.fitted("every group")._tagger.cased, trained.documents("test")
    expected = [
        scores_of(pipeline, Scorer(pipeline.crf, pipeline.annotators), [text])[0].tobytes()
        for text in texts
    ]
    monkeypatch.setattr(word_cache, "CACHE_SIZE", size)
    shared = Scorer(pipeline.crf, pipeline.annotators)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda t: scores_of(pipeline, shared, [t])[0].tobytes(), [*texts] * 3)
    assert list(found) == expected * 3


def test_a_model_that_has_tagged_can_still_be_pickled():
    model = trained.fitted("every group")
    expected = model.tag(trained.TEXT)
    assert expected and pickle.loads(pickle.dumps(model)).tag(trained.TEXT) == expected


def test_the_cache_is_bounded_and_works_a_word_out_once(monkeypatch):
    monkeypatch.setattr(word_cache, "CACHE_SIZE", 10_000)
    asked = []

    def lengths(words):
        asked.extend(words)
        return [np.array([len(word) for word in words]).reshape(-1, 1)]

    def check(words):
        rows, [facts] = cache.rows(words)
        assert facts[rows, 0].tolist() == list(map(len, words))

    cache = WordCache(lengths)
    check(["a", "bb"])
    check(["ccc", "a"])
    assert (asked, len(cache)) == (["a", "bb", "ccc"], 3)
    for number in range(500):
        check(["a", str(number)])
        assert 2 <= len(cache) < 100
    for too_much in (["x" * 10_000], list(map(str, range(1000)))):
        check(too_much)
        assert len(cache) == 0
