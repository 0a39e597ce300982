import random
from dataclasses import replace

import pytest

from blindner.catalog import load_corpus, sample_text
from blindner.data.corpus import Corpus
from blindner.data.document import Document, Sentence
from blindner.data.tokenize import TOKENIZERS, tokenizer
from blindner.diagnostics import containment, external_warnings
from blindner.diagnostics.containment import Contained, contained_documents
from blindner.io.reading import read_corpus
from blindner.io.text.unlabelled import ExternalText

RAW = (
    "Dr. Okafor didn't sell the well-known Q&Z Bank for $3.5m, she said. “Nobody's buying,” "
    "added her co-owner in Zürich. The sale can't go ahead before the e-mail inquiry ends."
)


def document(text, id="x", domain=None, cut="whitespace"):
    return Document(tokenizer(cut).sentences(text), id, domain)


def noise(seed, words):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghijklmnop", k=5)) for _ in range(words))


def found(text, *external):
    corpus = Corpus((document(noise(0, 40), "other", "a"), document(text, "d", "b", "words")))
    copies = (document(copy, f"e{i}") for i, copy in enumerate(external))
    return contained_documents(corpus, copies)


@pytest.mark.parametrize("cut", TOKENIZERS)
def test_a_copy_inside_a_longer_document_is_found_however_it_is_cut(cut):
    corpus = Corpus((document(RAW, "d", "b", "words"),))
    longer = document(f"{noise(1, 300)} {RAW} {noise(2, 300)}", "e", cut=cut)
    external = [document(noise(3, 50)), longer, document(noise(4, 50))]
    assert contained_documents(corpus, external) == (Contained("b", "d", "e"),)


@pytest.mark.parametrize(
    "copy",
    [
        RAW.upper(),
        RAW.replace("“", "``").replace("”", "''").replace("&", "&amp;"),
        RAW.replace("ü", "u\u0308"),
        RAW.replace("inquiry", "enquiry"),
    ],
)
def test_case_punctuation_and_a_small_edit_do_not_hide_a_copy(copy):
    assert found(RAW, copy) == (Contained("b", "d", "e0"),)


def test_a_copy_spread_over_lines_is_found_wherever_a_stretch_ends(monkeypatch):
    monkeypatch.setattr(containment, "STRETCH", 800)
    short = "Dr. Okafor didn't sell the well-known bank to her neighbour, she said."
    for padding in range(115, 140):
        assert len(found(short, *noise(1, padding).split(), *short.split(), noise(2, 9))) == 1


def test_text_without_spaces():
    text = "东京的樱花在三月底盛开，吸引了许多游客前来观赏。"
    assert len(found(text, f"今天天气很好。{text}明天下雨。")) == 1
    assert found(text, "今天天气很好，东京的游客明天去大阪。") == ()


def test_a_quotation_or_a_stock_phrase_is_no_copy():
    assert found(RAW, RAW[:60]) == ()
    assert found("Thank you so very much , everybody", "Thank you so very much , everybody") == ()
    assert found(noise(5, 20) + " ha" * 200, "ha " * 200) == ()


def test_pieces_scattered_over_a_long_text_are_no_copy(monkeypatch):
    monkeypatch.setattr(containment, "STRETCH", 800)
    words = noise(1, 100).split()
    parts = [" ".join(words[i : i + 20]) for i in range(0, 100, 20)]
    assert found(" ".join(words), *parts) != ()
    assert found(" ".join(words), *(f"{p} {noise(9, 200)}" for p in parts)) == ()


def test_nothing_to_compare():
    assert found(RAW) == ()
    tiny = Corpus((Document((Sentence(("Hi",)),)),))
    assert contained_documents(tiny, [document(RAW)]) == ()


def test_the_bundled_text_is_apart_from_the_sample():
    sample = load_corpus()
    text = list(ExternalText(sample_text()).documents())
    assert external_warnings(sample, text) == []
    leaked = replace(sample.domain("travel")[3], id="leak")
    (message,) = external_warnings(sample, [*text, leaked])
    assert "1 document of the corpus (1 of travel)" in message
    assert "'leak'" in message


def test_ewt_is_found_in_its_raw_text_and_not_in_reuters(shared):
    ewt = read_corpus(shared / "corpora/ewt")
    (published,) = shared.glob("mirror/UniversalNER/*/*/en_ewt-ud-dev.iob2")
    lines = published.read_text(encoding="utf-8").split("\n")
    raw = [document(line[9:]) for line in lines if line.startswith("# text = ")]
    ids = {item.document for item in contained_documents(ewt, raw)}
    assert {d.id for d in ewt.documents if d.split == "dev" and d.token_count >= 12} <= ids

    reuters = ExternalText(shared / "corpora/reuters.zip", max_documents=3_000)
    assert external_warnings(ewt, reuters.documents()) == []
