"""Under the strict policy, no stray tag decides what the others mean."""

import json

import pytest

from blindner.io.options import ReadOptions
from blindner.io.pairs import read_pair
from tests.io.labelled import column, read, sentences, write

STRICT = ReadOptions(repair="strict")


@pytest.mark.parametrize(
    ("usual", "last", "kept"),
    [
        ("I-X I-X O", "B-X I-X O", 1),
        ("I-X I-X O", "I-X B-X O", 1),
        ("I-X I-X O", "I-X E-X O", 0),
        ("B-X I-X O", "S-X O O", 30),
        ("B-X I-X O", "U-X O O", 30),
        ("B-X E-X O", "B-X L-X O", 30),
        ("B-X E-X O", "M-X O O", 30),
        ("I-X E-X O", "S-X O O", 30),
    ],
)
def test_one_tag_does_not_decide_the_scheme_of_predictions(tmp_path, usual, last, kept):
    files = {
        "gold": (column("B-X I-X O") + "\n") * 31,
        "mine": (column(usual) + "\n") * 30 + column(last),
    }
    write(tmp_path, files)
    _, predicted = read_pair(tmp_path / "gold", tmp_path / "mine", STRICT)
    assert sum(len(spans) for _, spans in sentences(predicted)) == kept


def test_no_tag_of_one_domain_changes_another(tmp_path):
    source = {"domain": "source", "tokens": ["a", "b"], "tags": ["B-X", "I-X"]}
    target = {"domain": "target", "tokens": ["a", "b"], "tags": ["S-LOC", "S-LOC"]}
    corpus = read(tmp_path, "\n".join(map(json.dumps, [source, target, target])), repair="strict")
    assert [len(spans) for _, spans in sentences(corpus)] == [1, 2, 2]


def test_ill_formed_runs_are_not_learnt_but_are_still_gold(tmp_path):
    options = {"repair": "strict", "rename_types": {"Y": "Z"}}
    (document,) = read(tmp_path, column("B-X O I-Y B-X"), **options).documents
    assert document.sentences[0].tags == ["B-X", "O", "O", "B-X"]
    assert document.as_gold().sentences[0].tags == ["B-X", "O", "B-Z", "B-X"]
    assert document.blinded().as_gold().sentences[0].spans == ()
