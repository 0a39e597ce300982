"""Corrections made in the JSON Lines that `tag` writes."""

import json

import pytest

from blindner.errors import InputError
from blindner.io.review import fingerprint
from tests.io.labelled import kinds, read
from tests.io.text_helpers import entities

BO = {"text": "Bo", "type": "PER", "start_char": 2, "end_char": 4}
OSLO = {"text": "Oslo", "type": "LOC", "start_char": 14, "end_char": 18}


def tagged(*corrected, second_spans=(), **changes):
    record = {
        "id": 7,
        "text": "😀 Bo Lee left\nOslos port",
        "sentences": [
            {"tokens": ["😀", "Bo", "Lee", "left"], "spans": [[1, 2, "PER"]]},
            {"tokens": ["Oslos", "port"], "spans": second_spans},
        ],
        "entities": corrected,
        "as_tagged": fingerprint([(2, 4, "PER")]),
    }
    return json.dumps({k: v for k, v in (record | changes).items() if v is not None})


@pytest.mark.parametrize(
    ("record", "wanted"),
    [
        (tagged(), []),
        (tagged(BO | {"type": "ORG"}), [("Bo", "ORG")]),
        (tagged(BO | {"end_char": 8}), [("Bo Lee", "PER")]),
        (tagged(BO | {"text": "Bo Lee"}), [("Bo Lee", "PER")]),
        (tagged(OSLO, BO), [("Bo", "PER"), ("Oslo", "LOC")]),
        (tagged(BO, {"text": "port", "type": "LOC"}), [("Bo", "PER"), ("port", "LOC")]),
        (tagged(BO, second_spans=[[0, 2, "LOC"]]), [("Bo", "PER"), ("Oslos port", "LOC")]),
        (tagged(OSLO, as_tagged=None), [("Oslo", "LOC")]),
        (tagged(OSLO, sentences=None), [("Oslo", "LOC")]),
        (tagged(BO | {"start_char": 102, "end_char": 108}, text_start=100), [("Bo Lee", "PER")]),
        (tagged(OSLO, text="😀 Bo Lee left\nOslo today"), [("Oslo", "LOC")]),
    ],
    ids=range(11),
)
def test_an_edit_is_honoured(tmp_path, record, wanted):
    corpus = read(tmp_path, record)
    (document,) = corpus.documents
    assert (entities(document), document.id, len(document.sentences)) == (wanted, "7", 2)
    assert "unreviewed" not in kinds(corpus)


def test_records_without_an_edit_are_counted(tmp_path):
    (note,) = read(tmp_path, "\n".join([tagged(BO), tagged(), tagged(BO)])).notes
    assert note.kind == "unreviewed" and "2 of 3" in note.message


def test_two_edits_that_disagree_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 1: Both .* were edited"):
        read(tmp_path, tagged(second_spans=[[0, 1, "LOC"]]))


def test_an_edit_that_cannot_be_placed_is_not_passed_over(tmp_path):
    assert kinds(read(tmp_path, tagged(BO, text=None, as_tagged=None))) == {}
    assert kinds(read(tmp_path, tagged(text=None, as_tagged=None))) == {"entities-differ": 1}
