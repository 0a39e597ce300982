"""What each annotator says, on texts small enough to work out by hand."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from blindner import BlindnerError, Document, Sentence
from blindner.crf.chain import Chain
from blindner.data.table import TokenTable
from blindner.features.agreement import with_agreement
from blindner.features.annotators import Phrases
from blindner.features.columns import Bags, Vectors
from blindner.features.document import Capitals, Contexts
from blindner.features.labels import Labels
from blindner.features.loading import load_plugins
from blindner.features.vectors import VECTOR_ATTRIBUTES, FromVectors
from blindner.lexicons.cluster_file import are_paths, read_clusters
from blindner.lexicons.gazetteer import Gazetteer
from blindner.lexicons.induced import induce_clusters, usual_case
from blindner.lexicons.raw import RawVectors
from blindner.lexicons.vectors import WordVectors
from blindner.systems.pos import PredictedPos
from tests.resources import pos_model, small_corpus, telling_vectors, word_types


def table_of(*documents):
    """A document is a string whose sentences are separated by a slash."""
    return TokenTable.of(
        [Document([Sentence(s.split()) for s in d.split("/") if s]) for d in documents]
    )


def by_token(column, table):
    if isinstance(column, Vectors):
        return [
            None if row < 0 else column.values[row].tolist() for row in column.token_rows(table)
        ]
    if isinstance(column, Bags):
        bags = [
            [column.values[i] for i in column.lists.items[a:b]]
            for a, b in pairwise(column.lists.starts)
        ]
        return [sorted(bags[row]) if row >= 0 else [] for row in column.rows]
    return [None if code < 0 else column.values[code] for code in column.token_codes(table)]


def said(annotator, attribute, *documents):
    table = table_of(*documents)
    return by_token(annotator.annotate(table)[attribute], table)


def from_vectors():
    table = WordVectors.fit(RawVectors.of_words(list(word_types()), telling_vectors()), 300)
    return FromVectors.fit(table, VECTOR_ATTRIBUTES)


def test_gazetteers_match_whole_phrases_within_a_sentence(tmp_path):
    (tmp_path / "places.txt").write_text("New York City\nYork\r\n\nSt. Anne's\tORG\n")
    phrases = Phrases(Gazetteer.read([tmp_path / "places.txt"], "words"))
    exact = "places, same case"
    assert said(phrases, "gazetteer", "new York city New / York City / st. anne 's") == [
        *(["B-places"], ["I-places", "S-places", exact], ["E-places"], []),
        *(["S-places", exact], []),
        *(["B-ORG"], ["I-ORG"], ["E-ORG"]),
    ]
    (tmp_path / "bad.txt").write_text("Oslo\na\tb\tc\n")
    with pytest.raises(BlindnerError, match=r"bad\.txt, line 2"):
        Gazetteer.read([tmp_path / "bad.txt"], "words")


def test_a_words_case_in_its_document_ignores_sentence_starts():
    found = said(Capitals(), "document-case", "Apple sells Apple , / An apple / Bo saw Al", "apple")
    assert found == [
        "both",
        "lower",
        "both",
        None,
        "unknown",
        "both",
        "unknown",
        "lower",
        "capital",
        "lower",
    ]


def test_how_freely_a_sentence_uses_capitals():
    found = said(Capitals(), "sentence-capitals", "All In Title / no caps here / Hi")
    assert found[::3] == ["nearly all, opens high", "up to 0%, opens low", "short, opens high"]


def test_context_is_gathered_over_a_words_occurrences():
    found = said(Contexts(), "document-contexts", "Mr Brown said / brown shoes / Brown", "Brown")
    brown = ["after mr", "before said"]
    assert found == [["before brown"], brown, [], brown, [], brown, []]


def test_usual_case_skips_first_words_and_headlines():
    text = table_of("OIL PRICES FALL / Prices of oil in Oslo / we like Apple / an apple")
    assert usual_case(text) == {
        **dict.fromkeys(("of", "oil", "in", "like"), "never"),
        "oslo": "always",
        "apple": "half",
    }


def test_induced_clusters_follow_distribution():
    random = np.random.default_rng(0)
    frames = ["we flew to City{} by air", "she eats food{} with salt"]
    text = table_of(*(frames[n % 2].format(random.integers(100)) for n in range(20_000)))
    words, clusters = induce_clusters(text, 0)
    kinds = {}
    for word, cluster in zip(words, clusters[64], strict=True):
        if word[-1].isdigit():
            kinds.setdefault(cluster, []).append(word[:4])
    assert all(len(set(own)) == 1 for own in kinds.values())
    assert max(map(len, kinds.values())) > 5
    assert induce_clusters(text, 0) == (words, clusters)


def test_cluster_files_in_both_layouts(tmp_path):
    (tmp_path / "brown").write_text("0010\tthe\t70\n0011\t10\t3\n")
    (tmp_path / "plain").write_text("the 12 0.5\n10 7 0.1\nlonely\n")
    assert read_clusters(tmp_path / "brown") == {"the": "0010", "10": "0011"}
    assert are_paths(read_clusters(tmp_path / "brown"))
    with pytest.raises(BlindnerError, match="line 3"):
        read_clusters(tmp_path / "plain")
    (tmp_path / "plain").write_text("the 12 0.5\n10 7 0.1\n")
    assert read_clusters(tmp_path / "plain") == {"the": "12", "10": "7"}


def test_sentence_and_document_vectors_are_means_given_to_possible_names():
    annotator, text = from_vectors(), "the Lisbon the / of Leeds"
    own = np.array(said(annotator, "vector", text))
    sentence, document = (
        said(annotator, f"{unit}-vector", text) for unit in ("sentence", "document")
    )
    assert [row is None for row in sentence] == [True, False, True, True, False]
    np.testing.assert_allclose(sentence[1], own[:3].sum(axis=0) / 2 / np.sqrt(3), atol=1e-6)
    np.testing.assert_allclose(document[4], 2 * own[[0, 1, 3, 4]].mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("make", [Capitals, Contexts, from_vectors])
def test_what_is_said_of_a_document_does_not_depend_on_its_neighbours(make):
    annotator, documents = make(), small_corpus().documents[:6]
    whole, alone = (
        TokenTable.of([Document([]), *documents, Document([])]),
        TokenTable.of(documents[-1:]),
    )
    for name, column in annotator.annotate(whole).items():
        assert by_token(column, whole)[-len(alone) :] == by_token(
            annotator.annotate(alone)[name], alone
        )
    assert (
        annotator.annotate(TokenTable.of([Document([])])).keys() == annotator.annotate(whole).keys()
    )


def test_parts_of_speech_from_a_blindner_model():
    words = ["northern", "government", "and", "the", "villages"]
    found = said(PredictedPos.read(pos_model()), "predicted-pos", " ".join(words))
    assert found == ["LONG" if len(word) > 4 else "SHORT" for word in words]


def test_parts_of_speech_from_spacy(tmp_path):
    import spacy

    nlp = spacy.blank("xx")
    ruler = nlp.add_pipe("attribute_ruler")
    ruler.add([[{"IS_TITLE": True}]], {"TAG": "NNP"})
    ruler.add([[{"IS_TITLE": False}]], {"TAG": "X"})
    nlp.to_disk(tmp_path)
    [plugin] = load_plugins([f"spacy:{tmp_path}"]).values()
    assert said(plugin, "predicted-pos", "to Oslo", "", "Bo") == ["X", "NNP", "NNP"]


def test_a_sure_occurrence_carries_an_unsure_one_in_its_own_document_only():
    table, labels = table_of("Bo / bo / x", "bo"), Labels(("O", "B-PER"))
    unary = np.array([[0, 30], [1, 0], [1, 0], [1, 0]], float)
    chain = Chain(unary, np.zeros((2, 2)), table.sentence_starts)
    agreed = with_agreement(chain, labels, table, 3)
    assert agreed.best_path().tolist() == [1, 1, 0, 0]
    np.testing.assert_allclose((agreed.unary - unary)[1:], [[0, 1.5], [0, 0], [0, 0]], atol=1e-9)


def test_stored_clusters_are_those_that_a_search_finds():
    annotator, words = from_vectors(), [*word_types(), "LISBON", "absent"]
    searched = replace(annotator, row_clusters=None).describe(words).values
    for rows in (None, 10):
        stored = replace(annotator, row_clusters=annotator.row_clusters[:rows]).describe(words)
        assert all(stored.values[name] == searched[name] for name in annotator.centres)
    assert searched["vector-cluster64"][-1] == "no vector"
