import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report

from blindner.data.document import Document, Sentence
from blindner.data.schemes import to_spans
from blindner.errors import BlindnerError
from blindner.evaluation import Counts, count_spans, error_reduction

TAGS = st.sampled_from(["O", "O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-a-b", "I-a-b"])
SENTENCES = st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8)


def tagged(sentences):
    return Document([Sentence(["w"] * len(tags), to_spans(tags)[0]) for tags in sentences])


def text(*sentences):
    return Document([Sentence(words.split()) for words in sentences], id="d")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # seqeval averages over no types
@given(st.lists(st.lists(SENTENCES, min_size=1, max_size=3), min_size=1, max_size=4))
def test_scores_equal_seqeval(documents):
    sides = [[[[pair[i] for pair in s] for s in d] for d in documents] for i in (0, 1)]
    counts = count_spans(*([tagged(d) for d in side] for side in sides))
    flat = ([s for d in side for s in d] for side in sides)
    expected = classification_report(*flat, output_dict=True, zero_division=0)
    del expected["macro avg"], expected["weighted avg"]
    found = {**counts.by_type, "micro avg": counts.overall}
    assert found.keys() == expected.keys()
    for name, row in expected.items():
        ours = found[name]
        theirs = [100 * row[key] for key in ("precision", "recall", "f1-score")]
        assert [ours.precision, ours.recall, ours.f1] == pytest.approx(theirs)
        assert ours.gold == row["support"]


def test_counts_stay_with_their_document_and_type():
    gold = [tagged([["B-Z", "B-A"]]), Document(()), tagged([["B-A"], ["O"]])]
    predicted = [tagged([["B-Z", "O"]]), Document(()), tagged([["O"], ["B-A"]])]
    expected = [[[0, 0, 1], [1, 1, 1]], [[0, 0, 0], [0, 0, 0]], [[0, 1, 1], [0, 0, 0]]]
    assert count_spans(gold, predicted) == Counts(("A", "Z"), expected)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (
            [text("a b", "c x")],
            "document 1 .'d'., sentence 2, token 2, the gold has 'd' and .* 'x'",
        ),
        ([text("a b c d")], "sentence 1, token 3, the gold has no token and the prediction 'c'"),
        ([text("a b")], "sentence 2, token 1, the gold has 'c' and the prediction no token"),
        ([], "1 documents and the prediction 0"),
    ],
)
def test_different_text_is_refused_at_the_first_difference(predicted, message):
    with pytest.raises(BlindnerError, match=message):
        count_spans([text("a b", "c d")], predicted)


def test_concatenating_equals_counting_together():
    gold = [tagged([["B-Z", "B-M"]]), tagged([["O"]]), tagged([["B-A", "B-Z"]])]
    predicted = [tagged([["B-Z", "O"]]), tagged([["O"]]), tagged([["B-A", "B-Q"]])]
    parts = [count_spans([g], [p]) for g, p in zip(gold, predicted, strict=True)]
    assert Counts.concatenate(parts) == count_spans(gold, predicted)
    assert Counts.concatenate([]) == count_spans([], [])


@pytest.mark.parametrize("array", [np.zeros((2, 3)), [[[2, 1, 2]]], [[[-1, 0, 0]]]])
def test_impossible_counts_are_refused(array):
    with pytest.raises(BlindnerError):
        Counts(("X",), array)


def test_error_reduction_matches_the_papers_table():
    assert error_reduction(85.50, 84.65) == pytest.approx(5.53, abs=0.01)
    assert error_reduction(69.64, 68.71) == pytest.approx(2.97, abs=0.01)
    assert error_reduction(40, 50) == -20
    assert error_reduction(90, 100) is None
