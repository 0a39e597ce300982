from collections import Counter
from pathlib import Path

import pytest

from blindner.catalog import fetch_corpus, load_corpus
from blindner.errors import BlindnerError, BlindnerWarning
from blindner.io.options import ReadOptions
from blindner.io.typemap import types_of


def test_the_sample(recwarn):
    sample = load_corpus()
    assert (sample.name, sample.notes, list(recwarn)) == ("sample", (), [])
    assert "model-written and model-labelled" in sample.caveat
    assert len(sample.domains) == 5
    assert 7_500 < sum(document.token_count for document in sample.documents) < 8_500
    for name in sample.domains:
        assert Counter(d.split for d in sample.domain(name)) == {"train": 8, "dev": 2, "test": 2}
        assert types_of(sample.domain(name)) == {"PER", "ORG", "LOC"}


def test_an_existing_path_wins_over_a_name():
    Path("sample").mkdir()
    Path("sample/mine.conll").write_text("Oslo B-LOC\nfroze O\n")
    corpus = load_corpus("sample")
    assert ([d.token_count for d in corpus.documents], corpus.caveat) == ([2], None)


def test_an_unknown_name_lists_the_names_and_a_missing_file_is_a_missing_file():
    with pytest.raises(BlindnerError, match=r"Did you mean 'ewt'.*sample, ewt, gum, mixed"):
        load_corpus("ewr")
    with pytest.raises(BlindnerError, match=r"^data/ewt: "):
        load_corpus("data/ewt")


def test_only_type_options_apply_to_a_named_corpus(toy):
    fetch_corpus("toy")
    options = ReadOptions(drop_types=("ORG",), rename_types={"LOC": "place"}, format="brat")
    assert types_of(load_corpus("sample", options).documents) == {"PER", "place"}
    options = ReadOptions(keep_types=("LOC",), encoding="utf-16")
    assert types_of(load_corpus("toy", options).documents) == {"LOC"}


@pytest.mark.parametrize(("files", "warnings"), [(2, 2), (9, 1)])
def test_notes_become_warnings_and_many_become_one(files, warnings):
    Path("mine").mkdir()
    for number in range(files):
        Path(f"mine/{number}.conll").write_text("-DOCSTART- O\n\nAda B-PER\nin O\nOslo I-LOC\n")
    with pytest.warns(BlindnerWarning, match="line 5") as caught:
        corpus = load_corpus("mine")
    assert (len(caught), len(corpus.notes)) == (warnings, files)
    assert ("8 more in 8 other files" in str(caught[0].message)) == (files == 9)
