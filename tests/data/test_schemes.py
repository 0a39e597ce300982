from itertools import product

import pytest
from seqeval.metrics.sequence_labeling import get_entities
from seqeval.scheme import BILOU, IOB2, IOBES, Tokens

from blindner.data.schemes import SCHEMES, detect_scheme, to_spans, to_tags
from blindner.errors import InputError
from tests.io.labelled import column, kinds, read, sentences

SPANS = [(0, 3, "X"), (3, 4, "X"), (5, 6, "Y")]
WRITTEN = {
    "BIO": "B-X I-X I-X B-X O B-Y",
    "IOB1": "I-X I-X I-X B-X O I-Y",
    "IOBES": "B-X I-X E-X S-X O S-Y",
    "BILOU": "B-X I-X L-X U-X O U-Y",
    "BMES": "B-X M-X E-X S-X O S-Y",
    "IOE": "I-X I-X E-X E-X O E-Y",
}


def every_sequence(prefixes):
    return map(list, product(["O", *(f"{p}-{t}" for p in prefixes for t in "XY")], repeat=4))


@pytest.mark.parametrize("scheme", WRITTEN)
@pytest.mark.parametrize("repair", ["conlleval", "strict"])
def test_every_scheme_gives_the_same_spans(tmp_path, scheme, repair):
    assert to_tags(SPANS, 6, scheme) == WRITTEN[scheme].split()
    assert detect_scheme([WRITTEN[scheme].split()]) == scheme
    corpus = read(tmp_path, column(WRITTEN[scheme]), repair=repair)
    assert (sentences(corpus)[0][1], kinds(corpus)) == (SPANS, {})


@pytest.mark.parametrize("scheme", SCHEMES)
def test_spans_with_gaps_survive_every_scheme(scheme):
    spans = [(0, 2, "X"), (2, 3, "Y"), (4, 5, "Y")]
    assert to_spans(to_tags(spans, 5, scheme), scheme, "strict") == (spans, [])


def test_the_default_repair_is_seqevals():
    for tags in every_sequence("BI"):
        assert to_spans(tags)[0] == [(a, b + 1, kind) for kind, a, b in get_entities(tags)]


@pytest.mark.parametrize(
    ("scheme", "prefixes", "peer"),
    [("BIO", "BI", IOB2), ("IOBES", "BIES", IOBES), ("BILOU", "BILU", BILOU)],
)
def test_the_strict_policy_is_seqevals(scheme, prefixes, peer):
    for tags in every_sequence(prefixes):
        wanted = [(e.start, e.end, e.tag) for e in Tokens(tags, peer).entities]
        assert to_spans(tags, scheme, "strict")[0] == wanted


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("B-creative-work I-creative-work", [(0, 2, "creative-work")]),
        ("ORG O", [(0, 1, "ORG")]),
        ("ORG ORG PER", [(0, 2, "ORG"), (2, 3, "PER")]),
        ("creative-work O e-mail", [(0, 1, "creative-work"), (2, 3, "e-mail")]),
        ("I-X I-X O I-Y", [(0, 2, "X"), (3, 4, "Y")]),
        ("B I O B", [(0, 2, "ENTITY"), (3, 4, "ENTITY")]),
        ("b-per i-per O", [(0, 2, "per")]),
        ("B_PER I_PER B_PER", [(0, 2, "PER"), (2, 3, "PER")]),
        ("PER-B PER-I O LOC-B", [(0, 2, "PER"), (3, 4, "LOC")]),
        ("B-地名 I-地名", [(0, 2, "地名")]),
    ],
)
def test_spellings_of_tags(tmp_path, tags, spans):
    corpus = read(tmp_path, column(tags))
    assert (sentences(corpus)[0][1], kinds(corpus)) == (spans, {})


def test_the_whole_file_decides_the_scheme_and_repairs_are_counted(tmp_path):
    text = (column("I-X O") + "\n") * 3 + (column("B-X O") + "\n") * 2
    corpus = read(tmp_path, text, sentences_per_document=1)
    assert (kinds(corpus), corpus.notes[0].line) == ({"repaired-tags": 3}, 1)
    strict = read(tmp_path, text, sentences_per_document=1, repair="strict")
    assert [len(spans) for _, spans in sentences(strict)] == [0, 0, 0, 1, 1]
    assert kinds(strict) == {"discarded-tags": 3}


@pytest.mark.parametrize("slip", ["PER", "0", "B-", "X-PER", "B-X,B-Y"])
def test_a_slip_among_the_tags_is_an_error_at_its_line(tmp_path, slip):
    with pytest.raises(InputError, match="line 3"):
        read(tmp_path, column(f"B-X O {slip} O O O"))


def test_tags_without_a_type_are_outside_and_counted(tmp_path):
    corpus = read(tmp_path, "a\tB-O\nb\t\nc\tB-X\nd\t_\n")
    assert (sentences(corpus), kinds(corpus)) == ([("a b c d", [(2, 3, "X")])], {"typeless-tag": 3})
