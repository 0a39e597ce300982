"""A resource that is named must exist, and one that no system reads is warned of."""

import warnings

import pytest

import blindner
from blindner import BlindnerError
from blindner.catalog import sample_text
from tests.resources import TINY, small_corpus, vector_file


def warnings_of(groups, settings=None, **keywords):
    settings = TINY | {"features.groups": groups, "lda.topics": 2} | (settings or {})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        blindner.train(small_corpus(), settings=settings, jobs=1, **keywords)
    return [str(w.message) for w in caught if "No system uses" in str(w.message)]


@pytest.fixture(params=["gazetteers", "clusters", "vectors", "external-topics"])
def resource(request, tmp_path):
    """The group that reads it, a file of it, and the keywords that name such a file."""
    (tmp_path / "words.txt").write_text("Lisbon\t1\nthe\t2\n")
    return request.param, *{
        "gazetteers": (
            tmp_path / "words.txt",
            lambda p: {"settings": {"features.gazetteers": str(p)}},
        ),
        "clusters": (tmp_path / "words.txt", lambda p: {"settings": {"features.cluster_file": p}}),
        "vectors": (vector_file(), lambda p: {"vectors": p}),
        "external-topics": (sample_text(), lambda p: {"external": p}),
    }[request.param]


def test_an_unread_file_is_warned_of_with_the_group_that_reads_it(resource):
    group, path, naming = resource
    [warning] = warnings_of("words", **naming(path))
    assert str(path) in warning and f"+{group}" in warning
    assert warnings_of(f"words,{group}", **naming(path)) == []


def test_a_missing_file_is_refused_though_nothing_reads_it(resource, tmp_path):
    with pytest.raises(BlindnerError, match=r"absent\.txt"):
        warnings_of("words", **resource[2](tmp_path / "absent.txt"))


def test_the_samples_own_text_and_a_taggers_helpers_are_not_warned_of(tmp_path, recwarn):
    (tmp_path / "mine.py").write_text(
        "def nothing(document):\n    return [[] for _ in document.sentences]\n"
        "class Mine:\n    def fit(self, documents): pass\n"
        "    def predict(self, documents): return map(nothing, documents)\n"
    )
    blindner.lodo("sample", ["Mine"], targets=["news"], plugins=tmp_path / "mine.py", jobs=1)
    assert not [w for w in recwarn if "No system uses" in str(w.message)]
