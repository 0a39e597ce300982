import json

import numpy as np
import pytest

from blindner.data.document import Document, Sentence
from blindner.errors import BlindnerError


def test_a_blinded_document_keeps_only_what_a_system_may_read():
    columns = {"pos": ("NNP",), "gold": ("B-LOC",)}
    sentences = Sentence(["Oslo"], [(0, 1, "LOC")], columns), Sentence(["Oslo"], (), columns)
    bare = Sentence(["Oslo"], (), {"pos": ("NNP",)})
    assert Document(sentences, "a", "news", "test").blinded() == Document((bare, bare))


@pytest.mark.parametrize("tags", ["B-X I-X O B-Y", "I-X I-X O I-Y", "B-X L-X O U-Y", "X X O Y"])
def test_tags_in_any_scheme_come_back_as_bio(tags):
    sentence = Sentence.from_tags(list("abcd"), tags.split())
    assert sentence.spans == ((0, 2, "X"), (3, 4, "Y"))
    assert sentence.tags == ["B-X", "I-X", "O", "B-Y"]


def test_numpy_values_become_pythons():
    sentence = Sentence(np.array(["a", "b"]), [(*np.arange(2), np.str_("X"))])
    assert json.dumps(sentence.spans) == '[[0, 1, "X"]]'
    assert repr(sentence) == repr(Sentence(["a", "b"], [(0, 1, "X")]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Sentence(["a", float("nan")]), "index 1 is nan.*keep_default_na"),
        (lambda: Sentence([7]), "7, not a string"),
        (lambda: Sentence(["a"], [(0.0, 1.5, "X")]), "whole numbers"),
        (lambda: Sentence.from_tags(["a"], [1]), "tag at index 0"),
        (lambda: Sentence.from_tags(["a"], []), "1 tokens but 0 tags"),
        (lambda: Sentence.from_tags(["a", "b"], ["B-X", "0"]), "'0' is not a tag"),
        (lambda: Document([["a"]]), "made of sentences"),
    ],
)
def test_a_wrong_value_is_named(make, cause):
    with pytest.raises(BlindnerError, match=cause):
        make()
