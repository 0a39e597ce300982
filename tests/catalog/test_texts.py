import hashlib
import re

import pytest

from blindner.catalog import corpus_info, load_corpus, locate_text, texts
from blindner.errors import BlindnerError, BlindnerWarning
from blindner.io.text.unlabelled import ExternalText

ARTICLES = b"""<doc id="7" url="u" title="Oslo">
Oslo

Oslo is cold.<ref name="a"> </ref>

</doc>
<doc id="8" url="u" title="Q">
Q

Q&amp;Z left.
</doc>
"""


def test_a_text_is_fetched_by_name_with_its_terms(tmp_path, toy_files, monkeypatch):
    (toy_files / "wiki_00").write_bytes(ARTICLES)
    fields = "".join(f'{key} = "x"\n' for key in ("summary", "title", "licence", "citation"))
    (tmp_path / "wiki.toml").write_text(
        f'{fields}documents = 2\ntokens = 7\nfolder = "owner/repository/commit"\n'
        f'files.wiki_00 = "{hashlib.sha256(ARTICLES).hexdigest()}"'
    )
    monkeypatch.setattr(texts, "_text_recipe_files", lambda: {"wiki": tmp_path / "wiki.toml"})
    with pytest.warns(BlindnerWarning, match="Licence"):
        documents = ExternalText(locate_text("wiki")).documents()
    assert {d.id: " ".join(d.tokens()) for d in documents} == {
        "7": "Oslo is cold .",
        "8": "Q&Z left .",
    }
    assert corpus_info("wiki").status == "fetched"


def test_a_text_is_no_corpus_and_a_missing_one_lists_the_names():
    with pytest.raises(BlindnerError, match="has no labels"):
        load_corpus("wikipedia")
    with pytest.raises(BlindnerError, match=r"no such file.*wikipedia"):
        locate_text("wikipeda")


def test_wikipedia_is_pinned_and_has_its_articles(shared, monkeypatch):
    monkeypatch.setenv("BLINDNER_MIRROR", str(shared / "mirror"))
    assert re.fullmatch("[0-9a-f]{40}", texts.load_text_recipe("wikipedia").folder.split("/")[2])
    assert (
        locate_text("wikipedia").read_bytes().count(b"\n")
        == corpus_info("wikipedia").size.documents
    )
