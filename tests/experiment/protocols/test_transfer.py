"""The matrix, the curve, and lodo's choices of sources, scored split, text and case."""

import json
from dataclasses import replace

import pytest

import blindner
from blindner import BlindnerError, BlindnerWarning, Corpus
from blindner.catalog import sample_text
from blindner.experiment.protocols.curve import adding_shots, shrinking_sources
from blindner.runs.results import Conditions
from blindner.systems.parts import documents_of
from tests.resources import TINY, small_corpus
from tests.watching import on_each_task

SHARED = {"settings": TINY, "jobs": 1}
ON_TEST = Conditions(score_on="test")


def f1s(report):
    outcomes = report.to_dict()["outcomes"]
    return {(o["setup"], o["system"], o["domain"]): o["overall"]["f1"] for o in outcomes}


def by_hand(training, gold):
    model = blindner.train(Corpus(training), "crf", **SHARED)
    return blindner.score(gold, model.predict(gold)).f1


def split(domain, name):
    return [document for document in small_corpus().domain(domain) if document.split == name]


def test_named_sources_alone_are_trained_on_and_the_others_are_the_targets():
    report = blindner.lodo(small_corpus(), ["crf"], sources="email", score_on="test", **SHARED)
    assert report.domains == ["news", "sports"]
    expected = by_hand(small_corpus().domain("email"), split("news", "test"))
    assert report.f1("crf", "news") == pytest.approx(expected)
    assert "--sources email --score-on test" in report.to_dict()["signature"]["command"]


def test_a_target_among_the_sources_is_still_left_out():
    named = {"sources": ["news", "email"], "targets": ["news"]}
    [outcome] = blindner.lodo(small_corpus(), ["crf"], **named, **SHARED).to_dict()["outcomes"]
    assert outcome["sources"] == ["email"]


def test_a_cell_of_the_matrix_is_lodo_with_that_source_and_each_source_is_fitted_once():
    labels = []
    with on_each_task(lambda task: labels.append(task.label)):
        cells = f1s(blindner.matrix(small_corpus(), ["crf"], **SHARED))
    assert labels.count("CRF") == 3
    assert cells == {
        (f"from {source}", system, target): f1
        for source in small_corpus().domains
        for (_, system, target), f1 in f1s(
            blindner.lodo(small_corpus(), ["crf"], sources=[source], **SHARED)
        ).items()
    }


def test_a_curve_runs_from_blind_to_all_of_the_train_split():
    shared = {"targets": ["news"], **SHARED}
    report = blindner.curve(small_corpus(), ["crf"], shots=[999, 0], **shared)
    blind = blindner.lodo(small_corpus(), ["crf"], score_on="test", **shared).f1("crf")
    sources = [d for name in ("email", "sports") for d in small_corpus().domain(name)]
    [fold] = adding_shots(small_corpus(), 0, ["news"], ON_TEST, [999]).folds
    assert set(documents_of(fold.sources)) == {*sources, *split("news", "train")}
    assert f1s(report)["0 shots", "crf", "news"] == blind
    tree = report.to_dict()
    assert ["not_blind" in setup for setup in tree["setups"].values()] == [False, True]
    assert "news has only" in tree["notes"][0]
    [row] = tree["trends"]["crf"]["domains"]
    rise = f1s(report)["999 shots", "crf", "news"] - blind
    assert row["cells"]["999 shots"]["delta"] == pytest.approx(rise)
    whole = blindner.curve(small_corpus(), ["crf"], fractions="0.5,1", **shared)
    assert f1s(whole)["1 of the sources", "crf", "news"] == blind


def test_samples_are_nested_and_seeded_and_hold_nothing_that_is_scored():
    corpus = blindner.load_corpus("sample")

    def samples(protocol, points, seed):
        folds = protocol(corpus, seed, ["news"], ON_TEST, points).folds
        return [set(documents_of(fold.sources)) for fold in folds]

    for protocol, points in ((adding_shots, [0, 1, 3]), (shrinking_sources, [0.2, 0.6, 1])):
        small, middle, large = drawn = samples(protocol, points, 0)
        assert small < middle < large
        assert drawn == samples(protocol, points, 0) != samples(protocol, points, 1)
    shots = samples(adding_shots, [3], 0)[0] & set(corpus.domain("news"))
    assert [document.split for document in shots] == ["train"] * 3
    assert not large & set(corpus.domain("news"))


@pytest.mark.parametrize("external", [None, sample_text()], ids=["alone", "added"])
def test_target_text_reaches_lda_and_its_labels_reach_nothing(tmp_path, external):
    def run(corpus, out):
        settings = TINY | {"lda.topics": 3}
        rest = {"target_text": True, "external": external, "out": tmp_path / out, "jobs": 1}
        report = blindner.lodo(corpus, "crf-lda-ext", targets="news", settings=settings, **rest)
        rows = (tmp_path / out / "predictions/crf-lda-ext/news.conll").read_text("utf-8")
        return report.to_dict(), [row.split("\t")[-1] for row in rows.splitlines()]

    documents = small_corpus().documents
    tree, predicted = run(Corpus(documents), "a")
    bare = [
        replace(d, sentences=d.blinded().sentences) if d.domain == "news" else d for d in documents
    ]
    assert run(Corpus(bare), "b")[1] == predicted
    assert "unlabelled text" in tree["setups"]["blind"]["not_blind"]
    [fits] = json.loads((tmp_path / "a/evidence.json").read_text())["fits"].values()
    lda = next(fit for fit in fits if fit["name"] == "LDA")
    assert (list(lda["text"]), lda["labels"], lda["saw_target"]) == (["news"], {}, True)
    assert len(lda["files"]) == (external is not None)


def test_recased_targets_score_as_a_recased_corpus_does():
    def lowered(document):
        sentences = [replace(s, tokens=[t.lower() for t in s.tokens]) for s in document.sentences]
        return replace(document, sentences=sentences)

    scores = f1s(blindner.lodo(small_corpus(), ["crf"], targets=["news"], recase=True, **SHARED))
    sources = [d for d in small_corpus().documents if d.domain != "news"]
    expected = by_hand(sources, list(map(lowered, small_corpus().domain("news"))))
    assert scores["lower case", "crf", "news"] == pytest.approx(expected)
    assert scores["upper case", "crf", "news"] < scores["blind", "crf", "news"]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("lodo", {"sources": ["nws"]}, "Did you mean 'news'"),
        ("lodo", {"sources": ["news"], "targets": ["news"]}, "it is the only source"),
        ("lodo", {"score_on": "dev"}, "Choose from: all, test"),
        ("matrix", {"sources": ["news"], "targets": ["news"]}, "another domain as its target"),
        ("curve", {"shots": [1], "fractions": [1]}, "not both"),
        ("curve", {"shots": "1,-2"}, "whole numbers"),
        ("curve", {"shots": "few"}, "one or more numbers"),
        ("curve", {"fractions": [0]}, "above 0"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(function, arguments, message):
    with pytest.raises(BlindnerError, match=message):
        getattr(blindner, function)(small_corpus(), ["crf"], **arguments, **SHARED)


def test_a_grid_that_no_system_reads_is_warned_of_and_one_value_is_a_grid():
    with pytest.warns(BlindnerWarning, match=r"No system here reads lda\.topics"):
        grid = {"lda.topics": [2, 3], "crf.c2": 0.5}
        report = blindner.lodo(small_corpus(), "crf", targets="news", grid=grid, **SHARED)
    assert report.chosen("crf", "news") == {"crf.c2": 0.5}


def test_train_takes_the_experiment_files_system(tmp_path):
    (config := tmp_path / "one.toml").write_text("[systems.mine]\nsettings.crf.c2 = 7\n")
    assert blindner.train(small_corpus(), config=config, jobs=1).settings["crf.c2"] == 7
    config.write_text("[systems.a]\n[systems.b]\n")
    with pytest.raises(BlindnerError, match=r"defines a, b\. Choose one"):
        blindner.train(small_corpus(), config=config)
