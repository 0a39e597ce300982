import re
from pathlib import Path

import pytest

from blindner.catalog import fetch_corpus, load_corpus
from blindner.catalog.recipes import Size, load_recipe
from blindner.data.schemes import to_tags


@pytest.mark.parametrize("name", ["ewt", "gum", "mixed"])
def test_a_recipe_gives_exactly_the_reference_corpus(name, shared, monkeypatch):
    monkeypatch.setenv("BLINDNER_MIRROR", str(shared / "mirror"))
    fetch_corpus(name)
    files = {}
    for document in load_corpus(name).documents:
        lines = files.setdefault(f"{document.domain}/{document.split}.conll", [])
        lines += ["-DOCSTART-\tO", ""]
        for sentence in document.sentences:
            tags = to_tags(sentence.spans, len(sentence.tokens))
            lines += [*map("\t".join, zip(sentence.tokens, tags, strict=True)), ""]

    folder = shared / "corpora" / name
    assert set(files) == {path.relative_to(folder).as_posix() for path in folder.glob("*/*")}
    for path, lines in files.items():
        assert lines == (folder / path).read_bytes().decode().split("\n"), path


@pytest.mark.parametrize("name", ["ewt", "gum", "mixed", "norne"])
def test_every_file_is_pinned_to_a_commit_and_a_checksum(name):
    files = [file for source in load_recipe(name).sources for file in source.pinned()]
    assert len({file.sha256 for file in files}) == len(files) >= 3
    for file in files:
        assert re.fullmatch("[0-9a-f]{40}", Path(file.path).parts[2])
        assert re.fullmatch("[0-9a-f]{64}", file.sha256)


def test_norne_has_its_published_counts(shared, monkeypatch):
    monkeypatch.setenv("BLINDNER_MIRROR", str(shared / "mirror"))
    corpus = load_corpus("norne")
    sizes = {name: Size.of(corpus.domain(name)) for name in corpus.domains}
    assert {name: (s.documents, s.tokens, s.entities) for name, s in sizes.items()} == {
        "news": (192, 254_470, 12_695),
        "blog": (13, 16_391, 282),
        "parliament": (15, 22_156, 749),
        "reports": (12, 18_260, 748),
    }
