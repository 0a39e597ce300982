import pytest

from blindner.errors import InputError
from blindner.io.options import ReadOptions
from blindner.io.pairs import read_pair
from tests.io.labelled import CLEAN, DOCUMENTS, column, kinds, sentences, shape, write


@pytest.fixture(params=["one file", "two files"])
def pair(request, tmp_path):
    def read(gold, predicted, **options):
        both = zip(gold.split(), predicted.split(), strict=True)
        files = {"g": column(gold), "p": column(predicted)}
        write(tmp_path, files | {"both": "".join(f"w NN {g} {p}\n" for g, p in both)})
        paths = ("both", None) if request.param == "one file" else ("g", tmp_path / "p")
        return read_pair(tmp_path / paths[0], paths[1], ReadOptions(**options))

    return read


def spans(corpus):
    return sentences(corpus)[0][1]


def test_a_prediction_without_b_is_repaired_or_discarded(pair):
    gold, predicted = pair("B-X I-X", "I-X I-X")
    assert (spans(predicted), kinds(predicted)) == (spans(gold), {"repaired-tags": 1})
    gold, predicted = pair("B-X I-X", "I-X I-X", repair="strict")
    assert (spans(gold), spans(predicted)) == ([(0, 2, "X")], [])
    assert kinds(predicted) == {"discarded-tags": 1}


@pytest.mark.parametrize(
    "options", [{}, {"repair": "strict"}, {"repair": "strict", "scheme": "BIO"}]
)
def test_gold_is_never_dropped(pair, options):
    gold, _ = pair("I-X O I-Y", "I-X O I-Y", **options)
    assert spans(gold) == [(0, 1, "X"), (2, 3, "Y")]


@pytest.mark.parametrize(
    ("gold", "predicted", "wanted"),
    [
        ("B-X E-X B-X E-X", "B-X I-X I-X E-X", [[(0, 2, "X"), (2, 4, "X")], [(0, 4, "X")]]),
        ("U-X U-X", "B-X L-X", [[(0, 1, "X"), (1, 2, "X")], [(0, 2, "X")]]),
        ("B-X O", "B-X B-Z", [[(0, 1, "X")], [(0, 1, "X"), (1, 2, "Z")]]),
        ("ORG O", "O O", [[(0, 1, "ORG")], []]),
        ("O O", "B-X O", [[], [(0, 1, "X")]]),
    ],
)
def test_each_side_has_its_own_spans(pair, gold, predicted, wanted):
    assert list(map(spans, pair(gold, predicted))) == wanted


def test_predictions_take_the_golds_documents(tmp_path):
    write(tmp_path, {"g": CLEAN, "p": CLEAN.replace("-DOCSTART-\tO\n", "")})
    gold, predicted = read_pair(tmp_path / "g", tmp_path / "p")
    assert shape(gold) == shape(predicted) == DOCUMENTS
    assert (predicted.documents, predicted.notes) == (gold.documents, ())


@pytest.mark.parametrize(
    ("predicted", "cause"),
    [
        ("\n" + CLEAN.replace("Oslo", "Rome"), r"p, line 7: Found 'Rome'.*'Oslo' \(.*g, line 6\)"),
        (CLEAN.replace("left", "\nleft"), "the end of the sentence where the gold has 'left'"),
        (CLEAN[: CLEAN.index("Acme")], r"end, but the gold goes on with 'Acme' \(.*g, line 14"),
        (CLEAN + "\nmore\tO\n", "p, line 18: The predictions go on"),
    ],
)
def test_the_first_difference_is_an_error(tmp_path, predicted, cause):
    write(tmp_path, {"g": CLEAN, "p": predicted})
    with pytest.raises(InputError, match=cause):
        read_pair(tmp_path / "g", tmp_path / "p")


@pytest.mark.parametrize("text", [CLEAN, "Oslo NNP B-LOC\n", "Oslo B-NP B-LOC\n", '{"tokens": []}'])
def test_one_file_needs_two_tag_columns(tmp_path, text):
    with pytest.raises(InputError, match="not gold and predicted"):
        read_pair(write(tmp_path, {"g": text}) / "g")


def test_folders_are_matched_by_domain(tmp_path):
    gold = {
        "a/train.conll": column("O O O"),
        "a/test.conll": column("B-X"),
        "b.conll": column("O O"),
    }
    write(tmp_path / "g", gold)
    write(tmp_path / "p", {"b.conll": column("O B-Y")})
    with pytest.raises(InputError, match="no predictions for the gold's domain a"):
        read_pair(tmp_path / "g", tmp_path / "p")
    write(tmp_path / "p", {"a.conll": "w0\tB-X\tB-Z\n"})
    gold, predicted = read_pair(tmp_path / "g", tmp_path / "p")
    assert sentences(predicted) == [("w0", [(0, 1, "Z")]), ("w0 w1", [(1, 2, "Y")])]
    assert kinds(gold) == {"test-only": 1}


@pytest.mark.parametrize("tokens", ["w0 w1", "w0 w0", "1 2", "0 0"])
@pytest.mark.parametrize("tags", ["B-X B-X O B-Z", "O O O O", "X X O Z", "B B O B", "B-X O I-X O"])
def test_tokens_that_look_like_ids_are_still_the_tokens(tmp_path, tokens, tags):
    rows = zip(tokens.split(), tags.split()[::2], tags.split()[1::2], strict=True)
    (tmp_path / "both").write_text("".join("\t".join(row) + "\n" for row in rows))
    for corpus in read_pair(tmp_path / "both"):
        assert [" ".join(s.tokens) for s in corpus.documents[0].sentences] == [tokens]


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("", "{w}\t{g}\t{p}\t", {}),
        ("", "{w}\t{g}\t{p}\t0.93", {}),
        ("", "{w} NNP B-NP {g} {p}", {}),
        ("", "{g}\t{w}\t{p}", {"tag_column": 1}),
        ("", "{w}\t{g}\tO\t{p}", {"tag_column": 2}),
        ("token,gold,predicted,note", "{w},{g},{p},seen", {}),
        ("predicted\tgold\ttoken", "{p}\t{g}\t{w}", {}),
        ("token\ttag\ttag", "{w}\t{g}\t{p}", {}),
        ("Wort\tSoll\tIst", "{w}\t{g}\t{p}", {"tag_column": "Soll"}),
    ],
)
def test_the_two_tag_columns_are_found_among_others(tmp_path, header, row, options):
    cells = [("Bo", "B-X", "B-Y"), ("left", "O", "O"), ("Oslo", "B-Z", "O")]
    lines = [header, *(row.format(w=w, g=g, p=p) for w, g, p in cells)]
    (tmp_path / "both").write_text("\n".join(lines))
    pair = read_pair(tmp_path / "both", options=ReadOptions(**options))
    gold, predicted = (corpus.documents[0].sentences[0] for corpus in pair)
    assert gold.tokens == predicted.tokens == ("Bo", "left", "Oslo")
    assert (gold.spans, predicted.spans) == (((0, 1, "X"), (2, 3, "Z")), ((0, 1, "Y"),))
