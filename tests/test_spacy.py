import configparser
import importlib
import pickle
from pathlib import Path

import pytest

pytest.importorskip("spacy")

import spacy

import blindner.spacy
from blindner import BlindnerError
from tests.io.text_helpers import write
from tests.systems.trained import SHORT, TEXT, fitted, saved


@pytest.fixture
def pipeline(tmp_path):
    def make(nlp=None, **config):
        nlp = nlp or spacy.blank("en")
        nlp.add_pipe("blindner", config={"model": str(saved("crf", tmp_path)), **config})
        return nlp

    return make


def entities(spans):
    return [(s.text, s.label_, s._.confidence, s.start_char, s.end_char) for s in spans]


def direct(text, **how):
    return [tuple(vars(entity).values()) for entity in fitted("crf").tag(text, **how)]


def test_the_entry_point_names_the_factory():
    (setup := configparser.ConfigParser()).read(Path(__file__).parents[1] / "setup.cfg")
    name, _, target = setup["options.entry_points"]["spacy_factories"].strip().partition(" = ")
    module, function = target.split(":")
    assert getattr(importlib.import_module(module), function) is blindner.spacy.make_component
    assert spacy.Language.has_factory(name)


def test_it_finds_what_the_model_finds(pipeline):
    nlp, texts = pipeline(), [TEXT, "", SHORT, "  \n"]
    assert entities(nlp(TEXT).ents) == direct(TEXT) != []
    assert [entities(d.ents) for d in nlp.pipe(texts, batch_size=3)] == list(map(direct, texts))
    assert nlp.pipe_labels["blindner"] == ["LOC", "ORG", "PER"]


def test_it_survives_saving_without_its_first_files(pipeline, tmp_path):
    names = write(tmp_path, {"names.tsv": "flew\tVERB\n"}) / "names.tsv"
    nlp, wanted = (
        pipeline(names=str(names), threshold=0.1),
        direct(TEXT, names=names, threshold=0.1),
    )
    nlp.to_disk(tmp_path / "nlp")
    data, pickled = nlp.to_bytes(), pickle.dumps(nlp)
    names.unlink()
    (tmp_path / "crf.model").unlink()
    from_bytes = spacy.util.load_model_from_config(nlp.config).from_bytes(data)
    for again in spacy.load(tmp_path / "nlp"), from_bytes, pickle.loads(pickled):
        assert entities(again(TEXT).ents) == wanted


@pytest.mark.parametrize(
    ("overwrite", "wanted"), [(False, ["Doyle", "Lisbon"]), (True, ["Hugh Doyle", "Lisbon"])]
)
def test_earlier_entities_stay_unless_overwritten(pipeline, overwrite, wanted):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": "Doyle"}])
    doc = pipeline(nlp, overwrite=overwrite)(SHORT)
    assert [span.text for span in doc.ents] == wanted
    assert entities(doc.spans["blindner"]) == direct(SHORT)


def test_entities_are_widened_to_spacys_tokens(pipeline, tmp_path):
    names = write(tmp_path, {"names.tsv": "red\tX\nblue\tX\n"}) / "names.tsv"
    nlp = pipeline(names=str(names))
    doc = nlp(spacy.tokens.Doc(nlp.vocab, ["a", "red/blue", "flag"]))
    assert [(span.text, span.label_) for span in doc.ents] == [("red/blue", "X")]


def test_a_missing_model_is_named(pipeline):
    with pytest.raises(BlindnerError, match="nowhere"):
        pipeline(model="nowhere")(SHORT)
