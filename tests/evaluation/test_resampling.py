import numpy as np
import pytest
from scipy import stats

from blindner.evaluation.resampling import bootstrap_sums, named_generator, random_subset_sums


@pytest.mark.parametrize("documents", [2, 7, 301])
def test_bootstrap_weights_are_multinomial(documents):
    weights = bootstrap_sums(np.eye(documents, dtype=np.int64), 4000, named_generator(0))
    assert (weights.sum(axis=1) == documents).all()
    assert stats.chisquare(weights.sum(axis=0)).pvalue > 0.001
    shares = np.bincount(weights.astype(int).ravel())[:3] / weights.size
    assert shares == pytest.approx(stats.binom.pmf(range(3), documents, 1 / documents), abs=0.02)


def test_random_subsets_are_all_equally_likely():
    subsets = random_subset_sums(2 ** np.arange(5)[:, None], 20_000, named_generator(0))
    assert stats.chisquare(np.bincount(subsets[:, 0].astype(int), minlength=32)).pvalue > 0.001


@pytest.mark.parametrize("documents", [3, 70_000])
def test_sums_are_exact_beyond_float32_and_beyond_one_chunk(documents):
    values = np.full((documents, 1), 2**24 + 1)
    assert (bootstrap_sums(values, 3, named_generator(0)) == documents * (2**24 + 1)).all()


def test_each_seed_and_name_has_its_own_stream():
    keys = [
        (0, "a"),
        (0, "a"),
        (1, "a"),
        (-1, "a"),
        (0, "b"),
        (0, "a", "b"),
        (0, "ab"),
        (0, "\udce9"),
    ]
    assert len({named_generator(*key).random() for key in keys}) == len(keys) - 1
