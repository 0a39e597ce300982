from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln

from blindner import BlindnerError, Document, Sentence
from blindner.data.table import TokenTable
from blindner.settings.sections import LdaSettings, NerLdaSettings
from blindner.topics.fitting import fit_lda, fit_ner_lda
from blindner.topics.model import TopicModel
from blindner.topics.online import fit_online_lda
from blindner.topics.vocabulary import Vocabulary

WORDS, ALPHA = ["a", "b", "c"], 0.4


def table_of(*documents):
    return TokenTable.of([Document([Sentence(words)] if words else []) for words in documents])


def random_model(labels, topics):
    random = np.random.default_rng(topics)
    xi = random.dirichlet(np.ones(labels), topics).T
    beta = random.dirichlet(np.ones(3) / 2, (labels, topics)).transpose(2, 0, 1) * 0.97 + 0.01
    model = TopicModel(
        Vocabulary(WORDS, ["the"]),
        ALPHA,
        label_mix=np.ascontiguousarray(xi, np.float32),
        label_shares=xi.mean(axis=1).astype(np.float32),
        floor=np.full(xi.shape, 0.005, np.float32),
        word_starts=np.arange(4) * xi.size,
        cells=np.tile(np.arange(xi.size, dtype=np.int32), 3),
        values=(beta - 0.005).astype(np.float32).ravel(),
    )
    return model, xi, beta


def exact_posterior(tokens, xi, beta):
    """P(label, topic) at each token, by enumerating both, as in equations 2 and 3."""
    labels, topics = xi.shape
    chances = [xi * (beta[WORDS.index(w)] if w in WORDS else 1) for w in tokens]
    posterior = np.zeros((len(tokens), labels, topics))
    for state in product(product(range(labels), range(topics)), repeat=len(tokens)):
        counts = np.bincount([k for _, k in state], minlength=topics)
        weight = np.exp(gammaln(counts + ALPHA).sum())
        weight *= np.prod([chance[cell] for chance, cell in zip(chances, state, strict=True)])
        for i, cell in enumerate(state):
            posterior[i][cell] += weight
    return posterior / posterior.sum(axis=(1, 2), keepdims=True)


@pytest.mark.parametrize(
    ("labels", "topics", "tokens"),
    [(1, 3, "a b a c b"), (3, 2, "a new B c"), (2, 9, "c a b"), (3, 1, "a new b")],
)
def test_inference_matches_the_exact_posterior(labels, topics, tokens):
    model, xi, beta = random_model(labels, topics)
    exact = exact_posterior(tokens.lower().split(), xi, beta)
    table = table_of(tokens.split())
    [weights] = model.topic_weights(table, 100_000, 0)
    np.testing.assert_allclose(weights, exact.sum(axis=1), atol=0.01)
    found = model.label_probabilities(table, 100_000, 0)
    np.testing.assert_allclose(found, exact.sum(axis=2), atol=0.01)


def test_the_printed_and_the_corrected_scores():
    model, xi, beta = random_model(3, 1)
    table = table_of(["b", "new"])
    given_b = (xi * beta[1])[:, 0] / (xi * beta[1]).sum()
    printed, corrected = (model.label_scores(table, form, 10, 0) for form in (False, True))
    np.testing.assert_allclose(np.exp(printed), [given_b, xi[:, 0]], rtol=1e-5)
    np.testing.assert_allclose(np.exp(corrected), [given_b / xi[:, 0], np.ones(3)], rtol=1e-5)


def test_a_documents_topics_depend_on_it_and_the_seed_alone():
    model = random_model(1, 5)[0]
    words = ["a", "the", "c", "b"]
    [alone] = model.topic_weights(table_of(words), 20, 0)
    among = np.concatenate(list(model.topic_weights(table_of(["b"] * 12_000, [], words), 20, 0)))
    assert alone.tobytes() == among[-4:].tobytes()
    assert not alone[1].any()
    assert (alone != next(model.topic_weights(table_of(words), 20, 1))).any()


def planted(topics=4):
    """Documents that mix two of the topics, each of which has ten words of its own."""
    random = np.random.default_rng(0)
    documents = []
    for _ in range(120):
        drawn = random.choice(random.choice(topics, 2), 60)
        documents.append([f"t{k}w{random.integers(10)}" for k in drawn])
    return table_of(*documents)


@pytest.mark.parametrize("engine", ["gibbs", "gensim"])
def test_planted_topics_are_recovered(engine):
    table, settings = planted(), LdaSettings(topics=4, sweeps=100)
    fit = {"gibbs": lambda: fit_lda(table, settings, 1)}.get(
        engine, lambda: fit_online_lda(table.documents, settings, 1)
    )
    model = fit()
    found = [{word[:2] for word in model.top_words(topic, 0, 10)} for topic in range(4)]
    assert sorted(map(sorted, found)) == [["t0"], ["t1"], ["t2"], ["t3"]]
    totals = np.bincount(model.cells, model.values) + 40 * model.floor[0]
    np.testing.assert_allclose(totals, 1, atol=1e-3)
    assert fit().values.tobytes() == model.values.tobytes()


def test_ner_lda_labels_an_ambiguous_word_by_its_documents_topic():
    film, politics = ["actor", "scene", "role", "film"] * 4, ["vote", "law", "bill", "senate"] * 4
    table = table_of(*[[*film, "Washington"], [*politics, "Washington"]] * 20)
    labels = np.array(([0] * 16 + [1] + [0] * 16 + [2]) * 20, np.int32)
    model = fit_ner_lda(table, labels, 3, NerLdaSettings(topics=2, alpha=0.1), 0)
    new = table_of(["Washington", *film], ["Washington", *politics])
    found = model.label_probabilities(new, 40, 0)
    assert found[0, 1] > 0.9
    assert found[17, 2] > 0.9


def test_the_vocabulary_drops_the_most_and_the_least_widespread_words():
    documents = [["The", f"own{n}", f"pair{n // 2}"] for n in range(40)]
    vocabulary = Vocabulary.fit(documents, stop_words=1, min_documents=2)
    assert vocabulary.stop_words == ["the"]
    assert set(vocabulary.words) == {f"pair{n}" for n in range(20)}
    with pytest.raises(BlindnerError, match=r"lda\.min_documents"):
        Vocabulary.fit(documents, stop_words=1, min_documents=3)
