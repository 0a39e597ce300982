import io
import json
import sys
from itertools import islice

import pytest

from blindner.data.notes import Notes
from blindner.errors import InputError
from blindner.io.options import ReadOptions
from blindner.io.reading import detect_format, read_corpus, read_documents
from blindner.io.textio import STDIN
from tests.io.labelled import CLEAN, sentences, shape, write


@pytest.mark.parametrize(
    ("text", "format"),
    [
        (CLEAN, "conll"),
        ("Oslo B-LOC\n", "conll"),
        ("Bo\nleft\nOslo\n\nHe\nwon\n", "conll"),
        ("Bo NNP\nleft VBD\n", "conll"),
        ("sentence_id,token\n1,Bo\n1,left\n", "csv"),
        ("1\tBo\t_\t_\t_\t_\t0\t_\t_\t_\n", "conllu"),
        ('{"tokens": ["Bo"]}', "jsonl"),
        ('{"text": "Bo left."}', "jsonl"),
        ("Bo left Oslo.\nHe won it.\n", None),
        ("Oslo", None),
        ("BO LEFT\nHE WON\n", None),
        ("We took plan B\n", None),
        ("Hello, world\nThanks, Bo\n", None),
        ("# A title\n\nSome text follows, O reader.\n", None),
        ("他昨天离开了奥斯陆，去了北京。\n\n" * 9, None),
        ("id,text,label\n1,Bo left Oslo.,pos\n2,He won.,neg\n", None),
        ("id\ttext\n1\tBo left Oslo.\n", None),
        ("[1] Bo left Oslo.", None),
        ("", None),
    ],
)
def test_detection_goes_by_content(tmp_path, text, format):
    assert detect_format(write(tmp_path, {"f": text}) / "f") == format


@pytest.mark.parametrize(
    "text",
    [
        "Bo\nleft\n\nHe\n",
        "Bo\tjunk\nleft\tO\n\nHe\tB-X\n",
        "1\tBo\n2\tleft\n\n1\tHe\n",
        '{"tokens": ["Bo", "left"]}\n{"tokens": ["He"], "ner_tags": [3]}',
        '{"sentences": [{"tokens": ["Bo", "left"]}, {"tokens": ["He"]}]}',
    ],
)
def test_text_to_tag_needs_no_tags(tmp_path, text):
    path = write(tmp_path, {"f.conll": text}) / "f.conll"
    documents = read_documents(path, ReadOptions(), Notes(), labelled=False)
    assert shape(documents) == [[("Bo left", []), ("He", [])]]


class Endless(io.RawIOBase):
    def __init__(self, first, unit):
        self.data, self.unit, self.size = first, unit, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        assert self.size < 3_000_000, "read far ahead"
        data, self.data = self.data + self.unit * 100, b""
        buffer[: len(data)] = data
        self.size += len(data)
        return len(data)


@pytest.mark.parametrize(
    ("first", "unit"),
    [
        (b"", b"Bo\tO\nleft\tO\n\n"),
        (b"-DOCSTART-\n", b"Bo\tO\n"),
        (b"", b"1\tBo\t_\t_\t_\t_\t0\t_\t_\t_\n\n"),
        (b"", b'{"tokens": ["Bo"]}\n'),
        (b"", b'{"text": "Bo left."}\n'),
    ],
)
def test_text_to_tag_is_streamed(monkeypatch, first, unit):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless(first, unit))))
    documents = read_documents(STDIN, ReadOptions(), Notes(), labelled=False)
    assert [next(d.tokens()) for d in islice(documents, 2)] == ["Bo", "Bo"]


def test_a_missing_path(tmp_path):
    with pytest.raises(InputError, match="nowhere: No such file"):
        read_corpus(tmp_path / "nowhere")


def test_ewt_has_its_published_counts_and_no_notes(shared):
    corpus = read_corpus(shared / "corpora/ewt")
    assert corpus.notes == ()
    for name, wanted in json.loads((shared / "corpora/counts.json").read_text())["ewt"].items():
        own = [d for d in corpus.documents if f"{d.domain}/{d.split}" == name]
        assert wanted == {
            "documents": len(own),
            "sentences": len(sentences(own)),
            "tokens": sum(document.token_count for document in own),
            "entities": sum(len(spans) for _, spans in sentences(own)),
        }


def published(shared, pattern, **options):
    (path,) = (shared / "mirror").glob(pattern)
    return read_corpus(path, ReadOptions(**options))


@pytest.mark.parametrize(
    ("pattern", "prepared", "options"),
    [
        ("Gate*/**/f.conll", "mixed/twitter/test", {"sentences_per_document": 1}),
        ("Gate*/**/h.conll", "mixed/twitter/dev", {"sentences_per_document": 1}),
        ("**/wnut17train.conll", "mixed/social/train", {"sentences_per_document": 1}),
        ("**/emerging.test.annotated", "mixed/social/test", {"sentences_per_document": 1}),
        ("**/FIN3.txt", "mixed/finance/test", {}),
    ],
)
def test_publishers_columns(shared, pattern, prepared, options):
    corpus = published(shared, pattern, type_preset="per-org-loc", **options)
    assert shape(corpus) == shape(read_corpus(shared / f"corpora/{prepared}.conll"))


def test_universal_ner(shared):
    found = published(shared, "**/en_ewt-ud-dev.iob2").documents
    email = [document for document in found if document.id.startswith("email-")]
    assert shape(email) == shape(read_corpus(shared / "corpora/ewt/email/dev.conll"))


def test_gum(shared):
    types = ["person", "place", "organization", "object", "substance", "animal", "plant"]
    found = []
    for path in sorted((shared / "mirror").glob("**/GUM_vlog_*.conllu")):
        found += shape(read_corpus(path, ReadOptions(keep_types=types)))
    assert sorted(found) == sorted(shape(read_corpus(shared / "corpora/gum/vlog")))
