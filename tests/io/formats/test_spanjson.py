import json

import pytest

from blindner.errors import InputError
from tests.io.labelled import kinds, read
from tests.io.text_helpers import entities

TEXT = "Bo Lee left San Remo."
TOKENS = ["Bo", "Lee", "left", "San", "Remo", "."]
SPANS = [(0, 6, "PER"), (12, 20, "LOC")]
WANTED = [("Bo Lee", "PER"), ("San Remo", "LOC")]
REGIONS = [
    {"from_name": "ner", "type": "labels", "value": {"start": a, "end": b, "labels": [kind]}}
    for a, b, kind in SPANS
]
LAYOUTS = {
    "spacy": [TEXT, {"entities": SPANS}],
    "spacy's doc": {
        "text": TEXT,
        "ents": [{"start": a, "end": b, "label": k} for a, b, k in SPANS],
    },
    "wrapped": {"classes": ["PER"], "annotations": [[TEXT, {"entities": SPANS}]]},
    "under data": {"data": [{"text": TEXT, "label": SPANS}]},
    "label studio": {"data": {"ner": TEXT}, "annotations": [{"result": REGIONS}]},
    "json-min": {"text": TEXT, "label": [region["value"] for region in REGIONS]},
    "gliner": {"tokenized_text": TOKENS, "ner": [[0, 1, "PER"], [3, 4, "LOC"]]},
    "spert": {
        "tokens": TOKENS,
        "entities": [{"type": "PER", "start": 0, "end": 2}, {"type": "LOC", "start": 3, "end": 5}],
    },
    "dygie": {"sentences": [TOKENS[:3], TOKENS[3:]], "ner": [[[0, 1, "PER"]], [[3, 4, "LOC"]]]},
    "characters beside tokens": {"text": TEXT, "tokens": TOKENS, "spans": SPANS},
    "rasa": {
        "text": TEXT,
        "entities": [{"start": a, "end": b, "value": "x", "entity": k} for a, b, k in SPANS],
    },
    "dataturks": {
        "content": TEXT,
        "annotation": [
            {"label": [kind], "points": [{"start": a, "end": b - 1, "text": TEXT[a:b]}]}
            for a, b, kind in SPANS
        ],
    },
    "lengths": {
        "text": TEXT,
        "entities": [{"offset": a, "length": b - a, "category": k} for a, b, k in SPANS],
    },
    "words by type": {"text": TEXT, "entities": {kind: [words] for words, kind in WANTED}},
    "words only": {"text": TEXT, "entities": [{"text": w, "type": k} for w, k in WANTED]},
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def found(corpus):
    return [entity for document in corpus.documents for entity in entities(document)]


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("dump", [lines, lambda *records: json.dumps(records, indent=1)])
def test_each_layout(tmp_path, name, dump):
    assert found(read(tmp_path, dump(LAYOUTS[name], LAYOUTS[name]))) == WANTED * 2


def test_a_first_record_without_entities_does_not_decide_the_layout(tmp_path):
    first = {"tokenized_text": ["Hi"], "ner": []}
    assert found(read(tmp_path, lines(first, LAYOUTS["gliner"]))) == WANTED


COUNTERS = {
    "emoji as two": lambda text: len(text.encode("utf-16-le")) // 2,
    "UTF-8 bytes": lambda text: len(text.encode()),
    "CRLF as one": lambda text: len(text.replace("\r\n", "\n")),
    "from 1": lambda text: len(text) + 1,
}


@pytest.mark.parametrize("quoted", [False, True])
@pytest.mark.parametrize("end_included", [False, True])
@pytest.mark.parametrize("name", COUNTERS)
def test_the_one_counting_that_fits_is_taken_and_noted(tmp_path, name, end_included, quoted):
    opening = "Yes!\r\nNo!\r\nWell,\r\n" if "CRLF" in name else "🎉🎉🎉 Åh, "
    text, spans = opening + "Mirabel Holten left Kristiansand today", []
    for words in "Mirabel Holten", "Kristiansand":
        start = text.index(words)
        first, last = (COUNTERS[name](text[:at]) for at in (start, start + len(words)))
        span = {"start": first, "end": last - end_included, "label": "X"}
        spans.append(span | {"text": words} if quoted else span)
    corpus = read(tmp_path, lines({"text": text, "spans": spans}))
    assert found(corpus) == [("Mirabel Holten", "X"), ("Kristiansand", "X")]
    assert name in corpus.notes[0].message and kinds(corpus) == {"offsets": 1}


def test_a_span_that_ends_inside_a_word_does_not_change_the_counting(tmp_path):
    record = {"text": "Oslos mayor met Bo.", "label": [[0, 4, "LOC"], [16, 18, "PER"]]}
    corpus = read(tmp_path, lines(record))
    assert (found(corpus), kinds(corpus)) == ([("Oslo", "LOC"), ("Bo", "PER")], {"split-token": 1})


@pytest.mark.parametrize(
    ("span", "shown"),
    [
        ({"start": 0, "end": 7, "label": "X", "text": "Bergen"}, "'Mirabel' but quotes 'Bergen'"),
        ([3, 11, "X"], "'abel Hol'"),
        ({"text": "Bergen", "label": "X"}, "'Bergen' is not in"),
    ],
)
def test_a_span_that_no_counting_fits_is_shown(tmp_path, span, shown):
    with pytest.raises(InputError, match=f"line 1: .*{shown}"):
        read(tmp_path, lines({"text": "Mirabel Holten left", "spans": [span]}))


def test_token_offsets_show_whether_the_end_is_included(tmp_path):
    corpus = read(tmp_path, lines({"tokens": TOKENS, "spans": [[0, 1, "PER"], [4, 4, "LOC"]]}))
    assert (found(corpus), kinds(corpus)) == ([WANTED[0], ("Remo", "LOC")], {"offsets": 1})
    with pytest.raises(InputError, match=r"line 1: .*outside the list of tokens"):
        read(tmp_path, lines({"tokens": TOKENS, "spans": [[4, 90, "LOC"]]}))


def test_only_label_studio_tasks_that_were_annotated_are_read(tmp_path):
    unreviewed = {"data": {"text": TEXT}, "annotations": [], "predictions": [{"result": REGIONS}]}
    skipped = unreviewed | {"annotations": [{"result": [], "was_cancelled": True}]}
    relation = {"from_id": "a", "to_id": "b", "type": "relation"}
    reviewed = unreviewed | {"annotations": [{"result": [REGIONS[0], relation]}]}
    corpus = read(tmp_path, lines(unreviewed, skipped, reviewed))
    assert (found(corpus), kinds(corpus)) == (WANTED[:1], {"unreviewed": 2, "not-a-span": 1})
    corpus = read(tmp_path, lines(unreviewed))
    assert (found(corpus), kinds(corpus)) == (WANTED, {"unreviewed": 1})
