import json
import shlex
from itertools import product

import pytest
from seqeval.metrics import f1_score

import blindner
from blindner import BlindnerError
from blindner.report.formats import FORMATS
from tests.report.reports import without_spans
from tests.resources import TINY, small_corpus, small_corpus_folder

GOLD = [["B-PER", "I-PER", "O", "B-LOC"]] * 8
WEAK = [["B-PER", "O", "O", "B-LOC"]] * 5 + [["O"] * 4] * 3
GOOD = [["B-PER", "I-PER", "O", "B-LOC"]] * 6 + [["O", "O", "B-ORG", "O"], ["O"] * 4]


def conll(documents):
    rows = (zip(["Ann", "Lee", "saw", "Rome"], tags, strict=True) for tags in documents)
    return "".join(
        "-DOCSTART- O\n\n" + "".join(f"{w} {t}\n" for w, t in row) + "\n" for row in rows
    )


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, documents in {"gold": GOLD, "weak": WEAK, "good": GOOD, "short": GOOD[1:]}.items():
        (tmp_path / f"{name}.conll").write_text(conll(documents))


def test_delta_is_seqevals_and_p_is_that_of_trying_every_swap(cli):
    result = cli("compare", "gold.conll", "weak.conll", "good.conll", "weak.conll", "--json")
    good, same = json.loads(result.stdout)["comparisons"]
    pairs = list(zip(GOOD, WEAK, strict=True))
    deltas = []
    for swaps in product((0, 1), repeat=len(GOLD)):
        sides = ([p[s ^ side] for p, s in zip(pairs, swaps, strict=True)] for side in (0, 1))
        first, second = (100 * f1_score(GOLD, side) for side in sides)
        deltas.append(first - second)
    assert (good["system"], good["baseline"]) == ("good", "weak")
    assert good["delta"] == pytest.approx(deltas[0])
    assert good["p_value"] == sum(delta > deltas[0] - 1e-9 for delta in deltas) / len(deltas) < 0.05
    assert (same["system"], same["delta"], same["p_value"]) == ("weak (2)", 0, 1)
    [worse] = json.loads(cli("compare", "gold.conll", "good.conll", "weak.conll", "--json").stdout)[
        "comparisons"
    ]
    assert (worse["p_value"] > 0.95, worse["mark"]) == (True, "-")


def test_a_runs_predictions_get_the_runs_own_tests(cli):
    settings = TINY | {"nerlda.topics": 1, "joint.gamma": 0.6}
    run = blindner.lodo(small_corpus(), ["crf", "joint"], settings=settings, out="run", jobs=1)
    folders = [small_corpus_folder(), "run/predictions/crf", "run/predictions/joint"]
    result = cli("compare", *folders, "--set", "significance.resamples=100", "--json")
    found = json.loads(result.stdout)
    assert found["comparison"] == run.to_dict()["comparison"]
    assert found["comparisons"][0]["delta"] == run.f1("joint") - run.f1("crf") != 0
    assert not result.stderr


def test_all_are_scored_on_the_test_split_if_one_covers_only_that(cli):
    test = [document for document in small_corpus().documents if document.split == "test"]
    blindner.write_documents(without_spans(test), "empty.jsonl")
    result = cli("compare", small_corpus_folder(), "empty.jsonl", small_corpus_folder(), "--json")
    assert json.loads(result.stdout)["comparison"]["means"][0]["documents"] == len(test)
    assert "Only the gold's test split" in result.stderr


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_shows_the_given_names(cli, format):
    flags = ["--names", "spaCy,BERT", "--format", format]
    assert "BERT" in cli("compare", "gold.conll", "weak.conll", "good.conll", *flags).stdout


def test_files_of_one_name_go_by_their_folders(cli, tmp_path):
    for name in ("weak", "good"):
        (tmp_path / name).mkdir()
        (tmp_path / f"{name}.conll").rename(tmp_path / name / "out.conll")
    text = cli("compare", "gold.conll", "weak/out.conll", "good/out.conll").stdout
    assert text.splitlines()[2].split() == ["Domain", "weak", "good", "Test"]


def test_the_signature_repeats_the_comparison(cli):
    flags = ["--names", "a b,c", "--seed", 4, "--set", "significance.test=bootstrap"]
    first = cli("compare", "gold.conll", "weak.conll", "good.conll", *flags, "--drop-types", "LOC")
    _, _, *words = shlex.split(first.stdout.splitlines()[-1], comments=True)
    assert cli(*words).stdout == first.stdout


def test_the_gold_may_be_standard_input(cli):
    result = cli("compare", "-", "weak.conll", "good.conll", input=conll(GOLD))
    assert f"{100 * f1_score(GOLD, GOOD):.2f}" in result.stdout


def test_documents_in_memory_score_as_files_do():
    names = ["gold.conll", "weak.conll", "good.conll"]
    gold, weak, good = map(blindner.load_corpus, names)
    report = blindner.compare(gold, weak.documents, "good.conll", names=["weak", "good"])
    assert report.to_dict()["comparisons"] == blindner.compare(*names).to_dict()["comparisons"]
    with pytest.raises(BlindnerError, match="Cannot score system 2"):
        blindner.compare(gold, weak, good.documents[1:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["short.conll"], "short.conll: The predictions end"),
        (["absent.conll"], "absent.conll"),
        ([], "takes a baseline and one or more other"),
        (["good.conll", "--targets", "news"], "Unknown target domain 'news'"),
        (["good.conll", "--names", "a,a"], "Give 2 different names"),
        (["good.conll", "--set", "crf.c2=1"], "crf.c2 changes no comparison"),
        (["good.conll", "--json", "--format", "csv"], "either --json or"),
        (["good.conll", "--format", "text", "-o", "gold.conll"], "also an input"),
    ],
)
def test_a_mistake_gets_one_message(cli, arguments, message):
    result = cli("compare", "gold.conll", "weak.conll", *arguments)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not result.stdout
