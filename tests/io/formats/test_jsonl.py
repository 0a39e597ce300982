import json

import pytest

from blindner.errors import InputError
from tests.io.labelled import kinds, read, sentences, shape

WANTED = [("Bo left San Remo", [(0, 1, "PER"), (2, 4, "LOC")])]
TEXT = "Bo left San Remo"
TOKENS = TEXT.split()
TAGS = ["B-PER", "O", "B-LOC", "I-LOC"]
OBJECTS = [{"start": 0, "end": 2, "label": "PER"}, {"start": 8, "end": 16, "label": "LOC"}]
EXPORTS = {
    "own": {"sentences": [{"tokens": TOKENS, "spans": WANTED[0][1]}]},
    "hugging face": {"id": "0", "tokens": TOKENS, "chunk_tags": [1, 2, 3, 4], "ner_tags": TAGS},
    "words and labels": {"text": TEXT, "words": TOKENS, "labels": TAGS},
    "doccano": {"id": 1, "text": TEXT, "label": [[0, 2, "PER"], [8, 16, "LOC"]], "Comments": []},
    "old doccano": {"data": TEXT, "labels": [[0, 2, "PER"], [8, 16, "LOC"]]},
    "doccano with relations": {
        "text": TEXT,
        "entities": [
            {
                "id": 1,
                "label": span["label"],
                "start_offset": span["start"],
                "end_offset": span["end"],
            }
            for span in OBJECTS
        ],
    },
    "prodigy": {"text": TEXT, "spans": OBJECTS, "answer": "accept"},
}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize(
    "dump", [lines, lambda r: json.dumps([r], indent=1), lambda r: json.dumps(r, indent=1)]
)
def test_each_export(tmp_path, name, dump):
    corpus = read(tmp_path, dump(EXPORTS[name]))
    assert (sentences(corpus), kinds(corpus)) == (WANTED, {})


def test_numbered_tags_need_their_names(tmp_path):
    text = lines({"tokens": TOKENS, "pos_tags": [7, 8, 7, 7], "ner_tags": [1, 0, 2, 3]})
    with pytest.raises(InputError, match=r"line 1.*tag_names="):
        read(tmp_path, text)
    with pytest.raises(InputError, match="0 to 1, but not 2"):
        read(tmp_path, text, tag_names=["O", "B-PER"])
    corpus = read(tmp_path, text, tag_names=["O", "B-PER", "B-LOC", "I-LOC"])
    assert (sentences(corpus), corpus.documents[0].sentences[0].columns) == (WANTED, {})


def test_sentences_are_grouped_by_their_document_id(tmp_path):
    rows = [
        {"document_id": id, "domain": "web", "tokens": TOKENS, "tags": TAGS} for id in (0, 0, 1)
    ]
    corpus = read(tmp_path, lines(*rows))
    assert (shape(corpus), kinds(corpus), corpus.domains) == ([WANTED * 2, WANTED], {}, ("web",))
    assert kinds(read(tmp_path, lines(EXPORTS["hugging face"]) * 2)) == {"no-documents": 1}


def test_prodigy_keeps_its_tokens_and_loses_its_rejections(tmp_path):
    tokens = [{"text": "a-b", "start": 0, "end": 3}, {"text": "c", "start": 4, "end": 5}]
    kept = {"text": "a-b c", "tokens": tokens, "answer": "accept"}
    corpus = read(tmp_path, lines(kept, {**EXPORTS["prodigy"], "answer": "reject"}))
    assert (sentences(corpus), kinds(corpus)) == ([("a-b c", [])], {"rejected": 1})


def test_a_dropped_type_displaces_no_kept_one(tmp_path):
    text = lines({"text": TEXT, "label": [[0, 16, "EVENT"], [0, 2, "PER"], [8, 16, "LOC"]]})
    corpus = read(tmp_path, text, drop_types=["EVENT"])
    assert (sentences(corpus), kinds(corpus)) == (WANTED, {})


def test_a_blank_token_does_not_move_spans(tmp_path):
    record = {"sentences": [{"tokens": [" ", "Bo"], "spans": [[1, 2, "PER"]]}]}
    corpus = read(tmp_path, lines(record))
    assert (sentences(corpus), kinds(corpus)) == ([("Bo", [(0, 1, "PER")])], {"blank-token": 1})


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("own", '{"sentences": [', "not valid JSON"),
        ("own", "[" * 100_000 + "]", "nested too deeply"),
        ("own", '{"sentences": [{"tokens": ["a"], "spans": [[0, 2, "X"]]}]}', "outside its"),
        ("own", '{"sentences": [{"tokens": ["a"]}]}', 'no "spans"'),
        ("own", '{"sentences": [{"tokens": "a"}]}', "has to look like"),
        ("own", '{"sentences": [], "split": "holdout"}', "A split is"),
        ("own", r'{"sentences": [{"tokens": ["\ud83d"], "spans": []}]}', "half of a character"),
        ("hugging face", '{"tokens": ["a"], "ner_tags": []}', "1 tokens but 0"),
        ("hugging face", '{"tokens": ["a"]}', "tag_column="),
        ("doccano", '{"text": "a", "label": [[0, 9, "X"]]}', "does not lie in the text"),
        ("doccano", '{"text": "a", "label": ["positive"]}', "is not a span"),
        ("doccano", '{"body": "a"}', "token_column="),
    ],
    ids=range(12),
)
def test_a_bad_record_is_an_error_at_its_line(tmp_path, first, second, cause):
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        read(tmp_path, lines(EXPORTS[first]) + second)


def test_text_without_annotation_is_no_corpus(tmp_path):
    with pytest.raises(InputError, match="No record has entities"):
        read(tmp_path, lines({"text": TEXT}))


@pytest.mark.parametrize("offsets", ["[0, 2], [3, 9]", "[3, 5], [0, 2]", "[-1, 2], [3, 5]"])
def test_offsets_have_to_lie_in_the_text(tmp_path, offsets):
    sentence = f'{{"tokens": ["Hi", "Bo"], "spans": [], "offsets": [{offsets}]}}'
    with pytest.raises(InputError, match='line 1: The "offsets" are out of order or outside'):
        read(tmp_path, f'{{"text": "Hi Bo", "sentences": [{sentence}]}}')
