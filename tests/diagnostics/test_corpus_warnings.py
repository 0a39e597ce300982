from blindner.catalog import load_corpus
from blindner.data.corpus import Corpus
from blindner.data.document import Document, Sentence, Span
from blindner.diagnostics import check_corpus, corpus_warnings
from blindner.diagnostics.duplicates import Duplicate

SEVEN = "one two three four five six seven"


def corpus(**domains):
    """A document is a string, with | between its sentences."""
    return Corpus(
        tuple(
            Document(tuple(Sentence(tuple(s.split())) for s in text.split("|")), f"{name}{i}", name)
            for name, texts in domains.items()
            for i, text in enumerate(texts)
        )
    )


def test_the_sample_is_clean():
    assert corpus_warnings(load_corpus()) == []


def test_a_sentence_counts_from_eight_tokens():
    assert corpus_warnings(corpus(a=[f"x|{SEVEN}"], b=[f"y|{SEVEN}"])) == []
    copies = corpus(a=[f"x|{SEVEN} ."], b=["z", f"y|{SEVEN} ."])
    (message,) = corpus_warnings(copies)
    assert message.startswith("1 sentence of 8 tokens or more occurs")
    assert "1 in a + b" in message
    assert check_corpus(copies).duplicate_sentences == (
        Duplicate(f"{SEVEN} .", {"a": ("a0",), "b": ("b1",)}),
    )


def test_copies_inside_one_domain_do_not_break_blindness():
    assert corpus_warnings(corpus(a=[f"{SEVEN} ."] * 2, b=["y"])) == []


def test_a_document_is_the_same_whatever_its_case_tokens_and_sentences():
    (message,) = corpus_warnings(corpus(a=["Do n't go .|Stay"], b=["don't go. stay"]))
    assert message.startswith("1 document occurs")


def test_many_cases_give_few_short_messages():
    texts = {f"d{i}": [f"{SEVEN} {i}", f"{SEVEN} {i + 1}"] for i in range(50)}
    messages = corpus_warnings(corpus(**texts))
    assert [message.split()[:2] for message in messages] == [
        ["49", "documents"],
        ["49", "sentences"],
    ]
    assert max(map(len, messages)) < 320


def test_types_that_only_some_domains_have():
    def labelled(domain, *types):
        spans = tuple(Span(i, i + 1, kind) for i, kind in enumerate(types))
        return Document((Sentence((domain, "x"), spans),), domain, domain)

    uneven = Corpus(
        (labelled("a", "PER", "GPE"), labelled("b", "PER", "LOC"), labelled("c", "PER"))
    )
    assert check_corpus(uneven).missing_types == {"GPE": ("b", "c"), "LOC": ("a", "c")}
    (message,) = corpus_warnings(uneven)
    assert "GPE (none in b, c), LOC (none in a, c)" in message
