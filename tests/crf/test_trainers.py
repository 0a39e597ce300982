from itertools import pairwise

import numpy as np
import pytest

from blindner.crf import crfsuite
from blindner.crf.chain import Chain
from blindner.crf.native import objective as objective_module
from blindner.crf.native import trainer
from blindner.crf.native.forward_backward import SAFE_RANGE
from blindner.crf.native.objective import Objective
from blindner.crf.native.team import Team
from blindner.errors import BlindnerError
from blindner.settings.access import changed
from blindner.settings.sections import CrfSettings, Settings
from tests.crf.problems import matrix_of, plain_loss, random_problem, repeated_sentences

C2 = 0.3


def objective_and_oracle(design, gold, labels, all_pairs=True):
    penalties = np.full(design.attribute_count, C2)
    objective = Objective(design, gold, labels, penalties, C2, all_pairs, Team(1))
    matrix = matrix_of(design)

    def oracle(point):
        return plain_loss(matrix, design.sentence_starts, gold, *objective.weights(point), C2)

    return objective, oracle


@pytest.mark.parametrize(("labels", "scale"), [(1, 1), (3, 1), (8, 1), (9, 1), (37, 1), (5, 40)])
@pytest.mark.parametrize("all_pairs", [False, True])
def test_loss_and_gradient_against_finite_differences(labels, scale, all_pairs):
    design, gold = random_problem(labels, labels, [1, 7, 2, 1, 12, 5])
    objective, oracle = objective_and_oracle(design, gold, labels, all_pairs)
    random = np.random.default_rng(0)
    # On a grid of 2^-10, so that float32 holds each point and its neighbours exactly.
    point = np.round(random.normal(scale=scale, size=objective.size) * 1024).astype("f4") / 1024
    gradient = np.zeros_like(point)
    assert objective.evaluate(point, gradient) == pytest.approx(oracle(point), rel=1e-5)
    for i in (*random.integers(objective.size, size=25), objective.size - 1):
        step = np.zeros_like(point)
        step[i] = 2**-8
        slope = (oracle(point + step) - oracle(point - step)) / 2**-7
        assert gradient[i] == pytest.approx(slope, abs=2e-3, rel=1e-3)


@pytest.mark.parametrize(
    ("state_scale", "transition_range"), [(1, 1), (300, SAFE_RANGE - 0.1), (300, 2000)]
)
def test_a_very_long_sentence_and_large_weights_stay_exact(state_scale, transition_range):
    design, gold = random_problem(1, 5, [10_000, 3])
    objective, oracle = objective_and_oracle(design, gold, 5)
    random = np.random.default_rng(0)
    point = random.normal(scale=state_scale, size=objective.size).astype(np.float32)
    point[-25:] = random.integers(2, size=25) * transition_range
    gradient = np.zeros_like(point)
    assert objective.evaluate(point, gradient) == pytest.approx(oracle(point), rel=1e-6)

    state, transitions = objective.weights(point)
    matrix = matrix_of(design)
    chain = Chain(matrix @ state, transitions.astype(float), design.sentence_starts)
    expected = matrix.T @ (chain.marginals() - np.eye(5)[gold]) + 2 * C2 * state
    np.testing.assert_allclose(gradient[:-25], expected.ravel(), rtol=1e-3, atol=0.05)


@pytest.mark.parametrize("scale", [1, 40])
def test_the_gradient_does_not_depend_on_how_the_tokens_are_cut(monkeypatch, scale):
    design, gold = random_problem(4, 5, [300, 7, 400, 1, 600], dense=True)
    gradients = []
    for tile in (2**21, 8 * 100):
        monkeypatch.setattr(objective_module, "_TILE_VALUES", tile)
        objective, oracle = objective_and_oracle(design, gold, 5)
        point = np.random.default_rng(0).normal(scale=scale, size=objective.size).astype("f4")
        gradients.append(np.zeros_like(point))
        assert objective.evaluate(point, gradients[-1]) == pytest.approx(oracle(point), rel=1e-5)
    np.testing.assert_allclose(*gradients, rtol=1e-4, atol=1e-3)


def test_unregularised_training_on_separable_data_stays_finite():
    design, _ = random_problem(2, 4, [10_000, 6, 1])
    gold = (matrix_of(design)[:, :4] * [1, 1.1, 1.2, 1.3]).argmax(axis=1).astype(np.int32)
    weights = trainer.train(design, gold, 4, CrfSettings(c2=0, tolerance=0, max_iterations=150))
    chain = Chain(weights.unary(design), weights.transitions.astype(float), design.sentence_starts)
    assert abs(weights.loss) < 1
    assert (chain.best_path() == gold).all()


@pytest.mark.parametrize(
    ("labels", "dense", "pairs"), [(5, False, "seen"), (5, True, "all"), (37, True, "all")]
)
def test_both_trainers_reach_the_same_weights(labels, dense, pairs):
    design, gold = random_problem(3, labels, [1, 4, 9, 6] * 40, dense)
    assert len(set(gold)) == labels
    settings = CrfSettings(c2=C2, pairs=pairs, tolerance=1e-7)
    ours, theirs = (side.train(design, gold, labels, settings) for side in (trainer, crfsuite))
    assert ours.loss == pytest.approx(theirs.loss, rel=1e-5)
    matrix, starts = matrix_of(design), design.sentence_starts
    recomputed = plain_loss(matrix, starts, gold, ours.state, ours.transitions, C2)
    assert ours.loss == pytest.approx(recomputed, rel=1e-5)
    np.testing.assert_allclose(ours.state, theirs.state, atol=0.03)
    np.testing.assert_allclose(ours.transitions, theirs.transitions, atol=0.03)
    np.testing.assert_allclose(ours.unary(design), matrix @ ours.state, atol=1e-4)


def test_variances_scale_each_attributes_penalty():
    design, gold = random_problem(4, 3, [5] * 40)
    variances = np.random.default_rng(0).uniform(0.05, 5, design.attribute_count)
    settings = CrfSettings(c2=C2, pairs="all", tolerance=1e-7)
    ours = trainer.train(design, gold, 3, settings, variances=variances)
    theirs = crfsuite.train(design, gold, 3, settings, variances=variances)
    assert ours.loss == pytest.approx(theirs.loss, rel=1e-5)
    np.testing.assert_allclose(ours.state, theirs.state, atol=0.03)
    assert ours.loss != pytest.approx(trainer.train(design, gold, 3, settings).loss, rel=1e-3)


@pytest.mark.parametrize(
    "changes",
    [{}, {"c1": 0.5}, *({"algorithm": name} for name in ("l2sgd", "ap", "pa", "arow"))],
    ids=str,
)
def test_extracted_weights_decode_as_crfsuites_own_tagger_does(changes):
    design, gold = random_problem(5, 5, [3, 8, 1, 5] * 25)
    model = crfsuite.estimator(CrfSettings(trainer="crfsuite", max_iterations=30, **changes))
    sentences = list(crfsuite.feature_dicts(design))
    model.fit(sentences, crfsuite.label_lists(design, gold))
    weights = crfsuite.weights_of(model, design.attribute_count, 5)
    chain = Chain(weights.unary(design), weights.transitions.astype(float), design.sentence_starts)
    path = chain.best_path()
    assert (path == gold).mean() > 0.5
    for sentence, (a, b) in zip(sentences, pairwise(design.sentence_starts), strict=True):
        assert list(map(int, model.predict_single(sentence))) == path[a:b].tolist()


@pytest.mark.parametrize("side", [trainer, crfsuite])
def test_l1_zeroes_weights(side):
    design, gold = random_problem(6, 5, [6] * 50)
    used = [
        np.count_nonzero(side.train(design, gold, 5, CrfSettings(c1=c1)).state) for c1 in (0, 3)
    ]
    assert used[1] < used[0] / 2


@pytest.mark.parametrize(("c1", "c2"), [(0.1, 0.1), (2, 0.1), (1, 0)])
@pytest.mark.parametrize("spread", [0, 0.8])
def test_both_trainers_reach_the_same_weights_under_l1(c1, c2, spread):
    design, gold = random_problem(3, 5, [1, 4, 9, 6] * 40)
    variances = np.random.default_rng(0).uniform(1 - spread, 1 + spread, design.attribute_count)
    settings = CrfSettings(c1=c1, c2=c2, pairs="all", tolerance=1e-9, max_iterations=10_000)
    ours = trainer.train(design, gold, 5, settings, variances=variances)
    theirs = crfsuite.train(design, gold, 5, settings, variances=variances)
    assert ours.loss == pytest.approx(theirs.loss, rel=1e-5)
    np.testing.assert_allclose(ours.state, theirs.state, atol=0.03)


def test_l2sgd_without_a_penalty_is_refused():
    with pytest.raises(BlindnerError, match=r"crf\.c2"):
        changed(Settings(), {"crf.trainer": "crfsuite", "crf.algorithm": "l2sgd", "crf.c2": 0})


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(trainer, "_TOKENS_PER_THREAD", 1)
    design, gold = random_problem(7, 37, [17, 3, 40] * 40)
    settings = CrfSettings(max_iterations=15, pairs="all")
    alone, *others = (trainer.train(design, gold, 37, settings, threads) for threads in (1, 2, 5))
    for weights in others:
        assert weights.loss == alone.loss
        assert weights.state.tobytes() == alone.state.tobytes()


@pytest.mark.parametrize("scale", [1, 40])
def test_a_weighted_sentence_counts_as_its_copies_do(scale):
    design, gold = random_problem(8, 5, [4, 1, 9, 6, 3] * 30)
    copies = np.random.default_rng(0).integers(4, size=150)
    penalties = np.full(design.attribute_count, C2)
    weighted = Objective(design, gold, 5, penalties, C2, False, Team(1), copies.astype(float))
    repeated = Objective(
        *repeated_sentences(design, gold, copies), 5, penalties, C2, False, Team(1)
    )
    point = np.random.default_rng(0).normal(scale=scale, size=weighted.size).astype(np.float32)
    ours, theirs = np.zeros((2, repeated.size), np.float32)
    assert weighted.evaluate(point, ours) == pytest.approx(repeated.evaluate(point, theirs), 1e-5)
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(weighted.scaling(), repeated.scaling(), rtol=1e-2)


@pytest.mark.parametrize("weights", [[1.0], [1.0, -1.0], [1.0, np.nan]])
def test_unusable_sentence_weights_are_refused(weights):
    design, gold = random_problem(8, 3, [4, 2])
    with pytest.raises(ValueError, match="sentence weights"):
        trainer.train(design, gold, 3, CrfSettings(), sentence_weights=np.array(weights))
