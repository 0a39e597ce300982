import hashlib
import json
import re
from dataclasses import replace

import pytest

from blindner import lodo
from blindner.catalog import corpus_info, load_corpus, locate_text, recipes
from blindner.errors import BlindnerError
from blindner.io.raw_text import ExternalText
from tests.resources import TINY, small_corpus

ARTICLES = b"""<doc id="7" url="u" title="Oslo">
Oslo

Oslo is cold.<ref name="a"> </ref>

</doc>
<doc id="8" url="u" title="Q">
Q

Q&amp;Z left.
</doc>
"""


@pytest.fixture
def wiki(tmp_path, toy_files, monkeypatch):
    (toy_files / "wiki_00").write_bytes(ARTICLES)
    fields = "".join(f'{key} = "x"\n' for key in ("summary", "title", "licence", "citation"))
    (tmp_path / "wiki.toml").write_text(
        f'{fields}documents = 2\ntokens = 7\nfolder = "owner/repository/commit"\n'
        'domains.toy = ["news"]\n'
        f'files.wiki_00 = "{hashlib.sha256(ARTICLES).hexdigest()}"'
    )
    monkeypatch.setattr(recipes, "_text_recipe_files", lambda: {"wiki": tmp_path / "wiki.toml"})
    return "wiki"


def test_a_text_is_fetched_by_name_with_its_terms(wiki, caplog):
    with caplog.at_level("INFO", "blindner"):
        documents = ExternalText(locate_text(wiki)).documents()
    assert "Licence" in caplog.text
    assert {d.id: " ".join(d.tokens()) for d in documents} == {
        "7": "Oslo is cold .",
        "8": "Q&Z left .",
    }
    assert corpus_info("wiki").status == "fetched"


def test_a_run_calls_a_fetched_text_by_its_name_and_not_by_its_place(wiki, tmp_path):
    lodo(
        small_corpus(),
        ["crf-lda-ext"],
        targets=["news"],
        external=wiki,
        settings=TINY,
        jobs=1,
        out=tmp_path / "run",
    )
    results, evidence = (
        json.loads((tmp_path / "run" / f"{name}.json").read_text())
        for name in ("results", "evidence")
    )
    assert list(results["signature"]["files"]) == [wiki]
    [fits] = evidence["fits"].values()
    assert {name for fit in fits for name in fit["files"]} == {wiki}


def run_on_toy(text, system="crf-lda-ext", **keywords):
    corpus = replace(small_corpus(), name="toy")
    return lodo(corpus, [system], external=text, settings=TINY, jobs=1, **keywords)


def test_a_text_from_the_targets_source_is_refused_before_any_work(wiki, tmp_path):
    with pytest.raises(BlindnerError, match="same source as the domain 'news', so crf-lda-ext"):
        run_on_toy(wiki, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.filterwarnings("ignore:No system uses")
@pytest.mark.parametrize(
    "keywords",
    [
        {"targets": ["email"]},
        {"targets": ["news"], "system": "crf"},
        {"targets": ["news"], "target_text": True},
    ],
    ids=["the domain is a source", "no system reads the text", "the run is not blind"],
)
def test_a_text_from_a_domains_source_is_allowed_where_it_hides_no_leak(wiki, keywords):
    system, [target] = keywords.get("system", "crf-lda-ext"), keywords["targets"]
    assert run_on_toy(wiki, **keywords).f1(system, target) > 0


def test_the_domains_that_a_text_names_are_in_their_corpora(downloading):
    domains = recipes.load_text_recipe("wikipedia").domains
    assert set(domains) == {"gum", "mixed"}
    for corpus, names in domains.items():
        with downloading():
            assert set(names) < set(load_corpus(corpus).domains)


def test_a_text_is_no_corpus_and_a_missing_one_lists_the_names():
    with pytest.raises(BlindnerError, match="has no labels"):
        load_corpus("wikipedia")
    with pytest.raises(BlindnerError, match=r"no such file.*wikipedia"):
        locate_text("wikipeda")


def test_wikipedia_is_pinned_and_has_its_articles(downloading):
    assert re.fullmatch("[0-9a-f]{40}", recipes.load_text_recipe("wikipedia").folder.split("/")[2])
    with downloading():
        path = locate_text("wikipedia")
    assert path.read_bytes().count(b"\n") == corpus_info("wikipedia").size.documents
