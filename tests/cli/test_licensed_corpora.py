"""The first paper's experiment in one command, on folders laid out as ACE 2005 and Gigaword."""

import gzip
from xml.sax.saxutils import escape

from blindner.catalog import sample_text
from blindner.io.pairs import read_pair
from tests.io.text_helpers import entities, write
from tests.systems.trained import documents

GENRES = {"news": "nw", "forum": "un", "email": "wl"}
SYSTEMS = ("crf", "crf-lda", "crf-lda-ext", "joint")
TINY = "lda.topics=2 lda.sweeps=4 nerlda.topics=2 nerlda.sweeps=4 crf.max_iterations=20"


def ace_pair(name, document):
    text, mentions, before = "", [], len(f"\n {name} \n\n\n")
    for sentence in document.sentences:
        words = list(map(escape, sentence.tokens))
        for first, end, kind in sentence.spans:
            start = before + len(text) + sum(len(word) + 1 for word in words[:first])
            quote = " ".join(words[first:end])
            head = f'<charseq START="{start}" END="{start + len(quote) - 1}">{quote}</charseq>'
            mention = f'<entity_mention TYPE="NAM"><head>{head}</head></entity_mention>'
            mentions.append(f'<entity TYPE="{kind}">{mention}</entity>')
        text += " ".join(words) + "\n\n"
    return {
        ".sgm": f"<DOC>\n<DOCID> {name} </DOCID>\n<BODY>\n<TEXT>\n{text}</TEXT>\n</BODY>\n</DOC>\n",
        ".apf.xml": '<?xml version="1.0"?>\n<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">\n'
        f"<source_file><document>{''.join(mentions)}</document></source_file>",
    }


def gigaword_month(texts):
    story = '<DOC id="NYT_{}" type="story">\n<TEXT>\n<P>\n{}\n</P>\n</TEXT>\n</DOC>\n'
    return gzip.compress("".join(story.format(*p) for p in enumerate(map(escape, texts))).encode())


def test_lodo_on_the_folders_as_delivered(cli, tmp_path):
    chosen = [d for d in documents("dev") + documents("test") if d.domain in GENRES]
    files = {"ace/docs/README": "About", "ace/dtd/apf.v5.1.1.dtd": "", "giga/docs/file.tbl": "a"}
    for number, document in enumerate(chosen):
        name = f"DOC_2003.{number:04}"
        for ending, content in ace_pair(name, document).items():
            for stage in "timex2norm", "adj", "fp1":
                files[f"ace/data/English/{GENRES[document.domain]}/{stage}/{name}{ending}"] = (
                    content
                )
    stories = sample_text().read_text("utf-8").splitlines()
    files["giga/data/nyt_eng/nyt_eng_200301.gz"] = gigaword_month(stories)
    # Were this file read, the run would warn that it is not blind.
    copies = (" ".join(document.tokens()) for document in chosen)
    files["giga/data/afp_eng/afp_eng_200301.gz"] = gigaword_month(copies)
    write(tmp_path, files)

    settings = ["external.include=nyt_eng_2003*", "external.max_documents=20", *TINY.split()]
    result = cli(
        *(
            "lodo",
            tmp_path / "ace",
            "--systems",
            ",".join(SYSTEMS),
            "--external",
            tmp_path / "giga",
        ),
        *("--out", tmp_path / "run", "--jobs", 1, *(f"--set={setting}" for setting in settings)),
    )
    assert result.exit_code == 0 and "not blind" not in result.stderr, result.stderr
    for system in SYSTEMS:
        for domain, genre in GENRES.items():
            gold, predicted = read_pair(tmp_path / f"run/predictions/{system}/{genre}.conll")
            wanted = [e for d in chosen if d.domain == domain for e in entities(d)]
            found = [e for d in gold.documents for e in entities(d)]
            assert sorted(map(squeezed, found)) == sorted(map(squeezed, wanted))
            assert any(map(entities, predicted.documents))


def squeezed(entity):
    return entity[0].replace(" ", ""), entity[1]
