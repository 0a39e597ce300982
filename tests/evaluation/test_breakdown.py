from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report

from blindner import Document, Sentence
from blindner.data.schemes import to_spans, to_tags
from blindner.evaluation import count_spans
from blindner.evaluation.breakdown import FATES, Breakdown, rightness
from blindner.evaluation.changes import changes

TAGS = st.lists(st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B"]), min_size=6, max_size=6)


def documents(text, *versions):
    return [[Document([Sentence(text.split(), spans)])] for spans in versions]


def random_documents(*versions):
    return documents("a B cc DD 5 iPod", *(to_spans(tags)[0] for tags in versions))


def test_each_kind_of_error_by_example():
    gold = [(0, 1, "P"), (1, 2, "P"), (2, 4, "O"), (4, 6, "O"), (6, 7, "L")]
    found = [(0, 1, "P"), (1, 2, "L"), (2, 3, "O"), (5, 6, "P"), (7, 8, "L")]
    pair = documents("Ann BO new york 1 2 eBay Rome", gold, found)
    errors = Breakdown.of(
        *pair, lambda sentence, span: sentence.tokens[span.start] in ("Ann", "Rome")
    )
    assert errors.kinds == dict.fromkeys([*FATES, "spurious"], 1)
    assert errors.confusion == {
        ("P", "P"): 1,
        ("P", "L"): 1,
        ("O", None): 2,
        ("L", None): 1,
        (None, "O"): 1,
        (None, "P"): 1,
        (None, "L"): 1,
    }

    def counts(facet):
        scores = {value: errors.scores(facet, value) for value in errors.values(facet)}
        return {value: (s.correct, s.predicted, s.gold) for value, s in scores.items()}

    assert counts("novelty") == {"seen": (1, 2, 1), "unseen": (0, 3, 4)}
    assert counts("length") == {"1 token": (1, 5, 3), "2 tokens": (0, 0, 2)}
    assert counts("casing") == {
        "Capitalised": (1, 2, 1),
        "ALL CAPITALS": (0, 1, 1),
        "lower case": (0, 1, 1),
        "no case": (0, 1, 1),
        "other mixed case": (0, 0, 1),
    }
    assert rightness(*pair) == [True, False, False, False, False]


@given(TAGS.filter(lambda tags: set(tags) != {"O"}), TAGS)
def test_every_facet_and_the_matrix_add_up_to_seqevals_counts(gold, found):
    pair = random_documents(gold, found)
    errors, overall = Breakdown.of(*pair), count_spans(*pair).overall
    tags = [[to_tags(side[0].sentences[0].spans, 6)] for side in pair]
    peer = classification_report(*tags, output_dict=True, zero_division=0)
    for name in errors.values("type"):
        assert abs(errors.scores("type", name).f1 - 100 * peer[name]["f1-score"]) < 1e-9
        assert (
            sum(n for (g, _), n in errors.confusion.items() if g == name) == peer[name]["support"]
        )
    for facet in ("length", "casing"):
        parts = [errors.scores(facet, value) for value in errors.values(facet)]
        for field in ("correct", "predicted", "gold"):
            assert sum(getattr(part, field) for part in parts) == getattr(overall, field)
    assert sum(errors.kinds[fate] for fate in FATES) == overall.gold
    assert Breakdown.pooled([errors, errors]).kinds == Counter(
        {k: 2 * n for k, n in errors.kinds.items()}
    )


@given(TAGS, TAGS, TAGS)
def test_a_sentence_is_fixed_when_its_errors_only_shrink(gold, before, after):
    versions = random_documents(gold, before, after)
    truth, old, new = (set(version[0].sentences[0].spans) for version in versions)
    old, new = old ^ truth, new ^ truth
    expected = [] if old == new else ["fixed" if new < old else "broke" if old < new else "mixed"]
    assert [change.effect for change in changes(*versions)] == expected
